//! `detprep layout`.

use std::path::PathBuf;

use super::args::DatasetArgs;
use super::{SUCCESS, print};
use crate::{Error, OpenOptions, dataset};

#[derive(clap::Args)]
pub(super) struct Args {
    /// A dataset's folder, .zip or .tar, a folder of annotations, or a .toml, .json, .yaml, .xml or .csv
    #[arg(value_name = "DATASET")]
    path: PathBuf,
    #[command(flatten)]
    dataset: DatasetArgs,
}

pub(super) fn run(args: &Args) -> Result<u8, Error> {
    print(dataset::describe(&args.path, &args.dataset.options(OpenOptions::default()))?)
        .map(|()| SUCCESS)
}
