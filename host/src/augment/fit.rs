//! Ultralytics' first step: the photo at the working size.

use detprep_core::Size;

use super::step::Traits;
use super::values::{keys, scale_to_fit};
use super::{Action, Draw};
use crate::scene::Scene;

keys! {
    /// Scales to just inside the recipe's `size`, and rounds the other side up.
    Fit {}
}

pub fn fitted(size: Size, limit: Size) -> Size {
    let scale = scale_to_fit(size, limit);
    let side = |length: u32, most: u32| ((f64::from(length) * scale).ceil() as u32).min(most);
    Size::new(side(size.width, limit.width), side(size.height, limit.height))
}

impl Action for Fit {
    fn apply<'a>(&self, scene: Scene<'a>, draw: &mut Draw<'a, '_>) -> Scene<'a> {
        let size = fitted(scene.size, draw.size);
        scene.resized(size)
    }

    fn traits(&self) -> Traits {
        Traits { uses_size: true, fits_first: true, ..Traits::default() }
    }
}
