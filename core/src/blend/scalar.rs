//! The routines in plain Rust.

use super::{Blender, Demosaic, Line, Packing, Routine, Spread, Table, Take, weights};
use crate::backend::channels;
use crate::format::bayer::pixel;
use crate::format::{gray, rgb565};

/// The channels of a left and a right pixel.
type Pair<const N: usize> = [[u8; N]; 2];

#[inline(always)]
pub(super) fn routine(packing: Packing, take: Take) -> Routine {
    let [gray, colour]: [Routine; 2] = match packing {
        Packing::Bytes { .. } => [bytes::<1>, bytes::<3>],
        Packing::Luma { .. } => [luma::<1>, luma::<3>],
        Packing::Rgb565 { .. } => [rgb565::<1>, rgb565::<3>],
        Packing::Yuv(_) => return yuv,
    };
    if take == Take::Gray { gray } else { colour }
}

/// For pixels of `N` elements of `BYTES` bytes.
pub(super) fn spread<const N: usize, const BYTES: usize>(spread: &mut Spread<'_>) {
    let (to, mut at, steps) = (&mut *spread.to, spread.start, spread.steps);
    for pixel in &spread.from.as_chunks::<BYTES>().0.as_chunks::<N>().0[..spread.count] {
        if steps.channel == BYTES {
            to[at..at + N * BYTES].copy_from_slice(pixel.as_flattened());
        } else {
            for (channel, element) in pixel.iter().enumerate() {
                to[at + channel * steps.channel..][..BYTES].copy_from_slice(element);
            }
        }
        at = at.wrapping_add_signed(steps.pixel);
    }
}

/// For a row whose own colour is channel `OWN`.
pub(super) fn demosaic<const OWN: usize>(work: &mut Demosaic<'_>) {
    let mosaic = work.mosaic.of_one_width();
    for (column, pair) in work.columns[..work.count].iter().zip(&mut *work.pairs) {
        let x = usize::from(column.offset);
        let patch = &mosaic.patch::<4>(x - 1);
        let mut store = |[left, right]: [[u16; 3]; 2]| {
            [pair[OWN], pair[1], pair[2 - OWN]] = channels!(3, c => left[c] as u8);
            [pair[3 + OWN], pair[4], pair[5 - OWN]] = channels!(3, c => right[c] as u8);
        };
        if x % 2 == mosaic.colours.green {
            store([pixel(patch, 1, true), pixel(patch, 2, false)]);
        } else {
            store([pixel(patch, 1, false), pixel(patch, 2, true)]);
        }
    }
}

/// A pixel's three channels, or their gray.
#[inline(always)]
fn taken<const N: usize>(blender: &Blender<'_>, levels @ [first, green, last]: [u8; 3]) -> [u8; N] {
    if N == 1 {
        [gray::from_rgb(if blender.starts_blue { [last, green, first] } else { levels }); N]
    } else {
        channels!(N, c => levels[c])
    }
}

fn bytes<const N: usize>(blender: &Blender<'_>, line: &mut Line<'_>) {
    let (rows, step) = (line.rows, blender.step);
    let pixel = |bytes: &[u8]| taken::<N>(blender, [bytes[0], bytes[1], bytes[2]]);
    blend(blender, line, |row, offset| {
        let pixels = rows[row].pixels;
        [pixel(&pixels[offset..offset + 3]), pixel(&pixels[offset + step..offset + step + 3])]
    });
}

fn luma<const N: usize>(blender: &Blender<'_>, line: &mut Line<'_>) {
    let Packing::Luma { step, start } = blender.packing else { unreachable!() };
    let rows = [&line.rows[0].pixels[start..], &line.rows[1].pixels[start..]];
    blend(blender, line, |row, offset| [[rows[row][offset]; N], [rows[row][offset + step]; N]]);
}

fn rgb565<const N: usize>(blender: &Blender<'_>, line: &mut Line<'_>) {
    let (rows, packing) = (line.rows, blender.packing);
    let pixel = |bytes| {
        let word = match packing {
            Packing::Rgb565 { big_endian: true } => u16::from_be_bytes(bytes),
            _ => u16::from_le_bytes(bytes),
        };
        taken::<N>(blender, rgb565::to_rgb(word))
    };
    blend(blender, line, |row, offset| {
        let bytes = &rows[row].pixels[offset..offset + 4];
        [pixel([bytes[0], bytes[1]]), pixel([bytes[2], bytes[3]])]
    });
}

fn yuv(blender: &Blender<'_>, line: &mut Line<'_>) {
    let Packing::Yuv(yuv) = blender.packing else { unreachable!() };
    let rows = [yuv.split(line.rows[0]), yuv.split(line.rows[1])];
    let pixel = |[luma, chroma]: [&[u8]; 2], offset: usize| {
        let u = offset & !yuv.step;
        yuv.matrix.to_rgb(luma[offset], [chroma[u], chroma[u + yuv.step]])
    };
    blend(blender, line, |row, offset| {
        [pixel(rows[row], offset), pixel(rows[row], offset + yuv.step)]
    });
}

/// `fetch` gives the pair of pixels at an offset of row 0 or 1.
#[inline(always)]
fn blend<const N: usize>(
    blender: &Blender<'_>,
    line: &mut Line<'_>,
    fetch: impl Fn(usize, usize) -> Pair<N>,
) {
    let halves = |weights: u32| [weights & 0xffff, weights >> 16];
    let down = halves(weights(line.lower));
    let tables: &[Table; N] = blender.tables.first_chunk().expect("each channel has a table");
    let reversed = blender.take == Take::Reversed;
    for (column, out) in line.run.columns.iter().zip(line.out.as_chunks_mut::<N>().0) {
        let across = halves(column.weights());
        let mut quarters = [0; N];
        for (row, down) in down.into_iter().enumerate() {
            let [left, right] = fetch(row, column.offset.into());
            for c in 0..N {
                let sum = u32::from(left[c]) * across[0] + u32::from(right[c]) * across[1];
                quarters[c] += ((sum >> 4) * down) >> 16;
            }
        }
        let bytes = channels!(N, c => tables[c][quarters[c] as usize % 1024]);
        *out = if reversed { channels!(N, c => bytes[N - 1 - c]) } else { bytes };
    }
}
