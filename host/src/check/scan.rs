//! Decodes each image once, however many splits have it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::dataset::SplitReport;
use crate::fault::Fault;
use crate::image::{Decoder, Levels, mask_values};
use crate::roidb::Record;

/// One image with its labels, and what decoding it showed.
pub struct Scan<'a> {
    pub record: &'a Record,
    /// The positions of the splits that have it.
    pub splits: Vec<usize>,
    /// A hash of its pixels, if it could be decoded.
    pub digest: Option<u128>,
    /// The values that occur in its mask.
    pub mask_values: Vec<u8>,
    pub faults: Vec<Fault>,
    pub mended: Vec<Fault>,
    pub warning: Option<Fault>,
}

pub fn scan<'a>(
    splits: &'a [SplitReport],
    levels: Levels,
    progress: &(impl Fn(usize, usize) + Sync),
) -> Vec<Scan<'a>> {
    let (mut scans, mut latest) = (Vec::<Scan>::new(), HashMap::new());
    for (split, surveyed) in splits.iter().enumerate() {
        for record in surveyed.split.records() {
            let position = latest.entry(record.path.as_os_str()).or_insert(scans.len());
            match scans.get_mut(*position) {
                Some(scan) if scan.record == record && !scan.splits.contains(&split) => {
                    scan.splits.push(split)
                }
                _ => {
                    *position = scans.len();
                    scans.push(Scan {
                        record,
                        splits: vec![split],
                        digest: None,
                        mask_values: Vec::new(),
                        faults: Vec::new(),
                        mended: Vec::new(),
                        warning: None,
                    });
                }
            }
        }
    }
    let (done, total) = (AtomicUsize::new(0), scans.len());
    scans.par_iter_mut().for_each_init(
        || Decoder::new(levels),
        |decoder, scan| {
            scan.decode(decoder);
            progress(done.fetch_add(1, Ordering::Relaxed) + 1, total);
        },
    );
    scans
}

impl Scan<'_> {
    fn decode(&mut self, decoder: &mut Decoder) {
        let record = self.record;
        match record.read_mending(decoder, &mut self.mended) {
            Ok(pixels) => {
                let shape = u64::from(pixels.size.width) << 32 | u64::from(pixels.size.height);
                self.digest = Some(xxh3_128_with_seed(pixels.bytes, shape));
                self.warning = decoder.suspicion(&record.path);
            }
            Err(fault) => self.faults.push(fault),
        }
        match record.mask.as_ref().map(|_| record.read_mask()) {
            Some(Ok(mask)) => self.mask_values = mask_values(&mask).collect(),
            Some(Err(fault)) => self.faults.push(fault),
            None => {}
        }
    }
}
