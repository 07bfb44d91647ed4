//! Sizes, windows and boxes, in C's layout.

use detprep_core::{Rect, Size};

/// A size in pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
#[allow(missing_docs)]
pub struct detprep_size {
    pub width: u32,
    pub height: u32,
}

/// A window of whole pixels, from its first column and row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
#[allow(missing_docs)]
pub struct detprep_rect {
    pub x: u32,
    pub y: u32,
    pub size: detprep_size,
}

/// The edges of a box in the frame. The first pixel reaches from 0 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
#[allow(missing_docs)]
pub struct detprep_box {
    pub x1: f32,
    pub y1: f32,
    pub x2: f32,
    pub y2: f32,
}

impl detprep_rect {
    pub(crate) fn unless_zeros(self) -> Option<Rect> {
        (self != Self::default()).then_some(self.into())
    }
}

impl From<detprep_size> for Size {
    fn from(size: detprep_size) -> Self {
        Self::new(size.width, size.height)
    }
}

impl From<Size> for detprep_size {
    fn from(Size { width, height }: Size) -> Self {
        Self { width, height }
    }
}

impl From<detprep_rect> for Rect {
    fn from(detprep_rect { x, y, size }: detprep_rect) -> Self {
        Self { x, y, size: size.into() }
    }
}

impl From<Rect> for detprep_rect {
    fn from(Rect { x, y, size }: Rect) -> Self {
        Self { x, y, size: size.into() }
    }
}
