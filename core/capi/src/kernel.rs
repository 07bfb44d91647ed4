//! Frames and rows to the tensor.

use core::ffi::c_void;
use core::mem::MaybeUninit;
use core::ptr::{self, NonNull};

use detprep_core::{Kernel, PixelFormat, Plan, Rows};

use crate::choices::checked;
use crate::memory::{bytes, bytes_mut};
use crate::status::{Outcome, given, status_of};
use crate::{detprep_format, detprep_plan, detprep_status};

/// Runs one plan on frames of one format, one frame after another. It lives in its scratch buffer.
pub struct detprep_kernel(Kernel<'static>);

/// Consecutive rows of a frame, or all of them.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct detprep_rows {
    /// The first row. For NV12 and NV21, its luma.
    pub pixels: *const c_void,
    /// The bytes of all the rows. A gap after the last row may be left out.
    pub bytes: usize,
    /// The bytes from the start of one row to the start of the next, or 0 if there are no gaps.
    pub stride: usize,
    /// For those, the chroma rows that cover these rows, with the same stride. It is null for other
    /// formats, and for a whole frame whose chroma follows its luma within `bytes`.
    pub chroma: *const c_void,
    /// The bytes of those chroma rows.
    pub chroma_bytes: usize,
}

/// The start of the scratch buffer, which has room for an aligned kernel.
const HEAD_BYTES: usize = size_of::<detprep_kernel>() + align_of::<detprep_kernel>() - 1;

pub(crate) fn scratch_bytes(plan: &Plan, format: PixelFormat) -> usize {
    plan.scratch_bytes(format).saturating_add(HEAD_BYTES)
}

/// The one `detprep_format` of a compact library, whose number the build is given.
const COMPACT_FORMAT: Option<u32> = match option_env!("DETPREP_COMPACT_FORMAT") {
    None => None,
    Some(text) => match u32::from_str_radix(text, 10) {
        Ok(number) => Some(number),
        Err(_) => panic!("DETPREP_COMPACT_FORMAT must be the number of a detprep_format"),
    },
};

fn new_kernel<'a>(plan: &Plan, format: PixelFormat, scratch: &'a mut [u8]) -> Outcome<Kernel<'a>> {
    let Some(number) = COMPACT_FORMAT else { return Ok(Kernel::new(plan, format, scratch)?) };
    match bytemuck::checked::try_cast::<_, detprep_format>(number).map(PixelFormat::from) {
        Ok(only) if only == format => Ok(Kernel::compact(plan, only, scratch)?),
        _ => Err(detprep_status::NotCompact),
    }
}

/// Makes a kernel in `scratch`, and points `kernel` to it, or to null on failure.
///
/// `scratch` may have any alignment, and is the kernel's for as long as that is used. Nothing needs
/// freeing, and `plan` need not be kept. This fills tables, so do it once and not for each frame.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn detprep_kernel_init(
    kernel: *mut *mut detprep_kernel,
    plan: Option<&detprep_plan>,
    format: MaybeUninit<detprep_format>,
    scratch: *mut c_void,
    scratch_bytes: usize,
) -> detprep_status {
    status_of(|| {
        let kernel = given(NonNull::new(kernel))?;
        // SAFETY: the pointers are valid, the format is an integer, and the head has room for an
        // aligned kernel. The caller keeps the scratch for as long as it uses the kernel.
        unsafe {
            kernel.write(ptr::null_mut());
            let (plan, format) = (detprep_plan::get(plan)?, checked(format)?.into());
            let (head, rest) = bytes_mut(scratch, scratch_bytes)?
                .split_at_mut_checked(HEAD_BYTES)
                .ok_or(detprep_status::ShortScratch)?;
            let place =
                head.as_mut_ptr().add(head.as_ptr().align_offset(align_of::<detprep_kernel>()));
            place.cast::<detprep_kernel>().write(detprep_kernel(new_kernel(plan, format, rest)?));
            kernel.write(place.cast());
        }
        Ok(())
    })
}

/// Turns a whole `frame` into the tensor. A frame that was under way is dropped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn detprep_run(
    kernel: Option<&mut detprep_kernel>,
    frame: Option<&detprep_rows>,
    tensor: *mut c_void,
    tensor_bytes: usize,
) -> detprep_status {
    // SAFETY: the pointers are valid.
    status_of(|| unsafe {
        Ok(given(kernel)?.0.run(given(frame)?.as_rows()?, bytes_mut(tensor, tensor_bytes)?)?)
    })
}

/// Takes the next `rows` of a frame, in any grouping. Their buffer is free again on return.
///
/// Pass the same `tensor` each time. After a failure, nothing has been taken or written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn detprep_push(
    kernel: Option<&mut detprep_kernel>,
    rows: Option<&detprep_rows>,
    tensor: *mut c_void,
    tensor_bytes: usize,
) -> detprep_status {
    // SAFETY: the pointers are valid.
    status_of(|| unsafe {
        Ok(given(kernel)?.0.push(given(rows)?.as_rows()?, bytes_mut(tensor, tensor_bytes)?)?)
    })
}

/// Ends a frame of pushed rows, and fails if some are missing. Either way the next frame can start.
#[unsafe(no_mangle)]
pub extern "C" fn detprep_finish(kernel: Option<&mut detprep_kernel>) -> detprep_status {
    status_of(|| Ok(given(kernel)?.0.finish()?))
}

impl detprep_rows {
    /// # Safety
    ///
    /// Each pointer is null, or valid for its bytes.
    unsafe fn as_rows(&self) -> Outcome<Rows<'_>> {
        // SAFETY: as the caller promises.
        let (pixels, chroma) =
            unsafe { (bytes(self.pixels, self.bytes), bytes(self.chroma, self.chroma_bytes)) };
        let pixels = given(pixels)?;
        let rows = match chroma {
            Some(chroma) => Rows::with_chroma(pixels, chroma),
            None if self.chroma_bytes == 0 => Rows::new(pixels),
            None => return Err(detprep_status::NullPointer),
        };
        Ok(if self.stride == 0 { rows } else { rows.strided(self.stride) })
    }
}
