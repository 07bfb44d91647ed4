//! A compiled model.

use detprep_core::{Element, Layout, Recipe};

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

    /// `recipe`, changed to write the model's int8 input directly.
    ///
    /// A file's first QUANTIZE or TRANSPOSE is not run, since the recipe does either for nothing.
    pub const fn recipe(&self, recipe: &Recipe) -> Recipe {
        let Port { scale, zero_point, .. } = self.header.input;
        Recipe {
            element: Element::I8 { scale, zero_point: zero_point as i8 },
            layout: if self.header.is_planar == 0 { Layout::Nhwc } else { Layout::Nchw },
            ..*recipe
        }
    }
}
