//! The routines for Helium, the vector extension of Cortex-M52, M55 and M85.
//!
//! They make eight columns at a time, in 16-bit lanes. The sum across would need 19 bits, but the
//! filter drops 4 of them, and what is left equals `128 × left + (right − left) × weight / 16`.
//! `vqdmulh` rounds that division down, as the filter does.
#![allow(unsafe_code)]

use core::arch::asm;
use core::mem::MaybeUninit;

use super::packing::Yuv;
use super::{Blender, Column, Line, Packing, Routine, dsp};
use crate::filter::fixed::ONE;
use crate::format::yuv::SHIFT;

pub(super) fn routine(packing: Packing, reversed: bool) -> Routine {
    let both_orders: [Routine; 2] = match packing {
        Packing::Bytes { .. } => [bytes::<false>, bytes::<true>],
        Packing::Rgb565 { big_endian: false } => [rgb565::<false, false>, rgb565::<false, true>],
        Packing::Rgb565 { big_endian: true } => [rgb565::<true, false>, rgb565::<true, true>],
        Packing::Yuv(_) => [yuv::<false>, yuv::<true>],
    };
    both_orders[usize::from(reversed)]
}

/// `asm!` that may overwrite every vector register. Stable Rust names them by their halves.
macro_rules! vector_asm {
    ($($arguments:tt)*) => {
        asm!(
            $($arguments)*
            out("d0") _, out("d1") _, out("d2") _, out("d3") _,
            out("d4") _, out("d5") _, out("d6") _, out("d7") _,
            out("d8") _, out("d9") _, out("d10") _, out("d11") _,
            out("d12") _, out("d13") _, out("d14") _, out("d15") _,
            options(nostack),
        )
    };
}

pub(super) fn copy(to: &mut [u8], from: &[u8]) {
    assert!(to.len() == from.len());
    // SAFETY: the loop's predicate stops it at the length that the slices share.
    unsafe {
        asm!(
            "wlstp.8 lr, lr, 3f",
            "2:",
            "vldrb.u8 q0, [{from}], #16",
            "vstrb.8 q0, [{to}], #16",
            "letp lr, 2b",
            "3:",
            from = inout(reg) from.as_ptr() => _,
            to = inout(reg) to.as_mut_ptr() => _,
            inout("lr") to.len() => _,
            out("d0") _,
            out("d1") _,
            options(nostack),
        );
    }
}

/// Where each of eight pixels starts in the output.
static PIXEL_STARTS: [u16; 8] = [0, 3, 6, 9, 12, 15, 18, 21];

/// Blends channel `$c` of one row across, into `$q`.
#[rustfmt::skip]
macro_rules! across {
    ($fetch:ident, $c:tt, [$left:literal, $right:literal], $q:literal) => { concat!(
        $fetch!($c, "q4", $left),
        $fetch!($c, $q, $right),
        "vsub.i16 ", $q, ", q4, ", $q, "\n",
        "vshl.i16 ", $q, ", ", $q, ", #15 - ", $fetch!(bits $c), "\n",
        "vqdmulh.s16 ", $q, ", ", $q, ", q1\n",
        "vmla.s16 ", $q, ", q4, ", $fetch!(scale $c), "\n",
    ) };
}

/// Makes channel `$c` of eight pixels, and stores it.
#[rustfmt::skip]
macro_rules! channel {
    ($fetch:ident, $c:tt) => { concat!(
        across!($fetch, $c, ["r0", "r1"], "q2"),
        across!($fetch, $c, ["r2", "r3"], "q3"),
        "vmulh.u16 q2, q2, q5\n",
        "vmulh.u16 q3, q3, q6\n",
        "vadd.i16 q2, q2, q3\n",
        "vldrb.u16 q3, [{table", $c, "}, q2]\n",
        "vstrb.16 q3, [{out}, q7]\n",
    ) };
}

