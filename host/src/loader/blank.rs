//! A look at the pictures that may reach the network blank, before any training.

use rayon::prelude::*;

use crate::dataset::on_threads;
use crate::dataset::roidb::Record;
use crate::fault::{DatasetError, Fault, FaultKind};
use crate::image::{Decoder, Levels};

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
    let range = |decoder: &mut Decoder, record: &&&Record| {
        record.read(decoder).map(drop).map(|()| decoder.range)
    };
    let ranges: Vec<_> = on_threads(Some(threads), || {
        Ok(chosen.par_iter().map_init(|| Decoder::new(levels), range).collect())
    })?;

    let faults = ranges.iter().filter_map(|range| range.as_ref().err());
    let blank: Vec<_> = faults.filter(|own| own.kind == FaultKind::BlankImage).cloned().collect();
    let are_most = 2 * blank.len() * records.len() > chosen.len() * (records.len() + others.len());
    if !blank.is_empty() && (are_most || !skip_bad) {
        return Err(DatasetError::Data(blank));
    }
    let wide = chosen.iter().zip(ranges).filter_map(|(record, own)| Some((record, own.ok()??)));
    match (levels, wide.max_by_key(|(_, range)| range.span(levels))) {
        (Levels::Between(ends), Some((record, range))) if range.span(levels) < FEWEST_LEVELS => {
            let message = format!(
                "its values run from {} to {}, so levels = {ends:?} make it flat, as they do the \
                 other 16-bit images",
                range.low, range.high
            );
            Err(Fault::new(FaultKind::BlankImage, &record.path, message).into())
        }
        _ => Ok(()),
    }
}
