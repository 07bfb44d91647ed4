//! Crops of a fixed size. What the canvas lacks is filled.

use super::step::Traits;
use super::values::{FillColour, OwnSize, SHARES, Uniform, check_size, corner, keys, size_or};
use super::{Action, Draw, Wrong};
use crate::scene::Scene;

keys! {
    /// A window anywhere. Where the canvas is smaller, it lies at the top left.
    Crop {
        size: OwnSize = None,
        /// How far along the room on each axis it lies.
        position: Uniform = Uniform::between(0.0, 1.0),
        /// Whether one draw serves both axes, as in torchvision's and detectron2's.
        diagonal: bool = false,
        fill: FillColour = FillColour::GRAY,
    }
}

impl Action for Crop {
    fn apply<'a>(&self, scene: Scene<'a>, draw: &mut Draw<'a, '_>) -> Scene<'a> {
        let size = size_or(self.size, draw.size);
        let [across, down] = [(); 2].map(|()| self.position.draw(&mut draw.random));
        let at = corner(scene.size, size, [across, if self.diagonal { across } else { down }]);
        scene.window(at, size, self.fill.rgb())
    }

    fn check(&self) -> Result<(), Wrong> {
        self.position.check("position", SHARES).and(check_size(self.size))
    }

    fn traits(&self) -> Traits {
        Traits { uses_size: self.size.is_none(), ..Traits::default() }
    }
}

keys! {
    /// The window in the middle.
    CenterCrop {
        size: OwnSize = None,
        fill: FillColour = FillColour::GRAY,
    }
}

impl Action for CenterCrop {
    fn apply<'a>(&self, scene: Scene<'a>, draw: &mut Draw<'a, '_>) -> Scene<'a> {
        let size = size_or(self.size, draw.size);
        // torchvision rounds a cut half to even, and padding down.
        let start = |own: u32, wanted: u32| match (f64::from(own) - f64::from(wanted)) / 2.0 {
            cut @ 0.0.. => cut.round_ties_even() as i64,
            padding => padding as i64,
        };
        let at = [start(scene.size.width, size.width), start(scene.size.height, size.height)];
        scene.window(at, size, self.fill.rgb())
    }

    fn check(&self) -> Result<(), Wrong> {
        check_size(self.size)
    }

    fn traits(&self) -> Traits {
        Traits { uses_size: self.size.is_none(), ..Traits::default() }
    }
}
