//! EXIF orientation, applied to sizes, boxes and pixels alike.

use detprep_core::Size;

use super::Colours;

/// What turns stored pixels upright: first the mirrors, then the swap of rows and columns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Orientation {
    mirror_x: bool,
    mirror_y: bool,
    transpose: bool,
}

impl Orientation {
    /// The pixels are stored upright.
    pub const UPRIGHT: Self = Self { mirror_x: false, mirror_y: false, transpose: false };

    /// A missing or invalid tag counts as upright.
    pub(super) fn from_exif(exif: &[u8]) -> Self {
        let tiff = exif.strip_prefix(b"Exif\0\0").unwrap_or(exif);
        let fields = exif::Reader::new().continue_on_error(true).read_raw(tiff.into());
        let fields = fields.or_else(|error| error.distill_partial_result(drop)).ok();
        let tag = fields.and_then(|fields| {
            fields.get_field(exif::Tag::Orientation, exif::In::PRIMARY)?.value.get_uint(0)
        });
        Self::from_tag(tag.unwrap_or(1))
    }

    /// The EXIF tag that stands for it.
    pub(crate) fn tag(self) -> u32 {
        (1..=8).find(|&tag| Self::from_tag(tag) == self).expect("eight tags cover three flags")
    }

    pub(crate) fn from_tag(tag: u32) -> Self {
        Self {
            mirror_x: matches!(tag, 2 | 3 | 7 | 8),
            mirror_y: matches!(tag, 3 | 4 | 6 | 7),
            transpose: matches!(tag, 5..=8),
        }
    }

    /// The upright size of pixels that are stored at the size `stored`.
    pub(crate) fn size(self, stored: Size) -> Size {
        if self.transpose { Size::new(stored.height, stored.width) } else { stored }
    }

    /// The upright corners of a box that was drawn on the stored pixels.
    pub(crate) fn corners(self, stored: Size, [x1, y1, x2, y2]: [f64; 4]) -> [f64; 4] {
        let (width, height) = (f64::from(stored.width), f64::from(stored.height));
        let (x1, x2) = if self.mirror_x { (width - x2, width - x1) } else { (x1, x2) };
        let (y1, y2) = if self.mirror_y { (height - y2, height - y1) } else { (y1, y2) };
        if self.transpose { [y1, x1, y2, x2] } else { [x1, y1, x2, y2] }
    }

    /// The upright place of a point on the stored pixels.
    pub(crate) fn point(self, stored: Size, [x, y]: [f64; 2]) -> [f64; 2] {
        let [x, y, ..] = self.corners(stored, [x, y, x, y]);
        [x, y]
    }

    /// Writes the pixels `from`, which have the size `stored`, upright into `to`.
    pub(crate) fn turn(self, stored: Size, colours: Colours, from: &[u8], to: &mut [u8]) {
        match colours {
            Colours::Gray => self.turn_pixels(stored, from, to),
            Colours::Rgb => self.turn_pixels(stored, from.as_chunks::<3>().0, to.as_chunks_mut().0),
        }
    }

    fn turn_pixels<Pixel: Copy>(self, stored: Size, from: &[Pixel], to: &mut [Pixel]) {
        // A transpose reads down columns. Narrow strips keep the rows that it crosses in cache.
        const STRIP: usize = 64;
        let (width, height) = (stored.width as usize, stored.height as usize);
        let upright_width = self.size(stored).width as usize;
        let strip = if self.transpose { STRIP } else { width };
        for left in (0..upright_width).step_by(strip) {
            for (row, pixels) in to.chunks_exact_mut(upright_width).enumerate() {
                for (column, pixel) in (left..).zip(pixels[left..].iter_mut().take(strip)) {
                    let (x, y) = if self.transpose { (row, column) } else { (column, row) };
                    let x = if self.mirror_x { width - 1 - x } else { x };
                    let y = if self.mirror_y { height - 1 - y } else { y };
                    *pixel = from[y * width + x];
                }
            }
        }
    }
}
