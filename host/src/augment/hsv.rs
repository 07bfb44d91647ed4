//! Ultralytics' change of colour.

use super::values::{Uniform, keys};
use super::{Action, Draw, Wrong};
use crate::scene::{Recolour, Scene};

/// The steps of OpenCV's 8-bit hue.
const HUES: i32 = 180;

keys! {
    /// Turns the hue, and scales saturation and value.
    Hsv {
        /// In whole turns.
        hue: Uniform = Uniform::between(-0.015, 0.015),
        saturation: Uniform = Uniform::between(0.3, 1.7),
        value: Uniform = Uniform::between(0.6, 1.4),
    }
}

impl Action for Hsv {
    fn apply<'a>(&self, scene: Scene<'a>, draw: &mut Draw<'a, '_>) -> Scene<'a> {
        let [hue, saturation, value] =
            [self.hue, self.saturation, self.value].map(|own| own.draw(&mut draw.random));
        let shift = (hue * f64::from(HUES)).floor() as i32;
        scene.recoloured(Recolour::Hsv { hues: HUES, shift, saturation, value })
    }

    fn check(&self) -> Result<(), Wrong> {
        self.hue.check("hue", -1.0..=1.0)?;
        self.saturation.check("saturation", 0.0..=10.0).and(self.value.check("value", 0.0..=10.0))
    }
}
