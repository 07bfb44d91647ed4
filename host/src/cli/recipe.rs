//! `detprep recipe`.

use std::path::PathBuf;

use super::args::Changes;
use super::{SUCCESS, print};
use crate::model::Tflite;
use crate::preset::presets;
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
    #[arg(long, conflicts_with = "c", requires = "source")]
    rust: bool,
    /// Print it as a C constant
    #[arg(long, requires = "source")]
    c: bool,
    #[command(flatten)]
    changes: Changes,
}

pub(super) fn run(args: &Args) -> Result<u8, Error> {
    let preset = match (args.recipe.as_deref(), &args.model) {
        (base, Some(model)) => Tflite::read(model)?.recipe(base, &args.changes.changes)?,
        (Some(recipe), None) => args.changes.apply(Preset::load(recipe)?)?,
        (None, None) => {
            let lines = presets().map(|(name, matches)| format!("{name:<21}{matches}\n"));
            return print(lines.collect::<String>()).map(|()| SUCCESS);
        }
    };
    let origin = match &args.recipe {
        Some(recipe) => {
            presets().find(|(name, _)| recipe.as_os_str() == *name).map(|(_, about)| about)
        }
        None => Some(
            "A model does not say how it was trained: check resize, channels, mean and deviation",
        ),
    };
    print(match (args.rust, args.c) {
        (true, _) => preset.to_rust(),
        (_, true) => preset.to_c(),
        _ => origin.map(|about| format!("# {about}\n")).unwrap_or_default() + &preset.to_toml(),
    })?;
    Ok(SUCCESS)
}
