//! The parts of torchvision's colour jitter, as it has them on Pillow's images.

use rand::seq::SliceRandom;

use super::values::{Uniform, keys};
use super::{Action, Draw, Wrong};
use crate::scene::{Recolour, Scene};

/// Declares a step that scales a distance by a random `factor`.
macro_rules! by_factor {
    ($doc:literal, $name:ident, $default:expr, |$factor:ident, $scene:pat_param| $change:expr) => {
        keys! {
            #[doc = $doc]
            $name { factor: Uniform = $default, }
        }

        impl Action for $name {
            fn apply<'a>(&self, scene: Scene<'a>, draw: &mut Draw<'a, '_>) -> Scene<'a> {
                let ($factor, $scene) = (self.factor.draw(&mut draw.random) as f32, &scene);
                let change = $change;
                scene.recoloured(change)
            }

            fn check(&self) -> Result<(), Wrong> {
                self.factor.check("factor", 0.0..=10.0)
            }
        }
    };
}

by_factor!("From black.", Brightness, Uniform::between(0.875, 1.125), |factor, _| {
    Recolour::Brightness(factor)
});
by_factor!("From the mean gray.", Contrast, Uniform::between(0.5, 1.5), |factor, scene| {
    Recolour::contrast(factor, scene)
});
by_factor!("From each pixel's gray.", Saturation, Uniform::between(0.5, 1.5), |factor, _| {
    Recolour::Saturation(factor)
});

/// The steps of Pillow's 8-bit hue.
const HUES: i32 = 255;

keys! {
    /// Turns the hue.
    Hue {
        /// In whole turns.
        shift: Uniform = Uniform::between(-0.05, 0.05),
    }
}

impl Action for Hue {
    fn apply<'a>(&self, scene: Scene<'a>, draw: &mut Draw<'a, '_>) -> Scene<'a> {
        let shift = (self.shift.draw(&mut draw.random) * f64::from(HUES)) as i32;
        scene.recoloured(Recolour::Hsv { hues: HUES, shift, saturation: 1.0, value: 1.0 })
    }

    fn check(&self) -> Result<(), Wrong> {
        self.shift.check("shift", -0.5..=0.5)
    }
}

keys! {
    /// Puts red, green and blue in a random order.
    ShuffleChannels {}
}

impl Action for ShuffleChannels {
    fn apply<'a>(&self, scene: Scene<'a>, draw: &mut Draw<'a, '_>) -> Scene<'a> {
        let mut order = [0, 1, 2];
        order.shuffle(&mut draw.random);
        scene.recoloured(Recolour::Channels(order))
    }
}
