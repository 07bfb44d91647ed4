//! Where frames come from.

use detprep_core::PixelFormat;

/// How a camera delivers a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// As pixels, any number of whole rows at a time.
    Raw(PixelFormat),
    /// As a baseline JPEG, in one piece.
    #[cfg(feature = "jpeg")]
    Jpeg,
}

impl Encoding {
    /// The format of the rows that reach the core.
    pub(crate) const fn pixel_format(self) -> PixelFormat {
        match self {
            Self::Raw(format) => format,
            #[cfg(feature = "jpeg")]
            Self::Jpeg => PixelFormat::Rgb888,
        }
    }
}

/// A source of frames of the [`Detector`](crate::Detector)'s size.
pub trait Camera {
    /// Why a frame did not arrive.
    type Error;

    /// How its frames are encoded.
    fn encoding(&self) -> Encoding;

    /// Captures the next frame, and gives its bytes to `deliver` as they arrive.
    fn capture(&mut self, deliver: impl FnMut(&[u8])) -> Result<(), Self::Error>;
}
