//! Four samples around a point.

use super::step::Traits;
use super::values::{FillColour, Uniform, keys, scaled};
use super::{Action, Draw, Wrong};
use crate::scene::{Affine, Scene};

keys! {
    /// Fits the sample and three partners to the recipe's `size`, and sets them around a point on
    /// a canvas of twice that size. The sample is at the top left.
    Mosaic {
        /// The point, on each axis, in units of `size`.
        center: Uniform = Uniform::between(0.5, 1.5),
        /// How many of the latest samples the partners are drawn from.
        window: u16 = 128,
        fill: FillColour = FillColour::GRAY,
    }
}

impl Action for Mosaic {
    fn apply<'a>(&self, scene: Scene<'a>, draw: &mut Draw<'a, '_>) -> Scene<'a> {
        let (tile, canvas) = (draw.size, scaled(draw.size, [2.0; 2]));
        let [x, y] = [tile.width, tile.height]
            .map(|side| (f64::from(side) * self.center.draw(&mut draw.random)).floor());
        let place = |scene: Scene<'a>, [left, up]: [f64; 2]| {
            let size = super::fit::fitted(scene.size, tile);
            let map =
                Affine::shift(x - left * f64::from(size.width), y - up * f64::from(size.height));
            scene.resized(size).moved(map, canvas)
        };
        let mut whole = place(scene, [1.0, 1.0]);
        for quarter in [[0.0, 1.0], [1.0, 0.0], [0.0, 0.0]] {
            let partner = place(draw.partner(self.window.into()), quarter);
            whole.pieces.extend(partner.pieces);
            whole.dropped += partner.dropped;
        }
        whole.filled(self.fill.rgb())
    }

    fn check(&self) -> Result<(), Wrong> {
        self.center.check("center", 0.0..=2.0)?;
        Uniform::Fixed(self.window.into()).check("window", 1.0..=4096.0)
    }

    fn traits(&self) -> Traits {
        Traits {
            uses_size: true,
            fits_first: true,
            partners: 3,
            window: self.window.into(),
            ..Traits::default()
        }
    }
}
