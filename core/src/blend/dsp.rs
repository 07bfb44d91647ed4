//! The routines for the DSP extension of Cortex-M4, M7, M33 and later.
//!
//! A pair is a word with one channel of a left pixel in its low half and of a right pixel in its
//! high half. `smuad` blends a pair across, and `smlawb` and `smlawt` blend down and truncate just
//! where the filter does.
#![allow(unsafe_code)]

use core::mem::MaybeUninit;

use super::packing::Yuv;
use super::{Blender, Column, Demosaic, Line, Packing, Routine, Spread, Table, Take, weights};
use crate::format::gray::WEIGHTS;
use crate::format::yuv::SHIFT;
use crate::rows::Row;

/// `asm!` that may use DSP instructions, even if the firmware is built with no `-Ctarget-cpu`.
macro_rules! dsp_asm {
    ($($arguments:tt)*) => {
        core::arch::asm!(".cpu cortex-m4", $($arguments)*)
    };
}

#[inline(always)]
pub(super) fn routine(packing: Packing, take: Take) -> Routine {
    let [all, reversed, gray]: [Routine; 3] = match packing {
        Packing::Bytes { step: 3 } => [bytes::<3, false>, bytes::<3, true>, gray_of_bytes],
        Packing::Bytes { .. } => [bytes::<4, false>, bytes::<4, true>, gray_of_bytes],
        Packing::Luma { step: 1, .. } => [luma::<1, 0, 3>, luma::<1, 0, 3>, luma::<1, 0, 1>],
        Packing::Luma { start: 0, .. } => return luma::<2, 0, 1>,
        Packing::Luma { .. } => return luma::<2, 1, 1>,
        Packing::Rgb565 { big_endian: false } => {
            [rgb565::<false, false>, rgb565::<false, true>, gray_of_rgb565::<false>]
        }
        Packing::Rgb565 { big_endian: true } => {
            [rgb565::<true, false>, rgb565::<true, true>, gray_of_rgb565::<true>]
        }
        Packing::Yuv(_) => return if take == Take::All { yuv::<false> } else { yuv::<true> },
    };
    match take {
        Take::All => all,
        Take::Reversed => reversed,
        Take::Gray => gray,
    }
}

/// Moves blocks of six words where the slices allow it, which `memcpy` may not.
pub(super) fn copy(to: &mut [u8], from: &[u8]) {
    const BLOCK: usize = 6 * 4;
    assert!(to.len() == from.len());
    let is_aligned = (to.as_ptr().addr() | from.as_ptr().addr()).is_multiple_of(4);
    let blocks = if is_aligned { to.len() / BLOCK } else { 0 };
    if blocks > 0 {
        // SAFETY: both slices are aligned, and have this many blocks.
        unsafe {
            dsp_asm!(
                "2:",
                "ldm {from}!, {{r2, r3, r4, r5, r12, lr}}",
                "stm {to}!, {{r2, r3, r4, r5, r12, lr}}",
                "subs {blocks}, #1",
                "bne 2b",
                from = inout(reg) from.as_ptr() => _,
                to = inout(reg) to.as_mut_ptr() => _,
                blocks = inout(reg) blocks => _,
                out("r2") _, out("r3") _, out("r4") _, out("r5") _, out("r12") _, out("lr") _,
                options(nostack),
            );
        }
    }
    if BLOCK * blocks < to.len() {
        to[BLOCK * blocks..].copy_from_slice(&from[BLOCK * blocks..]);
    }
}

/// For pixels of `N` bytes.
pub(super) fn spread<const N: usize>(spread: &mut Spread<'_>) {
    // SAFETY: as `Spread` promises.
    unsafe {
        dsp_asm!(
            "2:",
            ".if {n} == 3",
            "ldrb {x}, [{from}, #1]",
            "strb {x}, [{to}, {channel}]",
            "ldrb {x}, [{from}, #2]",
            "strb {x}, [{to}, {channel}, lsl #1]",
            ".endif",
            "ldrb {x}, [{from}], #{n}",
            "strb {x}, [{to}]",
            "add {to}, {pixel}",
            "subs {count}, #1",
            "bne 2b",
            from = inout(reg) spread.from.as_ptr() => _,
            to = inout(reg) spread.to.as_mut_ptr().add(spread.start) => _,
            count = inout(reg) spread.count => _,
            pixel = in(reg) spread.steps.pixel,
            channel = in(reg) spread.steps.channel,
            x = out(reg) _,
            n = const N,
            options(nostack),
        );
    }
}

