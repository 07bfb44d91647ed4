//! Images for inference, with no dataset. They become a batch by the same code as a loader's.

use std::path::Path;

use detprep_core::{PixelFormat, Rows, Size};

use crate::batch::Batch;
use crate::collate::collate;
use crate::dataset::roidb::{Record, SourceId};
use crate::error::Error;
use crate::fault::{Fault, FaultKind};
use crate::image::{Decoder, Pixels};
use crate::preset::{Grouping, Preset, Targets};
use crate::render::{Commission, Failure, Labelling, Painter, Photos, Studio};
use crate::sampler::Seed;
use crate::scene::{Photo, Scene};

/// Turns single images into batches of one, with no augmentation. It reuses its buffers.
pub struct Preparer {
    decoder: Decoder,
    painter: Painter,
    studio: Studio,
}

impl Default for Preparer {
    fn default() -> Self {
        Self { decoder: Decoder::default(), painter: Painter::default(), studio: Studio::new(2) }
    }
}

/// Pixels that are at hand.
#[derive(Clone, Copy)]
enum Given<'a> {
    Photo(Pixels<'a>),
    Frame(Rows<'a>, PixelFormat, Size),
}

impl Photos for Given<'_> {
    fn pixels(&mut self, _: &Photo) -> Result<Pixels<'_>, Fault> {
        let Self::Photo(pixels) = *self else { unreachable!("a frame is painted as a frame") };
        Ok(pixels)
    }

    fn frame(&self) -> Option<(Rows<'_>, PixelFormat)> {
        if let Self::Frame(rows, format, _) = *self { Some((rows, format)) } else { None }
    }
}

impl Preparer {
    /// Prepares an image file.
    pub fn file(&mut self, path: &Path, preset: &Preset) -> Result<Batch, Error> {
        let batch =
            single(&self.studio, &mut self.painter, Given::Photo(self.decoder.read(path)?), preset);
        let batch = batch.map_err(|error| match error {
            Error::Pixels(cause) => Fault::new(FaultKind::TooLarge, path, cause).into(),
            other => other,
        })?;
        let id = SourceId::Text(path.file_stem().unwrap_or_default().to_string_lossy().into());
        Ok(Batch { paths: vec![path.into()], image_ids: vec![id], ..batch })
    }

    /// Prepares a decoded photo. Like a file, it passes through the recipe's camera format.
    pub fn photo(&mut self, pixels: Pixels<'_>, preset: &Preset) -> Result<Batch, Error> {
        single(&self.studio, &mut self.painter, Given::Photo(pixels), preset)
    }

    /// Prepares a camera's frame, exactly as a device would.
    pub fn frame(
        &mut self,
        rows: Rows<'_>,
        format: PixelFormat,
        size: Size,
        preset: &Preset,
    ) -> Result<Batch, Error> {
        single(&self.studio, &mut self.painter, Given::Frame(rows, format, size), preset)
    }
}

fn single(
    studio: &Studio,
    painter: &mut Painter,
    mut given: Given,
    preset: &Preset,
) -> Result<Batch, Error> {
    preset.check()?;
    let (Given::Photo(Pixels { size, .. }) | Given::Frame(.., size)) = given;
    let record = Record::unlabelled(size);
    let scenes = &[Scene::of(0, &record, |_| false)];
    let placements =
        &collate(&preset.recipe(), Grouping::None, scenes, &mut Seed::default().for_order())
            .map_err(|oversize| oversize.cause)?;
    let (targets, labelling) = (&Targets::default(), &Labelling::default());
    let mut sketch = studio.lay_out(
        Commission { input: &preset.input, targets, labelling, scenes, placements },
        None,
    )?;
    for tile in sketch.tiles() {
        tile.paint(painter, &mut given).map_err(|failure| match failure {
            Failure::Image(_, fault) => Error::from(fault),
            Failure::Pixels(cause) => cause.into(),
        })?;
    }
    Ok(Batch { paths: Vec::new(), image_ids: Vec::new(), ..sketch.batch })
}
