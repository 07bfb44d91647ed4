//! The routines for Helium, the vector extension of Cortex-M52, M55 and M85.
//!
//! They make eight columns at a time, in 16-bit lanes. The sum across would need 19 bits, but the
//! filter drops 4 of them, and what is left equals `128 × left + (right − left) × weight / 16`.
//! `vqdmulh` rounds that division down, as the filter does.
#![allow(unsafe_code)]

use core::mem::MaybeUninit;

use super::packing::Yuv;
use super::{Blender, Column, Demosaic, Line, Packing, Routine, Spread, Take, dsp};
use crate::filter::fixed::ONE;
use crate::format::gray::WEIGHTS;
use crate::format::yuv::SHIFT;

#[inline(always)]
pub(super) fn routine(packing: Packing, take: Take) -> Routine {
    let [all, reversed, gray]: [Routine; 3] = match packing {
        Packing::Bytes { step: 3 } => [bytes::<1, false>, bytes::<1, true>, gray_of_bytes::<3>],
        Packing::Bytes { .. } => [bytes::<1, false>, bytes::<1, true>, gray_of_bytes::<4>],
        Packing::Luma { .. } => [bytes::<0, false>, bytes::<0, false>, luma],
        Packing::Rgb565 { big_endian: false } => {
            [rgb565::<false, false>, rgb565::<false, true>, gray_of_rgb565::<1>]
        }
        Packing::Rgb565 { big_endian: true } => {
            [rgb565::<true, false>, rgb565::<true, true>, gray_of_rgb565::<0>]
        }
        Packing::Yuv(_) => return if take == Take::All { yuv::<false> } else { yuv::<true> },
    };
    match take {
        Take::All => all,
        Take::Reversed => reversed,
        Take::Gray => gray,
    }
}

/// `asm!` that may use Helium, even if the firmware is built with no `-Ctarget-cpu`.
macro_rules! helium_asm {
    ($($arguments:tt)*) => {
        core::arch::asm!(".cpu cortex-m55", $($arguments)*)
    };
}

