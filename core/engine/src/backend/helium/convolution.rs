//! Patches times filters.

use core::mem::offset_of;

use crate::backend::filters::{Filters, Group};
use crate::format::GROUP;

const VECTOR: usize = 16;

/// Takes the sums in q5 to a byte each of four pixels, whose places from `$output` are in q7.
///
/// These multiplications double, so they take half of each part of the gain.
macro_rules! finish {
    ($bias:literal $fraction:literal $power:literal $zero:literal; $output:literal) => {
        concat!(
            "vadd.i32 q5, q5, ", $bias, "\n",
            "vshr.s32 q6, q5, #31\n",
            "vqrdmlah.s32 q6, q5, ", $fraction, "\n",
            "vqrdmulh.s32 q6, q6, ", $power, "\n",
            "vadd.i32 q6, q6, ", $zero, "\n",
            "vqmovnb.s32 q6, q6\n",
            "vqmovnb.s16 q6, q6\n",
            "vstrb.32 q6, [", $output, ", q7]\n",
        )
    };
}

#[inline(never)]
pub fn multiply(filters: &mut Filters<'_>, patches: &[i8], output: &mut [i8]) {
    let (depth, channels) = (filters.depth, filters.channels);
    let (vectors, is_ragged) = (depth.div_ceil(VECTOR), depth % VECTOR > 0);
    // The last vector of a ragged patch reaches into the next, so there must be a next.
    let groups = patches.len().saturating_sub(vectors * VECTOR - depth) / (GROUP * depth);
    let hold_filters = match (vectors, is_ragged) {
        (1, false) => Some(hold_filters::<1, 0> as unsafe fn(&Row)),
        (2, false) => Some(hold_filters::<2, 0> as _),
        (3, false) => Some(hold_filters::<3, 0> as _),
        (4, false) => Some(hold_filters::<4, 0> as _),
        (1, true) => Some(hold_filters::<1, 1> as _),
        (2, true) => Some(hold_filters::<2, 1> as _),
        (3, true) => Some(hold_filters::<3, 1> as _),
        (4, true) => Some(hold_filters::<4, 1> as _),
        _ => None,
    };
    let mut done = 0;
    if let Some(hold_filters) = hold_filters.filter(|_| groups > 1) {
        done = groups * GROUP;
        let words = filters.words[..channels * filters.stride()].as_ptr_range();
        let row = Row {
            patches: patches.as_ptr(),
            output: output[..done.saturating_mul(channels)].as_mut_ptr(),
            filters_end: words.end,
            groups,
            filters: words.start,
            zero_point: filters.zero_point,
            depth,
            channels,
        };
        // SAFETY: `Filters` has checked its size, and the groups are inside `patches` and `output`.
        unsafe { hold_filters(&row) }
    }

    let packed = filters.scratch[..vectors * GROUP * VECTOR / 4].as_mut_ptr_range();
    let stride = 4 * filters.stride();
    let product = Product {
        packed: packed.start,
        zero_point: filters.zero_point,
        depth,
        read: vectors * VECTOR,
        stride,
        last: filters.words.as_ptr().wrapping_byte_add((channels - 1) * stride),
        skipped: (UNROLLED - vectors % UNROLLED) % UNROLLED,
    };
    filters.each_group(&patches[done * depth..], &mut output[done * channels..], |group| {
        // SAFETY: `Filters` has checked the sizes of the filters, the group and the scratch.
        unsafe { multiply_group(filters.words.as_ptr(), &product, group) }
    });
}

#[repr(C)]
struct Row {
    patches: *const i8,
    output: *mut i8,
    filters_end: *const i32,
    groups: usize,
    filters: *const i32,
    zero_point: i32,
    depth: usize,
    channels: usize,
}

