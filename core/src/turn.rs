//! A sensor that is mounted on its side or upside down.

use crate::{BBox, Rect, Size};

/// The clockwise turn that sets a camera's frame upright.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(into = "u32", try_from = "u32"))]
pub enum Turn {
    /// The frame is upright as it is.
    #[default]
    None,
    /// 90 degrees: the frame's left edge becomes the top.
    Cw90,
    /// 180 degrees.
    Cw180,
    /// 270 degrees: the frame's right edge becomes the top.
    Cw270,
}

impl Turn {
    /// The turn that undoes this one.
    pub const fn inverse(self) -> Self {
        match self {
            Self::Cw90 => Self::Cw270,
            Self::Cw270 => Self::Cw90,
            Self::None | Self::Cw180 => self,
        }
    }

    /// Whether rows become columns.
    pub const fn is_sideways(self) -> bool {
        matches!(self, Self::Cw90 | Self::Cw270)
    }

    /// The size of a frame once it is turned, or of an upright image before.
    pub const fn size(self, size: Size) -> Size {
        if self.is_sideways() { Size::new(size.height, size.width) } else { size }
    }

    /// Where a window that lies inside a frame of this size comes to lie.
    pub const fn rect(self, Rect { x, y, size }: Rect, frame: Size) -> Rect {
        let right = frame.width.saturating_sub(x.saturating_add(size.width));
        let below = frame.height.saturating_sub(y.saturating_add(size.height));
        let (x, y) = match self {
            Self::None => (x, y),
            Self::Cw90 => (below, x),
            Self::Cw180 => (right, below),
            Self::Cw270 => (y, right),
        };
        Rect { x, y, size: self.size(size) }
    }

    /// Where a box of a frame of this size comes to lie.
    pub const fn bbox(self, BBox { x1, y1, x2, y2 }: BBox, frame: Size) -> BBox {
        let (width, height) = (frame.width as f32, frame.height as f32);
        match self {
            Self::None => BBox::new(x1, y1, x2, y2),
            Self::Cw90 => BBox::new(height - y2, x1, height - y1, x2),
            Self::Cw180 => BBox::new(width - x2, height - y2, width - x1, height - y1),
            Self::Cw270 => BBox::new(y1, width - x2, y2, width - x1),
        }
    }

    /// Whether the upright x and y each run against the axis of the frame that they come from.
    pub(crate) const fn reverses(self) -> [bool; 2] {
        [matches!(self, Self::Cw90 | Self::Cw180), matches!(self, Self::Cw180 | Self::Cw270)]
    }

    /// What belongs to a frame's x and y, in the order of the upright ones, or back.
    pub(crate) const fn pair<T: Copy>(self, [x, y]: [T; 2]) -> [T; 2] {
        if self.is_sideways() { [y, x] } else { [x, y] }
    }
}

/// The degrees.
impl From<Turn> for u32 {
    fn from(turn: Turn) -> Self {
        90 * turn as Self
    }
}

/// From degrees.
impl TryFrom<u32> for Turn {
    type Error = &'static str;

    fn try_from(degrees: u32) -> Result<Self, Self::Error> {
        match degrees {
            0 => Ok(Self::None),
            90 => Ok(Self::Cw90),
            180 => Ok(Self::Cw180),
            270 => Ok(Self::Cw270),
            _ => Err("expected 0, 90, 180 or 270"),
        }
    }
}
