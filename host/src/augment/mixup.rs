//! Two samples, one seen through the other.

use detprep_core::Size;

use super::step::Traits;
use super::values::{FillColour, SHARES, Uniform, keys};
use super::{Action, Draw, Wrong};
use crate::scene::{Paint, Piece, Scene};

keys! {
    /// Blends the sample with a partner, and keeps the objects of both. Their top left corners meet.
    Mixup {
        /// Both parameters of the beta distribution of the sample's weight.
        beta: f64 = 32.0,
        /// The weight, in place of that.
        weight: Option<Uniform> = None,
        /// How many of the latest samples the partner is drawn from.
        window: u16 = 128,
        fill: FillColour = FillColour::GRAY,
    }
}

impl Action for Mixup {
    fn apply<'a>(&self, scene: Scene<'a>, draw: &mut Draw<'a, '_>) -> Scene<'a> {
        let beta = rand_distr::Beta::new(self.beta, self.beta).expect("the value was checked");
        let weight = match self.weight {
            Some(weight) => weight.draw(&mut draw.random),
            None => rand::RngExt::sample(&mut draw.random, beta),
        };
        let partner = draw.partner(self.window.into());
        let size = Size::new(
            scene.size.width.max(partner.size.width),
            scene.size.height.max(partner.size.height),
        );
        let [own, other] =
            [scene, partner].map(|layer| layer.window([0, 0], size, self.fill.rgb()));
        let dropped = own.dropped + other.dropped;
        let pieces =
            vec![Piece::new(Paint::Blend(weight as f32, [own.pieces, other.pieces]), size)];
        Scene { pieces, dropped, ..own }
    }

    fn check(&self) -> Result<(), Wrong> {
        Uniform::Fixed(self.beta).check("beta", 0.01..=1e6)?;
        self.weight.map_or(Ok(()), |weight| weight.check("weight", SHARES))?;
        Uniform::Fixed(self.window.into()).check("window", 1.0..=4096.0)
    }

    fn traits(&self) -> Traits {
        Traits { partners: 1, window: self.window.into(), ..Traits::default() }
    }
}
