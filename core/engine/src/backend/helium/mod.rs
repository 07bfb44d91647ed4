//! The loops for Cortex-M55 and M85.
//!
//! Rust has no operands for Helium's registers, so the code names them, and either saves the d
//! registers that they overlap or declares them as clobbered.
#![allow(unsafe_code)]

/// `asm!` that may use Helium, even if the firmware is built with no `-Ctarget-cpu`.
macro_rules! helium_asm {
    ($($arguments:tt)*) => {
        core::arch::asm!(".cpu cortex-m55", $($arguments)*)
    };
}

mod convolution;
mod depthwise;

pub use convolution::multiply;
pub use depthwise::depthwise;

/// The compiler's own `memcpy` takes longer to start than most runs of a patch take in all.
#[inline(always)]
pub unsafe fn copy(to: *mut i8, from: *const i8, length: usize) {
    // SAFETY: the loop's predicate keeps it to that many bytes.
    unsafe {
        helium_asm!(
            "wlstp.8 lr, {length}, 3f",
            "2:",
            "vldrb.u8 q0, [{from}], #16",
            "vstrb.8 q0, [{to}], #16",
            "letp lr, 2b",
            "3:",
            to = inout(reg) to => _,
            from = inout(reg) from => _,
            length = in(reg) length,
            out("lr") _, out("d0") _, out("d1") _,
            options(nostack),
        );
    }
}

#[inline(always)]
pub fn fill(bytes: &mut [i8], value: i8) {
    // SAFETY: as in `copy`.
    unsafe {
        helium_asm!(
            "vdup.8 q0, {value}",
            "wlstp.8 lr, {length}, 3f",
            "2:",
            "vstrb.8 q0, [{to}], #16",
            "letp lr, 2b",
            "3:",
            to = inout(reg) bytes.as_mut_ptr() => _,
            value = in(reg) value,
            length = in(reg) bytes.len(),
            out("lr") _, out("d0") _, out("d1") _,
            options(nostack),
        );
    }
}
