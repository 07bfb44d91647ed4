//! `detprep image`.

use std::path::PathBuf;

use super::args::PresetArgs;
use super::{SUCCESS, print};
use crate::fault::printable;
use crate::output::{spare_inputs, write_whole};
use crate::{Error, Preparer};

#[derive(clap::Args)]
pub(super) struct Args {
    /// A JPEG, PNG, BMP, WebP or TIFF file
    file: PathBuf,
    /// The safetensors file to write, as a batch of one
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    recipe: PresetArgs,
}

pub(super) fn run(args: &Args) -> Result<u8, Error> {
    spare_inputs(&args.out, [args.file.as_path()].into_iter().chain(args.recipe.file()))
        .map_err(Error::misplaced_output(&args.out))?;
    let batch = Preparer::default().file(&args.file, &args.recipe.load()?)?;
    write_whole(&args.out, |file| batch.write(&[], file)).map_err(Error::output(&args.out))?;
    let (plan, data) = (batch.plans[0], &batch.data);
    let (source, resized) = (plan.source(), plan.resized());
    let (file, out) = (args.file.display(), args.out.display());
    let text = format!(
        "{file}: {source} to {resized}, wrote {:?} {:?} to {out}",
        data.dtype(),
        data.shape()
    );
    print(printable(&text) + "\n")?;
    Ok(SUCCESS)
}
