//! Every key of a recipe file. A new one takes a line here, and the code that acts on it.

use detprep_core::{Anchor, BoxFormat, Channels, Filter, Grid, Layout, Rounding, Turn};

use super::setting::Setting;
use super::values::*;
use crate::augment::{Steps, Wrong};
use crate::sampler::{Flip, Grouping, Order};

/// One key of a preset.
pub(super) struct Key {
    pub name: &'static str,
    pub doc: &'static str,
    pub value: toml::Value,
    /// What would have to hold for it to have an effect, if it has none now.
    pub unmet: Option<&'static str>,
}

/// Declares [`Preset`] and its parts. Each key has its documentation for printed recipes, its
/// type and default, and what must hold for it to have an effect.
macro_rules! keys {
    ($(#[doc = $about:literal] $part:ident: $Part:ident {
        $(#[doc = $doc:literal] $key:ident: $type:ty = $default:expr $(, if $condition:literal => $holds:expr)?;)*
    })*) => {
        /// Every setting of a recipe file. The default is the `faster-rcnn` preset.
        ///
        /// Evaluation uses only `input` and `targets`. A file lists the keys of all parts side by
        /// side, and one that it leaves out gets its default, so the defaults never change.
        #[derive(Clone, Debug, Default, PartialEq)]
        #[non_exhaustive]
        pub struct Preset {
            $(#[doc = $about] pub $part: $Part,)*
        }

        $(
            #[doc = $about]
            #[derive(Clone, Debug, PartialEq)]
            #[non_exhaustive]
            pub struct $Part {
                $(#[doc = $doc] pub $key: $type,)*
            }

            impl Default for $Part {
                fn default() -> Self {
                    Self { $($key: $default,)* }
                }
            }
        )*

        impl Preset {
            pub(super) fn keys(&self) -> Vec<Key> {
                let holds = |condition: fn(&Self) -> bool| condition(self);
                vec![$($(Key {
                    name: stringify!($key),
                    doc: $doc,
                    value: toml::Value::try_from(&self.$part.$key).expect("every setting is a TOML value"),
                    unmet: None$(.or((!holds($holds)).then_some($condition)))?,
                },)*)*]
            }

            /// Sets one key, or gives `None` if there is no such key.
            pub(super) fn set(&mut self, key: &str, value: toml::Value) -> Option<Result<(), Wrong>> {
                match key {
                    $($(stringify!($key) => Some(Setting::parse(value).map(|new| self.$part.$key = new)),)*)*
                    _ => None,
                }
            }
        }
    };
}

keys! {
    /// What a network takes in: all that a device needs too, and the form of a batch.
    input: Input {
        /// The size rule: "short-side", "fit" (inside `size`), "cover" (`size`, cut from the centre), "exact" (stretch) or "none".
        resize: ResizeRule = ResizeRule::ShortSide;
        /// The short side in pixels, or a list for each training batch to draw from.
        short_side: OneOrMore<u32> = OneOrMore(vec![600]),
            if r#"resize is "short-side""# => |own| own.input.resize == ResizeRule::ShortSide;
        /// The cap on the long side, or "none".
        max_side: OrNone<u32> = OrNone(Some(1000)),
            if r#"resize is "short-side""# => |own| own.input.resize == ResizeRule::ShortSide;
        /// Width and height.
        size: [u32; 2] = [640, 640],
            if r#"resize is "fit", "cover" or "exact""# => |own| own.uses_size();
        /// How sizes become whole: "half-even", "half-up", "down", "two-step" or "short-first".
        rounding: Rounding = Rounding::HalfEven;
        /// Whether pixels and boxes follow the unrounded "scale" or the ratio of the "sizes".
        grid: Grid = Grid::Scale;
        /// "bilinear" (floats), "bilinear-u8" (OpenCV's on bytes) or "antialiased" (Pillow's).
        filter: Filter = Filter::Bilinear;
        /// The 16-bit values that become 0 and 255, as `[low, high]`, or "none" for the high byte.
        levels: OrNone<[u16; 2]> = OrNone(None);
        /// "bgr", "rgb" or "gray".
        channels: Channels = Channels::Bgr;
        /// Subtracted from levels of 0 to 255: one number, or one for each channel in order.
        mean: OneOrMore<f64> = OneOrMore(vec![102.9801, 115.9465, 122.7717]);
        /// What the difference is divided by, in the same units.
        deviation: OneOrMore<f64> = OneOrMore(vec![1.0]);
        /// "f32", "i8" or "u8".
        element: ElementType = ElementType::F32;
        /// The value of one integer step.
        quant_scale: f64 = 1.0,
            if r#"element is "i8" or "u8""# => |own| own.input.element != ElementType::F32;
        /// The integer that stands for zero.
        zero_point: i32 = 0,
            if r#"element is "i8" or "u8""# => |own| own.input.element != ElementType::F32;
        /// "nchw" or "nhwc".
        layout: Layout = Layout::Nchw;
        /// Pad each side to a multiple of this number, or to `[width, height]`, or to "size".
        pad_to: PadTo = PadTo::Multiple(1);
        /// Where the image lies in its padding: "top-left" or "center".
        anchor: Anchor = Anchor::TopLeft;
        /// The padding: "zero" after normalising, or a gray level before it.
        fill: Padding = Padding::Zero;
        /// "corners", "inclusive-corners" or fractions of the canvas ("normalized-center") or image ("content-center").
        boxes: BoxFormat = BoxFormat::InclusiveCorners;
        /// A pixel format that photos pass through first, such as "rgb565-le" or "yuyv-limited", or "none".
        camera: OrNone<Camera> = OrNone(None);
        /// The degrees clockwise that set a camera's frames upright: 0, 90, 180 or 270. Photos already are.
        turn: Turn = Turn::None;
        /// The part of a frame to take, as `[x, y, width, height]` in its own pixels before the turn, or "none".
        region: OrNone<[u32; 4]> = OrNone(None);
        /// The images in a batch.
        batch_size: usize = 4;
        /// The size in `im_info`: the "content" or the padded "canvas".
        im_info: InfoSize = InfoSize::Content;
        /// Whether batches have a `pixel_mask`.
        pixel_mask: bool = false;
    }

    /// Which images a training epoch has, and in what order.
    sampling: Sampling {
        /// The order in training: "shuffle", "sequential", or "replacement" for independent draws.
        order: Order = Order::Shuffle;
        /// Who shares a batch: like "aspect" ratios, anyone ("none"), or "fixed-ratio" with crops.
        grouping: Grouping = Grouping::Aspect;
        /// Whether images with no objects stay in training.
        empty: bool = false;
        /// Images of a class that is in less than this share of them are repeated. 0 repeats none.
        repeat_threshold: f64 = 0.0;
        /// Whether training leaves out the short batch.
        drop_last: bool = false;
    }

    /// What training does to them at random.
    augmentation: Augmentation {
        /// Mirroring in training: each image "both" ways, at "random", or "none".
        flip: Flip = Flip::Both;
        /// The steps of augmentation, or the name of a preset whose steps to borrow.
        augment: Steps = Steps::default();
        /// The length of the run, which a step's negative `epochs` count back from, or "none".
        total_epochs: OrNone<u32> = OrNone(None);
        /// The size rule in training, if that has another: "fit", "cover", "exact" or "none", else "same".
        train_resize: TrainResize = TrainResize::Same;
        /// Factors of `size`, for each training batch to draw one. The result is a multiple of 32.
        train_scales: Vec<f64> = Vec::new(),
            if r#"training has a resize of "fit", "cover" or "exact""# => |own| own.trains_at_size();
        /// The first epoch that draws no such factor, or "none".
        train_scales_until: OrNone<u32> = OrNone(None),
            if "train_scales has factors" => |own| !own.augmentation.train_scales.is_empty();
        /// Whether each image's boxes are shuffled in training.
        shuffle_boxes: bool = false;
    }

    /// What a network should give out.
    targets: Targets {
        /// The labels: "detection", "segmentation", or "auto" for boxes where the dataset has them.
        task: Labels = Labels::Auto;
        /// What an object has: "boxes", and if wanted "masks" and "keypoints".
        targets: Vec<Target> = vec![Target::Boxes];
        /// Whether class 0 is the background. If not, the real classes start at 0.
        background: bool = true;
        /// Whether objects marked difficult stay.
        difficult: bool = true;
        /// Whether crowd regions stay, as ordinary boxes.
        crowd: bool = false;
        /// The rows of `gt_boxes`: as many as "needed", a number, or "by-dataset" (VOC 20, others 50).
        box_slots: BoxSlots = BoxSlots::Needed;
        /// The pixels on a side of one cell of `masks`.
        mask_stride: u16 = 1,
            if r#"targets has "masks""# => |own| own.targets.has(Target::Masks);
        /// Whether `masks` has one map for each image, with the number of a box from 1 in each cell.
        mask_overlap: bool = false,
            if r#"targets has "masks""# => |own| own.targets.has(Target::Masks);
        /// The keypoints that a mirror swaps, such as [[1, 2], [3, 4]], or those of the "dataset".
        keypoint_pairs: KeypointPairs = KeypointPairs::Dataset,
            if r#"targets has "keypoints""# => |own| own.targets.has(Target::Keypoints);
    }
}
