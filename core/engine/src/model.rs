//! A compiled model.

use detprep_core::{Element, Layout, Plan, Recipe, Size};

use crate::format::{Header, MAGIC, Port};

/// A network as `detprep model --rust` prints it: weights, tables and the plan of its memory.
#[derive(Clone, Copy, Debug)]
pub struct Model<'a> {
    pub(crate) header: Header,
    pub(crate) words: &'a [u32],
}

/// The words that hold `bytes`. A byte string is the only large literal that compiles quickly.
pub const fn words<const BYTES: usize, const WORDS: usize>(bytes: [u8; BYTES]) -> [u32; WORDS] {
    bytemuck::must_cast(bytes)
}

impl<'a> Model<'a> {
    /// The model in `words`.
    ///
    /// # Panics
    ///
    /// If this version's compiler did not write them, which in a constant is an error at compile
    /// time. Words that were changed afterwards may panic when run, but are never unsound.
    pub const fn new(words: &'a [u32]) -> Self {
        match words.first_chunk::<{ size_of::<Header>() / 4 }>() {
            Some(header @ [MAGIC, ..]) => Self { header: bytemuck::must_cast(*header), words },
            _ => panic!("this version did not compile the model: run `detprep model --rust` again"),
        }
    }

    /// The memory that it runs in, with its input and outputs.
    pub const fn arena_bytes(&self) -> usize {
        self.header.arena_bytes as usize
    }

    /// The plan that writes the model's input from a frame of this size.
    ///
    /// Its element and layout are the engine's, whatever `recipe` has. That does a file's first
    /// QUANTIZE and TRANSPOSE for nothing.
    pub const fn plan(&self, recipe: &Recipe, frame: Size) -> Result<Plan, PlanError> {
        let Port { shape: [batch, a, b, c, ..], rank, scale, zero_point, .. } = self.header.input;
        let (layout, channels, size) = match self.header.is_planar {
            0 => (Layout::Nhwc, c, Size::new(b, a)),
            _ => (Layout::Nchw, a, Size::new(c, b)),
        };
        let element = Element::I8 { scale, zero_point: zero_point as i8 };
        let plan = match Plan::new(&Recipe { element, layout, ..*recipe }, frame) {
            Ok(plan) => plan,
            Err(error) => return Err(PlanError::Frame(error)),
        };
        let is_image = rank == 4 && batch == 1 && channels as usize == recipe.channels.count();
        let has_size = plan.canvas().width == size.width && plan.canvas().height == size.height;
        if is_image && has_size { Ok(plan) } else { Err(PlanError::Input { size, channels }) }
    }
}

/// Why a recipe does not make a model's input of a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum PlanError {
    /// The recipe makes nothing of such a frame.
    #[error(transparent)]
    Frame(detprep_core::Error),
    /// It makes another size, or other channels.
    #[error("the recipe does not make the model's input, which is {size} with {channels} channels")]
    Input {
        /// The input's size.
        size: Size,
        /// The input's channels.
        channels: u32,
    },
}
