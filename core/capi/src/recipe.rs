//! The recipe, flattened for C.

use core::mem::MaybeUninit;

use detprep_core::{Canvas, Element, Fill, Recipe, Resize};

use crate::choices::*;
use crate::status::Outcome;
use crate::{detprep_rect, detprep_size, detprep_status};

/// The `fill` for padding that is zero after normalising.
pub const DETPREP_FILL_ZERO: i32 = -1;

/// Every choice between a frame's pixels and a network's input. `detprep recipe NAME --c` prints one.
#[derive(Clone, Copy)]
#[repr(C)]
#[allow(missing_docs, reason = "each enum is documented where it is declared")]
pub struct detprep_recipe {
    pub resize: MaybeUninit<detprep_resize>,
    pub short_side: u32,
    /// 0 for no cap.
    pub max_side: u32,
    pub size: detprep_size,
    pub rounding: MaybeUninit<detprep_rounding>,
    pub grid: MaybeUninit<detprep_grid>,
    pub filter: MaybeUninit<detprep_filter>,
    pub channels: MaybeUninit<detprep_channels>,
    /// Subtracted from each level of 0 to 255, in the tensor's order of channels.
    pub mean: [f32; 3],
    /// What the difference is divided by.
    pub deviation: [f32; 3],
    pub element: MaybeUninit<detprep_element>,
    /// The value of one step of an integer element.
    pub quant_scale: f32,
    /// The integer that stands for 0.
    pub zero_point: i32,
    pub layout: MaybeUninit<detprep_layout>,
    /// Each side is padded to a multiple of this. With 0, the image is padded to `canvas`.
    pub pad_multiple: u32,
    pub canvas: detprep_size,
    pub anchor: MaybeUninit<detprep_anchor>,
    /// The padding's gray level before normalising, or `DETPREP_FILL_ZERO`.
    pub fill: i32,
    pub boxes: MaybeUninit<detprep_boxes>,
    /// The degrees clockwise that set the frame upright: 0, 90, 180 or 270. Every size above is of
    /// the upright image.
    pub turn: u32,
    /// The part of the frame to take, in its own pixels before the turn. All zeros takes all of it.
    /// For a second stage, copy the recipe, set this, and make a plan and a kernel for each crop.
    pub region: detprep_rect,
}

impl detprep_recipe {
    /// # Safety
    ///
    /// Each enum holds an integer.
    pub(crate) unsafe fn to_recipe(self) -> Outcome<Recipe> {
        let scale = self.quant_scale;
        // SAFETY: as the caller promises.
        Ok(unsafe {
            Recipe {
                region: self.region.unless_zeros(),
                turn: self.turn.try_into().map_err(|_| detprep_status::BadValue)?,
                resize: match checked(self.resize)? {
                    detprep_resize::None => Resize::None,
                    detprep_resize::ShortSide => Resize::ShortSide {
                        short: self.short_side,
                        max_long: (self.max_side > 0).then_some(self.max_side),
                    },
                    detprep_resize::Fit => Resize::Fit(self.size.into()),
                    detprep_resize::Exact => Resize::Exact(self.size.into()),
                    detprep_resize::Cover => Resize::Cover(self.size.into()),
                },
                rounding: checked(self.rounding)?.into(),
                grid: checked(self.grid)?.into(),
                filter: checked(self.filter)?.into(),
                channels: checked(self.channels)?.into(),
                mean: self.mean,
                deviation: self.deviation,
                element: match checked(self.element)? {
                    detprep_element::F32 => Element::F32,
                    detprep_element::I8 => {
                        Element::I8 { scale, zero_point: narrow(self.zero_point)? }
                    }
                    detprep_element::U8 => {
                        Element::U8 { scale, zero_point: narrow(self.zero_point)? }
                    }
                },
                layout: checked(self.layout)?.into(),
                canvas: match self.pad_multiple {
                    0 => Canvas::Fixed(self.canvas.into()),
                    multiple => Canvas::Multiple(multiple),
                },
                anchor: checked(self.anchor)?.into(),
                fill: match self.fill {
                    DETPREP_FILL_ZERO => Fill::Zero,
                    level => Fill::Level(narrow(level)?),
                },
                boxes: checked(self.boxes)?.into(),
            }
        })
    }
}

fn narrow<T: TryFrom<i32>>(value: i32) -> Outcome<T> {
    value.try_into().map_err(|_| detprep_status::BadValue)
}
