//! The loops for Cortex-M4, M7 and M33, whose `smlad` multiplies and adds two 16-bit pairs at once.
//!
//! They need every register, even those that Rust reserves, so each saves them as a call would and
//! takes its job onto the stack.
#![allow(unsafe_code)]

use core::arch::asm;
use core::mem::{MaybeUninit, offset_of};

use super::{Filters, Run, scalar};
use crate::format::{BLOCK, GROUP, block_starts};

/// Takes the sums in r8 to r11 to bytes. Each gain's two registers, and the zero point's, are named.
macro_rules! rescale {
    ($($sum:literal $fraction:literal),*; $load_powers:literal; $($power:literal),*; $zero:literal) => {
        concat!(
            $("smmlar ", $sum, ",", $sum, ",", $fraction, ",", $sum, "\n",
              "add ", $sum, ",", $sum, ",", $sum, ", asr #31\n",)*
            $load_powers, "\n",
            $("smmlar ", $sum, ",", $sum, ",", $power, ",", $zero, "\n",
              "ssat ", $sum, ", #8,", $sum, "\n",)*
        )
    };
}

#[repr(C)]
struct Product {
    zero_point: i32,
    places: [usize; GROUP - 1],
    filters_end: *const i32,
    widened: *mut u32,
    widened_end: *mut u32,
    /// How many quads of the first round of the unrolled loop are skipped. It becomes an address.
    skipped: usize,
}

/// The quads, or sets of four weights, that are unrolled.
const UNROLLED: usize = 16;

#[inline(always)]
pub fn multiply(filters: &mut Filters<'_>, patches: [&[i8]; GROUP], output: &mut [i8]) {
    let [_, places @ ..] = filters.places(patches, output);
    let (words, widened) = (filters.words.as_ptr_range(), filters.widened.as_mut_ptr_range());
    let product = Product {
        zero_point: filters.zero_point(),
        places,
        filters_end: words.end,
        widened: widened.start,
        widened_end: widened.end,
        skipped: UNROLLED - (filters.depth / 4 - 1) % UNROLLED,
    };
    // SAFETY: `Filters` has checked the sizes of the filters, the patches, the scratch and `output`.
    unsafe { multiply_group(words.start, &product, &patches.map(<[i8]>::as_ptr), output.as_mut_ptr()) }
}

/// Widens the patches once and runs all filters over them, so a load of a weight serves four.
#[inline(never)]
unsafe fn multiply_group(
    filters: *const i32,
    product: &Product,
    patches: &[*const i8; GROUP],
    output: *mut i8,
) {
    macro_rules! quad {
        ($a:literal $b:literal $c:literal) => {
            concat!(
                "ldr r7, [r0], #4\n",
                "sxtb16 r6, r7\n",
                "sxtb16 r7, r7, ror #8\n",
                "ldm r1!, {{r2-r5}}\n",
                "smlad r8, r2, r6, ", $a, "\n",
                "smlad r9, r3, r6, ", $b, "\n",
                "smlad r10, r4, r6, ", $c, "\n",
                "smlad r11, r5, r6, r11\n",
                "ldm r1!, {{r2-r5}}\n",
                "smlad r8, r2, r7, r8\n",
                "smlad r9, r3, r7, r9\n",
                "smlad r10, r4, r7, r10\n",
                "smlad r11, r5, r7, r11\n",
            )
        };
    }
    // SAFETY: the caller has checked the sizes, and the registers that a call keeps are saved.
    unsafe {
        asm!(
            "push {{r4-r11, lr}}",
            "mov r12, r3",
            "ldm r1, {{r1, r3-r8, lr}}",
            "adr r9, 4f + 1",
            "mov r10, #{quad_bytes}",
            "mla lr, lr, r10, r9",
            "push {{r1, r3-r8, lr}}",
            "mov r1, r7",
            "mov lr, r8",
            "ldm r2, {{r8-r11}}",
            // Of each quad, values 0 and 2 of every patch, and then values 1 and 3.
            "2:",
            "ldr r4, [r8], #4",
            "ldr r5, [r9], #4",
            "ldr r6, [r10], #4",
            "ldr r7, [r11], #4",
            "sxtb16 r2, r4",
            "sxtb16 r3, r5",
            "stm r1!, {{r2, r3}}",
            "sxtb16 r2, r6",
            "sxtb16 r3, r7",
            ".irp values, r4, r5, r6, r7",
            "sxtb16 \\values, \\values, ror #8",
            ".endr",
            "stm r1!, {{r2-r7}}",
            "cmp r1, lr",
            "bne 2b",
            // A filter. Its first quad starts from the bias.
            "3:",
            "ldr r1, [sp, #{widened}]",
            "ldr r11, [r0], #4",
            quad!("r11" "r11" "r11"),
            "ldr pc, [sp, #{entry}]",
            "4:",
            ".rept {unrolled}",
            quad!("r8" "r9" "r10"),
            ".endr",
            "cmp r1, lr",
            "bne 4b",
            "ldm r0!, {{r2, r3}}",
            rescale!(
                "r8" "r2", "r9" "r2", "r10" "r2", "r11" "r2";
                "ldm sp, {{r1, r4-r7}}";
                "r3", "r3", "r3", "r3"; "r1"
            ),
            "strb r9, [r12, r4]",
            "strb r10, [r12, r5]",
            "strb r11, [r12, r6]",
            "strb r8, [r12], #1",
            "cmp r0, r7",
            "bne 3b",
            "add sp, #{size}",
            "pop {{r4-r11, lr}}",
            quad_bytes = const 11 * 4 + 2 * 2,
            unrolled = const UNROLLED,
            widened = const offset_of!(Product, widened),
            entry = const offset_of!(Product, skipped),
            size = const size_of::<Product>(),
            inout("r0") filters => _,
            inout("r1") product => _,
            inout("r2") patches => _,
            inout("r3") output => _,
            out("r12") _,
        );
    }
}

