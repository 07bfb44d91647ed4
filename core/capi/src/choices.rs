//! The enums. C can put any integer in one, so each arrives as `MaybeUninit` and is checked.

use core::mem::MaybeUninit;

use bytemuck::CheckedBitPattern;
use detprep_core::PixelFormat;

use crate::detprep_status;
use crate::status::Outcome;

/// The enum that `value` names, if it names one.
///
/// # Safety
///
/// `value` holds an integer.
pub(crate) unsafe fn checked<E: CheckedBitPattern<Bits = u32>>(
    value: MaybeUninit<E>,
) -> Outcome<E> {
    // SAFETY: `E` has the layout of its bits, and the caller vouches that they are set.
    let bits = unsafe { value.as_ptr().cast::<u32>().read() };
    bytemuck::checked::try_cast(bits).map_err(|_| detprep_status::BadValue)
}

/// How a frame stores its pixels. YUV is BT.601, with luma from 16 to 235 or from 0 to 255.
#[derive(Clone, Copy, CheckedBitPattern)]
#[repr(u32)]
pub enum detprep_format {
    /// Red, green and blue bytes.
    Rgb888 = 1,
    /// Blue, green and red bytes.
    Bgr888,
    /// Red, green, blue and alpha bytes. Alpha is ignored.
    Rgba8888,
    /// One byte of gray.
    Gray8,
    /// 16 bits with red at the top, low byte first.
    Rgb565Le,
    /// 16 bits with red at the top, high byte first.
    Rgb565Be,
    /// `Y U Y V` for each two pixels.
    YuyvLimited,
    /// The same in the full range.
    YuyvFull,
    /// `U Y V Y` for each two pixels.
    UyvyLimited,
    /// The same in the full range.
    UyvyFull,
    /// A plane of `Y`, then a plane with `U V` for each 2x2 pixels.
    Nv12Limited,
    /// The same in the full range.
    Nv12Full,
    /// `Y V Y U` for each two pixels.
    YvyuLimited,
    /// The same in the full range.
    YvyuFull,
    /// A plane of `Y`, then a plane with `V U` for each 2x2 pixels.
    Nv21Limited,
    /// The same in the full range.
    Nv21Full,
    /// A sensor's raw bytes, from red and green above green and blue. A frame has at least 3x3.
    BayerRggb8,
    /// The same, from blue and green above green and red.
    BayerBggr8,
    /// The same, from green and red above blue and green.
    BayerGrbg8,
    /// The same, from green and blue above red and green.
    BayerGbrg8,
}

/// The size that a frame is resized to.
#[derive(Clone, Copy, CheckedBitPattern)]
#[repr(u32)]
pub enum detprep_resize {
    /// Its own.
    None,
    /// With `short_side` as its short side, unless the long side would pass `max_side`.
    ShortSide,
    /// As large as fits inside `size`.
    Fit,
    /// Stretched to `size`.
    Exact,
    /// As small as covers `size`, of which the centre is kept.
    Cover,
}

/// How a scaled size becomes whole pixels.
#[derive(Clone, Copy, CheckedBitPattern)]
#[repr(u32)]
pub enum detprep_rounding {
    /// To the nearest, with ties to even.
    HalfEven,
    /// To the nearest, with ties up.
    HalfUp,
    /// Down.
    Down,
    /// To the short side, from there to the cap, then half up.
    TwoStep,
    /// The short side half to even, and the long side down.
    ShortFirst,
}

/// The ratio that maps the resized image to the frame.
#[derive(Clone, Copy, CheckedBitPattern)]
#[repr(u32)]
pub enum detprep_grid {
    /// The scale before rounding.
    Scale,
    /// The ratio of the two sizes on each axis.
    Sizes,
}

/// How pixels are resampled.
#[derive(Clone, Copy, CheckedBitPattern)]
#[repr(u32)]
pub enum detprep_filter {
    /// Bilinear in floats.
    Bilinear,
    /// OpenCV's 8-bit bilinear, which is by far the fastest.
    BilinearU8,
    /// Pillow's 8-bit bilinear.
    Antialiased,
}

/// The tensor's channels.
#[derive(Clone, Copy, CheckedBitPattern)]
#[repr(u32)]
pub enum detprep_channels {
    /// Red, green, blue.
    Rgb,
    /// Blue, green, red.
    Bgr,
    /// Luma alone.
    Gray,
}

/// The tensor's element type.
#[derive(Clone, Copy, CheckedBitPattern)]
#[repr(u32)]
pub enum detprep_element {
    /// `float`.
    F32,
    /// `int8_t`.
    I8,
    /// `uint8_t`.
    U8,
}

/// The order of the tensor's axes.
#[derive(Clone, Copy, CheckedBitPattern)]
#[repr(u32)]
pub enum detprep_layout {
    /// A plane for each channel.
    Nchw,
    /// The channels of each pixel together.
    Nhwc,
}

/// Where the image lies on its canvas.
#[derive(Clone, Copy, CheckedBitPattern)]
#[repr(u32)]
pub enum detprep_anchor {
    /// With the padding at the bottom and right.
    TopLeft,
    /// With the padding split.
    Center,
}

/// How the network writes the four numbers of a box.
#[derive(Clone, Copy, CheckedBitPattern)]
#[repr(u32)]
pub enum detprep_boxes {
    /// `x1, y1, x2, y2` in the tensor's pixels, half-open.
    Corners,
    /// The first and last pixel of the frame inside the box, times the scale.
    InclusiveCorners,
    /// `cx, cy, width, height` as fractions of the canvas.
    NormalizedCenter,
    /// `cx, cy, width, height` as fractions of the image without its padding.
    ContentCenter,
}

impl From<detprep_format> for PixelFormat {
    fn from(format: detprep_format) -> Self {
        Self::NAMED[format as usize - detprep_format::Rgb888 as usize].1
    }
}

/// Converts enums to those of the core whose variants have the same names.
macro_rules! same_variants {
    ($($c:ident => $rust:ident { $($variant:ident),* })*) => {$(
        impl From<$c> for detprep_core::$rust {
            fn from(choice: $c) -> Self {
                match choice {
                    $($c::$variant => Self::$variant,)*
                }
            }
        }
    )*};
}

same_variants! {
    detprep_rounding => Rounding { HalfEven, HalfUp, Down, TwoStep, ShortFirst }
    detprep_grid => Grid { Scale, Sizes }
    detprep_filter => Filter { Bilinear, BilinearU8, Antialiased }
    detprep_channels => Channels { Rgb, Bgr, Gray }
    detprep_layout => Layout { Nchw, Nhwc }
    detprep_anchor => Anchor { TopLeft, Center }
    detprep_boxes => BoxFormat { Corners, InclusiveCorners, NormalizedCenter, ContentCenter }
}
