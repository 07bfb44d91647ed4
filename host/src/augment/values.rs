//! The types of the steps' keys.

use std::ops::RangeInclusive;

use detprep_core::{MAX_SIDE, Size};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use super::Wrong;

/// A number, or two to draw evenly between.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a number, or [lowest, highest]")]
pub enum Uniform {
    Fixed(f64),
    Between([f64; 2]),
}

impl Uniform {
    pub const fn between(low: f64, high: f64) -> Self {
        Self::Between([low, high])
    }

    pub fn ends(self) -> [f64; 2] {
        match self {
            Self::Fixed(value) => [value; 2],
            Self::Between(ends) => ends,
        }
    }

    pub fn draw(self, random: &mut ChaCha8Rng) -> f64 {
        let [low, high] = self.ends();
        low + (high - low) * random.random::<f64>()
    }

    /// Refuses it as the value of `key` unless it ascends within `limits`.
    pub fn check(self, key: &str, limits: RangeInclusive<f64>) -> Result<(), Wrong> {
        let [low, high] = self.ends();
        let message =
            || format!("expected {} to {}, with the lower first", limits.start(), limits.end());
        let holds = limits.contains(&low) && limits.contains(&high) && low <= high;
        holds.then_some(()).ok_or_else(|| Wrong::new(message()).at(key))
    }
}

/// The scales that a step may apply.
pub const SCALES: RangeInclusive<f64> = 0.01..=100.0;
pub const SHARES: RangeInclusive<f64> = 0.0..=1.0;
pub const SIDES: RangeInclusive<f64> = 1.0..=MAX_SIDE as f64;

/// What shows where no photo does.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a gray level from 0 to 255, or [red, green, blue]")]
pub enum FillColour {
    Gray(u8),
    Rgb([u8; 3]),
}

impl FillColour {
    pub const GRAY: Self = Self::Gray(114);

    pub fn rgb(self) -> [u8; 3] {
        match self {
            Self::Gray(level) => [level; 3],
            Self::Rgb(colour) => colour,
        }
    }
}

/// A width and a height of a step's own, in place of the recipe's `size`.
pub type OwnSize = Option<[u32; 2]>;

pub fn size_or(own: OwnSize, recipes: Size) -> Size {
    own.map_or(recipes, |[width, height]| Size::new(width, height))
}

pub fn check_size(own: OwnSize) -> Result<(), Wrong> {
    own.into_iter().flatten().try_for_each(|side| Uniform::Fixed(side.into()).check("size", SIDES))
}

/// `size` times a factor on each axis, rounded down as the frameworks do.
pub fn scaled(size: Size, [across, down]: [f64; 2]) -> Size {
    let side = |length: u32, factor: f64| ((f64::from(length) * factor) as u32).clamp(1, MAX_SIDE);
    Size::new(side(size.width, across), side(size.height, down))
}

/// The scale at which `size` just fits inside `limit`.
pub fn scale_to_fit(size: Size, limit: Size) -> f64 {
    (f64::from(limit.width) / f64::from(size.width))
        .min(f64::from(limit.height) / f64::from(size.height))
}

/// The corner of a window of `size` that lies these `shares` of the way across `canvas` and down it.
pub fn corner(canvas: Size, size: Size, shares: [f64; 2]) -> [i64; 2] {
    let room = [canvas.width.saturating_sub(size.width), canvas.height.saturating_sub(size.height)];
    [0, 1].map(|axis| (f64::from(room[axis]) * shares[axis]) as i64)
}

/// Declares a step's type, with the default of each key.
macro_rules! keys {
    ($(#[doc = $doc:literal])* $name:ident { $($(#[$meta:meta])* $key:ident: $type:ty = $default:expr,)* }) => {
        $(#[doc = $doc])*
        #[derive(Debug, serde::Serialize, serde::Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            $($(#[$meta])* $key: $type,)*
        }

        #[allow(clippy::derivable_impls)]
        impl Default for $name {
            fn default() -> Self {
                Self { $($key: $default,)* }
            }
        }
    };
}
pub(super) use keys;
