//! The default detector, which is quantised from its authors' float weights on first use.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use super::{litert, wheels};
use crate::setup;

/// The photos that calibration sees, as [`Photo::sample`](super::Photo::sample) names them.
pub const CALIBRATION_PHOTOS: [&str; 4] = [
    "skimage/data/astronaut.png",
    "skimage/data/chelsea.png",
    "skimage/data/coffee.png",
    "skimage/data/motorcycle_left.png",
];

/// The `.tflite` file. A change to the code that makes it gives it a new name.
pub fn file() -> Result<PathBuf> {
    let sources = [
        wheels::REQUIREMENTS,
        include_str!("../../models/graph.py"),
        include_str!("../../models/yunet/__init__.py"),
        include_str!("../../models/yunet/calibrate.py"),
        include_str!("../../models/yunet/layers.py"),
        include_str!("../../models/yunet/quantise.py"),
    ];
    let path = wheels::derived_path("yunet", sources).with_extension("tflite");
    let _lock = setup::lock("model")?;
    if !path.exists() {
        let partial = path.with_extension("partial");
        litert::models(["yunet".as_ref(), partial.as_os_str(), wheels::file("")?.as_os_str()])?;
        fs::rename(partial, &path)?;
    }
    Ok(path)
}
