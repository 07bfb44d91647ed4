//! Sizes, windows and boxes.

use core::fmt;

/// A width and a height in pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Size {
    /// Columns.
    pub width: u32,
    /// Rows.
    pub height: u32,
}

impl Size {
    /// A size of `width` by `height`.
    pub const fn new(width: u32, height: u32) -> Self {
        Self { width, height }
    }

    /// The number of pixels.
    pub const fn area(self) -> u64 {
        self.width as u64 * self.height as u64
    }

    /// Whether `other` fits inside this size.
    pub const fn holds(self, other: Self) -> bool {
        other.width <= self.width && other.height <= self.height
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}

/// A window of whole pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Rect {
    /// The first column.
    pub x: u32,
    /// The first row.
    pub y: u32,
    /// The extent.
    pub size: Size,
}

impl Rect {
    /// All of an image of this size.
    pub const fn of(size: Size) -> Self {
        Self { x: 0, y: 0, size }
    }

    /// Whether it has a pixel, and none outside an image of this size.
    pub const fn is_window_of(self, image: Size) -> bool {
        let Self { x, y, size } = self;
        let far_corner = Size::new(x.saturating_add(size.width), y.saturating_add(size.height));
        size.area() > 0 && image.holds(far_corner)
    }

    /// A window of `size` in the middle of `outer`, with an odd pixel at the bottom or right.
    pub(crate) const fn centered(size: Size, outer: Size) -> Self {
        Self { x: (outer.width - size.width) / 2, y: (outer.height - size.height) / 2, size }
    }
}

/// A box in continuous, half-open pixel coordinates: the first pixel is `0..1` on both axes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct BBox {
    /// The left edge.
    pub x1: f32,
    /// The top edge.
    pub y1: f32,
    /// The right edge.
    pub x2: f32,
    /// The bottom edge.
    pub y2: f32,
}

impl BBox {
    /// The box with these corners.
    pub const fn new(x1: f32, y1: f32, x2: f32, y2: f32) -> Self {
        Self { x1, y1, x2, y2 }
    }
}
