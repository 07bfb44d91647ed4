//! The values that a quantised input holds, and the `mean` and `deviation` that suit them.

use std::fmt;

use detprep_core::Recipe;

use super::{Port, Quantisation, Refusal, require};
use crate::preset::{ElementType, FEWEST_CODES};

/// How many steps an end of a range may be from a round number, and still be taken for it.
/// Converters write -1 to 1 as -1 to 0.992, for example.
const ROUNDING: f32 = 2.5;
/// How many steps a recipe may reach past the range, since calibration may miss the darkest and
/// the brightest levels.
const OVERSHOOT: f32 = 32.0;

/// A usual way to scale the levels 0 to 255 for a network.
#[derive(Clone, Copy)]
pub(super) struct Scaling {
    pub mean: f32,
    pub deviation: f32,
}

impl Scaling {
    /// 0 to 1, -1 to 1, 0 to 255 and -128 to 127.
    pub const USUAL: [Self; 4] = [
        Self { mean: 0.0, deviation: 255.0 },
        Self { mean: 127.5, deviation: 127.5 },
        Self { mean: 0.0, deviation: 1.0 },
        Self { mean: 128.0, deviation: 1.0 },
    ];

    /// What black and white become.
    pub fn ends(self) -> [f32; 2] {
        [0.0, 255.0].map(|level| (level - self.mean) / self.deviation)
    }

    /// That of each of a recipe's channels.
    pub fn of(recipe: &Recipe) -> Vec<Self> {
        let own = |c: usize| Self { mean: recipe.mean[c], deviation: recipe.deviation[c] };
        (0..recipe.channels.count()).map(own).collect()
    }
}

impl fmt::Display for Scaling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [black, white] = self.ends();
        write!(f, "{black} to {white}")
    }
}

/// What the 256 integers of an input stand for.
#[derive(Clone, Copy)]
pub(super) struct Range {
    low: f32,
    step: f32,
}

impl Range {
    pub fn of(input: &Port) -> Option<Self> {
        let Quantisation { scale, zero_point } = input.quantisation?;
        let lowest = if input.element == ElementType::U8 { 0 } else { -128 };
        Some(Self { low: (lowest - zero_point) as f32 * scale, step: scale })
    }

    /// Where a value lies, from 0 at the range's low end to 255 at its high end.
    fn steps_to(self, value: f32) -> f32 {
        (value - self.low) / self.step
    }

    /// The usual scaling that gives just this range. Any other range says nothing about training:
    /// an export may have been calibrated on other values than the network was trained on.
    pub fn usual(self) -> Option<Scaling> {
        Scaling::USUAL.into_iter().find(|scaling| {
            let [black, white] = scaling.ends().map(|value| self.steps_to(value));
            black.abs() <= ROUNDING && (white - 255.0).abs() <= ROUNDING
        })
    }

    /// Refuses channels that are clipped or keep too few integers. Slight clipping gives a note.
    pub fn check(self, channels: &[Scaling]) -> Result<Option<String>, Refusal> {
        let ends = || channels.iter().map(|channel| channel.ends());
        let black = ends().map(|[black, _]| black).fold(f32::INFINITY, f32::min);
        let white = ends().map(|[_, white]| white).fold(f32::NEG_INFINITY, f32::max);
        let values = format!(
            "the recipe's mean and deviation give values from {black:.2} to {white:.2}, and the \
             model's input holds {self}"
        );
        let clipped = (-self.steps_to(black)).max(self.steps_to(white) - 255.0);
        require(clipped <= OVERSHOOT, format!("{values}, so the picture would be clipped"))?;

        let code = |value| self.steps_to(value).round().clamp(0.0, 255.0);
        let codes =
            ends().map(|[black, white]| code(white) - code(black) + 1.0).fold(256.0, f32::min);
        require(
            codes >= FEWEST_CODES,
            format!(
                "{values}, so all 256 levels would become {codes} integers, and {FEWEST_CODES} are the fewest allowed"
            ),
        )?;
        Ok((clipped > ROUNDING).then(|| format!("{values}, so the values past that are clipped")))
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.2} to {:.2}", self.low, self.low + 255.0 * self.step)
    }
}
