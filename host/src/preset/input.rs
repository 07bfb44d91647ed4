//! A preset's input, as the core's [`Recipe`].

use detprep_core::{Canvas, Element, Fill, PixelFormat, Recipe, Rect, Resize, Size};
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use super::{
    Augmentation, ElementType, Input, PadTo, Padding, Preset, ResizeRule, Steps, TrainResize,
};
use crate::dataset::OpenOptions;
use crate::image::Levels;

/// What the sides of a batch that draws a scale are multiples of: the stride of most detectors.
const STRIDE: f64 = 32.0;

impl Preset {
    /// The recipe for evaluation and for a device. Of several short sides, it has the largest.
    pub fn recipe(&self) -> Recipe {
        self.input.recipe(self.input.resize, self.input.longest_short_side(), self.input.size())
    }

    /// The options to open a dataset with, so that it has the labels that this preset takes.
    pub fn open_options(&self) -> OpenOptions {
        OpenOptions {
            task: self.targets.task.task(),
            targets: self.targets.targets.clone(),
            ..OpenOptions::default()
        }
    }

    /// Every size rule, short side and size that training may draw.
    pub(crate) fn training_recipes(&self) -> impl Iterator<Item = Recipe> {
        let Self { input, augmentation, .. } = self;
        let factors = || [1.0].into_iter().chain(augmentation.train_scales.iter().copied());
        let rule = augmentation.rule(input);
        input.short_side.0.iter().flat_map(move |&side| {
            factors().map(move |factor| input.recipe(rule, side, input.size_times(factor)))
        })
    }

    pub(super) fn trains_at_size(&self) -> bool {
        self.augmentation.rule(&self.input).uses_size()
    }

    pub(super) fn uses_size(&self) -> bool {
        self.input.resize.uses_size()
            || self.trains_at_size()
            || self.input.pad_to == PadTo::Size
            || self.augmentation.augment.traits().uses_size
    }
}

impl Augmentation {
    fn rule(&self, input: &Input) -> ResizeRule {
        if let TrainResize::Other(rule) = self.train_resize { rule } else { input.resize }
    }

    /// The recipe of one training batch.
    pub(crate) fn draw_recipe(&self, input: &Input, epoch: u64, random: &mut ChaCha8Rng) -> Recipe {
        let short_side = *input.short_side.0.choose(random).expect("the preset was checked");
        let is_on = self.train_scales_until.0.is_none_or(|end| epoch < end.into());
        let factor =
            self.train_scales.choose(random).filter(|_| is_on).map_or(1.0, |&factor| factor);
        let recipe = input.recipe(self.rule(input), short_side, input.size_times(factor));
        Recipe { region: recipe.region.filter(|_| !self.starts_from_region(input)), ..recipe }
    }

    /// Whether each photo is cut to the region before the steps, and not by the batch's plans.
    pub(crate) fn starts_from_region(&self, input: &Input) -> bool {
        input.region.0.is_some() && self.augment != Steps::default()
    }
}

impl Input {
    pub(crate) fn size(&self) -> Size {
        Size::new(self.size[0], self.size[1])
    }

    fn size_times(&self, factor: f64) -> Size {
        let side =
            |side: u32| ((f64::from(side) * factor / STRIDE).round().max(1.0) * STRIDE) as u32;
        if factor == 1.0 { self.size() } else { Size::new(side(self.size[0]), side(self.size[1])) }
    }

    fn longest_short_side(&self) -> u32 {
        self.short_side.0.iter().copied().max().unwrap_or(0)
    }

    /// How its images' 16-bit samples become bytes.
    pub fn levels(&self) -> Levels {
        self.levels.0.map_or(Levels::HighByte, Levels::Between)
    }

    pub(crate) fn camera_format(&self) -> Option<PixelFormat> {
        self.camera.0.map(|camera| camera.0)
    }

    pub(crate) fn region(&self) -> Option<Rect> {
        self.region.0.map(|[x, y, width, height]| Rect { x, y, size: Size::new(width, height) })
    }

    fn recipe(&self, rule: ResizeRule, short_side: u32, size: Size) -> Recipe {
        let scale = self.quant_scale as f32;
        Recipe {
            region: self.region(),
            turn: self.turn,
            resize: match rule {
                ResizeRule::None => Resize::None,
                ResizeRule::ShortSide => {
                    Resize::ShortSide { short: short_side, max_long: self.max_side.0 }
                }
                ResizeRule::Fit => Resize::Fit(size),
                ResizeRule::Exact => Resize::Exact(size),
                ResizeRule::Cover => Resize::Cover(size),
            },
            rounding: self.rounding,
            grid: self.grid,
            filter: self.filter,
            channels: self.channels,
            mean: self.mean.per_channel(),
            deviation: self.deviation.per_channel(),
            element: match self.element {
                ElementType::F32 => Element::F32,
                ElementType::I8 => Element::I8 { scale, zero_point: self.zero_point as i8 },
                ElementType::U8 => Element::U8 { scale, zero_point: self.zero_point as u8 },
            },
            layout: self.layout,
            canvas: match self.pad_to {
                PadTo::Size => Canvas::Fixed(size),
                PadTo::Multiple(step) => Canvas::Multiple(step),
                PadTo::Fixed([width, height]) => Canvas::Fixed(Size::new(width, height)),
            },
            anchor: self.anchor,
            fill: match self.fill {
                Padding::Zero => Fill::Zero,
                Padding::Level(level) => Fill::Level(level),
            },
            boxes: self.boxes,
        }
    }
}
