//! A user's own project: outside the workspace, as `docs/firmware.md` describes it, and built by
//! plain Cargo with none of the xtask's flags.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;
use xshell::{Shell, cmd};

use super::{Board, Elf, Setting, qemu, toolchain};
use crate::setup;

const TIME_LIMIT: Duration = Duration::from_secs(120);
/// What the program around the docs' code needs, to talk to the host.
const MORE_DEPENDENCIES: &str = r#"
bytemuck = "1"
semihosting = { version = "0.1", features = ["fs", "stdio"] }
"#;
const MPS2_MEMORY: &str =
    "MEMORY { FLASH : ORIGIN = 0, LENGTH = 4M  RAM : ORIGIN = 0x20000000, LENGTH = 4M }\n";
/// Unoptimised code does not fit the 512 KiB at address 0, so it goes to the 2 MiB at 16 MiB.
const MPS3_MEMORY: &str =
    "MEMORY { FLASH : ORIGIN = 0, LENGTH = 18M  RAM : ORIGIN = 0x21000000, LENGTH = 4M }
_stext = 16M;\n";

/// What a user may choose about a build.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Where it runs.
    pub board: Board,
    /// The Rust target.
    pub target: &'static str,
    /// `dsp` or `helium`.
    pub feature: &'static str,
    /// As in a Cargo profile. At 0 it is the `dev` profile, with its overflow checks.
    pub opt_level: &'static str,
    /// Whether it has fat LTO.
    pub lto: bool,
    /// More flags for rustc.
    pub flags: &'static [&'static str],
}

/// The project, in a temporary folder.
pub struct Project {
    sh: Shell,
    _folder: TempDir,
    /// The docs' lines for `Cargo.toml` and for `.cargo/config.toml`.
    manifest: String,
    config: String,
}

impl Project {
    /// A project with the docs' code for this detector, and the files of `sources` around it.
    pub fn new(setting: &Setting, sources: &Path) -> Result<Self> {
        let (sh, folder) = (setup::shell()?, tempfile::tempdir()?);
        let docs = sh.read_file("docs/firmware.md")?;
        let section = docs.split("\n## ").find(|section| section.starts_with("Your own firmware"));
        let section = section.context("the docs have no section on a user's own firmware")?;
        let blocks = |language: &str| -> Vec<_> {
            let blocks = section.split("```").skip(1).step_by(2);
            blocks.filter_map(|block| Some(block.strip_prefix(language)?.to_owned())).collect()
        };
        let ([manifest, config], [code]) = (&blocks("toml\n")[..], &blocks("rust,ignore\n")[..])
        else {
            bail!("the docs must have two blocks of TOML and one of Rust");
        };

        std::os::unix::fs::symlink(setup::root(), folder.path().join("detprep"))?;
        sh.change_dir(sh.create_dir(folder.path().join("firmware"))?);
        // This only pins the versions of outside crates.
        sh.copy_file(setup::root().join("firmware/boards/Cargo.lock"), "Cargo.lock")?;
        let head = setting.head.context("the docs' code needs a head")?.kind;
        let head = format!("Head::new(detprep_heads::Kind::{head:?})");
        sh.write_file("src/detector.rs", replace(code, "Head::YOLO", &head)?)?;
        sh.write_file("src/model.rs", setting.compiled.to_rust())?;
        sh.write_file("src/recipe.rs", setting.preset.to_rust())?;
        for file in sh.read_dir(sources)? {
            sh.copy_file(file, "src")?;
        }
        Ok(Self { sh, _folder: folder, manifest: manifest.clone(), config: config.clone() })
    }

    /// Where the firmware reads and writes its files.
    pub fn folder(&self) -> PathBuf {
        self.sh.current_dir()
    }

    /// Builds it. An error has what Cargo printed.
    ///
    /// Each of the `placed` functions starts that many bytes past a word, unless the compiler has
    /// aligned it.
    pub fn build(&self, options: &Options, placed: &[(String, u64)]) -> Result<Elf> {
        let (sh, &Options { board, target, feature, opt_level, lto, flags }) = (&self.sh, options);
        let (profile, folder) =
            if opt_level == "0" { ("dev", "debug") } else { ("release", "release") };
        let dependencies = replace(&self.manifest, r#""dsp""#, &format!("{feature:?}"))?;
        let manifest = format!(
            "[package]\nname = \"firmware\"\nedition = \"2024\"\n\n{dependencies}{MORE_DEPENDENCIES}\n\
             [profile.{profile}]\nopt-level = {opt_level}\nlto = {lto}\n"
        );
        sh.write_file("Cargo.toml", manifest)?;
        let mut rustflags = toolchain::rustflags(target)?;
        rustflags.extend(flags.iter().map(|&flag| flag.into()));
        let config = replace(&self.config, "thumbv7em-none-eabihf", target)?;
        let config =
            replace(&config, "rustflags = [", &format!("rustflags = [{}", list(&rustflags)))?;
        sh.write_file(".cargo/config.toml", config)?;
        sh.write_file("memory.x", linker_script(board, placed)?)?;
        // Cargo does not watch `memory.x`, so a changed source makes it link again.
        sh.write_file("src/main.rs", sh.read_file("src/main.rs")?)?;

        let inherited = std::env::vars().map(|(name, _)| name).filter(|name| {
            let prefixes = ["CARGO_BUILD_", "CARGO_PROFILE_", "CARGO_TARGET_"];
            name.ends_with("RUSTFLAGS") || prefixes.iter().any(|prefix| name.starts_with(prefix))
        });
        let cargo =
            cmd!(sh, "cargo build --quiet --profile {profile} --features cortex-m-rt/paint-stack")
                .ignore_status();
        let output = inherited.fold(cargo, |cargo, name| cargo.env_remove(name)).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(Elf::new(self.folder().join(format!("target/{target}/{folder}/firmware"))))
    }

    /// What the firmware prints in QEMU.
    pub fn run(&self, board: Board, elf: &Elf) -> Result<String> {
        qemu::emulate_plain(&board.spec(), elf, &self.folder(), TIME_LIMIT)?.success()
    }
}

/// Changes a part of the docs' text that a user would change, and fails if it is not there.
fn replace(text: &str, old: &str, new: &str) -> Result<String> {
    ensure!(text.contains(old), "the docs no longer have {old}");
    Ok(text.replace(old, new))
}

fn list(flags: &[String]) -> String {
    flags.iter().map(|flag| format!("{flag:?}, ")).collect()
}

fn linker_script(board: Board, placed: &[(String, u64)]) -> Result<String> {
    let mut script = String::from(if board == Board::M55 { MPS3_MEMORY } else { MPS2_MEMORY });
    script += "SECTIONS { .placed : {\n";
    for (function, offset) in placed {
        writeln!(script, ". = ALIGN(4) + {offset}; *(\".text.{function}\")")?;
    }
    Ok(script + ". = ALIGN(4); } > FLASH } INSERT AFTER .text;\n")
}
