//! Patches times filters.

use crate::backend::filters::{Filters, Group};
use crate::backend::keeps_negatives;
use crate::format::GROUP;

#[repr(C)]
struct Product {
    zero_point: i32,
    filters_end: *const i32,
    widened: *mut u32,
    /// How many quads of the first round of the unrolled loop are skipped. It becomes an address.
    skipped: usize,
    widened_end: *mut u32,
}

/// The quads, or sets of four weights, that are unrolled.
const UNROLLED: usize = 16;

#[inline(never)]
pub fn multiply(filters: &mut Filters<'_>, patches: &[i8], output: &mut [i8]) {
    let widened = filters.scratch[..filters.depth / 2 * GROUP].as_mut_ptr_range();
    let words = filters.words[..filters.channels * filters.stride()].as_ptr_range();
    let product = Product {
        zero_point: filters.zero_point,
        filters_end: words.end,
        widened: widened.start,
        skipped: UNROLLED - (filters.depth / 4 - 1) % UNROLLED,
        widened_end: widened.end,
    };
    let multiply_group = if keeps_negatives(filters.zero_point) { multiply_group::<1> } else { multiply_group::<0> };
    // SAFETY: `Filters` has checked the sizes of the filters, the patches, the scratch and `output`.
    filters.each_group(patches, output, |group| unsafe { multiply_group(words.start, &product, group) });
}

/// Widens the patches once and runs all filters over them, so a load of a weight serves four.
///
/// r0 walks the filters, and r1 the widened patches up to lr. The sums are in r8 to r11, and r12 is
/// the output.
#[inline(never)]
unsafe fn multiply_group<const NEGATIVES: u8>(filters: *const i32, product: &Product, group: &Group) {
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
        dsp_asm!(
            "push {{r4-r11, lr}}",
            "ldm r1, {{r1, r6-r8, lr}}",
            loop_entry!("r8", "4f" to "5f", scratch "r9" "r10"),
            "push {{r6-r8}}",
            "ldm r2!, {{r8-r12}}",
            "ldm r2, {{r2-r5}}",
            // From here the stack has the zero point, three places, and the three just pushed.
            "push {{r1, r3-r5}}",
            "mov r1, r7",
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
            "ldr r1, [sp, #20]",
            "ldr r11, [r0], #4",
            quad!("r11" "r11" "r11"),
            "ldr pc, [sp, #24]",
            "4:",
            ".rept {unrolled}",
            quad!("r8" "r9" "r10"),
            ".endr",
            "5:",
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
            "add sp, #28",
            "pop {{r4-r11, lr}}",
            negatives = const NEGATIVES,
            unrolled = const UNROLLED,
            inout("r0") filters => _,
            inout("r1") product => _,
            inout("r2") group => _,
            out("r3") _, out("r12") _,
        );
    }
}
