//! The resized size. Each rule keeps its framework's order of f64 operations, since another order
//! is a pixel off on some sizes.

use crate::{Recipe, Rect, Resize, Rounding, Size};

/// A resized size, and the scale that it was rounded from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Scaled {
    pub size: Size,
    /// `None` where the axes were stretched apart.
    pub scale: Option<f64>,
}

impl Recipe {
    /// The size that `source`, or the region of it, is turned and resized to, before any crop or
    /// padding.
    pub const fn resized(&self, source: Size) -> Size {
        scaled(self, source).size
    }

    /// The size of what the size rule keeps of that, before any padding.
    pub const fn content(&self, source: Size) -> Size {
        self.kept(self.resized(source)).size
    }

    /// The window that the size rule keeps of a `resized` image.
    pub(crate) const fn kept(&self, resized: Size) -> Rect {
        match self.resize {
            Resize::Cover(size) => Rect::centered(size, resized),
            _ => Rect::of(resized),
        }
    }

    /// The part of `source` that is read.
    pub(crate) const fn window(&self, source: Size) -> Rect {
        match self.region {
            Some(region) => region,
            None => Rect::of(source),
        }
    }
}

pub(crate) const fn scaled(recipe: &Recipe, source: Size) -> Scaled {
    let source = recipe.turn.size(recipe.window(source).size);
    let (width, height) = (source.width as f64, source.height as f64);
    let rounding = recipe.rounding;
    match recipe.resize {
        Resize::None => Scaled { size: source, scale: Some(1.0) },
        Resize::Exact(size) => Scaled { size, scale: None },
        Resize::Fit(limit) => {
            let scale = (limit.width as f64 / width).min(limit.height as f64 / height);
            let size = Size::new(whole(width * scale, rounding), whole(height * scale, rounding));
            Scaled { size, scale: Some(scale) }
        }
        Resize::Cover(least) => {
            let scale = (least.width as f64 / width).max(least.height as f64 / height);
            // The side that sets the scale can come out a hair short, and be rounded down.
            let width = (width * scale).max(least.width as f64);
            let height = (height * scale).max(least.height as f64);
            let size = Size::new(whole(width, rounding), whole(height, rounding));
            Scaled { size, scale: Some(scale) }
        }
        Resize::ShortSide { short, max_long } => {
            let cap = match max_long {
                Some(cap) => cap as f64,
                None => f64::INFINITY,
            };
            let sides = Sides { short: width.min(height), long: width.max(height) };
            let (sides, scale) = sides.scaled(short as f64, cap, rounding);
            let (short, long) = (whole(sides.short, rounding), whole(sides.long, rounding));
            let size = if width < height { Size::new(short, long) } else { Size::new(long, short) };
            Scaled { size, scale: Some(scale) }
        }
    }
}

#[derive(Clone, Copy)]
struct Sides {
    short: f64,
    long: f64,
}

impl Sides {
    /// The sides before their last rounding, and the scale.
    const fn scaled(self, target: f64, cap: f64, rounding: Rounding) -> (Self, f64) {
        let Self { short, long } = self;
        let (free, capped) = (target / short, cap / long);
        let scale = match rounding {
            Rounding::HalfEven if half_even(free * long) <= cap => free,
            _ => free.min(capped),
        };
        let sides = match rounding {
            Rounding::HalfEven | Rounding::HalfUp | Rounding::Down => self.times(scale),
            Rounding::TwoStep => {
                let first =
                    Self { short: target, long: if short < long { free * long } else { target } };
                first.times((cap / first.long).min(1.0))
            }
            Rounding::ShortFirst => {
                let exact = if long / short * target > cap { cap * short / long } else { target };
                let rounded = half_even(exact);
                if rounded == short {
                    self
                } else {
                    Self { short: rounded, long: exact * long / short }
                }
            }
        };
        (sides, scale)
    }

    const fn times(self, scale: f64) -> Self {
        Self { short: self.short * scale, long: self.long * scale }
    }
}

const fn whole(length: f64, rounding: Rounding) -> u32 {
    let length = match rounding {
        Rounding::HalfEven => half_even(length),
        Rounding::HalfUp | Rounding::TwoStep => length + 0.5,
        Rounding::Down | Rounding::ShortFirst => length,
    };
    length.max(1.0) as u32
}

/// `libm::rint` is not `const`. Past 2⁵² an f64 has no fraction, so the addition rounds.
const fn half_even(length: f64) -> f64 {
    const NO_FRACTION: f64 = (1_u64 << 52) as f64;
    (length + NO_FRACTION) - NO_FRACTION
}
