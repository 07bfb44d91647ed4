//! Which values of a recipe make sense, alone and together.

use detprep_core::{Anchor, Canvas, Element, Error, MAX_SIDE, Recipe, Resize, Size};

use super::{
    BoxSlots, ElementType, Grouping, Input, KeypointPairs, Labels, Order, PadTo, Preset,
    RecipeError, ResizeRule, Target, Targets,
};

/// The most images in a batch.
const MAX_BATCH_SIZE: usize = 1 << 16;
/// The fewest integers that the 256 levels may become.
pub(crate) const FEWEST_CODES: f32 = 16.0;

fn require(holds: bool, key: &str, message: impl ToString) -> Result<(), RecipeError> {
    if holds { Ok(()) } else { Err(RecipeError::of(key, message)) }
}

impl Preset {
    /// Checks every value, and names the key of the first that is wrong.
    pub fn check(&self) -> Result<(), RecipeError> {
        let Self { input, sampling, augmentation, targets } = self;
        input.check()?;
        let is_factor = |factor: &f64| (0.01..=100.0).contains(factor);
        require(
            augmentation.train_scales.iter().all(is_factor),
            "train_scales",
            "expected 0.01 to 100",
        )?;
        for recipe in [self.recipe()].into_iter().chain(self.training_recipes()) {
            recipe.check().map_err(|error| RecipeError::of(key_of(error, &recipe), error))?;
            if let (
                Resize::Fit(size) | Resize::Cover(size) | Resize::Exact(size),
                Canvas::Fixed(canvas),
            ) = (recipe.resize, recipe.canvas)
            {
                require(
                    canvas.holds(size),
                    "pad_to",
                    format_args!("{canvas} cannot hold a size of {size}"),
                )?;
            }
        }
        let at_size = Recipe { resize: Resize::Exact(input.size()), ..Recipe::PLAIN };
        at_size.check().map_err(|error| RecipeError::of("size", error))?;
        check_codes(&self.recipe())?;
        require(
            self.recipe().region.is_none_or(|own| own.is_window_of(Size::new(MAX_SIDE, MAX_SIDE))),
            "region",
            format_args!("expected [x, y, width, height], not empty and within {MAX_SIDE} pixels"),
        )?;
        require(
            (0.0..=1.0).contains(&sampling.repeat_threshold),
            "repeat_threshold",
            "expected 0 to 1",
        )?;
        if sampling.grouping == Grouping::FixedRatio {
            let fits = input.resize == ResizeRule::ShortSide
                && input.anchor == Anchor::TopLeft
                && matches!(input.pad_to, PadTo::Multiple(_))
                && input.region.0.is_none()
                && sampling.order != Order::Replacement;
            let needs = r#""fixed-ratio" needs resize = "short-side", anchor = "top-left", a number for pad_to, no region, and no replacement"#;
            require(fits, "grouping", needs)?;
        }
        targets.check()
    }
}

impl Input {
    fn check(&self) -> Result<(), RecipeError> {
        let channels = self.channels.count();
        let expected = if channels == 1 {
            "expected one number for gray"
        } else {
            "expected one number or three"
        };
        for (key, values) in [("mean", &self.mean.0), ("deviation", &self.deviation.0)] {
            require(values.len() == 1 || values.len() == channels, key, expected)?;
        }
        require(!self.short_side.0.is_empty(), "short_side", "the list is empty")?;
        let ascend = self.levels.0.is_none_or(|[low, high]| low < high);
        require(ascend, "levels", "expected [low, high], with the lower first")?;
        let batch_sizes = 1..=MAX_BATCH_SIZE;
        require(
            batch_sizes.contains(&self.batch_size),
            "batch_size",
            format_args!("expected 1 to {MAX_BATCH_SIZE}"),
        )?;
        match self.element {
            ElementType::F32 => Ok(()),
            ElementType::I8 => {
                require(i8::try_from(self.zero_point).is_ok(), "zero_point", "expected -128 to 127")
            }
            ElementType::U8 => {
                require(u8::try_from(self.zero_point).is_ok(), "zero_point", "expected 0 to 255")
            }
        }
    }
}

impl Targets {
    fn check(&self) -> Result<(), RecipeError> {
        require(self.box_slots != BoxSlots::Fixed(0), "box_slots", "0 would lose every box")?;
        require(
            self.has(Target::Boxes),
            "targets",
            r#"masks and keypoints go with boxes, so the list needs "boxes""#,
        )?;
        let is_for_objects = self.task != Labels::Segmentation || self.targets == [Target::Boxes];
        require(
            is_for_objects,
            "targets",
            r#"task = "segmentation" has a class for each pixel, and no objects"#,
        )?;
        require(self.mask_stride > 0, "mask_stride", "expected 1 or more")?;
        let KeypointPairs::Listed(pairs) = &self.keypoint_pairs else { return Ok(()) };
        let distinct: std::collections::HashSet<_> = pairs.as_flattened().iter().collect();
        require(distinct.len() == 2 * pairs.len(), "keypoint_pairs", "a keypoint is in it twice")
    }
}

/// Refuses integers that leave almost nothing of an image, and says which would keep all of it.
fn check_codes(recipe: &Recipe) -> Result<(), RecipeError> {
    let (scale, zero_point, lowest) = match recipe.element {
        Element::F32 => return Ok(()),
        Element::I8 { scale, zero_point } => (scale, f32::from(zero_point), -128.0),
        Element::U8 { scale, zero_point } => (scale, f32::from(zero_point), 0.0),
    };
    let channels = (0..recipe.channels.count())
        .map(|c| [0.0, 255.0].map(|level| (level - recipe.mean[c]) / recipe.deviation[c]));
    let code = |value: f32| ((value / scale).round() + zero_point).clamp(lowest, lowest + 255.0);
    let fewest = channels
        .clone()
        .map(|[black, white]| code(white) - code(black) + 1.0)
        .fold(256.0, f32::min);
    if fewest >= FEWEST_CODES {
        return Ok(());
    }
    let [low, high] = channels
        .fold([0.0_f32; 2], |[low, high], [black, white]| [low.min(black), high.max(white)]);
    let step = (high - low) / 255.0;
    let advice = format!(
        "set quant_scale = {step:?} and zero_point = {}, or those of the network's input",
        (lowest - low / step).round()
    );
    Err(RecipeError::of(
        "element",
        format!("all 256 levels would become {fewest} integers: {advice}"),
    ))
}

fn key_of(error: Error, recipe: &Recipe) -> &'static str {
    let is_valid = |side| {
        Recipe { resize: Resize::Exact(Size::new(side, side)), ..Recipe::PLAIN }.check().is_ok()
    };
    match (error, recipe.resize) {
        (Error::BadResize, Resize::ShortSide { short, .. }) if is_valid(short) => "max_side",
        (Error::BadResize, Resize::ShortSide { .. }) => "short_side",
        (Error::BadResize, _) => "size",
        (Error::BadMean, _) => "mean",
        (Error::BadDeviation, _) => "deviation",
        (Error::BadScale, _) => "quant_scale",
        _ => "pad_to",
    }
}
