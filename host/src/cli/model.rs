//! `detprep model`.

use std::path::PathBuf;

use super::{SUCCESS, print};
use crate::Error;
use crate::model::{Compiled, Tflite};

#[derive(clap::Args)]
pub(super) struct Args {
    /// A full-int8 model
    #[arg(value_name = "FILE.tflite")]
    model: PathBuf,
    /// Print it as a Rust constant for detprep-engine
    #[arg(long)]
    rust: bool,
}

pub(super) fn run(args: &Args) -> Result<u8, Error> {
    let compiled = Tflite::read(&args.model)?.compile()?;
    print(if args.rust { compiled.to_rust() } else { summary(&compiled) })?;
    Ok(SUCCESS)
}

fn summary(compiled: &Compiled) -> String {
    let size = |bytes: usize| format!("{bytes} bytes ({:.1} KiB)", bytes as f64 / 1024.0);
    let operators: Vec<_> =
        compiled.operators.iter().map(|(name, count)| format!("{count} {name}")).collect();
    let multiply_adds = compiled.multiply_adds;
    let mut lines = vec![("Input", compiled.input.to_string())];
    lines.extend(compiled.outputs.iter().map(|output| ("Output", output.to_string())));
    lines.extend([
        ("Operators", operators.join(", ")),
        ("Multiply-adds", format!("{multiply_adds} ({:.1} M)", multiply_adds as f64 / 1e6)),
        ("Arena", format!("{} of RAM, with the input", size(compiled.model().arena_bytes()))),
        ("Constant", format!("{} of flash", size(size_of_val(compiled.words())))),
    ]);
    lines.into_iter().map(|(label, text)| format!("{label:<15}{text}\n")).collect()
}
