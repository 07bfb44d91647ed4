//! `detprep recipe`.

use std::io::{self, Write};
use std::path::PathBuf;

use detprep_core::Size;

use super::args::Changes;
use super::{SUCCESS, print};
use crate::model::Tflite;
use crate::preset::{Camera, parse_size, presets};
use crate::{Error, Preset};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("source").multiple(true))]
pub(super) struct Args {
    /// A preset's name or a recipe file [default: list the presets]
    #[arg(value_name = "NAME | FILE", group = "source")]
    recipe: Option<PathBuf>,
    /// Take the size, layout, type and quantisation from this model's input
    #[arg(long, value_name = "FILE.tflite", group = "source")]
    model: Option<PathBuf>,
    /// Print it as a Rust constant
    #[arg(long, group = "language", requires = "source")]
    rust: bool,
    /// Print it as a C constant
    #[arg(long, group = "language", requires = "source")]
    c: bool,
    /// Also print the tensor's and the scratch's sizes, for frames of this size
    #[arg(long, value_name = "WxH", value_parser = parse_size, requires = "language")]
    frame: Option<Size>,
    /// Those frames' pixel format, such as rgb565-le [default: the recipe's camera]
    #[arg(long, value_name = "NAME", requires = "frame")]
    format: Option<Camera>,
    #[command(flatten)]
    changes: Changes,
}

pub(super) fn run(args: &Args) -> Result<u8, Error> {
    let (preset, notes) = match (args.recipe.as_deref(), &args.model) {
        (base, Some(model)) => {
            Tflite::read(model)?.recipe_with_notes(base, &args.changes.changes)?
        }
        (Some(recipe), None) => (args.changes.apply(Preset::load(recipe)?)?, Vec::new()),
        (None, None) => {
            let lines = presets().map(|(name, matches)| format!("{name:<21}{matches}\n"));
            return print(lines.collect::<String>()).map(|()| SUCCESS);
        }
    };
    // The recipe usually goes to a file, so its notes also go where they are seen.
    notes.iter().for_each(|note| _ = writeln!(io::stderr(), "note: {note}"));
    let is_chosen = |name| args.recipe.as_ref().is_some_and(|recipe| recipe.as_os_str() == name);
    let about =
        presets().filter(|(name, _)| is_chosen(*name)).map(|(_, about)| format!("# {about}\n"));
    let comments: String =
        about.chain(notes.iter().map(|note| format!("# Note: {note}\n"))).collect();
    let sizes = args.frame.map(|frame| {
        let format = args.format.or(preset.input.camera.0);
        let no_format =
            || Error::Usage("--frame needs a --format, since the recipe has no camera".into());
        let sizes = preset.sizes(frame, format.ok_or_else(no_format)?.0);
        sizes.map_err(|why| Error::Usage(format!("--frame {frame}: {why}")))
    });
    let sizes = sizes.transpose()?;
    print(match (args.rust, args.c) {
        (true, _) => preset.to_rust() + &sizes.map(|sizes| sizes.to_rust()).unwrap_or_default(),
        (_, true) => preset.to_c() + &sizes.map(|sizes| sizes.to_c()).unwrap_or_default(),
        _ => comments + &preset.to_toml(),
    })?;
    Ok(SUCCESS)
}
