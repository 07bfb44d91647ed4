//! From a file's value to a key's type.

use detprep_core::Size;
use serde::de::DeserializeOwned;
use toml::Value;

use super::Preset;
use crate::augment::{Steps, Wrong};

pub(super) trait Setting: Sized {
    fn parse(value: Value) -> Result<Self, Wrong>;
}

impl<T: DeserializeOwned> Setting for T {
    fn parse(value: Value) -> Result<Self, Wrong> {
        value.try_into().map_err(|error| Wrong::new(error.message()))
    }
}

impl Setting for Steps {
    fn parse(value: Value) -> Result<Self, Wrong> {
        match value.as_str() {
            Some("none") => Ok(Self::default()),
            Some(name) => Ok(Preset::named(name).map_err(Wrong::new)?.augmentation.augment),
            None => Self::from_value(value),
        }
    }
}

/// A key and its new value, as [`Preset::with`] takes them.
pub type Change = (String, Value);

/// A change from a command line's `KEY=VALUE`.
pub fn parse_change(text: &str) -> Result<Change, &'static str> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE")?;
    // A shell eats the quotes around a word.
    Ok((key.trim().into(), value.trim().parse().unwrap_or_else(|_| value.trim().into())))
}

/// A size from a command line's `WIDTHxHEIGHT`.
pub fn parse_size(text: &str) -> Result<Size, &'static str> {
    let sides = text
        .split_once('x')
        .and_then(|(width, height)| width.parse().ok().zip(height.parse().ok()));
    sides.map(|(width, height)| Size::new(width, height)).ok_or("expected WIDTHxHEIGHT")
}