/// Fills `$out` from the first `$count` of `$columns`. The loop's predicate leaves out the lanes
/// past those, except in `vld2`, which ignores it: `$columns` must be whole groups of eight.
///
/// `q0` has the columns' offsets, `q1` their slopes, `q5` and `q6` the rows' weights, `q7` the
/// [`PIXEL_STARTS`], and `r0` to `r3` the `$corners`. `{a}` and `{b}` hold `$constants`.
///
/// | `$fetch!(…)` | Gives |
/// |---|---|
/// | `channel, q, corner` | the instructions that load a channel of eight pixels |
/// | `bits channel` | the bits in what they load |
/// | `scale channel` | the register that holds 2 to the power of 15 less those bits |
/// | `next_channel` | the instructions between two channels |
macro_rules! blend {
    (
        $fetch:ident, $blender:expr, $columns:expr, $count:expr, $corners:expr, $lower:expr, $out:expr,
        $constants:expr $(, $name:ident = $value:expr)*
    ) => {
        vector_asm!(
            "vdup.16 q6, {a}",
            "rsb {a}, {a}, #{one}",
            "vdup.16 q5, {a}",
            "vldrh.u16 q7, [{b}]",
            "mov {a}, #{a_value}",
            "mov {b}, #{b_value}",
            "dlstp.16 lr, lr",
            "2:",
            "vld20.16 {{q0, q1}}, [{columns}]",
            "vld21.16 {{q0, q1}}, [{columns}]!",
            channel!($fetch, 0),
            $fetch!(next_channel),
            "add {out}, #{direction}",
            channel!($fetch, 1),
            $fetch!(next_channel),
            "add {out}, #{direction}",
            channel!($fetch, 2),
            "add {out}, #24 - 2 * {direction}",
            "letp lr, 2b",
            a = inout(reg) u32::from($lower) => _,
            b = inout(reg) PIXEL_STARTS.as_ptr() => _,
            one = const ONE,
            a_value = const $constants[0],
            b_value = const $constants[1],
            columns = inout(reg) $columns.as_ptr() => _,
            table0 = in(reg) $blender.tables[0].as_ptr(),
            table1 = in(reg) $blender.tables[1].as_ptr(),
            table2 = in(reg) $blender.tables[2].as_ptr(),
            out = inout(reg) $out.as_mut_ptr().add(if REVERSED { 2 } else { 0 }) => _,
            direction = const if REVERSED { -1 } else { 1 },
            $($name = const $value,)*
            inout("r0") $corners[0] => _,
            inout("r1") $corners[1] => _,
            inout("r2") $corners[2] => _,
            inout("r3") $corners[3] => _,
            inout("lr") $count => _,
        )
    };
}

/// The four pixels around a column, if its offset is added.
#[inline(always)]
fn corners(line: &Line<'_>, step: usize) -> [*const u8; 4] {
    let (upper, lower) = (line.rows[0].pixels.as_ptr(), line.rows[1].pixels.as_ptr());
    [upper, upper.wrapping_add(step), lower, lower.wrapping_add(step)]
}

fn bytes<const REVERSED: bool>(blender: &Blender<'_>, line: &mut Line<'_>) {
    #[rustfmt::skip]
    macro_rules! gather {
        (next_channel) => { "vadd.i16 q0, q0, {b}" };
        (bits $c:tt) => { 8 };
        (scale $c:tt) => { "{a}" };
        ($c:tt, $q:literal, $at:literal) => { concat!("vldrb.u16 ", $q, ", [", $at, ", q0]\n") };
    }
    let corners = corners(line, blender.step);
    // SAFETY: each row has two pixels from each column's offset on, `out` fits the columns, and
    // `groups` has whole groups.
    unsafe {
        blend!(
            gather,
            blender,
            blender.groups,
            blender.columns.len(),
            corners,
            line.lower,
            line.out,
            [1 << 7, 1]
        )
    }
}

fn rgb565<const BIG_ENDIAN: bool, const REVERSED: bool>(
    blender: &Blender<'_>,
    line: &mut Line<'_>,
) {
    #[rustfmt::skip]
    macro_rules! gather {
        (next_channel) => { "" };
        (bits 1) => { 6 };
        (bits $c:tt) => { 5 };
        (scale 1) => { "{b}" };
        (scale $c:tt) => { "{a}" };
        (to_top 0, $q:literal) => { "" };
        (to_top 1, $q:literal) => { concat!("vshl.i16 ", $q, ", ", $q, ", #5\n") };
        (to_top 2, $q:literal) => { concat!("vshl.i16 ", $q, ", ", $q, ", #11\n") };
        ($c:tt, $q:literal, $at:literal) => { concat!(
            "vldrh.u16 ", $q, ", [", $at, ", q0]\n",
            ".if {swap}\n vrev16.8 ", $q, ", ", $q, "\n .endif\n",
            gather!(to_top $c, $q),
            "vshr.u16 ", $q, ", ", $q, ", #16 - ", gather!(bits $c), "\n",
        ) };
    }
    let corners = corners(line, 2);
    if (corners[0].addr() | corners[2].addr()) % 2 == 1 {
        // A gather of halfwords faults at an odd address.
        return dsp::rgb565::<BIG_ENDIAN, REVERSED>(blender, line);
    }
    // SAFETY: as in `bytes`, and the rows are aligned.
    unsafe {
        blend!(
            gather,
            blender,
            blender.groups,
            blender.columns.len(),
            corners,
            line.lower,
            line.out,
            [1 << 10, 1 << 9],
            swap = BIG_ENDIAN as u8
        );
    }
}

/// The most columns that are converted from YUV before they are blended.
const RUN: usize = 64;

