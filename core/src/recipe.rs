//! What to do to an image, as plain data.

use crate::{Error, MAX_SIDE, Rect, Size, Turn};

/// Every choice between a source's pixels and a network's input.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Recipe {
    /// The part of the source to take, in its own pixels before any turn. All that follows treats
    /// it as the whole image, but boxes stay in the source's pixels.
    #[cfg_attr(feature = "serde", serde(default))]
    pub region: Option<Rect>,
    /// What sets the source upright. Every size below is of the upright image.
    #[cfg_attr(feature = "serde", serde(default))]
    pub turn: Turn,
    /// The size to aim for.
    pub resize: Resize,
    /// How that size becomes whole pixels.
    pub rounding: Rounding,
    /// Where output pixels and boxes fall on the source.
    pub grid: Grid,
    /// How pixels are resampled.
    pub filter: Filter,
    /// The tensor's channels.
    pub channels: Channels,
    /// Subtracted from each level of 0 to 255, in the tensor's channel order.
    pub mean: [f32; 3],
    /// What the difference is divided by, in the same units and order.
    pub deviation: [f32; 3],
    /// The tensor's element type.
    pub element: Element,
    /// The order of the tensor's axes.
    pub layout: Layout,
    /// The size to pad to.
    pub canvas: Canvas,
    /// Where the image lies on the canvas.
    pub anchor: Anchor,
    /// What the padding holds.
    pub fill: Fill,
    /// How the network's boxes are written.
    pub boxes: BoxFormat,
}

impl Recipe {
    /// RGB levels as NCHW floats, with no resizing or padding: a base for other recipes.
    pub const PLAIN: Self = Self {
        region: None,
        turn: Turn::None,
        resize: Resize::None,
        rounding: Rounding::HalfEven,
        grid: Grid::Sizes,
        filter: Filter::Bilinear,
        channels: Channels::Rgb,
        mean: [0.0; 3],
        deviation: [1.0; 3],
        element: Element::F32,
        layout: Layout::Nchw,
        canvas: Canvas::Multiple(1),
        anchor: Anchor::TopLeft,
        fill: Fill::Zero,
        boxes: BoxFormat::Corners,
    };

    /// Checks all that does not depend on the source. Making a [`Plan`](crate::Plan) does this too.
    pub const fn check(&self) -> Result<(), Error> {
        let resize_is_valid = match self.resize {
            Resize::None => true,
            Resize::ShortSide { short, max_long: None } => is_valid(Size::new(short, short)),
            Resize::ShortSide { short, max_long: Some(long) } => is_valid(Size::new(short, long)),
            Resize::Fit(size) | Resize::Exact(size) | Resize::Cover(size) => is_valid(size),
        };
        let canvas_is_valid = match self.canvas {
            Canvas::Multiple(side) => is_valid(Size::new(side, side)),
            Canvas::Fixed(size) => is_valid(size),
        };
        let scale = match self.element {
            Element::F32 => 1.0,
            Element::I8 { scale, .. } | Element::U8 { scale, .. } => scale,
        };
        let (mean, deviation) = (self.mean, self.deviation);
        if !resize_is_valid {
            Err(Error::BadResize)
        } else if !canvas_is_valid {
            Err(Error::BadCanvas)
        } else if !(mean[0].is_finite() && mean[1].is_finite() && mean[2].is_finite()) {
            Err(Error::BadMean)
        } else if !(divides(deviation[0]) && divides(deviation[1]) && divides(deviation[2])) {
            Err(Error::BadDeviation)
        } else if !divides(scale) {
            Err(Error::BadScale)
        } else {
            Ok(())
        }
    }
}

pub(crate) const fn is_valid(size: Size) -> bool {
    size.area() > 0 && Size::new(MAX_SIDE, MAX_SIDE).holds(size)
}

const fn divides(divisor: f32) -> bool {
    divisor.is_finite() && divisor > 0.0
}

/// The size that an image is resized to. No side comes out under one pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Resize {
    /// The source's own size.
    None,
    /// Keeps the aspect ratio, and brings the short side to a length.
    ShortSide {
        /// That length.
        short: u32,
        /// A cap on the long side, which wins over `short`.
        max_long: Option<u32>,
    },
    /// Keeps the aspect ratio, as large as fits inside this size.
    Fit(Size),
    /// Stretches to this size.
    Exact(Size),
    /// Keeps the aspect ratio, as small as covers this size, and keeps that much of the centre.
    Cover(Size),
}

