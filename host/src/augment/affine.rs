//! Ultralytics' warp.

use super::step::Traits;
use super::values::{FillColour, OwnSize, SCALES, Uniform, check_size, keys, size_or};
use super::{Action, Draw, Wrong};
use crate::scene::{Affine, Scene};

keys! {
    /// Turns, scales and shears about the centre, and puts that near the centre of `size`.
    RandomAffine {
        scale: Uniform = Uniform::between(0.5, 1.5),
        /// On each axis, as a share of `size`.
        shift: Uniform = Uniform::between(-0.1, 0.1),
        /// In degrees, against the clock.
        turn: Uniform = Uniform::Fixed(0.0),
        /// In degrees, on each axis.
        shear: Uniform = Uniform::Fixed(0.0),
        size: OwnSize = None,
        fill: FillColour = FillColour::GRAY,
    }
}

impl Action for RandomAffine {
    fn apply<'a>(&self, scene: Scene<'a>, draw: &mut Draw<'a, '_>) -> Scene<'a> {
        let (size, random) = (size_or(self.size, draw.size), &mut draw.random);
        // libm gives the same bits on every machine.
        let (sin, cos) = libm::sincos(self.turn.draw(random).to_radians());
        let scale = self.scale.draw(random);
        let [across, down] = [(); 2].map(|()| libm::tan(self.shear.draw(random).to_radians()));
        let [x, y] =
            [size.width, size.height].map(|side| f64::from(side) * (0.5 + self.shift.draw(random)));
        let map =
            Affine::shift(-f64::from(scene.size.width) / 2.0, -f64::from(scene.size.height) / 2.0)
                .then(Affine([[scale * cos, scale * sin, 0.0], [-scale * sin, scale * cos, 0.0]]))
                .then(Affine([[1.0, across, x], [down, 1.0, y]]));
        scene.moved(map, size).filled(self.fill.rgb())
    }

    fn check(&self) -> Result<(), Wrong> {
        self.scale.check("scale", SCALES)?;
        self.shift.check("shift", -1.0..=1.0)?;
        self.turn.check("turn", -360.0..=360.0)?;
        // Two shears of 45 degrees would fold the plane into a line.
        self.shear.check("shear", -40.0..=40.0).and(check_size(self.size))
    }

    fn traits(&self) -> Traits {
        Traits { uses_size: self.size.is_none(), ..Traits::default() }
    }
}
