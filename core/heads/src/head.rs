//! The kinds of head, and the steps that they share.

use detprep_core::{BBox, Plan, Size};

use crate::detection::{area, in_recipes_format};
use crate::suppress::suppress;
use crate::yolo::Units;
use crate::{Detection, Error, Output, fomo, yolo, yunet};

/// The most outputs that a head reads.
pub const MAX_OUTPUTS: usize = yunet::OUTPUTS;

/// Scores that share a scale with pixels round to nothing, and then no object would be found.
const MAX_SCORE_STEP: f32 = 0.1;

/// What a model's outputs mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "kebab-case"))]
pub enum Kind {
    /// 1 x rows x columns x (1 + classes) probabilities, with the background first. Cells of one
    /// class that touch, if only at a corner, are one object with the best of their scores.
    Fomo,
    /// 1 x (4 + classes) x cells: centre and size as fractions of the input, then the scores.
    /// This is how Ultralytics exports YOLOv8 and later to LiteRT.
    Yolo,
    /// The same in pixels, as it exports them to ONNX.
    YoloPixels,
    /// 1 x boxes x 6: corners in pixels, score and class, from a model that picks its own boxes.
    YoloEndToEnd,
    /// Nine NHWC maps: class, object and box at stride 8, then at 16 and at 32.
    Yunet,
}

/// A way from a model's outputs to detections.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Head {
    /// What the outputs mean.
    pub kind: Kind,
    /// The least score of a detection, from 0 to 1.
    pub min_score: f32,
    /// Of two boxes of a class whose [`overlap`](crate::overlap) is above this, the better stays.
    pub max_overlap: f32,
}

impl Head {
    /// FOMO, from a score of 0.5.
    pub const FOMO: Self = Self::new(Kind::Fomo);
    /// YOLOv8 and later, from a score of 0.25 and up to an overlap of 0.7.
    pub const YOLO: Self = Self::new(Kind::Yolo);
    /// YuNet, from a score of 0.6 and up to an overlap of 0.3.
    pub const YUNET: Self = Self::new(Kind::Yunet);

    /// A head with the usual thresholds of its kind.
    pub const fn new(kind: Kind) -> Self {
        let (min_score, max_overlap) = match kind {
            Kind::Fomo => (0.5, 1.0),
            Kind::Yolo | Kind::YoloPixels => (0.25, 0.7),
            Kind::YoloEndToEnd => (0.25, 1.0),
            Kind::Yunet => (0.6, 0.3),
        };
        Self { kind, min_score, max_overlap }
    }

    /// Says why a model with an `input` of this size and outputs of these `shapes` does not suit
    /// the head, if it does not.
    pub fn check(&self, input: Size, shapes: &[&[usize]]) -> Result<(), Error> {
        self.check_each(input, shapes.iter().copied())
    }

    fn check_each<'a>(
        &self,
        input: Size,
        shapes: impl ExactSizeIterator<Item = &'a [usize]>,
    ) -> Result<(), Error> {
        if ![self.min_score, self.max_overlap].iter().all(|own| (0.0..=1.0).contains(own)) {
            return Err(Error::BadThreshold);
        }
        let expected = if self.kind == Kind::Yunet { yunet::OUTPUTS } else { 1 };
        if shapes.len() != expected {
            return Err(Error::WrongOutputCount { got: shapes.len(), expected });
        }
        shapes.enumerate().try_for_each(|(output, shape)| match self.kind {
            Kind::Fomo => fomo::check(shape, input),
            Kind::Yolo | Kind::YoloPixels => yolo::check(shape, input),
            Kind::YoloEndToEnd => yolo::check_end_to_end(shape),
            Kind::Yunet => yunet::check(output, shape, input),
        })
    }

    /// The objects in `outputs`, best first, as boxes in the source of `plan` and clipped to it.
    ///
    /// The `storage` need only hold what is left after suppression. If it cannot, the error is
    /// [`Error::TooMany`]. A box that lies wholly in the padding is no object.
    pub fn decode<'s>(
        &self,
        outputs: &[Output<'_>],
        plan: &Plan,
        storage: &'s mut [Detection],
    ) -> Result<&'s [Detection], Error> {
        self.decode_through(outputs, plan, &|detection| plan.to_source(detection), storage)
    }

    /// [`decode`](Self::decode) with `to_source` in place of [`Plan::to_source`], for an image that
    /// was changed before the plan.
    pub fn decode_through<'s>(
        &self,
        outputs: &[Output<'_>],
        plan: &Plan,
        to_source: &dyn Fn([f32; 4]) -> BBox,
        storage: &'s mut [Detection],
    ) -> Result<&'s [Detection], Error> {
        let (input, least) = (plan.canvas(), self.min_score);
        self.check_each(input, outputs.iter().map(|output| output.shape))?;
        let max_scale = if self.kind == Kind::Yunet { f32::MAX } else { MAX_SCORE_STEP };
        outputs.iter().enumerate().try_for_each(|(index, own)| own.check(index, max_scale))?;

        let survivors = suppress(storage, self.max_overlap, |list| match self.kind {
            Kind::Fomo => fomo::scan(&outputs[0], input, least, list),
            Kind::Yolo => yolo::scan(&outputs[0], Units::FractionsOf(input), least, list),
            Kind::YoloPixels => yolo::scan(&outputs[0], Units::Pixels, least, list),
            Kind::YoloEndToEnd => yolo::scan_end_to_end(&outputs[0], least, list),
            Kind::Yunet => yunet::scan(outputs, least, list),
        })?;

        let mut kept = 0;
        for index in 0..survivors.count {
            let bbox = to_source(in_recipes_format(plan, storage[index].bbox));
            storage[kept] = Detection { bbox, ..storage[index] };
            kept += usize::from(area(bbox) > 0.0);
        }
        if survivors.are_all { Ok(&storage[..kept]) } else { Err(Error::TooMany { kept }) }
    }
}
