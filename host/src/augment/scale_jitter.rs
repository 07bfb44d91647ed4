//! Large-scale jitter.

use super::step::Traits;
use super::values::{OwnSize, SCALES, Uniform, check_size, keys, scale_to_fit, scaled, size_or};
use super::{Action, Draw, Wrong};
use crate::scene::Scene;

keys! {
    /// Scales to fit `size`, times a random `scale`.
    ScaleJitter {
        scale: Uniform = Uniform::between(0.1, 2.0),
        size: OwnSize = None,
    }
}

impl Action for ScaleJitter {
    fn apply<'a>(&self, scene: Scene<'a>, draw: &mut Draw<'a, '_>) -> Scene<'a> {
        let fit = scale_to_fit(scene.size, size_or(self.size, draw.size));
        let size = scaled(scene.size, [fit * self.scale.draw(&mut draw.random); 2]);
        scene.resized(size)
    }

    fn check(&self) -> Result<(), Wrong> {
        self.scale.check("scale", SCALES).and(check_size(self.size))
    }

    fn traits(&self) -> Traits {
        Traits { uses_size: self.size.is_none(), ..Traits::default() }
    }
}
