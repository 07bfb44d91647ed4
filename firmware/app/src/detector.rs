//! All that decides what is found in a frame.

#[cfg(feature = "jpeg")]
use detprep_core::jpeg;
use detprep_core::{Plan, Recipe, Size};
use detprep_engine::Model;
use detprep_heads::Head;

use crate::Encoding;

/// A model, the way to its input from a frame, and the way from its outputs to boxes.
#[derive(Clone, Copy, Debug)]
pub struct Detector<'a> {
    pub(crate) model: Model<'a>,
    pub(crate) plan: Plan,
    pub(crate) head: Option<Head>,
}

impl<'a> Detector<'a> {
    /// A detector for frames of this size. With no `head` it finds nothing, and only has outputs.
    ///
    /// # Panics
    ///
    /// If `recipe` does not make the model's input of such a frame. In a constant, that is an
    /// error at compile time.
    pub const fn new(model: Model<'a>, recipe: &Recipe, head: Option<Head>, frame: Size) -> Self {
        match model.plan(recipe, frame) {
            Ok(plan) => Self { model, plan, head },
            Err(_) => panic!("the recipe does not make the model's input of such a frame"),
        }
    }

    /// The size of its frames.
    pub const fn frame(&self) -> Size {
        self.plan.source()
    }

    /// The memory that the model runs in.
    pub const fn arena_bytes(&self) -> usize {
        self.model.arena_bytes()
    }

    /// The scratch that the core needs for such a camera.
    pub const fn scratch_bytes(&self, encoding: Encoding) -> usize {
        self.plan.scratch_bytes(encoding.pixel_format())
    }

    /// The heap that a board with a JPEG camera must provide. It suits any usual subsampling.
    #[cfg(feature = "jpeg")]
    pub const fn jpeg_heap_bytes(&self) -> usize {
        jpeg::heap_bytes(self.frame().width, jpeg::Subsampling::Vertical)
    }
}
