//! What can be wrong with a recipe, a size or a buffer.

use crate::{MAX_SIDE, MAX_TENSOR_BYTES, Size};

/// Why a plan could not be made or run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Error {
    /// The source is empty, or has a side over [`MAX_SIDE`].
    #[error("the image is {0}, and each side must be 1 to {MAX_SIDE} pixels")]
    BadSource(Size),
    /// A size in the recipe's resize rule is 0 or over [`MAX_SIDE`].
    #[error("a size to resize to must be 1 to {MAX_SIDE} pixels")]
    BadResize,
    /// A size in the recipe's canvas is 0 or over [`MAX_SIDE`].
    #[error("a size to pad to must be 1 to {MAX_SIDE} pixels")]
    BadCanvas,
    /// A mean is not finite.
    #[error("each mean must be finite")]
    BadMean,
    /// A deviation is not positive and finite.
    #[error("each deviation must be positive and finite")]
    BadDeviation,
    /// The quantisation scale is not positive and finite.
    #[error("the quantisation scale must be positive and finite")]
    BadScale,
    /// The recipe's region is empty, or reaches outside the source of this size.
    #[error("the region is empty or reaches outside the {0} frame")]
    BadRegion(Size),
    /// A Bayer frame of this size has no pixel with all its neighbours.
    #[error("the Bayer frame is {0}, and it must be at least 3x3")]
    SmallMosaic(Size),
    /// The crop is empty, or reaches outside the resized image of this size.
    #[error("the crop is empty or reaches outside the {0} resized image")]
    BadCrop(Size),
    /// The content is larger than the canvas.
    #[error("the resized image is {content}, which does not fit the {canvas} canvas")]
    CanvasTooSmall {
        /// The resized and cropped size.
        content: Size,
        /// The padded size.
        canvas: Size,
    },
    /// A tensor of this size is over [`MAX_SIDE`] or [`MAX_TENSOR_BYTES`].
    #[error(
        "the tensor would be {0}, over the limit of {MAX_SIDE} pixels a side or {mib} MiB",
        mib = MAX_TENSOR_BYTES >> 20
    )]
    TensorTooLarge(Size),
    /// The plan or format is not one for [`Kernel::compact`](crate::Kernel::compact).
    #[error("a compact kernel only resizes with the 8-bit filter, to bytes")]
    NotCompact,
    /// The scratch buffer is short.
    #[error("the scratch buffer is short: {needed} bytes are needed")]
    ShortScratch {
        /// The plan's scratch size.
        needed: usize,
    },
    /// The tensor buffer is short.
    #[error("the tensor buffer is short: {needed} bytes are needed")]
    ShortTensor {
        /// The plan's tensor size.
        needed: usize,
    },
    /// The tensor buffer's type is not the recipe's element, or it is not aligned for it.
    #[error("the tensor buffer does not have the type or alignment of the recipe's element")]
    WrongElement,
    /// The pixel buffer is not a whole number of rows, or the stride is less than a row.
    #[error("the pixel buffer or its stride does not fit rows of {row_bytes} bytes")]
    BadRows {
        /// The bytes in one row of the declared frame.
        row_bytes: usize,
    },
    /// The frame got more or fewer rows than its height.
    #[error("the frame has {got} rows, not {expected}")]
    WrongRowCount {
        /// The rows that arrived.
        got: usize,
        /// The declared height.
        expected: u32,
    },
}
