//! The loops for Cortex-M55 and M85.
//!
//! Rust has no operands for Helium's registers, so the code names them, and either saves the d
//! registers that they overlap or declares them as clobbered.
#![allow(unsafe_code)]

use core::arch::asm;
use core::mem::{MaybeUninit, offset_of};

use super::{Filters, Run, scalar};
use crate::format::{BLOCK, GROUP, block_starts};

#[repr(C)]
struct Product {
    /// What r0 to r7 and lr hold at the start of a filter: a sum and a patch four times, and the
    /// depth.
    registers: [usize; 2 * GROUP + 1],
    places: [usize; GROUP],
    zero_point: i32,
    filters_end: *const i32,
}

#[inline(always)]
pub fn multiply(filters: &mut Filters<'_>, patches: [&[i8]; GROUP], output: &mut [i8]) {
    let [a, b, c, d] = patches.map(|patch| patch.as_ptr().expose_provenance());
    let (depth, words) = (filters.depth, filters.words.as_ptr_range());
    let product = Product {
        registers: [0, a, 0, b, 0, c, 0, d, depth],
        places: filters.places(patches, output),
        zero_point: filters.zero_point(),
        filters_end: words.end,
    };
    let overshoot = depth.next_multiple_of(16) - depth;
    // SAFETY: `Filters` has checked the sizes of the filters, the patches and `output`.
    unsafe { multiply_group(words.start, &product, overshoot, output.as_mut_ptr()) }
}

/// Runs each filter over the four patches, sixteen products to an instruction.
#[inline(never)]
unsafe fn multiply_group(
    filters: *const i32,
    product: &Product,
    overshoot: usize,
    output: *mut i8,
) {
    // SAFETY: the caller has checked the sizes, and the registers that a call keeps are saved.
    unsafe {
        asm!(
            "push {{r4-r11, lr}}",
            "mov r8, r0",
            "mov r9, r1",
            "mov r10, r2",
            "mov r11, r3",
            "vldrw.u32 q3, [r9, #{places}]",
            "2:",
            "ldr r12, [r8], #4",
            "ldm r9, {{r0-r7, lr}}",
            "dlstp.8 lr, lr",
            "3:",
            "vldrb.u8 q0, [r8], #16",
            "vldrb.u8 q1, [r1], #16",
            "vmlava.s8 r0, q0, q1",
            "vldrb.u8 q1, [r3], #16",
            "vmlava.s8 r2, q0, q1",
            "vldrb.u8 q1, [r5], #16",
            "vmlava.s8 r4, q0, q1",
            "vldrb.u8 q1, [r7], #16",
            "vmlava.s8 r6, q0, q1",
            "letp lr, 3b",
            "vmov q0[2], q0[0], r0, r4",
            "vmov q0[3], q0[1], r2, r6",
            "vadd.i32 q0, q0, r12",
            "sub r8, r10",
            "ldm r8!, {{r0, r1}}",
            "ldrd r2, r3, [r9, #{zero_point}]",
            // These multiplications double, so they take half of each part of the gain.
            "lsrs r0, #1",
            "lsrs r1, #1",
            "vshr.s32 q1, q0, #31",
            "vqrdmlah.s32 q1, q0, r0",
            "vqrdmulh.s32 q1, q1, r1",
            "vadd.i32 q1, q1, r2",
            "vqmovnb.s32 q1, q1",
            "vqmovnb.s16 q1, q1",
            "vstrb.32 q1, [r11, q3]",
            "add r11, #1",
            "cmp r8, r3",
            "bne 2b",
            "pop {{r4-r11, lr}}",
            places = const offset_of!(Product, places),
            zero_point = const offset_of!(Product, zero_point),
            inout("r0") filters => _,
            inout("r1") product => _,
            inout("r2") overshoot => _,
            inout("r3") output => _,
            out("r12") _,
            out("d0") _, out("d1") _, out("d2") _, out("d3") _,
            out("d4") _, out("d5") _, out("d6") _, out("d7") _,
        );
    }
}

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
    if channels < BLOCK {
        return scalar::depthwise(run, output);
    }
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
/// q0 and q1 sum the first pixel's even and odd channels, and q2 and q3 the second's.
#[inline(never)]
unsafe fn sweep_block(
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
        asm!(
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
            ".irp sum, q0, q1, q2, q3",
            "vshr.s32 q6, \\sum, #31",
            "vadd.i32 \\sum, \\sum, q6",
            ".endr",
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

/// The compiler's own `memcpy` takes longer to start than most runs of a patch take in all.
#[inline(always)]
pub fn copy(to: &mut [i8], from: &[i8]) {
    assert!(to.len() == from.len());
    // SAFETY: the loop's predicate keeps it to that many bytes.
    unsafe {
        asm!(
            "wlstp.8 lr, {length}, 3f",
            "2:",
            "vldrb.u8 q0, [{from}], #16",
            "vstrb.8 q0, [{to}], #16",
            "letp lr, 2b",
            "3:",
            to = inout(reg) to.as_mut_ptr() => _,
            from = inout(reg) from.as_ptr() => _,
            length = in(reg) from.len(),
            out("lr") _, out("d0") _, out("d1") _,
            options(nostack),
        );
    }
}
