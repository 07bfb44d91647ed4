//! Decoded images, kept until a byte budget is spent.
//!
//! Nothing is evicted: an epoch visits every image once, so any other image is worth no more.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use detprep_core::Size;

use crate::image::{Colours, Pixels};

type Entry = (Size, Colours, Box<[u8]>);

pub(super) struct Cache {
    entries: Vec<OnceLock<Entry>>,
    remaining: AtomicUsize,
}

impl Cache {
    pub fn new(records: usize, budget: usize) -> Self {
        let entries = if budget == 0 { Vec::new() } else { vec![OnceLock::new(); records] };
        Self { entries, remaining: budget.into() }
    }

    pub fn get(&self, record: usize) -> Option<Pixels<'_>> {
        let (size, colours, bytes) = self.entries.get(record)?.get()?;
        Some(Pixels { size: *size, colours: *colours, bytes })
    }

    /// Keeps a copy of `pixels` if there is room.
    pub fn offer(&self, record: usize, pixels: Pixels<'_>) {
        let cost = pixels.bytes.len();
        if self.remaining.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(cost)).is_ok()
            && self.entries[record].set((pixels.size, pixels.colours, pixels.bytes.into())).is_err()
        {
            // Another thread had the flipped copy.
            self.remaining.fetch_add(cost, Relaxed);
        }
    }
}
