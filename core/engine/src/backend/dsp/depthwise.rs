//! A run of a depthwise convolution.

use core::mem::{MaybeUninit, offset_of};

use crate::backend::{Run, keeps_negatives};
use crate::format::{BLOCK, block_starts};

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
    let sweep_half = if keeps_negatives(zero_point) { sweep_half::<1> } else { sweep_half::<0> };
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
///
/// r1 is the offset in every tap, lr the next tap and r12 the row of the block.
#[inline(never)]
unsafe fn sweep_half<const NEGATIVES: u8>(sweep: &Sweep, offset: usize) {
    // SAFETY: the caller has checked the sizes, and the registers that a call keeps are saved.
    unsafe {
        dsp_asm!(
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
            negatives = const NEGATIVES,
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
