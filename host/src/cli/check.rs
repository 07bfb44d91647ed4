//! `detprep check`.

use std::path::PathBuf;

use super::args::{DatasetArgs, PresetArgs};
use super::{BAD_DATA, SUCCESS, print, progress_bar};
use crate::Error;

#[derive(clap::Args)]
pub(super) struct Args {
    /// A dataset's folder, .zip or .tar, a folder of annotations, or a .toml, .json, .yaml, .xml or .csv
    #[arg(value_name = "DATASET")]
    path: PathBuf,
    /// Print one JSON object, for scripts
    #[arg(long)]
    json: bool,
    /// Name every finding, however many there are
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    dataset: DatasetArgs,
    #[command(flatten)]
    recipe: PresetArgs,
}

pub(super) fn run(args: &Args) -> Result<u8, Error> {
    let preset = args.recipe.load()?;
    let bar = progress_bar(0, "images");
    let progress = |done, total| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    };
    let report = crate::check::check(
        &args.path,
        &args.dataset.options(preset.open_options()),
        &preset,
        progress,
    )?;
    drop(bar);
    if args.json {
        print(format_args!("{:#}\n", serde_json::json!(report)))?;
    } else if args.all {
        print(format_args!("{report:#}\n"))?;
    } else {
        print(format_args!("{report}\n"))?;
    }
    Ok(if report.faults.is_empty() { SUCCESS } else { BAD_DATA })
}
