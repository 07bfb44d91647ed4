//! SSD's way to make small objects.

use super::values::{FillColour, SHARES, Uniform, corner, keys, scaled};
use super::{Action, Draw, Wrong};
use crate::scene::Scene;

keys! {
    /// Puts the canvas anywhere on one that is `scale` times as wide and as high.
    ZoomOut {
        scale: Uniform = Uniform::between(1.0, 4.0),
        position: Uniform = Uniform::between(0.0, 1.0),
        fill: FillColour = FillColour::GRAY,
    }
}

impl Action for ZoomOut {
    fn apply<'a>(&self, scene: Scene<'a>, draw: &mut Draw<'a, '_>) -> Scene<'a> {
        let size = scaled(scene.size, [self.scale.draw(&mut draw.random); 2]);
        let at = corner(size, scene.size, [(); 2].map(|()| self.position.draw(&mut draw.random)));
        scene.window(at.map(|at| -at), size, self.fill.rgb())
    }

    fn check(&self) -> Result<(), Wrong> {
        self.scale.check("scale", 1.0..=100.0).and(self.position.check("position", SHARES))
    }
}
