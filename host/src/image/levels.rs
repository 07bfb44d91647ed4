//! From a file's samples to the 256 levels of a network's input, without losing the picture.

use super::Refusal;
use crate::fault::FaultKind;

/// A picture that spans no more levels than this counts as blank.
const FEWEST_LEVELS: u16 = 16;
/// The most samples that are looked at to tell a picture's range.
const SAMPLES: usize = 1 << 16;

/// How 16-bit samples become bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Levels {
    /// Each keeps its high byte, as in OpenCV. A picture that this would make blank is refused.
    #[default]
    HighByte,
    /// These two values become 0 and 255. Those outside them are clipped.
    Between([u16; 2]),
    /// The high byte or, where that would be blank, the picture's own range. It is for looking at.
    Own,
}

/// The values that a 16-bit picture has, without the few of dead and hot pixels.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Range {
    pub low: u16,
    pub high: u16,
}

impl Range {
    /// The range of the picture, unless it was widened from 8 bits, which lose nothing.
    pub(super) fn of(samples: impl ExactSizeIterator<Item = u16>) -> Option<Self> {
        // An odd step does not keep to one column of an image whose width is a power of two.
        let step = (samples.len() / SAMPLES) | 1;
        let mut values: Vec<_> = samples.step_by(step).collect();
        let is_widened = |value: &u16| value.is_multiple_of(257) || value.is_multiple_of(256);
        if values.iter().all(is_widened) && values.iter().any(|&value| value >= FEWEST_LEVELS << 8)
        {
            return None;
        }
        // Cameras and maps write black or white where they have no measurement.
        let is_measured = |value: &u16| ![0, u16::MAX].contains(value);
        let mut measured: Vec<_> = values.iter().copied().filter(is_measured).collect();
        let varies = measured.iter().any(|value| *value != measured[0]);
        if varies && 2 * measured.len() > values.len() {
            std::mem::swap(&mut values, &mut measured);
        }
        let last = values.len().checked_sub(1)?;
        let mut nth = |at: usize| *values.select_nth_unstable(at).1;
        let [low, high] = [nth(last / 1000), nth(last - last / 1000)];
        // On a flat background, the few other pixels are the picture.
        let [low, high] = if low == high { [nth(0), nth(last)] } else { [low, high] };
        (low < high).then_some(Self { low, high })
    }

    /// Whether its high bytes alone would be a blank picture.
    pub fn is_flat(self) -> bool {
        self.span(Levels::HighByte) <= FEWEST_LEVELS
    }

    /// How many levels it spans under `levels`.
    pub fn span(self, levels: Levels) -> u16 {
        u16::from(levels.of(self.high) - levels.of(self.low)) + 1
    }
}

impl Levels {
    /// The bytes of a picture's 16-bit `samples`, or why it would be blank.
    pub fn apply(self, samples: &[u16]) -> Result<Vec<u8>, String> {
        let table = self.table(Range::of(samples.iter().copied())).map_err(|why| why.message)?;
        Ok(samples.iter().map(|&sample| table[usize::from(sample)]).collect())
    }

    /// The level of each 16-bit value, for a picture that has this `range`.
    pub(super) fn table(self, range: Option<Range>) -> Result<Vec<u8>, Refusal> {
        let blank = range.filter(|range| range.is_flat());
        let levels = match (self, blank) {
            (Self::HighByte, Some(Range { low, high })) => {
                let message = format!(
                    "its 16-bit values run from {low} to {high}, which would be almost flat in 8 \
                     bits: set the recipe's `levels` to the values that become 0 and 255 in every \
                     image, such as levels=[{low},{high}]"
                );
                return Err(Refusal { kind: FaultKind::BlankImage, message });
            }
            (Self::Own, Some(Range { low, high })) => Self::Between([low, high]),
            (levels, _) => levels,
        };
        Ok((0..=u16::MAX).map(|value| levels.of(value)).collect())
    }

    fn of(self, value: u16) -> u8 {
        let Self::Between(ends) = self else { return (value >> 8) as u8 };
        let [low, high] = ends.map(f64::from);
        // The cast clips.
        ((f64::from(value) - low) * 255.0 / (high - low)).round_ties_even() as u8
    }
}