/// For a row whose own colour is channel `OWN`.
pub(super) fn demosaic<const OWN: usize>(work: &mut Demosaic<'_>) {
    if work.mosaic.colours.green == 0 {
        demosaic_from::<OWN, 0>(work)
    } else {
        demosaic_from::<OWN, 1>(work)
    }
}

/// The same, where the first green pixel is `GREEN`.
///
/// Each row gives a word of four pixels, from the one before the pair. Where the right pixel is the
/// green one, the words are reversed and the results exchanged, so that green is always byte 1.
fn demosaic_from<const OWN: usize, const GREEN: usize>(work: &mut Demosaic<'_>) {
    // Stores the green pixel `$green` bytes into the pair, and the other one `$other` bytes.
    #[rustfmt::skip]
    macro_rules! pair {
        ($green:literal, $other:literal) => { concat!(
            "ubfx {x}, {b}, #8, #8
             strb {x}, [{out}, #", $green, " + 1]
             lsrs {x}, {b}, #16
             strb {x}, [{out}, #", $other, " + {own}]
             uxtb16 {x}, {a}
             uxtab16 {x}, {x}, {c}
             uxtab16 {a}, {ones}, {a}, ror #8
             uxtab16 {a}, {a}, {c}, ror #8
             ubfx {c}, {a}, #1, #8
             strb {c}, [{out}, #", $green, " + 2 - {own}]
             smuad {a}, {a}, {ones}
             lsrs {a}, #2
             strb {a}, [{out}, #", $other, " + 2 - {own}]
             uxtab16 {a}, {ones}, {b}, ror #8
             lsrs {x}, #16
             smlad {a}, {a}, {ones}, {x}
             lsrs {a}, #2
             strb {a}, [{out}, #", $other, " + 1]
             uxtb16 {b}, {b}
             smlad {b}, {b}, {ones}, {ones}
             lsrs {b}, #1
             strb {b}, [{out}, #", $green, " + {own}]
             adds {out}, #6
             cmp {columns}, {end}
             bne 2b"
        ) };
    }
    let [above, row, below] = work.mosaic.rows.map(|row| row.as_ptr().wrapping_sub(1));
    // SAFETY: as `Demosaic` promises.
    unsafe {
        dsp_asm!(
            "2:",
            "ldrh {x}, [{columns}], #{column_bytes}",
            "ldr {a}, [{above}, {x}]",
            "ldr {b}, [{row}, {x}]",
            "ldr {c}, [{below}, {x}]",
            "tst {x}, #1",
            ".if {green} == 0\n bne 3f\n .else\n beq 3f\n .endif",
            pair!(0, 3),
            "b 4f",
            "3:",
            "rev {a}, {a}",
            "rev {b}, {b}",
            "rev {c}, {c}",
            pair!(3, 0),
            "4:",
            columns = inout(reg) work.columns.as_ptr() => _,
            end = in(reg) work.columns.as_ptr().add(work.count),
            column_bytes = const size_of::<Column>(),
            above = in(reg) above,
            row = in(reg) row,
            below = in(reg) below,
            green = const GREEN,
            ones = in(reg) 0x0001_0001,
            out = inout(reg) work.pairs.as_mut_ptr() => _,
            own = const OWN,
            a = out(reg) _,
            b = out(reg) _,
            c = out(reg) _,
            x = out(reg) _,
            options(nostack),
        );
    }
}

/// Stores channel `$c` of a pixel, from its upper pair in `x` and its lower pair in `y`.
///
/// The sum starts at the tables' address, so it ends at its entry.
#[rustfmt::skip]
macro_rules! channel {
    ($c:literal) => { concat!(
        "smuad {x}, {x}, {across}
         smuad {y}, {y}, {across}
         lsrs {x}, #4
         lsrs {y}, #4
         smlawb {x}, {x}, {down}, {tables}
         smlawt {x}, {y}, {down}, {x}
         ldrb {x}, [{x}, #", $c, " * {table_bytes}]
         .if ", $c, " == 0
         strb {x}, [{out}, #{channels}]!
         .else
         strb {x}, [{out}, #", $c, " * {direction}]
         .endif\n"
    ) };
}

/// Makes the next column's pixel, from pairs that `$pairs!(channel)` puts in `x` and `y`.
///
/// The first of them finds the column's offset in the low half of `y`.
#[rustfmt::skip]
macro_rules! next_pixel {
    ($pairs:ident) => { concat!(
        cfg_select! {
            // The weights come from the slope, and sum to 2048.
            helium => {
                "ldr {y}, [{columns}], #4
                 asr {across}, {y}, #20
                 sub {across}, {across}, {across}, lsl #16
                 add {across}, #2048\n"
            }
            _ => "ldrd {y}, {across}, [{columns}], #8\n",
        },
        $pairs!(0), channel!(0),
        ".if {channels} == 3\n",
        $pairs!(1), channel!(1),
        $pairs!(2), channel!(2),
        ".endif",
    ) };
}

/// Fills `$out` from the first `$count` of `$columns`, with pixels of `$channels` that may be
/// `$reversed`. An odd count enters the loop halfway.
macro_rules! blend {
    (
        $pairs:ident, [$channels:expr, $reversed:expr], $tables:expr, $columns:expr, $count:expr,
        $lower:expr, $out:expr, $($operands:tt)*
    ) => {
        dsp_asm!(
            "lsrs {x}, {across}, #1",
            "bcs 3f",
            "2:",
            next_pixel!($pairs),
            "3:",
            next_pixel!($pairs),
            "cmp {columns}, {end}",
            "bne 2b",
            columns = inout(reg) $columns.as_ptr() => _,
            end = in(reg) $columns.as_ptr().add($count),
            across = inout(reg) $count => _,
            down = in(reg) weights($lower),
            tables = in(reg) $tables.as_ptr(),
            channels = const $channels,
            table_bytes = const size_of::<Table>(),
            out = inout(reg) $out.wrapping_sub(if $reversed { 1 } else { $channels }) => _,
            direction = const if $reversed { -1 } else { 1 },
            x = out(reg) _,
            y = out(reg) _,
            $($operands)*
        )
    };
}

/// The bytes from the upper row to the lower one.
fn distance([upper, lower]: &[Row<'_>; 2]) -> usize {
    lower.pixels.as_ptr().expose_provenance().wrapping_sub(upper.pixels.as_ptr().addr())
}

fn bytes<const STEP: usize, const REVERSED: bool>(blender: &Blender<'_>, line: &mut Line<'_>) {
    // Each left word starts with its pixel, and each right word ends with its pixel.
    macro_rules! pairs {
        (0) => {
            "uxtah {y}, {upper}, {y}
             ldr {b}, [{y}, {distance}]
             ldr {a}, [{y}], #{step} - 1
             ldr {c}, [{y}, {distance}]
             ldr {y}, [{y}]
             pkhbt {x}, {a}, {y}, lsl #8
             pkhtb {a}, {y}, {a}, asr #8
             pkhbt {y}, {b}, {c}, lsl #8
             pkhtb {b}, {c}, {b}, asr #8
             uxtb16 {x}, {x}
             uxtb16 {y}, {y}\n"
        };
        (1) => {
            "uxtb16 {x}, {a}\n uxtb16 {y}, {b}\n"
        };
        (2) => {
            "uxtb16 {x}, {a}, ror #8\n uxtb16 {y}, {b}, ror #8\n"
        };
    }
    // SAFETY: each row has two pixels from each column's offset on, and `out` fits the columns.
    // Each pair of weights sums to one, so no sum is past the end of its table.
    unsafe {
        blend!(
            pairs, [3, REVERSED], blender.tables, line.run.columns, line.run.count, line.lower,
            line.out.as_mut_ptr(),
            upper = in(reg) line.rows[0].pixels.as_ptr(),
            distance = in(reg) distance(line.rows),
            step = const STEP,
            a = out(reg) _,
            b = out(reg) _,
            c = out(reg) _,
        );
    }
}

pub(super) fn rgb565<const BIG_ENDIAN: bool, const REVERSED: bool>(
    blender: &Blender<'_>,
    line: &mut Line<'_>,
) {
    macro_rules! pairs {
        (0) => {
            "uxth {y}, {y}
             ldr {a}, [{upper}, {y}]
             ldr {b}, [{lower}, {y}]
             .if {swap}
             rev16 {a}, {a}
             rev16 {b}, {b}
             .endif
             and {x}, {five_bits}, {a}, lsr #8
             and {y}, {five_bits}, {b}, lsr #8\n"
        };
        (1) => {
            "lsrs {x}, {a}, #3
             lsrs {y}, {b}, #3
             and {x}, #0x00fc00fc
             and {y}, #0x00fc00fc\n"
        };
        (2) => {
            "and {x}, {five_bits}, {a}, lsl #3\n and {y}, {five_bits}, {b}, lsl #3\n"
        };
    }
    // SAFETY: as in `bytes`.
    unsafe {
        blend!(
            pairs, [3, REVERSED], blender.tables, line.run.columns, line.run.count, line.lower,
            line.out.as_mut_ptr(),
            upper = in(reg) line.rows[0].pixels.as_ptr(),
            lower = in(reg) line.rows[1].pixels.as_ptr(),
            five_bits = in(reg) 0x00f8_00f8,
            swap = const BIG_ENDIAN as u8,
            a = out(reg) _,
            b = out(reg) _,
        );
    }
}

/// For `N` equal channels.
fn luma<const STEP: usize, const START: usize, const N: usize>(
    blender: &Blender<'_>,
    line: &mut Line<'_>,
) {
    macro_rules! pairs {
        (0) => {
            concat!(
                "uxth {y}, {y}
                 .if {step} == 1
                 ldrh {a}, [{upper}, {y}]
                 ldrh {b}, [{lower}, {y}]
                 orr {a}, {a}, {a}, lsl #8
                 orr {b}, {b}, {b}, lsl #8
                 .else
                 ldr {a}, [{upper}, {y}]
                 ldr {b}, [{lower}, {y}]
                 .endif\n",
                pairs!(1)
            )
        };
        ($c:tt) => {
            "uxtb16 {x}, {a}, ror #8 * {start}\n uxtb16 {y}, {b}, ror #8 * {start}\n"
        };
    }
    // SAFETY: as in `bytes`.
    unsafe {
        blend!(
            pairs, [N, false], blender.tables, line.run.columns, line.run.count, line.lower,
            line.out.as_mut_ptr(),
            upper = in(reg) line.rows[0].pixels.as_ptr(),
            lower = in(reg) line.rows[1].pixels.as_ptr(),
            step = const STEP,
            start = const START,
            a = out(reg) _,
            b = out(reg) _,
        );
    }
}

/// The most columns that are converted before they are blended, for want of registers to do both.
const RUN: usize = 32;

/// The upper and the lower pair of each of a column's `N` channels.
type Converted<const N: usize> = [[u32; 2]; N];

/// Blends what `convert` makes of each row.
///
/// # Safety
///
/// Given a row, some columns and the row's first pair, `convert` writes that row's pairs into a
/// [`Converted`] for each column.
#[inline(always)]
unsafe fn blend_converted<const N: usize, const REVERSED: bool>(
    blender: &Blender<'_>,
    line: &mut Line<'_>,
    convert: impl Fn(&Row<'_>, &[Column], *mut u32),
) {
    macro_rules! pairs {
        ($c:tt) => {
            "ldrd {x}, {y}, [{converted}], #8\n"
        };
    }
    let mut converted = MaybeUninit::<[Converted<N>; RUN]>::uninit();
    let converted = converted.as_mut_ptr().cast::<u32>();
    let (mut columns, mut out) = (&line.run.columns[..line.run.count], line.out.as_mut_ptr());
    while !columns.is_empty() {
        let (run, later) = columns.split_at(columns.len().min(RUN));
        // SAFETY: as in `bytes`, and the pairs of each column are written before they are read.
        unsafe {
            convert(&line.rows[0], run, converted);
            convert(&line.rows[1], run, converted.add(1));
            blend!(
                pairs, [N, REVERSED], blender.tables, run, run.len(), line.lower, out,
                converted = inout(reg) converted => _,
            );
            (columns, out) = (later, out.add(N * run.len()));
        }
    }
}

/// Stores a pair of grays for each of `$columns`, whose sums `$sums` puts in `left` and `right`.
///
/// It finds the column's offset in `x`, and the first and the last weight in the halves of `outer`.
macro_rules! to_gray {
    ($sums:literal, $starts_blue:expr, $columns:expr, $out:expr, $($operands:tt)*) => {{
        let [red, green, blue] = WEIGHTS;
        dsp_asm!(
            "2:",
            "ldrh {x}, [{columns}], #{column_bytes}",
            $sums,
            "lsls {right}, #1",
            "pkhtb {right}, {right}, {left}, asr #15",
            "str {right}, [{out}], #8",
            "cmp {columns}, {end}",
            "bne 2b",
            columns = inout(reg) $columns.as_ptr() => _,
            end = in(reg) $columns.as_ptr_range().end,
            column_bytes = const size_of::<Column>(),
            out = inout(reg) $out => _,
            outer = in(reg) if $starts_blue { blue | red << 16 } else { red | blue << 16 },
            green = in(reg) green,
            half = in(reg) 1 << 14,
            x = out(reg) _,
            left = out(reg) _,
            right = out(reg) _,
            $($operands)*
            options(nostack),
        )
    }};
}

fn gray_of_bytes(blender: &Blender<'_>, line: &mut Line<'_>) {
    // SAFETY: as in `bytes`, whose words these are, and each column gets its pair.
    unsafe {
        blend_converted::<1, false>(blender, line, |row, columns, out| {
            to_gray!(
                "ldr {left}, [{lefts}, {x}]
                 ldr {right}, [{rights}, {x}]
                 uxtb {x}, {left}, ror #8
                 uxtb16 {left}, {left}
                 smlad {left}, {left}, {outer}, {half}
                 mla {left}, {x}, {green}, {left}
                 uxtb {x}, {right}, ror #16
                 uxtb16 {right}, {right}, ror #8
                 smlad {right}, {right}, {outer}, {half}
                 mla {right}, {x}, {green}, {right}",
                blender.starts_blue, columns, out,
                lefts = in(reg) row.pixels.as_ptr(),
                rights = in(reg) row.pixels.as_ptr().add(blender.step - 1),
            )
        });
    }
}

fn gray_of_rgb565<const BIG_ENDIAN: bool>(blender: &Blender<'_>, line: &mut Line<'_>) {
    // SAFETY: as in `bytes`, and each column gets its pair.
    unsafe {
        blend_converted::<1, false>(blender, line, |row, columns, out| {
            to_gray!(
                "ldr {both}, [{row}, {x}]
                 .if {swap}
                 rev16 {both}, {both}
                 .endif
                 and {x}, {five_bits}, {both}, lsr #8
                 smlabb {left}, {x}, {outer}, {half}
                 smlatb {right}, {x}, {outer}, {half}
                 and {x}, {five_bits}, {both}, lsl #3
                 smlabt {left}, {x}, {outer}, {left}
                 smlatt {right}, {x}, {outer}, {right}
                 lsrs {x}, {both}, #3
                 and {x}, #0x00fc00fc
                 smlabb {left}, {x}, {green}, {left}
                 smlatb {right}, {x}, {green}, {right}",
                false, columns, out,
                row = in(reg) row.pixels.as_ptr(),
                five_bits = in(reg) 0x00f8_00f8,
                swap = const BIG_ENDIAN as u8,
                both = out(reg) _,
            )
        });
    }
}

fn yuv<const REVERSED: bool>(blender: &Blender<'_>, line: &mut Line<'_>) {
    let Packing::Yuv(yuv) = &blender.packing else { unreachable!() };
    let to_rgb = match (yuv.step, yuv.starts[0]) {
        (1, _) => to_rgb::<1, false>,
        (_, 0) => to_rgb::<2, false>,
        _ => to_rgb::<2, true>,
    };
    // SAFETY: the conditions of each function are what the other gives.
    unsafe {
        blend_converted::<3, REVERSED>(blender, line, |row, columns, out| {
            to_rgb(yuv, row, columns, out)
        });
    }
}

/// Writes one row's pairs into a [`Converted`] for each column.
///
/// # Safety
///
/// `row` is whole, `columns` is not empty, and `out` is at the first pair of room for them all.
unsafe fn to_rgb<const STEP: usize, const CHROMA_FIRST: bool>(
    yuv: &Yuv,
    row: &Row<'_>,
    columns: &[Column],
    out: *mut u32,
) {
    // Converts the pixel at offset `x`. `uv` gets U and V, signed, in the top byte of each half.
    #[rustfmt::skip]
    macro_rules! pixel {
        ($half:literal) => {
            concat!(
                "ldrb {y}, [{lumas}, {x}]
                 bic {x}, #{step}
                 .if {step} == 1
                 ldrh {x}, [{chromas}, {x}]
                 lsls {uv}, {x}, #8
                 pkhbt {uv}, {uv}, {x}, lsl #16
                 .else
                 ldr {uv}, [{chromas}, {x}]
                 .endif
                 .if {chroma_first}
                 lsls {uv}, #8
                 .endif
                 and {uv}, #0xff00ff00
                 eor {uv}, #0x80008000
                 uqsub8 {y}, {y}, {black}
                 mul {y}, {y}, {luma}
                 add {y}, #1 << ({shift} - 1)
                 smlawt {x}, {red_v}, {uv}, {y}
                 usat {x}, #8, {x}, asr #{shift}
                 strh {x}, [{out}, #", $half, "]
                 smlawb {x}, {green_u}, {uv}, {y}
                 smlawt {x}, {green_v}, {uv}, {x}
                 usat {x}, #8, {x}, asr #{shift}
                 strh {x}, [{out}, #8 + ", $half, "]
                 smlawb {x}, {blue_u}, {uv}, {y}
                 usat {x}, #8, {x}, asr #{shift}
                 strh {x}, [{out}, #16 + ", $half, "]"
            )
        };
    }
    let matrix = &yuv.matrix;
    // SAFETY: the loads stay within each pixel's own group of bytes, and the stores within `out`.
    unsafe {
        dsp_asm!(
            "2:",
            "ldrh {x}, [{columns}]",
            "adds {x}, #{step}",
            pixel!(2),
            "ldrh {x}, [{columns}], #{column_bytes}",
            pixel!(0),
            "adds {out}, #24",
            "subs {black}, #256",
            "bcs 2b",
            columns = inout(reg) columns.as_ptr() => _,
            out = inout(reg) out => _,
            lumas = in(reg) row.pixels.as_ptr().add(CHROMA_FIRST.into()),
            chromas = in(reg) yuv.chroma(*row).as_ptr(),
            // For want of a register, the bytes that `uqsub8` ignores count the columns.
            black = inout(reg) usize::from(matrix.black) | (columns.len() - 1) << 8 => _,
            luma = in(reg) matrix.luma,
            // The multiplications drop 16 bits, and chroma makes up for 8 of them.
            red_v = in(reg) matrix.red_v << 8,
            green_u = in(reg) matrix.green_u << 8,
            green_v = in(reg) matrix.green_v << 8,
            blue_u = in(reg) matrix.blue_u << 8,
            x = out(reg) _,
            y = out(reg) _,
            uv = out(reg) _,
            step = const STEP,
            chroma_first = const CHROMA_FIRST as u8,
            column_bytes = const size_of::<Column>(),
            shift = const SHIFT,
        );
    }
}
