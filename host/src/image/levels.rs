//! From a file's samples to the 256 levels of a network's input, without losing the picture.

use super::Refusal;
use crate::fault::FaultKind;

/// A picture whose values span less than this is blank in 8 bits. It is a little over the range of
/// a 12-bit sensor, which may add an offset for black.
const FLAT: u16 = 17 << 8;
/// The rows at the top and the bottom where thermal cameras write their telemetry.
const TELEMETRY_ROWS: usize = 4;

/// How 16-bit samples become bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Levels {
    /// Each keeps its high byte, as in OpenCV. A picture that this would make blank is refused.
    #[default]
    HighByte,
    /// These two values become 0 and 255. Those outside them are clipped.
    Between([u16; 2]),
    /// The same, but a picture that lies wholly outside them is refused.
    Covering([u16; 2]),
    /// The high byte or, where that would be blank, the picture's own range. It is for looking at.
    Own,
}

/// The values that a 16-bit picture has, without those of dead and hot pixels.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Range {
    pub low: u16,
    pub high: u16,
}

impl Range {
    /// The range of a picture of `width` pixels. There is none if it loses nothing in 8 bits.
    pub(super) fn of(samples: &[u16], width: usize, channels: usize) -> Option<Self> {
        let rows = samples.chunks_exact((width * channels).max(1));
        let margin = if rows.len() >= 8 * TELEMETRY_ROWS { TELEMETRY_ROWS } else { 0 };
        let rows = rows.clone().take(rows.len() - margin).skip(margin);
        let (mut low, mut high, mut zeros) = (u16::MAX, 0, 0);
        for row in rows.filter(|_| width >= 3) {
            // The median of three neighbours leaves out single pixels, but no object.
            for ((&a, &b), &c) in row.iter().zip(&row[channels..]).zip(&row[2 * channels..]) {
                let median = c.min(a.max(b)).max(a.min(b));
                // Zero wraps around, and so never is the lowest.
                (low, high) = (low.min(median.wrapping_sub(1)), high.max(median));
                zeros += usize::from(median == 0);
            }
        }
        // Zeros are gaps in the measurement, unless they are the background of the picture.
        let low = low.wrapping_add(1);
        let are_gaps = zeros == 0 || low < high && 4 * zeros < 3 * samples.len();
        let low = if are_gaps { low } else { 0 };
        let is_widened = |value: &u16| value.is_multiple_of(257) || value.is_multiple_of(256);
        let has_8_bits = high >= FLAT && samples.iter().all(is_widened);
        (low < high && !has_8_bits).then_some(Self { low, high })
    }

    /// Whether its high bytes alone would be a blank picture.
    pub fn is_flat(self) -> bool {
        self.high - self.low < FLAT
    }

    /// How many levels it spans under `levels`.
    pub fn span(self, levels: Levels) -> u16 {
        u16::from(levels.of(self.high) - levels.of(self.low)) + 1
    }
}

impl Levels {
    /// The bytes of the 16-bit `samples` of a picture of `width` pixels, or why it would be blank.
    pub fn apply(self, samples: &[u16], width: usize, channels: usize) -> Result<Vec<u8>, String> {
        let table = self.table(Range::of(samples, width, channels)).map_err(|why| why.message)?;
        Ok(samples.iter().map(|&sample| table[usize::from(sample)]).collect())
    }

    /// The level of each 16-bit value, for a picture that has this `range`.
    pub(super) fn table(self, range: Option<Range>) -> Result<Vec<u8>, Refusal> {
        let blank = |Range { low, high }, why: &str| {
            let message = format!("its 16-bit values run from {low} to {high}, {why}");
            Err(Refusal { kind: FaultKind::BlankImage, message })
        };
        let levels = match (self, range) {
            (Self::HighByte, Some(range)) if range.is_flat() => {
                let why = "which is almost flat in 8 bits: set the recipe's `levels` to the values \
                           that become 0 and 255 in every image ([0, 65535] keeps it flat)";
                return blank(range, why);
            }
            (Self::Covering(ends @ [low, high]), Some(range))
                if range.high <= low || range.low >= high =>
            {
                return blank(range, &format!("all outside the recipe's levels = {ends:?}"));
            }
            (Self::Own, Some(range)) if range.is_flat() => Self::Between([range.low, range.high]),
            _ => self,
        };
        Ok((0..=u16::MAX).map(|value| levels.of(value)).collect())
    }

    /// The same for training, where a picture that is all clipped is a mistake. A deployed camera
    /// may well see one.
    pub(crate) fn for_training(self) -> Self {
        if let Self::Between(ends) = self { Self::Covering(ends) } else { self }
    }

    fn of(self, value: u16) -> u8 {
        let (Self::Between(ends) | Self::Covering(ends)) = self else { return (value >> 8) as u8 };
        let [low, high] = ends.map(f64::from);
        // The cast clips.
        ((f64::from(value) - low) * 255.0 / (high - low)).round_ties_even() as u8
    }
}