/// Red, green and blue of one corner of each column in a run.
type Planes = MaybeUninit<[[u8; RUN]; 3]>;

fn yuv<const REVERSED: bool>(blender: &Blender<'_>, line: &mut Line<'_>) {
    #[rustfmt::skip]
    macro_rules! load {
        (next_channel) => { "" };
        (bits $c:tt) => { 8 };
        (scale $c:tt) => { "{a}" };
        (advance 2) => { "8 - 2 * {run}" };
        (advance $c:tt) => { "{run}" };
        ($c:tt, $q:literal, $at:literal) => {
            concat!("vldrb.u16 ", $q, ", [", $at, "], #", load!(advance $c), "\n")
        };
    }
    let Packing::Yuv(yuv) = &blender.packing else { unreachable!() };
    let rows = [yuv.split(line.rows[0]), yuv.split(line.rows[1])];
    let mut planes = [Planes::uninit(); 4];
    let runs = blender.groups.chunks(RUN).zip(blender.columns.chunks(RUN).map(<[_]>::len));
    for ((columns, count), out) in runs.zip(line.out.chunks_mut(3 * RUN)) {
        // SAFETY: as in `bytes`. Each plane is filled as far as `out` has pixels.
        unsafe {
            for (corner, planes) in planes.iter_mut().enumerate() {
                to_rgb(yuv, rows[corner / 2], corner % 2 * yuv.step, columns, count, planes);
            }
            let corners = planes.each_ref().map(Planes::as_ptr);
            blend!(load, blender, columns, count, corners, line.lower, out, [1 << 7, 0], run = RUN);
        }
    }
}

/// Converts the pixel that lies `shift` bytes past each column's offset, four at a time.
///
/// # Safety
///
/// The row has those pixels. `count` is 1 to [`RUN`], and `columns` goes on from there to a
/// multiple of four.
#[inline(always)]
unsafe fn to_rgb(
    yuv: &Yuv,
    [luma, chroma]: [&[u8]; 2],
    shift: usize,
    columns: &[Column],
    count: usize,
    planes: &mut Planes,
) {
    // The first shift saturates below 0, and the second rounds and saturates above 255.
    #[rustfmt::skip]
    macro_rules! store {
        ($q:literal, $advance:literal) => { concat!(
            "vqshrunb.s32 ", $q, ", ", $q, ", #16\n",
            "vqrshrnb.u16 ", $q, ", ", $q, ", #{fraction_bits} - 16\n",
            "vstrb.32 ", $q, ", [r0], #", $advance,
        ) };
    }
    let matrix = &yuv.matrix;
    let vectors = [[shift; 4], [yuv.step; 4], [matrix.black.into(); 4]];
    // SAFETY: the caller's conditions keep the gathers in the row and the stores in the planes.
    unsafe {
        vector_asm!(
            "vldrw.u32 q4, [{vectors}]",
            "vldrw.u32 q5, [{vectors}, #16]",
            "vldrw.u32 q6, [{vectors}, #32]",
            "vmov.i32 q7, #128",
            "2:",
            "vldrw.u32 q0, [{columns}], #16",
            "vmovlb.u16 q0, q0",
            "vadd.i32 q0, q0, q4",
            "vldrb.u32 q1, [{y}, q0]",
            "vbic q0, q0, q5",
            "vldrb.u32 q2, [{u}, q0]",
            "vldrb.u32 q3, [{v}, q0]",
            "vqsub.u32 q1, q1, q6",
            "vmul.i32 q1, q1, {luma}",
            "vsub.i32 q2, q2, q7",
            "vsub.i32 q3, q3, q7",
            "vmov q0, q1",
            "vmla.s32 q0, q3, {red_v}",
            store!("q0", "{run}"),
            "vmov q0, q1",
            "vmla.s32 q0, q2, {green_u}",
            "vmla.s32 q0, q3, {green_v}",
            store!("q0", "{run}"),
            "vmla.s32 q1, q2, {blue_u}",
            store!("q1", "4 - 2 * {run}"),
            "le lr, 2b",
            vectors = in(reg) &vectors,
            columns = inout(reg) columns.as_ptr() => _,
            y = in(reg) luma.as_ptr(),
            u = in(reg) chroma.as_ptr(),
            v = in(reg) chroma.as_ptr().add(yuv.step),
            luma = in(reg) matrix.luma,
            red_v = in(reg) matrix.red_v,
            green_u = in(reg) matrix.green_u,
            green_v = in(reg) matrix.green_v,
            blue_u = in(reg) matrix.blue_u,
            fraction_bits = const SHIFT,
            run = const RUN,
            inout("r0") planes.as_mut_ptr() => _,
            inout("lr") count.div_ceil(4) => _,
        );
    }
}