/// `asm!` that may overwrite every vector register. Stable Rust names them by their halves.
macro_rules! vector_asm {
    ($($arguments:tt)*) => {
        helium_asm!(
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
        helium_asm!(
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

/// For pixels of `N` bytes.
pub(super) fn spread<const N: usize>(spread: &mut Spread<'_>) {
    let step = spread.steps.pixel;
    if step.unsigned_abs() > usize::from(u16::MAX / 7) {
        // The offsets of a scatter have 16 bits.
        return dsp::spread::<N>(spread);
    }
    // They have no sign either, so a row that runs backwards counts them from the last lane.
    let lowest = (7 * step).min(0);
    // SAFETY: as `Spread` promises, and the loop's predicate leaves out the lanes past the count.
    unsafe {
        helium_asm!(
            "vidup.u16 q0, r0, #1",
            "vmul.i16 q1, q0, {step}",
            "vsub.i16 q1, q1, {lowest}",
            ".if {n} == 3",
            "vldrh.u16 q0, [{starts}]",
            "movs r0, #1",
            "vadd.i16 q2, q0, r0",
            "vadd.i16 q3, q2, r0",
            ".endif",
            "dlstp.16 lr, lr",
            "2:",
            "vldrb.u16 q4, [{from}, q0]",
            "vstrb.16 q4, [{to}, q1]",
            ".if {n} == 3",
            "add r0, {to}, {channel}",
            "vldrb.u16 q4, [{from}, q2]",
            "vstrb.16 q4, [r0, q1]",
            "add r0, {channel}",
            "vldrb.u16 q4, [{from}, q3]",
            "vstrb.16 q4, [r0, q1]",
            ".endif",
            "adds {from}, #8 * {n}",
            "add {to}, {to}, {step}, lsl #3",
            "letp lr, 2b",
            from = inout(reg) spread.from.as_ptr() => _,
            to = inout(reg) spread.to.as_mut_ptr().add(spread.start).wrapping_offset(lowest) => _,
            step = in(reg) step,
            lowest = in(reg) lowest,
            channel = in(reg) spread.steps.channel,
            starts = in(reg) PIXEL_STARTS.as_ptr(),
            n = const N,
            inout("r0") 0 => _,
            inout("lr") spread.count => _,
            out("d0") _, out("d1") _, out("d2") _, out("d3") _, out("d4") _,
            out("d5") _, out("d6") _, out("d7") _, out("d8") _, out("d9") _,
            options(nostack),
        );
    }
}

/// For a row whose own colour is channel `OWN`.
///
/// Of each pair, one pixel is green. `q0` has its offset, `q1` that of the other pixel, `q2` that of
/// the one beyond, and `q3` that of the one before. `q6` and `q7` have where the two pixels go.
pub(super) fn demosaic<const OWN: usize>(work: &mut Demosaic<'_>) {
    let [above, row, below] = work.mosaic.rows.map(<[u8]>::as_ptr);
    // SAFETY: as `Demosaic` promises. The spare columns of a group are as sound as the others.
    unsafe {
        vector_asm!(
            "2:",
            "vld20.16 {{q0, q1}}, [{columns}]",
            "vld21.16 {{q0, q1}}, [{columns}]!",
            // q4 is 1 where the right pixel is the green one.
            "vadd.i16 q4, q0, {green}",
            "vmov.i16 q5, #1",
            "vand q4, q4, q5",
            "vadd.i16 q1, q0, q5",
            "vadd.i16 q0, q0, q4",
            "vsub.i16 q1, q1, q4",
            "vsub.i16 q5, q1, q0",
            "vadd.i16 q2, q1, q5",
            "vsub.i16 q3, q0, q5",
            "vldrh.u16 q6, [{starts}]",
            "vadd.i16 q6, q6, q6",
            "vmla.s16 q6, q4, {three}",
            "vmov q7, q6",
            "vmla.s16 q7, q5, {three}",
            // The row's own colour.
            "vldrb.u16 q4, [{row}, q3]",
            "vldrb.u16 q5, [{row}, q1]",
            "vstrb.16 q5, [{own}, q7]",
            "vrhadd.u16 q4, q4, q5",
            "vstrb.16 q4, [{own}, q6]",
            // Green.
            "vldrb.u16 q3, [{row}, q0]",
            "vstrb.16 q3, [{middle}, q6]",
            "vldrb.u16 q4, [{row}, q2]",
            "vadd.i16 q3, q3, q4",
            "vldrb.u16 q4, [{above}, q1]",
            "vadd.i16 q3, q3, q4",
            "vldrb.u16 q4, [{below}, q1]",
            "vadd.i16 q3, q3, q4",
            "vrshr.u16 q3, q3, #2",
            "vstrb.16 q3, [{middle}, q7]",
            // The colour of the rows above and below.
            "vldrb.u16 q3, [{above}, q0]",
            "vldrb.u16 q4, [{below}, q0]",
            "vadd.i16 q3, q3, q4",
            "vrshr.u16 q4, q3, #1",
            "vstrb.16 q4, [{other}, q6]",
            "vldrb.u16 q4, [{above}, q2]",
            "vadd.i16 q3, q3, q4",
            "vldrb.u16 q4, [{below}, q2]",
            "vadd.i16 q3, q3, q4",
            "vrshr.u16 q3, q3, #2",
            "vstrb.16 q3, [{other}, q7]",
            "add {own}, #48",
            "add {middle}, #48",
            "add {other}, #48",
            "le lr, 2b",
            columns = inout(reg) work.columns.as_ptr() => _,
            above = in(reg) above,
            row = in(reg) row,
            below = in(reg) below,
            green = in(reg) work.mosaic.colours.green,
            starts = in(reg) PIXEL_STARTS.as_ptr(),
            three = in(reg) 3,
            own = inout(reg) work.pairs.as_mut_ptr().cast::<u8>().add(OWN) => _,
            middle = inout(reg) work.pairs.as_mut_ptr().cast::<u8>().add(1) => _,
            other = inout(reg) work.pairs.as_mut_ptr().cast::<u8>().add(2 - OWN) => _,
            inout("lr") work.count.div_ceil(8) => _,
        );
    }
}

/// Where each of eight pixels starts in the output.
static PIXEL_STARTS: [u16; 8] = [0, 3, 6, 9, 12, 15, 18, 21];

/// Blends channel `$c` of one row across, into `$q`.
#[rustfmt::skip]
macro_rules! across {
    ($fetch:ident, $c:tt, [$left:tt, $right:tt], $q:literal) => { concat!(
        $fetch!($c, "q4", $left),
        $fetch!($c, $q, $right),
        "vsub.i16 ", $q, ", q4, ", $q, "\n",
        "vshl.i16 ", $q, ", ", $q, ", #15 - ", $fetch!(bits $c), "\n",
        "vqdmulh.s16 ", $q, ", ", $q, ", q1\n",
        "vmla.s16 ", $q, ", q4, ", $fetch!(scale $c), "\n",
    ) };
}

/// Makes channel `$c` of eight pixels, in `q3`.
#[rustfmt::skip]
macro_rules! channel {
    ($fetch:ident, $c:tt) => { concat!(
        across!($fetch, $c, ["r0", "r1"], "q2"),
        across!($fetch, $c, ["r2", "r3"], "q3"),
        "vmulh.u16 q2, q2, q5\n",
        "vmulh.u16 q3, q3, q6\n",
        "vadd.i16 q2, q2, q3\n",
        "vldrb.u16 q3, [{table", $c, "}, q2]\n",
    ) };
}

/// Runs `$body` on each eight of the first `$count` of `$columns`. The loop's predicate leaves out
/// the lanes past those, except in `vld2`, which ignores it: `$columns` must be whole groups.
///
/// `q0` has the columns' offsets, `q1` their slopes, and `q5` and `q6` the rows' weights. `{a}`
/// holds `$scale`.
macro_rules! each_group {
    (
        [$($before:expr),*], [$($body:expr),*], $blender:expr, $columns:expr, $count:expr,
        $lower:expr, $scale:expr, $($operands:tt)*
    ) => {
        vector_asm!(
            "vdup.16 q6, {a}",
            "rsb {a}, {a}, #{one}",
            "vdup.16 q5, {a}",
            "mov {a}, #{a_value}",
            $($before,)*
            "dlstp.16 lr, lr",
            "2:",
            "vld20.16 {{q0, q1}}, [{columns}]",
            "vld21.16 {{q0, q1}}, [{columns}]!",
            $($body,)*
            "letp lr, 2b",
            a = inout(reg) u32::from($lower) => _,
            one = const ONE,
            a_value = const $scale,
            columns = inout(reg) $columns.as_ptr() => _,
            table0 = in(reg) $blender.tables.as_ptr(),
            $($operands)*
            inout("lr") $count => _,
        )
    };
}

/// Fills `$out` with pixels of three channels.
///
/// `q7` has the [`PIXEL_STARTS`], and `r0` to `r3` the `$corners`. `{a}` and `{b}` hold `$constants`.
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
        each_group!(
            ["vldrh.u16 q7, [{b}]", "mov {b}, #{b_value}"],
            [
                channel!($fetch, 0),
                "vstrb.16 q3, [{out}, q7]",
                $fetch!(next_channel),
                "add {out}, #{direction}",
                channel!($fetch, 1),
                "vstrb.16 q3, [{out}, q7]",
                $fetch!(next_channel),
                "add {out}, #{direction}",
                channel!($fetch, 2),
                "vstrb.16 q3, [{out}, q7]",
                "add {out}, #24 - 2 * {direction}"
            ],
            $blender, $columns, $count, $lower, $constants[0],
            b = inout(reg) PIXEL_STARTS.as_ptr() => _,
            b_value = const $constants[1],
            table1 = in(reg) $blender.tables.as_ptr().add(1),
            table2 = in(reg) $blender.tables.as_ptr().add(2),
            out = inout(reg) $out.as_mut_ptr().add(if REVERSED { 2 } else { 0 }) => _,
            direction = const if REVERSED { -1 } else { 1 },
            $($name = const $value,)*
            inout("r0") $corners[0] => _,
            inout("r1") $corners[1] => _,
            inout("r2") $corners[2] => _,
            inout("r3") $corners[3] => _,
        )
    };
}

/// Fills a line with pixels of one channel, of which `$fetch` loads 8 bits.
macro_rules! blend_gray {
    ($fetch:ident, $blender:expr, $line:expr, $($operands:tt)*) => {
        each_group!(
            [], [channel!($fetch, 0), "vstrb.16 q3, [r4], #8"],
            $blender, $line.run.columns, $line.run.count, $line.lower, 1 << 7,
            $($operands)*
            // A store that narrows takes only a low register.
            inout("r4") $line.out.as_mut_ptr() => _,
        )
    };
}

/// The four pixels around a column, if its offset is added.
#[inline(always)]
fn corners(line: &Line<'_>, step: usize) -> [*const u8; 4] {
    let (upper, lower) = (line.rows[0].pixels.as_ptr(), line.rows[1].pixels.as_ptr());
    [upper, upper.wrapping_add(step), lower, lower.wrapping_add(step)]
}

/// Loads the bytes at the corners.
#[rustfmt::skip]
macro_rules! gather_bytes {
    (next_channel) => { "vadd.i16 q0, q0, {b}" };
    (bits $c:tt) => { 8 };
    (scale $c:tt) => { "{a}" };
    ($c:tt, $q:literal, $at:literal) => { concat!("vldrb.u16 ", $q, ", [", $at, ", q0]\n") };
}

/// For channels that lie `APART` bytes apart, which is none in a gray frame.
fn bytes<const APART: usize, const REVERSED: bool>(blender: &Blender<'_>, line: &mut Line<'_>) {
    let corners = corners(line, blender.step);
    // SAFETY: as `Line` promises, and a blender has a table for each channel.
    unsafe {
        blend!(
            gather_bytes,
            blender,
            line.run.columns,
            line.run.count,
            corners,
            line.lower,
            line.out,
            [1 << 7, APART]
        )
    }
}

fn luma(blender: &Blender<'_>, line: &mut Line<'_>) {
    let Packing::Luma { step, start } = blender.packing else { unreachable!() };
    let corners = corners(line, step);
    // SAFETY: as in `bytes`.
    unsafe {
        blend_gray!(
            gather_bytes, blender, line,
            in("r0") corners[0].add(start),
            in("r1") corners[1].add(start),
            in("r2") corners[2].add(start),
            in("r3") corners[3].add(start),
        );
    }
}

/// Loads the gray of the pixels that `colours!(q, row, direction)` loads. That puts green in `q`
/// and the first and last channel in `q5` and `q7`, and moves the row's pointer by a pixel.
///
/// The sum of the channels would need 23 bits. But with `f` and `l` as the first and last less green,
/// it is 2¹⁵ × green + 129 × (`{first}` × (f + l) + `{last}` × l) + 768 × (f + l), which fits.
#[rustfmt::skip]
macro_rules! gather_gray {
    (bits 0) => { 8 };
    (scale 0) => { "{a}" };
    (0, $q:literal, "r0") => { gather_gray!($q, "{upper}", "1") };
    (0, $q:literal, "r1") => { gather_gray!($q, "{upper}", "-1") };
    (0, $q:literal, "r2") => { gather_gray!($q, "{lower}", "1") };
    (0, $q:literal, "r3") => { concat!(
        gather_gray!($q, "{lower}", "-1"),
        // The upper row's weight had to make room.
        "vmov.i16 q5, #{one}\n vsub.i16 q5, q5, q6\n",
    ) };
    ($q:literal, $row:literal, $direction:literal) => { concat!(
        colours!($q, $row, $direction),
        "vsub.i16 q5, q5, ", $q, "
         vsub.i16 q7, q7, ", $q, "
         vadd.i16 q5, q5, q7
         vmul.i16 q7, q7, {last}
         vmla.s16 q7, q5, {first}
         vqdmulh.s16 q7, q7, {times_129}
         vmla.s16 q7, q5, {three}
         vrshr.s16 q7, q7, #7
         vadd.i16 ", $q, ", ", $q, ", q7\n",
    ) };
}

/// Blends the gray of pixels whose first byte to load is `$start` bytes into them.
macro_rules! blend_gray_of_colours {
    ($blender:expr, $line:expr, $start:expr, $($operands:tt)*) => {{
        const RED: i32 = (WEIGHTS[0] as i32 - 768) / 129;
        const BLUE: i32 = (WEIGHTS[2] as i32 - 768) / 129;
        let (first, last) = if $blender.starts_blue { (BLUE, RED - BLUE) } else { (RED, BLUE - RED) };
        blend_gray!(
            gather_gray, $blender, $line,
            // The loop moves these, so they must not share a register when the rows are the same.
            upper = inout(reg) $line.rows[0].pixels.as_ptr().add($start) => _,
            lower = inout(reg) $line.rows[1].pixels.as_ptr().add($start) => _,
            first = in(reg) first,
            last = in(reg) last,
            times_129 = in(reg) 129 << 7,
            three = in(reg) 3,
            $($operands)*
        )
    }};
}

fn gray_of_bytes<const STEP: usize>(blender: &Blender<'_>, line: &mut Line<'_>) {
    #[rustfmt::skip]
    macro_rules! colours {
        ($q:literal, $row:literal, $direction:literal) => { concat!(
            "vldrb.u16 q5, [", $row, ", q0]
             add ", $row, ", #1
             vldrb.u16 ", $q, ", [", $row, ", q0]
             add ", $row, ", #1
             vldrb.u16 q7, [", $row, ", q0]
             add ", $row, ", #", $direction, " * {step} - 2\n",
        ) };
    }
    // SAFETY: as in `bytes`, and each row's pointer is back in its place after each group.
    unsafe { blend_gray_of_colours!(blender, line, 0, step = const STEP,) }
}

/// For pixels that have their high byte at `HIGH`. Gathers of bytes need no alignment.
fn gray_of_rgb565<const HIGH: usize>(blender: &Blender<'_>, line: &mut Line<'_>) {
    #[rustfmt::skip]
    macro_rules! colours {
        ($q:literal, $row:literal, $direction:literal) => { concat!(
            "vldrb.u16 q5, [", $row, ", q0]
             add ", $row, ", #1 - 2 * {high}
             vldrb.u16 q7, [", $row, ", q0]
             add ", $row, ", #", $direction, " * 2 - 1 + 2 * {high}
             vshr.u16 ", $q, ", q7, #3
             vsli.16 ", $q, ", q5, #5
             vbic.i16 ", $q, ", #0xff00
             vbic.i16 ", $q, ", #3
             vbic.i16 q5, #7
             vshl.i16 q7, q7, #3
             vbic.i16 q7, #0xff00\n",
        ) };
    }
    // SAFETY: as in `gray_of_bytes`.
    unsafe { blend_gray_of_colours!(blender, line, HIGH, high = const HIGH,) }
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
            line.run.columns,
            line.run.count,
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
    let (mut columns, mut left, mut out) = (line.run.columns, line.run.count, &mut *line.out);
    loop {
        let count = left.min(RUN);
        // SAFETY: as in `bytes`. Each plane is filled as far as `out` has pixels.
        unsafe {
            for (corner, planes) in planes.iter_mut().enumerate() {
                to_rgb(yuv, rows[corner / 2], corner % 2 * yuv.step, columns, count, planes);
            }
            let corners = planes.each_ref().map(Planes::as_ptr);
            blend!(load, blender, columns, count, corners, line.lower, out, [1 << 7, 0], run = RUN);
        }
        if left == count {
            return;
        }
        (columns, left, out) = (&columns[RUN..], left - RUN, &mut out[3 * RUN..]);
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
