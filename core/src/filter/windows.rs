//! Turns the columns' first pixels into shuffles of short windows of a source row.

use crate::backend::LaneSizes;

/// Where a row's pixels lie in the bytes of one channel.
#[derive(Clone, Copy)]
pub(crate) enum Spacing {
    /// One after another, with room past the end.
    Planar,
    /// At every third byte, as the source has them. This serves filters of two taps.
    Packed { width: u32, flip: bool },
}

impl Spacing {
    /// The bytes to gather for a column that starts at `pixel`.
    fn bytes(self, pixel: u32) -> [u32; 4] {
        let Self::Packed { width, flip } = self else {
            return [pixel, pixel + 1, pixel + 2, pixel + 3];
        };
        let byte = |x: u32| 3 * if flip { width - 1 - x } else { x };
        let (left, right) = (byte(pixel), byte((pixel + 1).min(width - 1)));
        [left, right, right, right]
    }

    /// The start of a window of `size` bytes with all that the columns at `starts` need.
    fn window(self, starts: &[u32], size: u32) -> Option<u32> {
        let (first, last) = (self.bytes(starts[0])[0], self.bytes(starts[starts.len() - 1])[3]);
        let latest = match self {
            Self::Planar => u32::MAX,
            Self::Packed { width, .. } => (3 * width - 2).checked_sub(size)?,
        };
        (first.abs_diff(last) < size).then(|| first.min(last).min(latest))
    }

    /// Whether there are windows for an entry of the table, which starts with its first pixels.
    pub(super) fn fits(self, entry: &[u32], sizes: &LaneSizes) -> bool {
        let mut parts = entry[..sizes.len].chunks(sizes.window / 4);
        parts.all(|starts| self.window(starts, sizes.window as u32).is_some())
    }

    /// Gives an entry that [`fits`](Self::fits) a [`Head`](crate::backend::Head) with windows.
    pub(super) fn locate(self, entry: &mut [u32], sizes: &LaneSizes) {
        let (columns, windows) = entry.split_at_mut(sizes.len);
        for (starts, window) in columns.chunks_mut(sizes.window / 4).zip(windows) {
            *window = self.window(starts, sizes.window as u32).expect("the entry fits");
            for start in starts {
                *start = u32::from_le_bytes(self.bytes(*start).map(|byte| (byte - *window) as u8));
            }
        }
    }
}