/// Keeps a filter of up to four vectors in registers, and runs it along whole groups of patches.
///
/// The filter is in q0 to q3, and its bias and gain in r10 to r12. r1 is the patch and r3 the output.
#[inline(never)]
unsafe fn hold_filters<const VECTORS: usize, const RAGGED: u8>(row: &Row) {
    // SAFETY: the caller has checked the sizes, and the registers that a call keeps are saved.
    unsafe {
        helium_asm!(
            "push {{r4-r11, lr}}",
            "ldm r0, {{r0-r3, r5, r7, r8, r9}}",
            "push {{r0-r3, r5, r7}}",
            "movs r4, #0",
            "vidup.u32 q7, r4, #1",
            "vmul.i32 q7, q7, r9",
            "sub r4, r8, #16 * ({vectors} - 1)",
            "vctp.8 r4",
            // A filter. The predicate clears what its last vector has past its weights.
            "2:",
            "ldr r4, [sp, #{filters}]",
            "ldr r10, [r4], #4",
            ".irp n, 0, 1, 2, 3",
            ".if \\n == {vectors} - 1",
            "vpst",
            "vldrbt.u8 q\\n, [r4, #16 * \\n]",
            ".elseif \\n < {vectors}",
            "vldrb.u8 q\\n, [r4, #16 * \\n]",
            ".endif",
            ".endr",
            "add r4, r8",
            "ldm r4!, {{r11, r12}}",
            "str r4, [sp, #{filters}]",
            "lsr r11, r11, #1",
            "lsr r12, r12, #1",
            "ldm sp, {{r1, r3, r5, lr}}",
            "adds r0, r3, #1",
            "str r0, [sp, #{output}]",
            "cmp r4, r5",
            "dls lr, lr",
            "3:",
            ".irp sum, r0, r2, r4, r6",
            ".irp n, 0, 1, 2, 3",
            ".if \\n < {vectors}",
            ".if {ragged}",
            "vldrb.u8 q4, [r1, #16 * \\n]",
            ".else",
            "vldrb.u8 q4, [r1], #16",
            ".endif",
            ".if \\n == 0",
            "vmlav.s8 \\sum, q4, q0",
            ".else",
            "vmlava.s8 \\sum, q4, q\\n",
            ".endif",
            ".endif",
            ".endr",
            ".if {ragged}",
            "add r1, r8",
            ".endif",
            ".endr",
            "vmov q5[2], q5[0], r0, r4",
            "vmov q5[3], q5[1], r2, r6",
            finish!("r10" "r11" "r12" "r7"; "r3"),
            "add r3, r3, r9, lsl #2",
            "le lr, 3b",
            // The flags are still those of the comparison above.
            "bne 2b",
            "add sp, #24",
            "pop {{r4-r11, lr}}",
            vectors = const VECTORS,
            ragged = const RAGGED,
            filters = const offset_of!(Row, filters),
            output = const offset_of!(Row, output),
            inout("r0") row => _,
            out("r1") _, out("r2") _, out("r3") _, out("r12") _,
            out("d0") _, out("d1") _, out("d2") _, out("d3") _, out("d4") _, out("d5") _,
            out("d6") _, out("d7") _, out("d8") _, out("d9") _, out("d10") _, out("d11") _,
            out("d12") _, out("d13") _, out("d14") _, out("d15") _,
        );
    }
}

#[repr(C)]
struct Product {
    packed: *mut u32,
    zero_point: i32,
    depth: usize,
    /// The bytes of a filter that whole vectors read.
    read: usize,
    stride: usize,
    last: *const i32,
    /// How many vectors of the first round of the unrolled loop are skipped.
    skipped: usize,
}

/// The vectors of a filter that are unrolled.
const UNROLLED: usize = 4;

