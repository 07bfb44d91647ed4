//! Builds and lints the `firmware/boards` workspace.

use std::fs::{self, File};
use std::path::PathBuf;

use anyhow::{Context, Result};
use detprep_app::ov7725;
use xshell::{Cmd, Shell, cmd};

use super::setting::Room;
use super::{Board, Choice, Elf, Format, QVGA, Setting};
use crate::setup;

const QEMU_PACKAGE: &str = "detprep-qemu";
const STM32_PACKAGE: &str = "detprep-stm32h743";

/// What to build of a package.
struct Build<'a> {
    board: Board,
    package: &'a str,
    features: Vec<&'a str>,
    /// The constants that the application includes.
    detector: Option<PathBuf>,
}

impl<'a> Build<'a> {
    fn qemu(board: Board, features: &[&'a str], detector: Option<PathBuf>) -> Self {
        let features = [&[board.spec().name], features].concat();
        Self { board, package: QEMU_PACKAGE, features, detector }
    }

    fn application(board: Board, setting: &Setting) -> Result<Self> {
        let mut features = vec![if setting.format == Format::Jpeg { "jpeg" } else { "app" }];
        // The default detector is held to a small microcontroller.
        features.extend((setting.file.is_some() || setting.frame != QVGA).then_some("unlimited"));
        Ok(Self::qemu(board, &features, Some(setting.write()?)))
    }

    fn stm32h743(choice: &Choice) -> Result<Self> {
        let setting = Setting::new(choice, Format::Rgb565Be, ov7725::FRAME_SIZE)?;
        let room = Room { flash: (2048 - 128) << 10, ram: (512 - 36) << 10 };
        setting.check_room("STM32H743", room, ov7725::FORMAT.frame_bytes(ov7725::FRAME_SIZE))?;
        let detector = Some(setting.write()?);
        Ok(Self { board: Board::M7, package: STM32_PACKAGE, features: Vec::new(), detector })
    }

    fn cargo<'s>(&self, sh: &'s Shell, subcommand: &str) -> Result<Cmd<'s>> {
        let (spec, package, features) = (self.board.spec(), self.package, self.features.join(","));
        Ok(cmd!(
            sh,
            "cargo {subcommand} --quiet --release --package {package} --features {features}"
        )
        .args(["--target", spec.target])
        .env("CARGO_TARGET_DIR", target_dir())
        .env("CARGO_ENCODED_RUSTFLAGS", spec.encoded_rustflags()?)
        .envs(self.detector.iter().map(|path| ("DETPREP_DETECTOR", path)))
        .env("DEFMT_LOG", "info"))
    }
}

/// Builds `firmware/boards/qemu/src/bin/{binary}.rs` for `board`, with these extra Cargo features.
pub fn build(board: Board, binary: &str, features: &[&str]) -> Result<Elf> {
    link(&Build::qemu(board, features, None), binary)
}

/// Builds the application for an emulated board.
pub(super) fn build_application(board: Board, setting: &Setting) -> Result<Elf> {
    link(&Build::application(board, setting)?, "detect")
}

/// Builds the application for the real board.
pub fn build_stm32h743(choice: &Choice) -> Result<Elf> {
    link(&Build::stm32h743(choice)?, STM32_PACKAGE)
}

fn link(what: &Build<'_>, binary: &str) -> Result<Elf> {
    let detector = what.detector.as_deref().and_then(|path| path.file_stem()?.to_str());
    let (sh, name) =
        (shell()?, [&[binary], &what.features[..], detector.as_slice()].concat().join("-"));
    let build = what.cargo(&sh, "build")?.args(["--bin", binary]);

    // Boards and features share Cargo's output path, so each result is copied away under a lock.
    let folder = sh.create_dir(target_dir().join("elf"))?;
    let lock = File::create(folder.join("lock"))?;
    lock.lock()?;
    build.quiet().run().with_context(|| format!("cannot build {name}"))?;
    let built = target_dir().join(what.board.spec().target).join("release").join(binary);
    let (partial, elf) = (folder.join("partial"), folder.join(name));
    fs::copy(built, &partial)?;
    fs::rename(partial, &elf)?;
    Ok(Elf::new(elf))
}

/// Runs rustfmt, and clippy for every board, with warnings denied.
pub fn lint() -> Result<()> {
    let sh = shell()?;
    cmd!(sh, "cargo fmt --check").run()?;
    let clippy = |what: Build<'_>| -> Result<()> {
        Ok(what.cargo(&sh, "clippy")?.args(["--", "--deny=warnings"]).run()?)
    };
    for board in Board::ALL {
        // Between them, the boards cover the application with and without JPEG.
        clippy(match board {
            Board::M4 => Build::application(board, &Setting::yunet(Format::Rgb565)?)?,
            Board::M7 | Board::M55 => Build::application(board, &Setting::yunet(Format::Jpeg)?)?,
            _ => Build::qemu(board, &[], None),
        })?;
    }
    clippy(Build::stm32h743(&Choice::default())?)?;

    // Clippy lints only a workspace's own packages, so the DSP and Helium code needs the outer one.
    sh.change_dir(setup::root());
    for (board, feature) in [(Board::M4, "dsp"), (Board::M55, "helium")] {
        for package in ["detprep-core", "detprep-engine"] {
            clippy(Build { board, package, features: vec![feature], detector: None })?;
        }
    }
    Ok(())
}

fn shell() -> Result<Shell> {
    let sh = setup::shell()?;
    sh.change_dir("firmware/boards");
    Ok(sh)
}

fn target_dir() -> PathBuf {
    setup::root().join("target/firmware")
}
