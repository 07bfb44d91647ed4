//! The rules that take out slivers.

use super::values::{SHARES, SIDES, Uniform, keys};
use super::{Action, Draw, Wrong};
use crate::scene::Scene;

keys! {
    /// Drops each object that is too small, too long or too hidden on the canvas as it is now.
    Drop {
        /// In pixels.
        min_side: f64 = 2.0,
        /// The longer side over the shorter.
        max_aspect: f64 = 100.0,
        /// The share of its box that is in view.
        min_visible: f64 = 0.1,
    }
}

impl Action for Drop {
    fn apply<'a>(&self, mut scene: Scene<'a>, _: &mut Draw<'a, '_>) -> Scene<'a> {
        scene.keep_objects(|photo, _, object| {
            let [width, height] = object.size();
            width.min(height) >= self.min_side
                && width.max(height) <= self.max_aspect * width.min(height)
                && object.visible_share(photo) >= self.min_visible
        });
        scene
    }

    fn check(&self) -> Result<(), Wrong> {
        Uniform::Fixed(self.min_side).check("min_side", 0.0..=*SIDES.end())?;
        Uniform::Fixed(self.max_aspect).check("max_aspect", 1.0..=1e9)?;
        Uniform::Fixed(self.min_visible).check("min_visible", SHARES)
    }
}
