//! From resampled levels to tensor elements: mean, deviation and quantising.

use crate::backend::{LANES, Lanes, Scalar};
use crate::{Element, Fill, Plan, Recipe};

#[derive(Clone, Copy)]
pub(super) struct Normaliser {
    pub mean: f32,
    pub deviation: f32,
}

impl Normaliser {
    fn of(recipe: &Recipe) -> [Self; 3] {
        core::array::from_fn(|c| Self { mean: recipe.mean[c], deviation: recipe.deviation[c] })
    }

    #[inline(always)]
    pub fn apply<S: Lanes>(self, _: S, levels: S::Floats) -> S::Floats {
        (levels - self.mean) / self.deviation
    }
}

#[derive(Clone, Copy)]
pub(super) struct Quantiser {
    scale: f32,
    zero_point: u8,
    /// The fewest and most steps from the zero point that the element can hold.
    range: [f32; 2],
}

impl Quantiser {
    fn of(element: Element) -> Option<Self> {
        let (scale, zero_point, lowest) = match element {
            Element::F32 => return None,
            Element::I8 { scale, zero_point } => (scale, i16::from(zero_point), -128),
            Element::U8 { scale, zero_point } => (scale, i16::from(zero_point), 0),
        };
        let fewest = f32::from(lowest - zero_point);
        Some(Self { scale, zero_point: zero_point as u8, range: [fewest, fewest + 255.0] })
    }

    /// Words whose low byte is the element's, in two's complement if it is signed.
    #[inline(always)]
    pub fn apply<S: Lanes>(self, lanes: S, values: S::Floats) -> S::Words {
        // This sum has no fraction bits: it rounds to the nearest, and ends in the integer's bits.
        const NO_FRACTION: f32 = (3 << 22) as f32;
        let steps = lanes.clamp(values / self.scale, self.range);
        // Setting the last bit moves a half away from zero, as LiteRT rounds, and no other value
        // across one.
        let steps = lanes.with_bits((lanes.to_bits(steps) & !1) + 1);
        lanes.to_bits(steps + NO_FRACTION) + u32::from(self.zero_point)
    }
}

/// A recipe's last step, for rows of levels and for the padding.
pub(super) struct Tone<'a> {
    pub normalisers: [Normaliser; 3],
    pub quantiser: Option<Quantiser>,
    /// The byte of each whole level in each channel, so that no pixel needs an FPU.
    pub tables: &'a [[u8; 256]],
    /// What every table adds to its level, if that is all that they do.
    pub offset: Option<u8>,
    /// The bits of the padding's element in each channel.
    pub padding: [u32; 3],
}

impl<'a> Tone<'a> {
    pub const fn scratch_bytes(plan: &Plan) -> usize {
        match plan.recipe().element {
            Element::F32 => 0,
            Element::I8 { .. } | Element::U8 { .. } => 256 * plan.recipe().channels.count(),
        }
    }

    pub fn new(plan: &Plan, tables: &'a mut [[u8; 256]]) -> Self {
        let recipe = plan.recipe();
        let (normalisers, quantiser) = (Normaliser::of(recipe), Quantiser::of(recipe.element));
        if let Some(quantiser) = quantiser {
            for (table, normaliser) in tables.iter_mut().zip(normalisers) {
                for (level, byte) in table.iter_mut().enumerate() {
                    *byte = quantiser.apply(Scalar, normaliser.apply(Scalar, level as f32)) as u8;
                }
            }
        }
        let padding = normalisers.map(|normaliser| {
            let value = match recipe.fill {
                Fill::Zero => 0.0,
                Fill::Level(level) => normaliser.apply(Scalar, level.into()),
            };
            quantiser.map_or(value.to_bits(), |quantiser| quantiser.apply(Scalar, value))
        });
        let adds = |offset: &u8| {
            let levels = (0..=u8::MAX).map(|level| level.wrapping_add(*offset));
            tables.iter().all(|table| table.iter().copied().eq(levels.clone()))
        };
        let offset =
            tables.first().map(|table| table[0]).filter(|offset| LANES > 1 && adds(offset));
        Self { normalisers, quantiser, tables, offset, padding }
    }
}