#[repr(C)]
struct Sweep {
    zero_point: i32,
    output: *mut i8,
    channels: usize,
    step: usize,
    output_end: *mut i8,
    taps_end: *const *const i8,
    taps: *const *const i8,
    weights: *const i32,
}

#[inline(always)]
pub fn depthwise(run: &Run<'_>, output: &mut [i8]) {
    let &Run { zero_point, step, channels, .. } = run;
    if channels < BLOCK {
        return scalar::depthwise(run, output);
    }
    let mut table = [MaybeUninit::uninit(); _];
    let (taps, output) = (run.addresses(output, &mut table), output.as_mut_ptr_range());
    let mut sweep = Sweep {
        zero_point,
        output: output.start,
        channels,
        step,
        output_end: output.end,
        taps_end: taps.end,
        taps: taps.start,
        weights: run.blocks.as_ptr().cast(),
    };
    for (block, start) in run.blocks.chunks(run.block_rows).zip(block_starts(channels)) {
        for half in [0, BLOCK / 2] {
            sweep.weights = block.as_ptr().cast::<i32>().wrapping_add(half);
            sweep.output = output.start.wrapping_add(start + half);
            // SAFETY: `Run` has checked the sizes of the blocks, the taps and `output`.
            unsafe { sweep_half(&sweep, start + half) }
        }
    }
}

/// Takes half a block along the run, with a sum for each of its channels in r8 to r11.
#[inline(never)]
unsafe fn sweep_half(sweep: &Sweep, offset: usize) {
    // SAFETY: the caller has checked the sizes, and the registers that a call keeps are saved.
    unsafe {
        asm!(
            "push {{r4-r11, lr}}",
            "ldm r0, {{r2-r9}}",
            "push {{r2-r9}}",
            // A pixel.
            "3:",
            "ldrd lr, r12, [sp, #{taps}]",
            "ldm r12, {{r8-r11}}",
            "4:",
            ".rept 4",
            "ldrd r2, r3, [lr], #8",
            "ldr r2, [r2, r1]",
            "ldr r3, [r3, r1]",
            "pkhbt r0, r2, r3, lsl #16",
            "pkhtb r2, r3, r2, asr #16",
            "add r12, #{row}",
            "ldm r12, {{r4-r7}}",
            "sxtb16 r3, r0",
            "smlad r8, r3, r4, r8",
            "sxtb16 r3, r0, ror #8",
            "smlad r9, r3, r5, r9",
            "sxtb16 r3, r2",
            "smlad r10, r3, r6, r10",
            "sxtb16 r3, r2, ror #8",
            "smlad r11, r3, r7, r11",
            ".endr",
            "ldr r2, [lr], #4",
            "ldr r2, [r2, r1]",
            "add r12, #{row}",
            "ldm r12, {{r4-r7}}",
            "sxtb16 r3, r2",
            "sxtb16 r2, r2, ror #8",
            "smlabb r8, r3, r4, r8",
            "smlabb r9, r2, r5, r9",
            "smlatb r10, r3, r6, r10",
            "smlatb r11, r2, r7, r11",
            "ldr r0, [sp, #{taps_end}]",
            "cmp lr, r0",
            "bne 4b",
            "ldrd r4, r5, [r12, #{row}]",
            "ldrd r6, r7, [r12, #{row} + 8]",
            "ldm sp, {{r0, r2, r3, lr}}",
            rescale!(
                "r8" "r4", "r9" "r5", "r10" "r6", "r11" "r7";
                "ldrd r4, r5, [r12, #2 * {row}]\n ldrd r6, r7, [r12, #2 * {row} + 8]";
                "r4", "r5", "r6", "r7"; "r0"
            ),
            "strb r8, [r2]",
            "strb r9, [r2, #1]",
            "strb r10, [r2, #2]",
            "strb r11, [r2, #3]",
            "add r1, lr",
            "add r2, r3",
            "str r2, [sp, #{output}]",
            "ldr r0, [sp, #{output_end}]",
            "cmp r2, r0",
            "blo 3b",
            "add sp, #{size}",
            "pop {{r4-r11, lr}}",
            row = const size_of::<[i32; BLOCK]>(),
            output = const offset_of!(Sweep, output),
            output_end = const offset_of!(Sweep, output_end),
            taps = const offset_of!(Sweep, taps),
            taps_end = const offset_of!(Sweep, taps_end),
            size = const size_of::<Sweep>(),
            inout("r0") sweep => _,
            inout("r1") offset => _,
            out("r2") _, out("r3") _, out("r12") _,
        );
    }
}

/// The compiler's own `memcpy` takes longer to start than most runs of a patch take in all.
#[inline(always)]
pub fn copy(to: &mut [i8], from: &[i8]) {
    assert!(to.len() == from.len());
    // SAFETY: this copies that many bytes, with loads and stores that need no alignment.
    unsafe {
        asm!(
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
            to = inout(reg) to.as_mut_ptr() => _,
            from = inout(reg) from.as_ptr() => _,
            left = inout(reg) from.len() => _,
            word = out(reg) _,
            options(nostack),
        );
    }
}
