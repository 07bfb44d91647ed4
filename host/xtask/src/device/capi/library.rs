//! The library for one processor.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use anyhow::{Context, Result};
use object::{Object, ObjectSection, SectionKind};
use xshell::cmd;

use super::{Example, Processor};
use crate::setup;

/// With the note on the stack, GNU ld would warn about each object of the project that has none.
/// The RISC-V attributes claim atomics, which no instruction uses and the ESP32-C3 lacks.
const UNUSED_SECTIONS: [&str; 6] =
    [".llvm*", ".comment", ".ARM.exidx*", ".eh_frame", ".note.GNU-stack", ".riscv.attributes"];

/// The bytes of a library's code and constants.
#[derive(Clone, Copy, Debug)]
pub struct Flash {
    /// With every function in use but those of the heads.
    pub preprocessing: u64,
    /// What those add.
    pub heads: u64,
}

impl fmt::Display for Flash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at most {} bytes of flash, and {} for the heads", self.preprocessing, self.heads)
    }
}

/// A folder with `libdetprep.a` and `detprep.h`.
pub struct Library {
    processor: Processor,
    folder: PathBuf,
    /// Its size in a program.
    pub flash: Flash,
}

impl Library {
    /// Builds it into `folder`. `compact` names its only format.
    pub fn build(processor: Processor, compact: Option<&str>, folder: &Path) -> Result<Self> {
        let (sh, temporary) = (setup::shell()?, tempfile::tempdir()?);
        let folder = sh.create_dir(std::path::absolute(folder)?)?;
        let (object, library) = (temporary.path().join("detprep.o"), folder.join("libdetprep.a"));
        let flash = compile(processor, compact, &object)?;
        let ar = processor.gnu().tool("ar")?;
        sh.remove_path(&library)?;
        cmd!(sh, "{ar} rcs {library} {object}").quiet().run()?;
        sh.write_file(folder.join("detprep.h"), header()?)?;
        Ok(Self { processor, folder, flash })
    }

    /// Runs `core/capi/example`, and returns what it prints.
    pub fn run_example(&self, example: &Example) -> Result<String> {
        example.write_to(&self.folder)?;
        self.run(Path::new("core/capi/example/main.c"))
    }

    /// Compiles a C or C++ `source` with the example's `board.c`, and returns what it prints in
    /// QEMU. It finds its headers and files in the library's folder.
    pub fn run(&self, source: &Path) -> Result<String> {
        let (sh, folder, gcc) = (setup::shell()?, &self.folder, self.processor.compiler()?);
        let (elf, flags) = (folder.join("program.elf"), self.processor.flags().split(' '));
        cmd!(sh, "{gcc} {flags...} -Os -ffreestanding -fno-exceptions -nostdlib")
            .args(["-Wall", "-Wextra", "-Werror", "-Wl,--gc-sections,--fatal-warnings"])
            .args(["-Icore/capi/example", "-Tcore/capi/example/link.ld"])
            .args([Path::new("-I"), folder, source, Path::new("core/capi/example/board.c")])
            .args([Path::new("-L"), folder, Path::new("-o"), &elf])
            .args(["-ldetprep", "-lgcc"])
            .quiet()
            .run()?;
        self.processor.run(&elf, folder)
    }
}

pub(super) fn header() -> Result<String> {
    Ok(setup::shell()?.read_file("core/capi/include/detprep.h")?)
}

/// Writes all of the library to one `object`, in which only the API is visible.
///
/// Rust's own archive has `memcpy`, `sqrtf` and more, which would displace the project's.
pub(super) fn compile(processor: Processor, compact: Option<&str>, object: &Path) -> Result<Flash> {
    let (sh, spec, header) = (setup::shell()?, processor.spec(), header()?);
    let compact = compact.map(|name| format_number(&header, name)).transpose()?;
    let (ld, objcopy) = (processor.gnu().tool("ld")?, processor.gnu().tool("objcopy")?);
    let rustflags = spec.encoded_rustflags()?;

    // Processors share Cargo's output path.
    let target_dir = sh.create_dir("target/c/build")?;
    let lock = fs::File::create(target_dir.join("lock"))?;
    lock.lock()?;
    cmd!(sh, "cargo rustc --quiet --package detprep-capi --profile capi")
        .args(["--crate-type", "staticlib"])
        .args(["--target", spec.target, "--features", processor.feature()])
        .envs(compact.map(|number| ("DETPREP_COMPACT_FORMAT", number.to_string())))
        .env("CARGO_TARGET_DIR", &target_dir)
        .env("CARGO_ENCODED_RUSTFLAGS", rustflags)
        .quiet()
        .run()?;
    let archive = target_dir.join(spec.target).join("capi/libdetprep_capi.a");

    let link = |is_used: fn(&&str) -> bool| {
        let roots = functions(&header).filter(is_used);
        let roots = roots.map(|name| format!("--require-defined={name}"));
        cmd!(sh, "{ld} -r --gc-sections {roots...} {archive} -o {object}")
            .args((processor == Processor::Rv32).then_some("-melf32lriscv"))
            .quiet()
            .run()?;
        cmd!(sh, "{objcopy} --wildcard --keep-global-symbol=detprep_* --strip-unneeded {object}")
            .args(UNUSED_SECTIONS.map(|name| format!("--remove-section={name}")))
            .quiet()
            .run()?;
        flash(&fs::read(object)?)
    };
    let preprocessing =
        link(|name| !name.starts_with("detprep_head") && *name != "detprep_decode")?;
    Ok(Flash { preprocessing, heads: link(|_| true)? - preprocessing })
}

/// The names of the functions that a header declares.
pub fn functions(header: &str) -> impl Iterator<Item = &str> {
    let declarations =
        header.lines().filter(|line| !line.trim_start().starts_with(['/', '*', '#']));
    declarations.filter_map(|line| line.split_once('(')?.0.rsplit([' ', '*']).next())
}

/// The value of the `detprep_format` with this name in kebab case. They count from 1.
fn format_number(header: &str, name: &str) -> Result<usize> {
    let constants = header.lines().filter_map(|line| line.trim().strip_prefix("DETPREP_FORMAT_"));
    let names = constants.filter_map(|constant| constant.split([' ', ',']).next());
    let names: Vec<_> = names.map(|name| name.to_lowercase().replace('_', "-")).collect();
    let position = names.iter().position(|known| known == name);
    Ok(1 + position.with_context(|| format!("the format must be one of {}", names.join(", ")))?)
}

fn flash(object: &[u8]) -> Result<u64> {
    use SectionKind::{ReadOnlyData, ReadOnlyString, Text};
    let file = object::File::parse(object)?;
    let in_flash = file
        .sections()
        .filter(|section| matches!(section.kind(), Text | ReadOnlyData | ReadOnlyString));
    Ok(in_flash.map(|section| section.size()).sum())
}
