//! The libraries of several processors in one folder, with a header that picks among them.
//!
//! A build system can set flags in too many places to read them all. The compiler has seen them,
//! so each library's functions get a suffix, and the header chooses one from the compiler's macros.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::cmd;

use super::library::{compile, header};
use super::{Example, Flash, Processor, functions};
use crate::setup;

/// A folder for CMake's `add_subdirectory`.
pub struct Bundle {
    folder: PathBuf,
    /// The size in a program of each library.
    pub flash: Vec<(Processor, Flash)>,
}

impl Bundle {
    /// Builds it into `folder`. `compact` names the libraries' only format.
    pub fn build(processors: &[Processor], compact: Option<&str>, folder: &Path) -> Result<Self> {
        let (sh, api, temporary) = (setup::shell()?, header()?, tempfile::tempdir()?);
        let folder = sh.create_dir(std::path::absolute(folder)?)?;
        let lists = sh.read_file("core/capi/cmake/CMakeLists.txt")?;
        let is_ours = |own: String| own.lines().next() == lists.lines().next();
        ensure!(
            sh.read_file(folder.join("CMakeLists.txt")).map_or(true, is_ours),
            "{} has a CMakeLists.txt of its own: name a new folder inside it",
            folder.display()
        );

        let (mut flash, mut header) = (Vec::new(), String::new());
        for &processor in processors {
            let (gnu, suffix) = (processor.gnu(), processor.to_string().replace('-', "_"));
            let object = temporary.path().join(format!("{suffix}.o"));
            let archive = sh.create_dir(folder.join(gnu.architecture))?.join("libdetprep.a");
            let is_first = flash.iter().all(|&(other, _)| Processor::gnu(other) != gnu);
            flash.push((processor, compile(processor, compact, &object)?));
            if is_first {
                sh.remove_path(&archive)?;
            }
            let (objcopy, ar) = (gnu.tool("objcopy")?, gnu.tool("ar")?);
            let names =
                functions(&api).map(|name| format!("--redefine-sym={name}={name}_{suffix}"));
            cmd!(sh, "{objcopy} {names...} {object}").quiet().run()?;
            cmd!(sh, "{ar} rcs {archive} {object}").quiet().run()?;
            writeln!(header, "#define DETPREP_HAS_{}", suffix.to_uppercase())?;
        }

        header += &sh.read_file("core/capi/cmake/choose.h")?;
        // After a refusal, they would bury it under other errors.
        header += "#ifdef DETPREP_CHOSEN\n";
        for name in functions(&api) {
            writeln!(header, "#define {name} DETPREP_CHOSEN({name})")?;
        }
        sh.write_file(folder.join("detprep.h"), header + "#endif\n\n" + &api)?;
        sh.write_file(folder.join("CMakeLists.txt"), lists)?;
        Ok(Self { folder, flash })
    }

    /// Builds `core/capi/example` with CMake in `build`, and returns what it prints in QEMU.
    pub fn run_example(
        &self,
        processor: Processor,
        example: &Example,
        build: &Path,
    ) -> Result<String> {
        let build = &std::path::absolute(build)?;
        example.write_to(build)?;
        let flags = format!("-DCMAKE_C_FLAGS={}", processor.flags());
        self.make(Path::new("core/capi/example"), processor, &[flags], build)?;
        processor.run(&build.join("example"), build)
    }

    /// Builds a CMake `project`, which finds this folder in `DETPREP_DIR`, with the compiler of
    /// `processor` and further `options`.
    pub fn make(
        &self,
        project: &Path,
        processor: Processor,
        options: &[String],
        build: &Path,
    ) -> Result<()> {
        setup::program("cmake", &["cmake", "make"])?;
        let (sh, gcc, folder) = (setup::shell()?, processor.compiler()?, &self.folder);
        let configure =
            cmd!(sh, "cmake -S {project} -B {build} -DDETPREP_DIR={folder} {options...}")
                .args([
                    "-DCMAKE_SYSTEM_NAME=Generic",
                    "-DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY",
                ])
                .arg(format!("-DCMAKE_C_COMPILER={gcc}"));
        for step in [configure, cmd!(sh, "cmake --build {build}")] {
            let output = step.ignore_status().output()?;
            ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        }
        Ok(())
    }
}
