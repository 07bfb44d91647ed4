//! Runs firmware in QEMU and decodes its log.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use xshell::cmd;

use super::board::Spec;
use super::process::{cargo_tool, cargo_tool_path, run_within};
use super::{Board, Elf};
use crate::setup;

const DECODER: &str = "defmt-print";

/// A QEMU program and the Debian package that has it.
pub(super) struct Emulator {
    program: &'static str,
    package: &'static str,
    arguments: &'static [&'static str],
}

pub(super) const ARM: Emulator =
    Emulator { program: "qemu-system-arm", package: "qemu-system-arm", arguments: &[] };
/// For the micro:bit, with 4 MB of RAM in place of its 16 KB.
pub(super) const ROOMY_MICROBIT: Emulator =
    Emulator { arguments: &["-global", "nrf51-soc.sram-size=0x400000"], ..ARM };
pub(super) const RISCV: Emulator = Emulator {
    program: "qemu-system-riscv32",
    package: "qemu-system-misc",
    arguments: &["-bios", "none"],
};

impl Emulator {
    pub(super) fn is_installed(&self) -> bool {
        which::which(self.program).is_ok() && cargo_tool_path(DECODER).exists()
    }
}

/// How a run ended.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// QEMU's exit code, or `None` if the run was cut short.
    pub exit_code: Option<i32>,
    /// The firmware's log: on each line a level, such as `INFO`, and a message.
    pub log: String,
}

impl Outcome {
    /// The log of a run that succeeded. Otherwise an error that shows the log.
    pub fn success(self) -> Result<String> {
        match self.exit_code {
            Some(0) => Ok(self.log),
            Some(code) => bail!("the firmware failed with status {code}:\n{}", self.log),
            None => bail!("the firmware did not finish in time:\n{}", self.log),
        }
    }
}

/// Runs `elf` on `board` for at most `limit`. The files that it opens are those in `folder`.
pub fn emulate(board: Board, elf: &Elf, folder: &Path, limit: Duration) -> Result<Outcome> {
    let (exit_code, frames) = start(&board.spec(), elf, folder, limit)?;
    Ok(Outcome { exit_code, log: decode(elf, &frames)? })
}

/// Like [`emulate`], for a program that prints plain text.
pub(super) fn emulate_plain(
    spec: &Spec,
    elf: &Elf,
    folder: &Path,
    limit: Duration,
) -> Result<Outcome> {
    let (exit_code, text) = start(spec, elf, folder, limit)?;
    Ok(Outcome { exit_code, log: String::from_utf8(text)? })
}

/// QEMU's exit code and output.
fn start(spec: &Spec, elf: &Elf, folder: &Path, limit: Duration) -> Result<(Option<i32>, Vec<u8>)> {
    let Emulator { program, package, arguments } = spec.emulator;
    setup::program(program, &[package])?;

    let log = tempfile::NamedTempFile::new()?;
    let mut qemu = Command::new(program);
    qemu.args(["-machine", spec.machine])
        .args(*arguments)
        .args(["-display", "none", "-serial", "none", "-monitor", "none"])
        // Each instruction takes 2^7 ns of the board's time, which is how firmware counts them.
        .args(["-icount", "shift=7,align=off,sleep=off"])
        .args(["-semihosting-config", "enable=on,target=native", "-kernel"])
        .arg(elf.path())
        .current_dir(folder)
        .stdin(Stdio::null())
        .stdout(log.reopen()?);
    let status = run_within(&mut qemu, limit).with_context(|| format!("cannot run {program}"))?;
    Ok((status.and_then(|status| status.code()), fs::read(&log)?))
}

/// Uses the decoder as a program. As a library it would turn on serde_json's
/// `arbitrary_precision` for the whole workspace, which changes how datasets are parsed.
fn decode(elf: &Elf, frames: &[u8]) -> Result<String> {
    let (sh, decoder) = (setup::shell()?, cargo_tool(DECODER, "defmt-print@1.2.0")?);
    let print = cmd!(sh, "{decoder} --log-format '{L} {s}' -e").arg(elf.path());
    Ok(print.env("NO_COLOR", "1").stdin(frames).read()?)
}
