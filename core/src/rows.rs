//! Pixels as the caller holds them.

use crate::{Error, PixelFormat, Size};

/// Consecutive rows of a frame, or all of them.
#[derive(Clone, Copy, Debug)]
pub struct Rows<'a> {
    bytes: &'a [u8],
    chroma: Option<&'a [u8]>,
    stride: Option<usize>,
}

impl<'a> Rows<'a> {
    /// Rows with no gap between them. For NV12 and NV21, a whole frame with the chroma after the luma.
    pub const fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, chroma: None, stride: None }
    }

    /// Luma rows of NV12 or NV21, and the chroma rows that cover them.
    pub const fn with_chroma(luma: &'a [u8], chroma: &'a [u8]) -> Self {
        Self { bytes: luma, chroma: Some(chroma), stride: None }
    }

    /// The same rows, each starting `stride` bytes after the last. The final gap may be missing.
    pub const fn strided(self, stride: usize) -> Self {
        Self { stride: Some(stride), ..self }
    }

    /// Checks that these are whole rows of a frame of `size`, from row `first` on.
    pub(crate) fn check(
        self,
        format: PixelFormat,
        size: Size,
        first: u32,
    ) -> Result<Strip<'a>, Error> {
        let row_bytes = format.row_bytes(size.width);
        let chroma_bytes = format.chroma_row_bytes(size.width);
        let bad_rows = Error::BadRows { row_bytes };
        let stride = self.stride.unwrap_or(row_bytes);
        let (bytes, chroma) = match self.chroma {
            Some(chroma) => (self.bytes, chroma),
            None if chroma_bytes == 0 => (self.bytes, &[][..]),
            None => {
                let luma_bytes = stride.saturating_mul(size.height as usize);
                self.bytes.split_at_checked(luma_bytes).ok_or(bad_rows)?
            }
        };
        let pixels = Plane::new(bytes, row_bytes, stride).ok_or(bad_rows)?;
        let end = first as usize + pixels.rows;
        if end > size.height as usize {
            return Err(Error::WrongRowCount { got: end, expected: size.height });
        }
        let chroma = if chroma_bytes == 0 || pixels.rows == 0 {
            Plane::default()
        } else {
            Plane::new(chroma, chroma_bytes, self.stride.unwrap_or(chroma_bytes))
                .filter(|chroma| chroma.rows == end.div_ceil(2) - first as usize / 2)
                .ok_or(Error::BadRows { row_bytes: chroma_bytes })?
        };
        Ok(Strip { first, end: end as u32, pixels, chroma })
    }
}

/// Rows that fit their frame.
pub(crate) struct Strip<'a> {
    pub first: u32,
    pub end: u32,
    pixels: Plane<'a>,
    chroma: Plane<'a>,
}

/// One row's bytes. `chroma` is empty unless the format keeps it apart.
#[derive(Clone, Copy, Default)]
pub(crate) struct Row<'a> {
    pub pixels: &'a [u8],
    pub chroma: &'a [u8],
}

impl<'a> Strip<'a> {
    /// Row `y` of the frame, which is in `first..end`.
    pub fn row(&self, y: u32) -> Row<'a> {
        let mut row = Row::default();
        self.point(&mut row, y);
        row
    }

    /// Moves `row`, which is empty or of this frame, to row `y`.
    #[inline(always)]
    pub fn point(&self, row: &mut Row<'a>, y: u32) {
        row.pixels = self.pixels.row(y - self.first);
        if self.chroma.rows > 0 {
            row.chroma = self.chroma.row(y / 2 - self.first / 2);
        }
    }
}

#[derive(Default)]
struct Plane<'a> {
    bytes: &'a [u8],
    row_bytes: usize,
    stride: usize,
    rows: usize,
}

impl<'a> Plane<'a> {
    fn new(bytes: &'a [u8], row_bytes: usize, stride: usize) -> Option<Self> {
        let last = bytes.len().checked_rem(stride)?;
        let whole = stride >= row_bytes && (last == 0 || last >= row_bytes);
        whole.then(|| Self { bytes, row_bytes, stride, rows: bytes.len().div_ceil(stride) })
    }

    fn row(&self, index: u32) -> &'a [u8] {
        &self.bytes[index as usize * self.stride..][..self.row_bytes]
    }
}
