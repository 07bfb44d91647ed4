//! A loader's place, to save with a checkpoint.

use detprep_core::BoxFormat;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::{Loader, Position};
use crate::dataset::VOC;
use crate::dataset::roidb::{BACKGROUND, Roidb};
use crate::error::Error;
use crate::preset::Preset;

const VERSION: u32 = 2;

/// Where a loader is, and what it was loading. It is the same on every rank.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// The version of this format.
    pub version: u32,
    /// The epoch under way.
    pub epoch: u64,
    /// The steps of it that were taken.
    pub step: usize,
    /// The seed.
    pub seed: u64,
    /// Whether it was training.
    pub train: bool,
    /// The number of ranks.
    pub world_size: usize,
    /// A hash of the dataset's classes, file names, sizes and objects. Its folder may move.
    pub dataset: String,
    /// The recipe's keys. One that a later release adds takes its default.
    pub recipe: toml::Table,
}

impl Loader {
    /// The place after the last batch that the consumer took.
    ///
    /// It is an error while a second iterator has taken batches and the first is still open, until
    /// the first goes on or is dropped. Either of them could be the training loop.
    pub fn state(&self) -> Result<State, Error> {
        let message = "two iterators over this loader have taken batches, so its state could be \
                       that of either: take the state before the inner loop, use a second loader \
                       for that, or drop the iterator that is no longer used";
        let (epoch, step) = self.position.place().ok_or_else(|| Error::Usage(message.into()))?;
        Ok(self.state_at(epoch, step))
    }

    fn state_at(&self, epoch: u64, step: usize) -> State {
        State {
            version: VERSION,
            epoch,
            step,
            seed: self.options.seed,
            train: self.options.train,
            world_size: self.options.world_size,
            dataset: self
                .setup
                .fingerprint
                .get_or_init(|| fingerprint(self.roidb(), &self.roidb().classes))
                .clone(),
            recipe: self.setup.preset.to_table(),
        }
    }

    /// Continues from `state`, with its seed, without making any earlier batch.
    ///
    /// The dataset and recipe must be the same. In mid-epoch, so must the world size.
    pub fn resume(&mut self, state: &State) -> Result<(), Error> {
        let own = self.state_at(0, 0);
        let refuse = |why: String| Err(Error::Usage(format!("cannot resume: the state {why}")));
        if !(1..=VERSION).contains(&state.version) {
            return refuse(format!(
                "has version {}, and this release reads 1 to {VERSION}",
                state.version
            ));
        }
        // A state of version 1 may be from a release that gave masks with no names Pascal VOC's,
        // and `detr` boxes as fractions of the canvas. Neither changes a pixel or the order.
        let is_version_1 = state.version == 1;
        let with_voc_names = || {
            fingerprint(
                self.roidb(),
                &[&[BACKGROUND][..], &VOC]
                    .concat()
                    .into_iter()
                    .map(String::from)
                    .collect::<Vec<_>>(),
            )
        };
        if state.dataset != own.dataset && !(is_version_1 && state.dataset == with_voc_names()) {
            return refuse("is from another dataset, or its labels have changed".into());
        }
        let mut saved = Preset::default().with(state.recipe.clone())?;
        if is_version_1
            && [saved.input.boxes, self.setup.preset.input.boxes]
                == [BoxFormat::NormalizedCenter, BoxFormat::ContentCenter]
        {
            saved.input.boxes = BoxFormat::ContentCenter;
        }
        let saved = saved.to_table();
        if let Some((key, value)) =
            saved.iter().find(|(key, value)| own.recipe.get(*key) != Some(value))
        {
            return refuse(format!("is from another recipe, with {key} = {value}"));
        }
        if state.train != own.train {
            return refuse(format!("was saved with train = {}", state.train));
        }
        if state.step > 0 && state.world_size != own.world_size {
            return refuse(format!(
                "was saved in mid-epoch with a world size of {}",
                state.world_size
            ));
        }
        if state.step > self.steps() {
            return refuse(format!("is at step {}, and an epoch has {}", state.step, self.steps()));
        }
        self.options.seed = state.seed;
        self.position = Position::Pending { epoch: state.epoch, step: state.step };
        self.epoch_is_named = false;
        Ok(())
    }
}

fn fingerprint(roidb: &Roidb, classes: &[String]) -> String {
    let mut hash = Xxh3::new();
    let mut text = |text: &str| hash.update(&[text.as_bytes(), b"\0"].concat());
    classes.iter().for_each(|class| text(class));
    for record in &roidb.records {
        text(&record.path.file_name().unwrap_or_default().to_string_lossy());
    }
    let mut words = |words: &[u32]| words.iter().for_each(|word| hash.update(&word.to_le_bytes()));
    for record in &roidb.records {
        words(&[
            record.size.width,
            record.size.height,
            record.mask.is_some().into(),
            record.objects.len() as u32,
        ]);
        for object in &record.objects {
            let bbox = object.bbox;
            words(&[bbox.x1, bbox.y1, bbox.x2, bbox.y2].map(f32::to_bits));
            words(&[object.class, object.difficult.into(), object.crowd.into()]);
        }
    }
    format!("{:016x}", hash.digest())
}
