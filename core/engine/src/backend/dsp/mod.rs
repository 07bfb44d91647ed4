//! The loops for Cortex-M4, M7 and M33, whose `smlad` multiplies and adds two 16-bit pairs at once.
//!
//! They need every register, even those that Rust reserves, so each saves them as a call would and
//! takes its job onto the stack.
#![allow(unsafe_code)]

/// `asm!` that may use DSP instructions, even if the firmware is built with no `-Ctarget-cpu`.
macro_rules! dsp_asm {
    ($($arguments:tt)*) => {
        core::arch::asm!(".cpu cortex-m4", $($arguments)*)
    };
}

/// Takes the sums in r8 to r11 to bytes. Each gain's two registers, and the zero point's, are named.
macro_rules! rescale {
    ($($sum:literal $fraction:literal),*; $load_powers:literal; $($power:literal),*; $zero:literal) => {
        concat!(
            $("smmlar ", $sum, ",", $sum, ",", $fraction, ",", $sum, "\n",
              ".if {negatives}\n add ", $sum, ",", $sum, ",", $sum, ", asr #31\n .endif\n",)*
            $load_powers, "\n",
            $("smmlar ", $sum, ",", $sum, ",", $power, ",", $zero, "\n",
              "ssat ", $sum, ", #8,", $sum, "\n",)*
        )
    };
}

mod convolution;
mod depthwise;

pub use convolution::multiply;
pub use depthwise::depthwise;

/// The compiler's own `memcpy` takes longer to start than most runs of a patch take in all.
#[inline(always)]
pub unsafe fn copy(to: *mut i8, from: *const i8, length: usize) {
    // SAFETY: this copies that many bytes, with loads and stores that need no alignment.
    unsafe {
        dsp_asm!(
            "b 3f",
            "2:",
            ".rept 4",
            "ldr {word}, [{from}], #4",
            "str {word}, [{to}], #4",
            ".endr",
            "3:",
            "subs {left}, #16",
            "bhs 2b",
            // Each of the four low bits in turn goes to a flag.
            "lsls {left}, {left}, #29",
            "bcc 4f",
            ".rept 2",
            "ldr {word}, [{from}], #4",
            "str {word}, [{to}], #4",
            ".endr",
            "4:",
            "beq 7f",
            "bpl 5f",
            "ldr {word}, [{from}], #4",
            "str {word}, [{to}], #4",
            "5:",
            "lsls {left}, {left}, #2",
            "bcc 6f",
            "ldrh {word}, [{from}], #2",
            "strh {word}, [{to}], #2",
            "6:",
            "bpl 7f",
            "ldrb {word}, [{from}]",
            "strb {word}, [{to}]",
            "7:",
            to = inout(reg) to => _,
            from = inout(reg) from => _,
            left = inout(reg) length => _,
            word = out(reg) _,
            options(nostack),
        );
    }
}