/// Declares enums without data, which a recipe file names in kebab case.
macro_rules! choices {
    ($($item:item)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[cfg_attr(feature = "defmt", derive(defmt::Format))]
        #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
        #[cfg_attr(feature = "serde", serde(rename_all = "kebab-case"))]
        $item
    )*};
}

choices! {
    /// How a scaled size becomes whole pixels. Frameworks differ by a pixel on many sizes.
    pub enum Rounding {
        /// To the nearest, with ties to even, as `cv2.resize` does. The cap applies only if the
        /// rounded long side is over it.
        HalfEven,
        /// To the nearest, with ties up.
        HalfUp,
        /// Down.
        Down,
        /// Scales to the short side, scales that result to the cap, then rounds half up.
        TwoStep,
        /// Rounds the short side half to even, and the long side down. An image whose short side is
        /// already right keeps its size.
        ShortFirst,
    }

    /// The ratio that maps the resized image to the source.
    pub enum Grid {
        /// The size rule's scale before rounding, as `cv2.resize` has when given `fx` and `fy`.
        Scale,
        /// The ratio of the two sizes on each axis, as libraries have when given a size.
        Sizes,
    }

    /// How pixels are resampled.
    pub enum Filter {
        /// Bilinear in f32, like `cv2.resize` on floats.
        Bilinear,
        /// Bilinear in fixed point, equal to `cv2.resize` on 8-bit images.
        BilinearU8,
        /// Bilinear that widens when it shrinks, equal to Pillow's on 8-bit images.
        Antialiased,
    }

    /// The tensor's channels.
    pub enum Channels {
        /// Red, green, blue.
        Rgb,
        /// Blue, green, red.
        Bgr,
        /// One channel of luma, which takes the first mean and deviation.
        Gray,
    }

    /// The order of the tensor's axes.
    pub enum Layout {
        /// One plane for each channel.
        Nchw,
        /// The channels of each pixel together.
        Nhwc,
    }

    /// Where the image lies on its canvas.
    pub enum Anchor {
        /// The padding is at the bottom and right.
        TopLeft,
        /// The padding is split, with an odd pixel at the bottom or right.
        Center,
    }

    /// How the four numbers of a network's box are written.
    pub enum BoxFormat {
        /// `x1, y1, x2, y2` in the tensor's pixels, half-open.
        Corners,
        /// The first and last source pixel inside the box, times the scale.
        InclusiveCorners,
        /// `cx, cy, width, height` as fractions of the canvas.
        NormalizedCenter,
        /// `cx, cy, width, height` as fractions of the image without its padding.
        ContentCenter,
    }
}

impl Channels {
    /// How many there are.
    pub const fn count(self) -> usize {
        match self {
            Self::Rgb | Self::Bgr => 3,
            Self::Gray => 1,
        }
    }
}

/// The tensor's element type.
///
/// An integer is `value / scale`, rounded half away from zero, plus `zero_point`, saturated.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Element {
    /// The normalised value itself.
    F32,
    /// Signed bytes.
    I8 {
        /// The value of one step.
        scale: f32,
        /// The integer that stands for 0.
        zero_point: i8,
    },
    /// Unsigned bytes.
    U8 {
        /// The value of one step.
        scale: f32,
        /// The integer that stands for 0.
        zero_point: u8,
    },
}

impl Element {
    /// The size of one element.
    pub const fn bytes(self) -> usize {
        match self {
            Self::F32 => 4,
            Self::I8 { .. } | Self::U8 { .. } => 1,
        }
    }
}

/// The size that the resized image is padded to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Canvas {
    /// Each side rounded up to a multiple of this. With 1 there is no padding.
    Multiple(u32),
    /// This size.
    Fixed(Size),
}

impl Canvas {
    /// The canvas for `content`.
    pub const fn around(self, content: Size) -> Size {
        match self {
            Self::Multiple(0) => content,
            Self::Multiple(step) => Size::new(
                content.width.div_ceil(step).saturating_mul(step),
                content.height.div_ceil(step).saturating_mul(step),
            ),
            Self::Fixed(size) => size,
        }
    }
}

/// What the padding holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Fill {
    /// Zero after normalising, which is the mean colour.
    Zero,
    /// This gray level, normalised like a pixel.
    Level(u8),
}
