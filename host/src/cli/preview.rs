//! `detprep preview`.

use std::path::PathBuf;

use super::args::LoaderArgs;
use super::summary::Report;
use super::{SUCCESS, print};
use crate::Error;
use crate::output::{spare_inputs, write_whole};
use crate::preview::Sheet;

/// Without `--limit`, the sheet ends with the batch that brings it to this many images.
const IMAGES: usize = 16;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The PNG file to draw
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    loader: LoaderArgs,
}

pub(super) fn run(args: &Args) -> Result<u8, Error> {
    let (mut loader, _generated) = args.loader.open()?;
    spare_inputs(
        &args.out,
        loader.roidb().files().iter().map(PathBuf::as_path).chain(args.loader.recipe.file()),
    )
    .map_err(Error::misplaced_output(&args.out))?;
    let (mut sheet, mut images) = (Sheet::default(), 0);
    for (index, batch) in loader.next_epoch()?.take(args.loader.limit.unwrap_or(IMAGES)).enumerate()
    {
        let batch = batch?;
        sheet.add(&format!("batch {index}"), &batch, loader.classes());
        images += batch.plans.len();
        if args.loader.limit.is_none() && images >= IMAGES {
            break;
        }
    }
    write_whole(&args.out, |file| sheet.write(file)).map_err(Error::output(&args.out))?;
    print(Report {
        dataset: args.loader.path.as_deref(),
        loader: &loader,
        elapsed: None,
        out: Some(&args.out),
    })?;
    Ok(SUCCESS)
}
