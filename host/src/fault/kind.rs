//! The sorts of fault.

use serde::{Deserialize, Serialize};

macro_rules! fault_kinds {
    ($($kind:ident => $description:literal,)*) => {
        /// The sort of a [`Fault`](super::Fault).
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        #[non_exhaustive]
        pub enum FaultKind {
            $(#[doc = $description] $kind,)*
        }

        impl FaultKind {
            /// A few words for a summary.
            pub const fn description(self) -> &'static str {
                match self {
                    $(Self::$kind => $description,)*
                }
            }
        }
    };
}

fault_kinds! {
    // These stop training.
    Layout => "no usable dataset",
    Unreadable => "file cannot be read",
    TooLarge => "past a limit",
    Malformed => "malformed annotation",
    UnknownFormat => "labels in a format that is not read",
    BadNumber => "coordinate is not a number",
    ReversedBox => "reversed box",
    PixelUnits => "box in the wrong units",
    UnknownClass => "unknown class",
    MissingAnnotation => "annotation not found",
    MissingImage => "image not found",
    AmbiguousImage => "image is ambiguous",
    SizeMismatch => "recorded size is not the image's",
    BadImage => "image cannot be decoded",
    BlankImage => "image would be blank",
    BadMask => "mask cannot be used",
    BadOutline => "polygon or run-length mask cannot be used",
    BadKeypoints => "keypoints cannot be used",
    // These are mended.
    StrayOutline => "polygon does not match its box",
    StrayKeypoint => "keypoint outside the image",
    UnusedShape => "shape with no area or no class left out",
    ClippedBox => "box clipped to the image",
    EmptyBox => "empty box dropped",
    BackgroundBox => "background box dropped",
    SeveralBoxes => "several boxes in one object",
    NoRecordedSize => "size taken from the image",
    RotatedLabels => "labels rotated with the image",
    UnusedLabels => "labels not used",
    UnlabelledImage => "image with no annotation left out",
    UnusedImage => "image in no split left out",
    UnusedSplit => "split not used",
    SharedImage => "training image left out of evaluation",
    Renumbered => "ids changed",
    LetterCase => "class names that differ only in letter case",
    BrushMasks => "CVAT's masks taken as objects, not crowds",
    TitleLine => "line taken for a title",
    IgnoredScore => "score after a box ignored",
    RepeatedBox => "repeated box dropped",
    NestedObject => "object inside another taken as a box",
    TurnedBox => "box drawn around a turned one",
    BinaryMasks => "white in masks taken as class 1",
    NoEndMarker => "JPEG with no end marker",
    SuspectImage => "image may be damaged",
}
