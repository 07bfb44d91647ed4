//! From resampled levels to tensor elements: mean, deviation and quantising.

use super::outlet::Outlet;
use crate::backend::{Lanes, Scalar, channels, dispatch, with_channels};
use crate::filter::Resampler;
use crate::{Backend, Channels, Element, Fill, Plan, Recipe};

#[derive(Clone, Copy)]
struct Normaliser {
    mean: f32,
    deviation: f32,
}

impl Normaliser {
    fn of(recipe: &Recipe) -> [Self; 3] {
        core::array::from_fn(|c| Self { mean: recipe.mean[c], deviation: recipe.deviation[c] })
    }

    #[inline(always)]
    fn apply<S: Lanes>(self, _: S, levels: S::Floats) -> S::Floats {
        (levels - self.mean) / self.deviation
    }
}

#[derive(Clone, Copy)]
struct Quantiser {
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
    fn apply<S: Lanes>(self, lanes: S, values: S::Floats) -> S::Words {
        // This sum has no fraction bits: it rounds half to even, and ends in the integer's bits.
        const NO_FRACTION: f32 = (3 << 22) as f32;
        let steps = lanes.clamp(values / self.scale, self.range);
        lanes.to_bits(steps + NO_FRACTION) + u32::from(self.zero_point)
    }
}

/// A recipe's last step, for rows of levels and for the padding.
pub(super) struct Tone<'a> {
    channels: Channels,
    normalisers: [Normaliser; 3],
    quantiser: Option<Quantiser>,
    /// The byte of each whole level in each channel, so that no pixel needs an FPU.
    pub tables: &'a [[u8; 256]],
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
        Self { channels: recipe.channels, normalisers, quantiser, tables, padding }
    }

    /// Appends `pixels` pixels of padding.
    pub fn pad(&self, backend: Backend, outlet: &mut Outlet<'_>, pixels: usize) {
        if pixels > 0 {
            with_channels!(self.channels, N => dispatch!(backend, lanes => self.pad_with::<_, N>(lanes, outlet, pixels)));
        }
    }

    #[inline(always)]
    fn pad_with<S: Lanes, const N: usize>(&self, lanes: S, outlet: &mut Outlet<'_>, pixels: usize) {
        let padding = channels!(N, c => lanes.splat(self.padding[c]));
        match self.quantiser {
            Some(_) => outlet.write::<S, u8, N>(lanes, pixels, |_| padding),
            None => outlet.write::<S, u32, N>(lanes, pixels, |_| padding),
        }
    }

    /// Appends a row of `pixels` pixels. `levels` gives each vector of them in turn, as `R` does.
    #[inline(always)]
    pub fn store<R: Resampler, S: Lanes, const N: usize>(
        &self,
        lanes: S,
        outlet: &mut Outlet<'_>,
        pixels: usize,
        mut levels: impl FnMut(usize) -> [S::Words; N],
    ) {
        let normalisers = self.normalisers;
        if let Some(quantiser) = self.quantiser {
            let tables = &self.tables[..N];
            outlet.write::<S, u8, N>(lanes, pixels, #[inline(always)] |at| {
                let levels = levels(at);
                channels!(N, c => match lanes.look_up(&tables[c], levels[c]) {
                    Some(elements) if R::IS_WHOLE => elements,
                    _ => quantiser.apply(lanes, normalisers[c].apply(lanes, floats::<R, S>(lanes, levels[c]))),
                })
            });
        } else if S::LEN > 1 && normalisers.iter().all(|normaliser| normaliser.deviation == 1.0) {
            // Dividing by 1 changes nothing, and is the slowest step of the pass.
            outlet.write::<S, u32, N>(lanes, pixels, #[inline(always)] |at| {
                let levels = levels(at);
                channels!(N, c => lanes.to_bits(floats::<R, S>(lanes, levels[c]) - normalisers[c].mean))
            });
        } else {
            outlet.write::<S, u32, N>(lanes, pixels, #[inline(always)] |at| {
                let levels = levels(at);
                channels!(N, c => lanes.to_bits(normalisers[c].apply(lanes, floats::<R, S>(lanes, levels[c]))))
            });
        }
    }
}

#[inline(always)]
fn floats<R: Resampler, S: Lanes>(lanes: S, levels: S::Words) -> S::Floats {
    if R::IS_WHOLE { lanes.to_floats(levels) } else { lanes.with_bits(levels) }
}
