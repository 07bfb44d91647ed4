//! The `detprep` command, as a function that both the binary and the Python package call.

mod args;
mod batches;
mod check;
mod generate;
mod image;
mod layout;
mod model;
mod preview;
mod recipe;
mod summary;

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, Write};

use clap::Parser;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::Error;

const SUCCESS: u8 = 0;
const BAD_DATA: u8 = 1;
const BAD_USAGE: u8 = 2;

/// Image preprocessing for object detection, with the same bytes in training and on the board.
#[derive(Parser)]
#[command(name = "detprep", bin_name = "detprep", version)]
enum Command {
    /// Make one epoch of training batches, and say what they hold
    Batches(batches::Args),
    /// Decode a whole dataset, and report every fault
    Check(check::Args),
    /// Print which files make a dataset, as a detprep.toml to keep or to correct
    Layout(layout::Args),
    /// Draw batches as the network gets them
    Preview(preview::Args),
    /// Prepare one image
    Image(image::Args),
    /// List the presets, or print a recipe to edit or to compile into a firmware
    Recipe(recipe::Args),
    /// Say what a .tflite model needs of a board, or print it to compile into a firmware
    Model(model::Args),
    /// Write a small dataset of shapes, with boxes and masks, to try things on
    Generate(generate::Args),
}

/// Runs the command line `args`, whose first is the program's name, and gives the exit status.
pub fn run(args: impl IntoIterator<Item = OsString>) -> u8 {
    let command = match Command::try_parse_from(args) {
        Ok(command) => command,
        Err(message) => {
            let is_unwritten =
                message.print().is_err_and(|error| error.kind() != io::ErrorKind::BrokenPipe);
            return if is_unwritten { BAD_DATA } else { message.exit_code() as u8 };
        }
    };
    let outcome = match command {
        Command::Batches(args) => batches::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Layout(args) => layout::run(&args),
        Command::Preview(args) => preview::run(&args),
        Command::Image(args) => image::run(&args),
        Command::Recipe(args) => recipe::run(&args),
        Command::Model(args) => model::run(&args),
        Command::Generate(args) => generate::run(&args),
    };
    outcome.unwrap_or_else(|error| {
        // With standard error closed too, the status is all that can be said.
        let _ = writeln!(io::stderr(), "error: {error}");
        if error.is_usage() { BAD_USAGE } else { BAD_DATA }
    })
}

/// Like `print!`, but a full disk is an error, and a reader that has left changes nothing.
fn print(text: impl Display) -> Result<(), Error> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    write!(out, "{text}")
        .and_then(|()| out.flush())
        .or_else(
            |error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) },
        )
        .map_err(Error::output("standard output".as_ref()))
}

/// A bar that shows only on a terminal, and clears itself when dropped.
fn progress_bar(length: usize, unit: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} {msg}, {eta} left");
    ProgressBar::new(length as u64)
        .with_style(style.expect("the template is valid"))
        .with_message(unit)
        .with_finish(ProgressFinish::AndClear)
}
