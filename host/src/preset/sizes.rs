//! The sizes of a firmware's buffers, as constants to go with its recipe.

use detprep_core::{Error, Kernel, PixelFormat, Plan, Size};

use super::Preset;

/// The bytes of the buffers for one camera, on any microcontroller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sizes {
    /// Of the tensor.
    pub tensor_bytes: usize,
    /// Of a kernel's scratch.
    pub scratch_bytes: usize,
    frame: Size,
}

impl Preset {
    /// The sizes for frames of this size and format.
    pub fn sizes(&self, frame: Size, format: PixelFormat) -> Result<Sizes, Error> {
        let plan = Plan::new(&self.recipe(), frame)?;
        Ok(Sizes {
            tensor_bytes: plan.tensor_bytes(),
            scratch_bytes: plan.board_scratch_bytes(format),
            frame,
        })
    }
}

impl Sizes {
    /// The definitions of `FRAME_SIZE`, `TENSOR_BYTES` and `SCRATCH_BYTES`.
    pub fn to_rust(&self) -> String {
        let Self { tensor_bytes, scratch_bytes, frame: Size { width, height } } = self;
        format!(
            "
/// The frames that these sizes are for.
pub const FRAME_SIZE: detprep_core::Size = detprep_core::Size::new({width}, {height});
/// The tensor's bytes.
pub const TENSOR_BYTES: usize = {tensor_bytes};
/// Enough scratch on any microcontroller.
pub const SCRATCH_BYTES: usize = {scratch_bytes};
"
        )
    }

    /// The same as macros that start with `RECIPE_`.
    pub fn to_c(&self) -> String {
        let Self { tensor_bytes, frame: Size { width, height }, .. } = self;
        // In C, the kernel lives in its scratch. A board's is no larger than the host's.
        let scratch_bytes = self.scratch_bytes + size_of::<Kernel<'_>>() + align_of::<Kernel<'_>>();
        format!(
            "
#define RECIPE_FRAME_WIDTH {width}
#define RECIPE_FRAME_HEIGHT {height}
#define RECIPE_TENSOR_BYTES {tensor_bytes}
#define RECIPE_SCRATCH_BYTES {scratch_bytes}
"
        )
    }
}