/// Interleaves the patches' vectors, and runs two filters at a time over them.
///
/// The eight sums take every even register. r1 walks the interleaved patches up to r7, r9 is
/// `product` and r11 the output. An odd filter at the end is summed twice.
#[inline(never)]
unsafe fn multiply_group(filters: *const i32, product: &Product, group: &Group) {
    /// Finishes the filter whose weights `$end` has just passed, and leaves that at the next.
    macro_rules! store {
        ($end:literal) => {
            concat!(
                "ldm r9, {{r0, r1, r2, r4}}\n",
                "sub ", $end, ", r4\n",
                "ldr r6, [", $end, ", #-4]\n",
                "add ", $end, ", r2\n",
                "ldm ", $end, "!, {{r0, r2}}\n",
                "lsrs r0, #1\n",
                "lsrs r2, #1\n",
                finish!("r6" "r0" "r2" "r1"; "r11"),
            )
        };
    }
    // SAFETY: the caller has checked the sizes, and the registers that a call keeps are saved.
    unsafe {
        helium_asm!(
            "push {{r4-r11, lr}}",
            "mov r3, r0",
            "mov r9, r1",
            "vldrw.u32 q7, [r2, #{places}]",
            "ldm r2, {{r4, r5, r6, r8, r11}}",
            "ldr r7, [r9]",
            "ldr r0, [r9, #{depth}]",
            // The predicate fills each patch's last vector with zeros.
            "2:",
            "vctp.8 r0",
            "vpstttt",
            "vldrbt.u8 q0, [r4], #16",
            "vldrbt.u8 q1, [r5], #16",
            "vldrbt.u8 q2, [r6], #16",
            "vldrbt.u8 q3, [r8], #16",
            "vstm r7!, {{d0-d7}}",
            "subs r0, #16",
            "bgt 2b",
            // The stack gets what r1 and the sums start from, for one load, and the loop's entry.
            "ldr r5, [r9, #{skipped}]",
            loop_entry!("r5", "4f" to "5f", scratch "r0" "r1"),
            ".irp zero, r0, r2, r4",
            "movs \\zero, #0",
            ".endr",
            "ldr r1, [r9]",
            "push {{r0, r2, r5}}",
            "push {{r0, r2, r4}}",
            "push {{r0, r1, r2, r4}}",
            // Two filters, in r3 and r5.
            "3:",
            "ldrd r0, r1, [r9, #{stride}]",
            "cmp r3, r1",
            "it eq",
            "moveq r0, #0",
            "adds r3, #4",
            "adds r5, r3, r0",
            "ldm sp, {{r0, r1, r2, r4, r6, r8, r10, r12, lr}}",
            "ldr pc, [sp, #36]",
            "4:",
            ".rept {unrolled}",
            "vldrb.u8 q0, [r3], #16",
            "vldrb.u8 q1, [r5], #16",
            "vldrb.u8 q2, [r1], #16",
            "vmlava.s8 r0, q0, q2",
            "vmlava.s8 r8, q1, q2",
            "vldrb.u8 q2, [r1], #16",
            "vmlava.s8 r2, q0, q2",
            "vmlava.s8 r10, q1, q2",
            "vldrb.u8 q2, [r1], #16",
            "vmlava.s8 r4, q0, q2",
            "vmlava.s8 r12, q1, q2",
            "vldrb.u8 q2, [r1], #16",
            "vmlava.s8 r6, q0, q2",
            "vmlava.s8 lr, q1, q2",
            ".endr",
            "5:",
            "cmp r1, r7",
            "bne 4b",
            "vmov q5[2], q5[0], r0, r4",
            "vmov q5[3], q5[1], r2, r6",
            store!("r3"),
            "ldr r0, [r9, #{last}]",
            "cmp r3, r0",
            "bhi 6f",
            "add r11, #1",
            "vmov q5[2], q5[0], r8, r12",
            "vmov q5[3], q5[1], r10, lr",
            store!("r5"),
            "add r11, #1",
            "mov r3, r5",
            "ldr r0, [r9, #{last}]",
            "cmp r3, r0",
            "bls 3b",
            "6:",
            "add sp, #40",
            "pop {{r4-r11, lr}}",
            unrolled = const UNROLLED,
            places = const offset_of!(Group, places),
            depth = const offset_of!(Product, depth),
            stride = const offset_of!(Product, stride),
            last = const offset_of!(Product, last),
            skipped = const offset_of!(Product, skipped),
            inout("r0") filters => _,
            inout("r1") product => _,
            inout("r2") group => _,
            out("r3") _, out("r12") _,
            out("d0") _, out("d1") _, out("d2") _, out("d3") _, out("d4") _, out("d5") _,
            out("d6") _, out("d7") _, out("d10") _, out("d11") _, out("d12") _, out("d13") _,
            out("d14") _, out("d15") _,
        );
    }
}
