//! From a record's number to a [`Scene`], by the steps that a recipe lists. No pixel is read.
//!
//! To add a step, write a file with a type that is an [`Action`], and give it a line in `steps!`.
//! Its fields are the step's keys.

mod draw;
mod step;
mod values;

pub(crate) use draw::{Draw, Sampled};
pub(crate) use fit::fitted;
pub(crate) use step::{Action, Wrong};
pub use step::{Step, Steps};

macro_rules! steps {
    ($($name:literal => $module:ident::$action:ident,)*) => {
        const ACTIONS: &[(&str, step::Parse)] = &[$(($name, step::parse::<$module::$action>),)*];
    };
}

mod affine;
mod colour;
mod crop;
mod drop;
mod fit;
mod flip;
mod hsv;
mod iou_crop;
mod mixup;
mod mosaic;
mod one_of;
mod random_crop;
mod resize;
mod scale_jitter;
mod zoom_out;

steps! {
    "fit" => fit::Fit,
    "resize" => resize::Resize,
    "scale-jitter" => scale_jitter::ScaleJitter,
    "crop" => crop::Crop,
    "center-crop" => crop::CenterCrop,
    "random-crop" => random_crop::RandomCrop,
    "iou-crop" => iou_crop::IouCrop,
    "zoom-out" => zoom_out::ZoomOut,
    "affine" => affine::RandomAffine,
    "flip" => flip::Flip,
    "mosaic" => mosaic::Mosaic,
    "mixup" => mixup::Mixup,
    "hsv" => hsv::Hsv,
    "brightness" => colour::Brightness,
    "contrast" => colour::Contrast,
    "saturation" => colour::Saturation,
    "hue" => colour::Hue,
    "shuffle-channels" => colour::ShuffleChannels,
    "drop" => drop::Drop,
    "one-of" => one_of::OneOf,
}
