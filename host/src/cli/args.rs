//! The options that several commands share.

use std::num::NonZero;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::dataset::{self, Purpose};
use crate::preset::{Change, DEFAULT_PRESET, parse_change};
use crate::{Error, Loader, LoaderOptions, OpenOptions, Preset, Roidb};

#[derive(clap::Args)]
#[command(next_help_heading = "Recipe")]
pub(super) struct PresetArgs {
    /// A preset that `detprep recipe` lists
    #[arg(long, value_name = "NAME", default_value = DEFAULT_PRESET)]
    preset: String,
    /// A recipe file, in place of a preset
    #[arg(long, value_name = "FILE", conflicts_with = "preset")]
    recipe: Option<PathBuf>,
    #[command(flatten)]
    changes: Changes,
}

impl PresetArgs {
    pub fn file(&self) -> Option<&Path> {
        self.recipe.as_deref()
    }

    pub fn load(&self) -> Result<Preset, Error> {
        self.changes.apply(match &self.recipe {
            Some(file) => Preset::from_file(file)?,
            None => Preset::named(&self.preset)?,
        })
    }
}

#[derive(clap::Args)]
pub(super) struct Changes {
    /// Change one key of the recipe, as in `--set short_side=320`
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = parse_change)]
    pub changes: Vec<Change>,
}

impl Changes {
    pub fn apply(&self, preset: Preset) -> Result<Preset, Error> {
        Ok(preset.with(self.changes.iter().cloned())?)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Dataset")]
pub(super) struct DatasetArgs {
    /// The folder of images, where it is not in a usual place
    #[arg(long, value_name = "DIR")]
    images: Option<PathBuf>,
    /// The split, or several with `+` between them
    #[arg(long, value_name = "NAME")]
    split: Option<String>,
    /// The classes in order, with commas between them
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    classes: Option<Vec<String>>,
    /// voc, coco, yolo, labelme, cvat, csv, masks or unlabelled, for a folder with labels in several formats
    #[arg(long, value_name = "NAME")]
    format: Option<String>,
    /// The worker threads [default: one a core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<u16>>,
}

impl DatasetArgs {
    pub fn options(&self, others: OpenOptions) -> OpenOptions {
        OpenOptions {
            images: self.images.clone(),
            split: self.split.clone(),
            classes: self.classes.clone(),
            format: self.format.clone(),
            threads: self.threads.map(|threads| threads.get().into()),
            ..others
        }
    }
}

#[derive(clap::Args)]
pub(super) struct LoaderArgs {
    /// A dataset's folder, .zip or .tar, a folder of annotations, or a .toml, .json, .yaml, .xml or .csv [default: a small generated one]
    #[arg(value_name = "DATASET")]
    pub path: Option<PathBuf>,
    /// The images in a batch [default: the recipe's]
    #[arg(long, value_name = "N")]
    batch_size: Option<NonZero<usize>>,
    /// The seed of all randomness
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The epoch to make
    #[arg(long, value_name = "N", default_value_t = 0)]
    epoch: u64,
    /// Take every image once in order, with no augmentation
    #[arg(long)]
    eval: bool,
    /// Stop after this many batches
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
    /// Name bad images and leave them out, instead of stopping
    #[arg(long)]
    skip_bad: bool,
    /// Memory for decoded images, so that none is decoded twice [default: up to 1 GiB]
    #[arg(long, value_name = "BYTES")]
    cache_bytes: Option<usize>,
    #[command(flatten)]
    dataset: DatasetArgs,
    #[command(flatten)]
    pub recipe: PresetArgs,
}

impl LoaderArgs {
    /// The loader, and the folder of the generated dataset if it runs on that.
    pub fn open(&self) -> Result<(Loader, Option<TempDir>), Error> {
        let mut preset = self.recipe.load()?;
        preset.input.batch_size = self.batch_size.map_or(preset.input.batch_size, NonZero::get);
        let (path, generated) = match &self.path {
            Some(path) => (path.clone(), None),
            None => {
                let folder = TempDir::with_prefix("detprep-")
                    .map_err(Error::output(&std::env::temp_dir()))?;
                dataset::generate(folder.path()).map_err(Error::output(folder.path()))?;
                (folder.path().into(), Some(folder))
            }
        };
        let purpose = if self.eval { Purpose::Eval } else { Purpose::Train };
        let open = OpenOptions {
            purpose,
            skip_bad: self.skip_bad,
            ..self.dataset.options(preset.open_options())
        };
        let options = LoaderOptions {
            seed: self.seed,
            train: !self.eval,
            threads: open.threads,
            cache_bytes: self.cache_bytes.unwrap_or(LoaderOptions::AUTO_CACHE),
            skip_bad: self.skip_bad,
            ..LoaderOptions::default()
        };
        options.check()?;
        let mut loader = Loader::new(Roidb::open(&path, &open)?, &preset, &options)?;
        loader.set_epoch(self.epoch);
        loader.goes_on = false;
        Ok((loader, generated))
    }
}
