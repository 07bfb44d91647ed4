//! DETR's crop.

use detprep_core::Size;
use rand::RngExt;

use super::values::{SIDES, Uniform, keys};
use super::{Action, Draw, Wrong};
use crate::scene::{Affine, Scene};

keys! {
    /// A window anywhere, with each side drawn from `side` as far as the canvas allows.
    RandomCrop {
        side: Uniform = Uniform::between(384.0, 600.0),
    }
}

impl Action for RandomCrop {
    fn apply<'a>(&self, scene: Scene<'a>, draw: &mut Draw<'a, '_>) -> Scene<'a> {
        let [(x, width), (y, height)] = [scene.size.width, scene.size.height].map(|length| {
            let [least, most] = self.side.ends().map(|side| length.min(side as u32));
            let side = draw.random.random_range(least..=most);
            (draw.random.random_range(0..=length - side), side)
        });
        scene.moved(Affine::shift(-f64::from(x), -f64::from(y)), Size::new(width, height))
    }

    fn check(&self) -> Result<(), Wrong> {
        self.side.check("side", SIDES)
    }
}
