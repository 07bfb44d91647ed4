//! Both mirrors.

use super::step::Traits;
use super::values::keys;
use super::{Action, Draw};
use crate::scene::{Affine, Scene};

keys! {
    /// Swaps left and right, or with `vertical` top and bottom.
    Flip {
        vertical: bool = false,
    }
}

impl Action for Flip {
    fn apply<'a>(&self, scene: Scene<'a>, _: &mut Draw<'a, '_>) -> Scene<'a> {
        let size = scene.size;
        let map = if self.vertical {
            Affine([[1.0, 0.0, 0.0], [0.0, -1.0, size.height.into()]])
        } else {
            Affine([[-1.0, 0.0, size.width.into()], [0.0, 1.0, 0.0]])
        };
        scene.moved(map, size)
    }

    fn traits(&self) -> Traits {
        Traits { mirrors: true, ..Traits::default() }
    }
}
