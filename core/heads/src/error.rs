//! Why outputs do not suit a head.

use detprep_core::Size;

use crate::MAX_FOMO_SIDE;

/// Why a head could not decode a model's outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Error {
    /// A threshold of the head is out of range.
    #[error("the least score and the most overlap must each be from 0 to 1")]
    BadThreshold,
    /// The model has more or fewer outputs than the head reads.
    #[error("the number of outputs is {got}, where this head reads {expected}")]
    WrongOutputCount {
        /// The model's.
        got: usize,
        /// The head's.
        expected: usize,
    },
    /// The output is not FOMO's.
    #[error(
        "a FOMO output is 1 x rows x columns x (1 + classes), \
         with square cells that cover the input, at most {MAX_FOMO_SIDE} a side"
    )]
    NotFomo,
    /// The output is not YOLO's.
    #[error("a YOLO output is 1 x (4 + classes) x cells, or 1 x boxes x 6 if it is end to end")]
    NotYolo,
    /// The output of a YOLO has a row for each box.
    #[error(
        "the output has a row for each box, as in YOLOv5, YOLOX or a transposed export, \
         and not 1 x (4 + classes) x cells"
    )]
    Transposed,
    /// The output is for [`Kind::YoloEndToEnd`](crate::Kind::YoloEndToEnd).
    #[error("the output is 1 x boxes x 6, which needs the head yolo-end-to-end")]
    EndToEnd,
    /// An output is not the map that YuNet has in its place.
    #[error(
        "output {output} should be 1x{}x{}x{channels}: YuNet has maps of class, object and box \
         at each of the strides 8, 16 and 32",
        cells.height,
        cells.width
    )]
    NotYunet {
        /// Which, from 0.
        output: usize,
        /// The map's size for this input.
        cells: Size,
        /// The map's depth.
        channels: usize,
    },
    /// An output's values do not fill its shape.
    #[error("output {output} does not have as many values as its shape says")]
    WrongLength {
        /// Which, from 0.
        output: usize,
    },
    /// A quantised output's scale is not positive and finite, or too coarse for its scores.
    #[error(
        "the scale of output {output} must be positive and finite, and at most 0.1 if it has \
         scores, which rules out boxes in pixels"
    )]
    BadScale {
        /// Which, from 0.
        output: usize,
    },
    /// The boxes are for [`Kind::YoloPixels`](crate::Kind::YoloPixels).
    #[error("the boxes are in pixels, which needs the head yolo-pixels")]
    InPixels,
    /// The boxes are fractions of the input, and the head reads pixels.
    #[error("the boxes are fractions of the input, and this head reads pixels")]
    InFractions,
    /// A score, a class or a box has a value that it cannot have.
    #[error("a score is not from 0 to 1, a class is not a whole number, or a box is not finite")]
    BadValue,
    /// More objects are left after suppression than the storage holds.
    #[error("there are more objects than the storage holds, and only the best {kept} are in it")]
    TooMany {
        /// How many at the start of the storage are good, as the call would have given them.
        kept: usize,
    },
}
