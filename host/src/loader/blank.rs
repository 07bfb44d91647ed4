//! A look at the pictures that may reach the network blank, before any training.

use rayon::prelude::*;

use crate::dataset::roidb::Record;
use crate::fault::{DatasetError, Fault, FaultKind};
use crate::image::{Decoder, Levels};
use crate::store::on_threads;

/// The most pixels that are decoded for this. The other images are checked as they are loaded.
const PIXELS: u64 = 1 << 27;
/// The recipe's own `levels` are refused if no picture spans this many.
const FEWEST_LEVELS: u16 = 4;

/// Decodes images with alpha or 16-bit samples from all over `records`, and refuses blank ones.
///
/// With `skip_bad`, a few of them are left for the epoch to skip, but not most.
pub(super) fn check<'a>(
    records: impl Iterator<Item = &'a Record>,
    levels: Levels,
    skip_bad: bool,
    threads: usize,
) -> Result<(), DatasetError> {
    let (records, others): (Vec<_>, Vec<_>) = records.partition(|record| record.has_extra_bits);
    if records.is_empty() {
        return Ok(());
    }
    let pixels: u64 = records.iter().map(|record| record.size.area()).sum();
    let chosen: Vec<_> = records.iter().step_by(pixels.div_ceil(PIXELS) as usize).collect();
    let look = |decoder: &mut Decoder, record: &&&Record| {
        let fault = record.read(decoder).err().filter(|own| own.kind == FaultKind::BlankImage);
        (fault, decoder.range)
    };
    let (faults, ranges): (Vec<_>, Vec<_>) = on_threads(Some(threads), || {
        Ok(chosen.par_iter().map_init(|| Decoder::new(levels), look).unzip())
    })?;

    let mut blank: Vec<_> = faults.into_iter().flatten().collect();
    let are_most = 2 * blank.len() * records.len() > chosen.len() * (records.len() + others.len());
    let wide = || ranges.iter().flatten();
    let are_all_flat = levels != Levels::HighByte
        && wide().map(|range| range.span(levels)).max().is_some_and(|span| span < FEWEST_LEVELS);
    if !are_all_flat && (blank.is_empty() || skip_bad && !are_most) {
        return Ok(());
    }
    if let Some((low, high)) = wide().map(|own| own.low).min().zip(wide().map(|own| own.high).max())
    {
        let message = format!(
            "the {} 16-bit images that were sampled need other `levels`: together they run from \
             {low} to {high}, which levels=[{low},{high}] covers",
            wide().count()
        );
        let folder = chosen[0].path.parent().filter(|folder| folder.iter().next().is_some());
        blank.insert(
            0,
            Fault::new(FaultKind::BlankImage, folder.unwrap_or(&chosen[0].path), message),
        );
    }
    Err(DatasetError::Data(blank))
}
