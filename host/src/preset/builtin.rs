//! The named presets. Each is a recipe file whose first line says what it matches.

use super::{Preset, RecipeError};

/// The preset that is used when none is named.
pub const DEFAULT_PRESET: &str = "faster-rcnn";

macro_rules! files {
    ($($name:literal,)*) => {
        &[$(($name, include_str!(concat!("../../presets/", $name, ".toml")))),*]
    };
}

const FILES: &[(&str, &str)] = files![
    "faster-rcnn",
    "faster-rcnn-pytorch",
    "tf-faster-rcnn",
    "fcn-voc",
    "torchvision",
    "detectron2",
    "mmdet",
    "yolo",
    "detr",
    "yunet",
    "yolo-train",
    "ssd-train",
    "lsj-train",
    "detr-train",
    "rtdetr-train",
];

/// The name of each preset, and what it matches.
pub fn presets() -> impl Iterator<Item = (&'static str, &'static str)> {
    FILES
        .iter()
        .map(|(name, text)| (*name, text.lines().next().unwrap_or("").trim_start_matches("# ")))
}

impl Preset {
    /// One of the [`presets`].
    pub fn named(name: &str) -> Result<Self, RecipeError> {
        let Some((_, text)) = FILES.iter().find(|file| file.0 == name) else {
            let names: Vec<_> = presets().map(|(name, _)| name).collect();
            let message =
                format!("there is no preset {name:?}; the presets are {}", names.join(", "));
            return Err(RecipeError::new(message));
        };
        Self::from_toml(text)
    }

    /// The preset of this name, or else the recipe file at this path.
    pub fn load(name_or_path: impl AsRef<std::path::Path>) -> Result<Self, RecipeError> {
        let path = name_or_path.as_ref();
        let is_bare = path.extension().is_none() && path.components().count() == 1;
        match Self::named(&path.to_string_lossy()) {
            Err(_) if path.is_file() || !is_bare => Self::from_file(path),
            named => named,
        }
    }
}
