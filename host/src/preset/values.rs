//! The types of a recipe's values, where the core has none.

use std::str::FromStr;

use detprep_core::PixelFormat;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Targets;
pub use crate::dataset::roidb::Target;
use crate::dataset::roidb::Task;

macro_rules! choices {
    ($($item:item)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        $item
    )*};
}

choices! {
    /// The kind of [`Resize`](detprep_core::Resize).
    pub enum ResizeRule {
        /// By `short_side` and `max_side`.
        ShortSide,
        /// As large as fits inside `size`.
        Fit,
        /// Stretched to `size`.
        Exact,
        /// As small as covers `size`, of which the centre is kept.
        Cover,
        /// The source's own size.
        None,
    }

    /// The size rule in training.
    #[serde(expecting = r#"expected "same", "fit", "cover", "exact", "short-side" or "none""#)]
    pub enum TrainResize {
        /// That of evaluation.
        Same,
        /// This one.
        #[serde(untagged)]
        Other(ResizeRule),
    }

    /// The kind of [`Element`](detprep_core::Element).
    pub enum ElementType {
        /// 32-bit floats.
        F32,
        /// Signed bytes.
        I8,
        /// Unsigned bytes.
        U8,
    }

    /// The size to pad to.
    #[serde(expecting = r#"expected a whole number, [width, height] or "size""#)]
    pub enum PadTo {
        /// The recipe's `size`.
        Size,
        /// A multiple of this on each side.
        #[serde(untagged)]
        Multiple(u32),
        /// This width and height.
        #[serde(untagged)]
        Fixed([u32; 2]),
    }

    /// What the padding holds.
    #[serde(expecting = r#"expected "zero" or a whole number from 0 to 255"#)]
    pub enum Padding {
        /// Zero after normalising.
        Zero,
        /// This gray level before normalising.
        #[serde(untagged)]
        Level(u8),
    }

    /// Which labels to load.
    pub enum Labels {
        /// Boxes where the dataset has them, else masks.
        Auto,
        /// Boxes.
        Detection,
        /// Masks.
        Segmentation,
    }

    /// The number of rows for each image in `gt_boxes`.
    #[serde(expecting = r#"expected "needed", "by-dataset" or a whole number"#)]
    pub enum BoxSlots {
        /// The batch's largest count, so that no box is lost.
        Needed,
        /// 20 for VOC-style datasets, and 50 for those with category ids.
        ByDataset,
        /// This many.
        #[serde(untagged)]
        Fixed(u16),
    }

    /// The height and width in `im_info`.
    pub enum InfoSize {
        /// Without the padding.
        Content,
        /// With the padding.
        Canvas,
    }
}

/// The keypoints that change places in a mirror.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", expecting = r#"expected "dataset" or a list of pairs"#)]
pub enum KeypointPairs {
    /// Those that the dataset declares, or that its names show.
    Dataset,
    /// These, counted from 0.
    #[serde(untagged)]
    Listed(Vec<[usize; 2]>),
}

impl ResizeRule {
    pub(super) fn uses_size(self) -> bool {
        matches!(self, Self::Fit | Self::Cover | Self::Exact)
    }
}

impl Targets {
    /// Whether batches have `target`.
    pub fn has(&self, target: Target) -> bool {
        self.targets.contains(&target)
    }
}

impl Labels {
    /// The task to open a dataset for.
    pub fn task(self) -> Option<Task> {
        match self {
            Self::Auto => None,
            Self::Detection => Some(Task::Detection),
            Self::Segmentation => Some(Task::Segmentation),
        }
    }
}

/// A list, which a file may write as its only item.
#[derive(Clone, Debug, PartialEq)]
pub struct OneOrMore<T>(pub Vec<T>);

impl OneOrMore<f64> {
    pub(super) fn per_channel(&self) -> [f32; 3] {
        std::array::from_fn(|c| {
            self.0.get(c).or(self.0.first()).map_or(f32::NAN, |&value| value as f32)
        })
    }
}

impl<T: Serialize> Serialize for OneOrMore<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match &self.0[..] {
            [only] => only.serialize(to),
            items => items.serialize(to),
        }
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for OneOrMore<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let items = match toml::Value::deserialize(from)? {
            list @ toml::Value::Array(_) => list.try_into(),
            only => only.try_into().map(|only| vec![only]),
        };
        items.map(Self).map_err(|error| D::Error::custom(error.message()))
    }
}

/// An option. TOML has no null, so a file writes "none".
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OrNone<T>(pub Option<T>);

impl<T: Serialize> Serialize for OrNone<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            Some(value) => value.serialize(to),
            None => to.serialize_str("none"),
        }
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for OrNone<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        match toml::Value::deserialize(from)? {
            value if value.as_str() == Some("none") => Ok(Self(None)),
            value => T::deserialize(value)
                .map(|value| Self(Some(value)))
                .map_err(|error| D::Error::custom(format_args!("{} or \"none\"", error.message()))),
        }
    }
}

/// A [`PixelFormat`] that goes by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Camera(pub PixelFormat);

impl FromStr for Camera {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = PixelFormat::NAMED.iter().find(|camera| camera.0 == name);
        found.map(|camera| Self(camera.1)).ok_or_else(|| {
            let names =
                PixelFormat::NAMED.iter().map(|camera| camera.0).collect::<Vec<_>>().join(", ");
            format!("unknown pixel format {name:?}, expected one of {names}")
        })
    }
}

impl TryFrom<String> for Camera {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl Serialize for Camera {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let found = PixelFormat::NAMED.iter().find(|camera| camera.1 == self.0);
        to.serialize_str(found.expect("every format has a name").0)
    }
}
