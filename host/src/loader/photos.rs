//! A scene's photos, from the cache or from their files.

use std::borrow::Cow;

use super::cache::{Cache, Image, Needs, Slot};
use super::read_ahead::ReadAhead;
use super::setup::Setup;
use crate::dataset::roidb::Record;
use crate::fault::{Fault, FaultKind};
use crate::image::{Decoder, Pixels};
use crate::render::{Kernels, Photos};
use crate::scene::Photo;

/// What one thread decodes with.
#[derive(Default)]
pub(super) struct DecodeBuffers {
    pub decoder: Decoder,
    kernels: Kernels,
}

/// Where the photos of the sample whose turn is `now` come from.
pub(super) struct PhotoSource<'a> {
    pub setup: &'a Setup,
    pub cache: &'a Cache,
    pub needs: &'a Needs,
    pub now: usize,
    pub buffers: &'a mut DecodeBuffers,
    pub read_ahead: &'a ReadAhead,
    /// The photos that the sample has used.
    pub held: Vec<(usize, Slot)>,
    /// Whether the sample reads a photo more than once.
    pub rereads: bool,
    pub mended: &'a mut Vec<Fault>,
}

impl Photos for PhotoSource<'_> {
    fn pixels(&mut self, &Photo { number, record, .. }: &Photo) -> Result<Pixels<'_>, Fault> {
        let fetched = || self.read_ahead.get(number).map_or(Cow::Borrowed(record), Cow::Owned);
        let known = self.held.iter().position(|(held, _)| *held == number);
        if known.is_none() {
            let size = self.setup.working_size(record);
            match self.cache.slot(self.needs, number, self.now, 3 * size.area() as usize) {
                None if size == record.size && !self.rereads => {
                    return fetched().read_mending(&mut self.buffers.decoder, self.mended);
                }
                slot => self.held.push((number, slot.unwrap_or_default())),
            }
        }
        let (_, slot) = &self.held[known.unwrap_or(self.held.len() - 1)];
        let image = slot
            .get_or_init(|| self.buffers.decode(self.setup, &fetched()))
            .as_ref()
            .map_err(Clone::clone)?;
        self.mended.extend(image.mended.iter().filter(|_| known.is_none()).cloned());
        Ok(Pixels { size: image.size, colours: image.colours, bytes: &image.bytes })
    }

    fn mask(&self, &Photo { number, record, .. }: &Photo) -> Result<Vec<u8>, Fault> {
        self.read_ahead.get(number).as_ref().unwrap_or(record).read_mask()
    }
}

impl DecodeBuffers {
    fn decode(&mut self, setup: &Setup, record: &Record) -> Result<Image, Fault> {
        let (size, mut mended) = (setup.working_size(record), Vec::new());
        let pixels = record.read_mending(&mut self.decoder, &mut mended)?;
        let bytes = if size == pixels.size {
            Ok(pixels.bytes.into())
        } else {
            self.kernels.resized(pixels, size, setup.preset.input.filter)
        };
        let bytes = bytes.map_err(|cause| Fault::new(FaultKind::TooLarge, &record.path, cause))?;
        Ok(Image { size, colours: pixels.colours, bytes, mended })
    }
}
