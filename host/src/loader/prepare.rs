//! Images for inference, with no dataset. They become a batch by the same code as a loader's.

use std::num::NonZero;
use std::path::Path;
use std::sync::Mutex;

use detprep_core::{PixelFormat, Rows, Size, Turn};

use super::LoaderOptions;
use crate::batch::Batch;
use crate::collate::{Oversize, Placement, collate};
use crate::dataset::roidb::{Record, SourceId};
use crate::error::Error;
use crate::fault::{Fault, FaultKind};
use crate::image::{Decoder, Header, Levels, Pixels};
use crate::preset::{Grouping, Preset, Targets};
use crate::render::{BatchPools, BatchSpec, Failure, Labelling, Painter, PendingSample, Photos};
use crate::sampler::Seed;
use crate::scene::{Photo, Scene};
use crate::store::Store;

/// One image to prepare.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// An image file.
    File(&'a Path),
    /// A decoded photo. Like a file, it passes through the recipe's camera format.
    Photo(Pixels<'a>),
    /// A camera's frame, which is prepared exactly as a device would.
    ///
    /// Its plan and its origin give boxes in the frame as it is delivered. The batch's scales,
    /// offsets and source sizes are of the upright frame.
    Frame(Rows<'a>, PixelFormat, Size),
}

/// Turns images into batches, with no augmentation. It reuses its buffers.
pub struct Preparer {
    pools: BatchPools,
    /// Those of the caller's thread.
    tools: (Decoder, Painter),
}

impl Default for Preparer {
    fn default() -> Self {
        Self { pools: BatchPools::new(2), tools: Default::default() }
    }
}

impl Preparer {
    /// A batch of one [`Source::File`].
    pub fn file(&mut self, path: &Path, preset: &Preset) -> Result<Batch, Error> {
        self.batch(&[Source::File(path)], preset)
    }

    /// A batch of one [`Source::Photo`].
    pub fn photo(&mut self, pixels: Pixels<'_>, preset: &Preset) -> Result<Batch, Error> {
        self.batch(&[Source::Photo(pixels)], preset)
    }

    /// A batch of one [`Source::Frame`].
    pub fn frame(
        &mut self,
        rows: Rows<'_>,
        format: PixelFormat,
        size: Size,
        preset: &Preset,
    ) -> Result<Batch, Error> {
        self.batch(&[Source::Frame(rows, format, size)], preset)
    }

    /// All of `sources` on one canvas, made on a thread for each, up to one a core.
    ///
    /// The batch has paths and ids if all are files.
    pub fn batch(&mut self, sources: &[Source], preset: &Preset) -> Result<Batch, Error> {
        preset.check()?;
        if sources.is_empty() {
            return Err(Error::Usage("there is no image to prepare".into()));
        }
        let records = sources
            .iter()
            .map(|source| source.record(preset.input.turn))
            .collect::<Result<Vec<_>, _>>()?;
        let scenes: Vec<_> = records
            .iter()
            .enumerate()
            .map(|(at, record)| Scene::of(at, record, |_| false))
            .collect();
        let placements =
            collate(&preset.recipe(), Grouping::None, &scenes, &mut Seed::default().for_order());
        let placements = placements
            .map_err(|Oversize { scene, cause }| sources[scene].error(Failure::Pixels(cause)))?;
        let (targets, labelling) = (&Targets::default(), &Labelling::default());
        let spec = BatchSpec {
            input: &preset.input,
            targets,
            labelling,
            scenes: &scenes,
            placements: &placements,
        };
        let mut pending = self.pools.lay_out(spec, None)?;
        self.paint(pending.samples(), sources, preset.input.levels())?;
        for (at, Placement { mounted, .. }) in placements.iter().enumerate() {
            if let Source::Frame(..) = sources[at] {
                (pending.batch.plans[at], pending.batch.origins[at].plan) = (*mounted, *mounted);
            }
        }
        let are_files = sources.iter().all(|source| matches!(source, Source::File(_)));
        Ok(if are_files {
            pending.batch
        } else {
            Batch { paths: Vec::new(), image_ids: Vec::new(), ..pending.batch }
        })
    }

    fn paint(
        &mut self,
        samples: Vec<PendingSample>,
        sources: &[Source],
        levels: Levels,
    ) -> Result<(), Error> {
        let threads = if sources.len() > 1 {
            LoaderOptions::default_threads(NonZero::<usize>::MIN).min(sources.len())
        } else {
            1
        };
        let queue = Mutex::new(samples.into_iter().zip(sources).enumerate());
        // Each thread gives its first failure, and the earliest of those is told.
        let work = |(decoder, painter): &mut (Decoder, Painter)| {
            decoder.levels = levels;
            std::iter::from_fn(|| queue.lock().ok()?.next()).find_map(|(at, (sample, &source))| {
                sample
                    .paint(painter, &mut Given { source, decoder })
                    .err()
                    .map(|failure| (at, source.error(failure)))
            })
        };
        std::thread::scope(|scope| {
            let helpers: Vec<_> =
                (1..threads).map(|_| scope.spawn(|| work(&mut Default::default()))).collect();
            let own = work(&mut self.tools);
            let failures = helpers
                .into_iter()
                .filter_map(|helper| helper.join().expect("painting does not panic"));
            failures.chain(own).min_by_key(|(at, _)| *at).map_or(Ok(()), |(_, error)| Err(error))
        })
    }
}

impl Source<'_> {
    /// The upright image.
    fn record(&self, turn: Turn) -> Result<Record, Fault> {
        match *self {
            Self::Photo(Pixels { size, .. }) => Ok(Record::unlabelled(size)),
            Self::Frame(.., size) => Ok(Record::unlabelled(turn.size(size))),
            Self::File(path) => {
                let blob = Store::default().find(path)?;
                let size = Header::read(&blob, path)?.upright();
                let id =
                    SourceId::Text(path.file_stem().unwrap_or_default().to_string_lossy().into());
                Ok(Record { path: path.into(), blob, id, ..Record::unlabelled(size) })
            }
        }
    }

    fn error(&self, failure: Failure) -> Error {
        match (failure, self) {
            (Failure::Image(_, fault), _) => fault.into(),
            (Failure::Pixels(cause), Self::File(path)) => {
                Fault::new(FaultKind::TooLarge, path, cause).into()
            }
            (Failure::Pixels(cause), _) => cause.into(),
        }
    }
}

struct Given<'a> {
    source: Source<'a>,
    decoder: &'a mut Decoder,
}

impl Photos for Given<'_> {
    fn pixels(&mut self, photo: &Photo) -> Result<Pixels<'_>, Fault> {
        if let Source::Photo(pixels) = self.source {
            Ok(pixels)
        } else {
            photo.record.read(self.decoder)
        }
    }

    fn frame(&self) -> Option<(Rows<'_>, PixelFormat)> {
        if let Source::Frame(rows, format, _) = self.source { Some((rows, format)) } else { None }
    }
}
