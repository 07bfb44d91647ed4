//! `cargo xtask bench`. The peers are Python libraries, so the timing is in the `bench` folder.

use std::path::PathBuf;

use anyhow::Result;
use xshell::cmd;

use crate::{python, setup};

/// Time detprep beside its peers, interleaved
#[derive(clap::Args)]
pub struct Bench {
    /// The photos to time [default: those in $DETPREP_REFERENCE, else scikit-image's]
    dataset: Option<PathBuf>,
    /// Also install torch, and time a DataLoader and each framework's own preprocessing and augmentation
    #[arg(long)]
    full: bool,
    /// Time every feature on a small and a large input instead, with no peer
    #[arg(long, conflicts_with_all = ["full", "chart"])]
    breadth: bool,
    /// Count the images a second that reach an NVIDIA GPU instead
    #[arg(long, conflicts_with_all = ["full", "breadth", "chart"])]
    gpu: bool,
    /// Train YOLO11n on the dataset with these seeds instead, from detprep and from its own loader
    #[arg(long, value_name = "SEED", num_args = 1.., requires = "dataset", conflicts_with_all = ["gpu", "breadth", "chart"])]
    learn: Vec<u32>,
    /// Time only the rows whose measure and photos match this regular expression
    #[arg(long, value_name = "PATTERN", default_value = "")]
    only: String,
    /// Draw the ratios in this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
}

impl Bench {
    /// Runs the task.
    pub fn run(self) -> Result<()> {
        let needs_torch = self.full || self.gpu || !self.learn.is_empty();
        let groups: &[_] = if needs_torch { &["bench", "full"] } else { &["bench"] };
        let (sh, python) = python::with_detprep(groups)?;
        sh.change_dir(std::env::current_dir()?);
        sh.set_var("PYTHONPATH", setup::root().join("tests/oracles"));
        // glibc keeps freed memory, as a tuned job has it. That saves the peers much of their time.
        sh.set_var("MALLOC_MMAP_THRESHOLD_", "1073741824");
        sh.set_var("MALLOC_TRIM_THRESHOLD_", "4294967296");
        let only = self.only;
        let (script, dataset) = (setup::root().join("host/xtask/bench"), self.dataset);
        let flags = [
            self.full.then_some("--full"),
            self.breadth.then_some("--breadth"),
            self.gpu.then_some("--gpu"),
            (!self.learn.is_empty()).then_some("--learn"),
        ];
        let flags = flags
            .into_iter()
            .flatten()
            .map(String::from)
            .chain(self.learn.iter().map(u32::to_string));
        let chart = self.chart.into_iter().flat_map(|file| ["--chart".into(), file]);
        Ok(cmd!(sh, "{python} {script} {dataset...} --only {only} {flags...} {chart...}")
            .quiet()
            .run()?)
    }
}
