//! Memory that C hands over, which may never have been written.

use core::ffi::c_void;
use core::ptr::NonNull;
use core::slice;

use crate::status::{Outcome, given};

/// Makes the memory at `pointer` count as initialised, with whatever bits it holds.
///
/// Rust forbids reading, or referring to, bytes that were never written, and C's buffers often
/// are such. The compiler must assume that assembly which gets a pointer has written through it,
/// so after this empty block they are ordinary bytes. Unlike clearing them, it costs nothing.
#[inline(always)]
pub(crate) fn freeze<T>(pointer: *const T) {
    // SAFETY: it has no instructions.
    unsafe {
        core::arch::asm!("/* {0} */", in(reg) pointer.cast::<u8>(), options(nostack, preserves_flags))
    }
}

/// # Safety
///
/// `pointer` is null, or valid for `len` bytes that nothing writes during `'a`.
pub(crate) unsafe fn bytes<'a>(pointer: *const c_void, len: usize) -> Option<&'a [u8]> {
    freeze(pointer);
    // SAFETY: as the caller promises, and the bytes are initialised now.
    (!pointer.is_null()).then(|| unsafe { slice::from_raw_parts(pointer.cast(), len) })
}

/// # Safety
///
/// `pointer` is null, or valid for `len` bytes that nothing else uses during `'a`.
pub(crate) unsafe fn bytes_mut<'a>(pointer: *mut c_void, len: usize) -> Outcome<&'a mut [u8]> {
    freeze(pointer);
    // SAFETY: as the caller promises, and the bytes are initialised now.
    Ok(unsafe { slice::from_raw_parts_mut(given(NonNull::new(pointer))?.as_ptr().cast(), len) })
}
