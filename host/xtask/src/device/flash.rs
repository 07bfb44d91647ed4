//! `cargo xtask flash`: puts the application on an STM32H743.

use anyhow::{Context, Result};
use xshell::cmd;

use super::{Choice, Elf, Footprint, build_stm32h743, process};
use crate::setup;

/// Put a detector on an STM32H743 through a debug probe, and show its log
#[derive(clap::Args)]
pub struct Flash {
    /// Only link the firmware and report its size
    #[arg(long)]
    link_only: bool,
    #[command(flatten)]
    choice: Choice,
}

impl Flash {
    /// Runs the task.
    pub fn run(self) -> Result<()> {
        let elf = link_and_report(&self.choice)?;
        if self.link_only {
            return Ok(());
        }
        let probe_rs = match which::which("probe-rs") {
            Ok(path) => path,
            Err(_) => process::cargo_tool("probe-rs", "probe-rs-tools")?,
        };
        let sh = setup::shell()?;
        let run = cmd!(sh, "{probe_rs} run --chip STM32H743VI").arg(elf.path());
        run.run().context("probe-rs failed: docs/board.md shows how to connect a probe")
    }
}

/// Links the STM32H743's firmware, and prints its size.
pub fn link_and_report(choice: &Choice) -> Result<Elf> {
    let elf = build_stm32h743(choice)?;
    let Footprint { flash, ram } = elf.footprint()?;
    println!("{}: {flash} bytes of flash, {ram} bytes of static RAM", elf.path().display());
    Ok(elf)
}
