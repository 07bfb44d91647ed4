//! Return codes and their messages.

use core::ffi::{CStr, c_char};
use core::mem::MaybeUninit;

use bytemuck::CheckedBitPattern;
use detprep_core::Error;

use crate::choices::checked;

/// How a call ended. Only `DETPREP_STATUS_OK` is 0, and `detprep_message` explains the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, CheckedBitPattern)]
#[repr(u32)]
#[allow(missing_docs, reason = "the messages say what each means")]
pub enum detprep_status {
    Ok,
    NullPointer,
    NotInitialized,
    BadValue,
    BadSource,
    BadResize,
    BadCanvas,
    BadMean,
    BadDeviation,
    BadScale,
    BadCrop,
    CanvasTooSmall,
    TensorTooLarge,
    NotCompact,
    ShortScratch,
    ShortTensor,
    MisalignedTensor,
    BadRows,
    WrongRowCount,
    BoxCroppedAway,
    BadThreshold,
    WrongOutputCount,
    WrongOutputShape,
    TransposedOutput,
    EndToEndOutput,
    WrongOutputSize,
    BoxesInPixels,
    BoxesInFractions,
    BadOutputValue,
    TooManyObjects,
    BadRegion,
    SmallMosaic,
}

pub(crate) type Outcome<T = ()> = Result<T, detprep_status>;

/// The status of `call`, which can use `?`.
pub(crate) fn status_of(call: impl FnOnce() -> Outcome) -> detprep_status {
    call().err().unwrap_or(detprep_status::Ok)
}

/// What a pointer that must not be null points to.
pub(crate) fn given<T>(pointer: Option<T>) -> Outcome<T> {
    pointer.ok_or(detprep_status::NullPointer)
}

impl From<Error> for detprep_status {
    fn from(error: Error) -> Self {
        match error {
            Error::BadSource(_) => Self::BadSource,
            Error::BadResize => Self::BadResize,
            Error::BadCanvas => Self::BadCanvas,
            Error::BadMean => Self::BadMean,
            Error::BadDeviation => Self::BadDeviation,
            Error::BadScale => Self::BadScale,
            Error::BadRegion(_) => Self::BadRegion,
            Error::SmallMosaic(_) => Self::SmallMosaic,
            Error::BadCrop(_) => Self::BadCrop,
            Error::CanvasTooSmall { .. } => Self::CanvasTooSmall,
            Error::TensorTooLarge(_) => Self::TensorTooLarge,
            Error::NotCompact => Self::NotCompact,
            Error::ShortScratch { .. } => Self::ShortScratch,
            Error::ShortTensor { .. } => Self::ShortTensor,
            Error::WrongElement => Self::MisalignedTensor,
            Error::BadRows { .. } => Self::BadRows,
            Error::WrongRowCount { .. } => Self::WrongRowCount,
        }
    }
}

impl From<detprep_heads::Error> for detprep_status {
    fn from(error: detprep_heads::Error) -> Self {
        use detprep_heads::Error;
        match error {
            Error::BadThreshold => Self::BadThreshold,
            Error::WrongOutputCount { .. } => Self::WrongOutputCount,
            Error::NotFomo | Error::NotYolo | Error::NotYunet { .. } => Self::WrongOutputShape,
            Error::Transposed => Self::TransposedOutput,
            Error::EndToEnd => Self::EndToEndOutput,
            Error::WrongLength { .. } => Self::WrongOutputSize,
            Error::BadScale { .. } => Self::BadScale,
            Error::InPixels => Self::BoxesInPixels,
            Error::InFractions => Self::BoxesInFractions,
            Error::BadValue => Self::BadOutputValue,
            Error::TooMany { .. } => Self::TooManyObjects,
        }
    }
}

impl detprep_status {
    const fn message(self) -> &'static CStr {
        match self {
            Self::Ok => c"no error",
            Self::NullPointer => c"a pointer is null",
            Self::NotInitialized => c"the plan was never made, or making it failed",
            Self::BadValue => c"an enum, a zero point or a fill is out of range",
            Self::BadSource => c"each side of the frame must be 1 to 65535 pixels",
            Self::BadResize => c"a size to resize to must be 1 to 65535 pixels",
            Self::BadCanvas => c"a size to pad to must be 1 to 65535 pixels",
            Self::BadMean => c"each mean must be finite",
            Self::BadDeviation => c"each deviation must be positive and finite",
            Self::BadScale => {
                c"a quantisation scale is not positive and finite, or too coarse for scores"
            }
            Self::BadCrop => c"the crop is empty or reaches outside the resized image",
            Self::CanvasTooSmall => c"the resized image does not fit the canvas",
            Self::TensorTooLarge => c"the tensor would be too large",
            Self::NotCompact => c"this compact library was not built for the recipe or format",
            Self::ShortScratch => c"the scratch buffer is short",
            Self::ShortTensor => c"the tensor buffer is short",
            Self::MisalignedTensor => c"the tensor buffer is not aligned for floats",
            Self::BadRows => c"the pixel buffer or its stride does not fit whole rows",
            Self::WrongRowCount => c"the frame has more or fewer rows than its height",
            Self::BoxCroppedAway => c"the region or the crop leaves nothing of the box",
            Self::BadThreshold => c"a threshold of the head is not from 0 to 1",
            Self::WrongOutputCount => c"the head reads more or fewer outputs",
            Self::WrongOutputShape => c"an output's shape does not suit the head and the plan",
            Self::TransposedOutput => c"the output has a row for each box, as in YOLOv5",
            Self::EndToEndOutput => c"the output needs DETPREP_KIND_YOLO_END_TO_END",
            Self::WrongOutputSize => c"an output's bytes do not match its shape and type",
            Self::BoxesInPixels => c"the output needs DETPREP_KIND_YOLO_PIXELS",
            Self::BoxesInFractions => c"the boxes are fractions, and the head reads pixels",
            Self::BadOutputValue => c"a score, class or box of the output is out of range",
            Self::TooManyObjects => c"there are more objects than the list holds",
            Self::BadRegion => c"the region is empty or reaches outside the frame",
            Self::SmallMosaic => c"a Bayer frame must be at least 3x3",
        }
    }
}

/// What `status` means, as a string that lives for ever. It is never null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn detprep_message(status: MaybeUninit<detprep_status>) -> *const c_char {
    // SAFETY: C passes an integer.
    unsafe { checked(status) }.map_or(c"not a status of detprep", detprep_status::message).as_ptr()
}
