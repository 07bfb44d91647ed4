//! A run of a depthwise convolution.

use core::mem::MaybeUninit;

use crate::backend::{Run, keeps_negatives};
use crate::format::{BLOCK, block_starts};

#[repr(C)]
struct Sweep {
    taps: *const *const i8,
    taps_end: *const *const i8,
    zero_point: i32,
    pixels: usize,
    step: usize,
    channels: usize,
}

#[inline(always)]
pub fn depthwise(run: &Run<'_>, output: &mut [i8]) {
    let &Run { zero_point, pixels, step, channels, .. } = run;
    let sweep_block = if keeps_negatives(zero_point) { sweep_block::<1> } else { sweep_block::<0> };
    let mut table = [MaybeUninit::uninit(); _];
    let taps = run.addresses(output, &mut table);
    let sweep = Sweep { taps: taps.start, taps_end: taps.end, zero_point, pixels, step, channels };
    for (block, start) in run.blocks.chunks(run.block_rows).zip(block_starts(channels)) {
        // SAFETY: `Run` has checked the sizes of the blocks, the taps and `output`.
        unsafe { sweep_block(&sweep, block.as_ptr(), start, output.as_mut_ptr().add(start)) }
    }
}

/// Takes a block along the run, two pixels at a time. An odd one at the end is done twice.
///
/// q0 and q1 sum the first pixel's even and odd channels, and q2 and q3 the second's. r2 is the
/// offset in every tap, r3 the output, r6 the next tap and r7 the next row of the block. The
/// fields of `sweep` from `taps_end` on are in r8 to r11 and lr.
#[inline(never)]
unsafe fn sweep_block<const NEGATIVES: u8>(
    sweep: &Sweep,
    block: *const [i32; BLOCK],
    offset: usize,
    output: *mut i8,
) {
    /// Adds the 16-bit lanes of q6 to two sums. Times 2¹⁵, doubled, a lane's top half is left.
    macro_rules! accumulate {
        ($even:literal $odd:literal) => {
            concat!(
                "vqdmlah.s32 ", $odd, ", q6, r12\n",
                "vmovlb.s16 q6, q6\n",
                "vadd.i32 ", $even, ", ", $even, ", q6\n",
            )
        };
    }
    macro_rules! pair {
        ($even:literal $odd:literal) => {
            concat!(
                "vldrb.s16 q6, [r4]\n",
                "vmul.i16 q6, q6, q4\n",
                "vldrb.s16 q7, [r5]\n",
                "vmul.i16 q7, q7, q5\n",
                "vadd.i16 q6, q6, q7\n",
                accumulate!($even $odd),
            )
        };
    }
    macro_rules! next_row {
        () => {
            "vld20.32 {{q4, q5}}, [r7]\n vld21.32 {{q4, q5}}, [r7]!"
        };
    }
    // SAFETY: the caller has checked the sizes, and the registers that a call keeps are saved.
    unsafe {
        helium_asm!(
            "push {{r4-r11, lr}}",
            "vpush {{d8-d15}}",
            "ldm r0, {{r4, r8, r9, r10, r11, lr}}",
            "mov r12, #1 << 15",
            "2:",
            "cmp r10, #1",
            "itt eq",
            "moveq r11, #0",
            "moveq lr, #0",
            "ldr r6, [r0]",
            "mov r7, r1",
            "vld20.32 {{q0, q1}}, [r7]",
            "vld21.32 {{q0, q1}}, [r7]!",
            "vmov q2, q0",
            "vmov q3, q1",
            "3:",
            ".rept 4",
            "ldm r6!, {{r4, r5}}",
            "vld20.16 {{q4, q5}}, [r7]",
            "vld21.16 {{q4, q5}}, [r7]!",
            "add r4, r2",
            "add r5, r2",
            pair!("q0" "q1"),
            "add r4, r11",
            "add r5, r11",
            pair!("q2" "q3"),
            ".endr",
            "ldm r6!, {{r4}}",
            "vld20.16 {{q4, q5}}, [r7]",
            "vld21.16 {{q4, q5}}, [r7]!",
            "add r4, r2",
            "vldrb.s16 q6, [r4]",
            "vmul.i16 q6, q6, q4",
            accumulate!("q0" "q1"),
            "add r4, r11",
            "vldrb.s16 q6, [r4]",
            "vmul.i16 q6, q6, q4",
            accumulate!("q2" "q3"),
            "cmp r6, r8",
            "bne 3b",
            next_row!(),
            "vshr.u32 q4, q4, #1",
            "vshr.u32 q5, q5, #1",
            "vqrdmulh.s32 q0, q0, q4",
            "vqrdmulh.s32 q1, q1, q5",
            "vqrdmulh.s32 q2, q2, q4",
            "vqrdmulh.s32 q3, q3, q5",
            ".if {negatives}",
            ".irp sum, q0, q1, q2, q3",
            "vshr.s32 q6, \\sum, #31",
            "vadd.i32 \\sum, \\sum, q6",
            ".endr",
            ".endif",
            next_row!(),
            "vrmulh.s32 q0, q0, q4",
            "vrmulh.s32 q1, q1, q5",
            "vrmulh.s32 q2, q2, q4",
            "vrmulh.s32 q3, q3, q5",
            "vqmovnb.s32 q0, q0",
            "vqmovnt.s32 q0, q1",
            "vqmovnb.s32 q2, q2",
            "vqmovnt.s32 q2, q3",
            ".irp pixel, q0, q2",
            "vqadd.s16 \\pixel, \\pixel, r9",
            "vqmovnb.s16 \\pixel, \\pixel",
            "vstrb.16 \\pixel, [r3]",
            "add r3, lr",
            ".endr",
            "add r2, r2, r11, lsl #1",
            "subs r10, #2",
            "bgt 2b",
            "vpop {{d8-d15}}",
            "pop {{r4-r11, lr}}",
            negatives = const NEGATIVES,
            inout("r0") sweep => _,
            inout("r1") block => _,
            inout("r2") offset => _,
            inout("r3") output => _,
            out("r12") _,
            out("d0") _, out("d1") _, out("d2") _, out("d3") _,
            out("d4") _, out("d5") _, out("d6") _, out("d7") _,
        );
    }
}
