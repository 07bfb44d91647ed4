//! `cargo xtask capi`: the C library, and C programs that use it in QEMU.

mod bundle;
mod library;
mod processor;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

pub use bundle::Bundle;
pub use library::{Flash, Library, functions};
pub use processor::{Processor, compiler_is_installed};

use super::{Format, Photo, wheels};
use crate::setup;

/// Build libdetprep.a and detprep.h for a Cortex-M or RISC-V
#[derive(clap::Args)]
pub struct Capi {
    /// The processor and calling convention [default: m4, or all of them with --cmake]
    #[arg(long, value_delimiter = ',')]
    board: Vec<Processor>,
    /// Build a folder for CMake's add_subdirectory, which picks the library that the flags need
    #[arg(long)]
    cmake: bool,
    /// Halve the flash: keep one pixel format, such as rgb565-le, and the 8-bit filter to bytes
    #[arg(long, value_name = "FORMAT")]
    compact: Option<String>,
    /// The folder for the library and its header [default: target/c/BOARD, or target/c/detprep]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Also run the C example in QEMU, with this output of `detprep recipe NAME --c`
    #[arg(long, value_name = "RECIPE_H")]
    example: Option<PathBuf>,
    /// The photo for the example's frame [default: scikit-image's astronaut]
    #[arg(long, requires = "example")]
    photo: Option<PathBuf>,
}

impl Capi {
    /// Runs the task.
    pub fn run(self) -> Result<()> {
        let example = self.example()?;
        match (self.cmake, &self.board[..]) {
            (true, []) => self.bundle(&Processor::ALL, example),
            (true, processors) => self.bundle(processors, example),
            (false, []) => self.library(Processor::M4, example),
            (false, &[processor]) => self.library(processor, example),
            (false, _) => bail!("several boards need --cmake"),
        }
    }

    fn example(&self) -> Result<Option<Example>> {
        let Some(path) = &self.example else { return Ok(None) };
        let recipe_h =
            fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        let photo = self.photo.clone().map_or_else(|| wheels::file(wheels::DEFAULT_PHOTO), Ok)?;
        Ok(Some(Example { recipe_h, frame: Photo::read(&photo)?.frame(Format::Rgb565)? }))
    }

    fn out(&self, name: &str) -> PathBuf {
        self.out.clone().unwrap_or_else(|| setup::root().join("target/c").join(name))
    }

    fn library(&self, processor: Processor, example: Option<Example>) -> Result<()> {
        let out = self.out(&processor.to_string());
        let library = Library::build(processor, self.compact.as_deref(), &out)?;
        println!("Wrote libdetprep.a and detprep.h to {}", out.display());
        println!("It adds {}. Compile with {}", library.flash, processor.flags());
        if let Some(example) = example {
            print!("\n{}", library.run_example(&example)?);
            println!("The example turned frame.bin into tensor.bin, in the same folder.");
        }
        Ok(())
    }

    fn bundle(&self, processors: &[Processor], example: Option<Example>) -> Result<()> {
        let out = self.out("detprep");
        let bundle = Bundle::build(processors, self.compact.as_deref(), &out)?;
        for (processor, flash) in &bundle.flash {
            println!("{processor} adds {flash}");
            if let Some(example) = &example {
                let folder = out.join(format!("example-{processor}"));
                print!("{}", bundle.run_example(*processor, example, &folder)?);
                println!("The example turned frame.bin into tensor.bin, in {}\n", folder.display());
            }
        }
        println!("Add these lines to your CMakeLists.txt, with your own target for `app`:");
        println!("  add_subdirectory(\"{}\" detprep)", std::path::absolute(out)?.display());
        println!("  target_link_libraries(app PRIVATE detprep::detprep)");
        Ok(())
    }
}

/// What `core/capi/example` reads.
pub struct Example {
    /// The output of `detprep recipe NAME --c`.
    pub recipe_h: String,
    /// RGB565, 320×240.
    pub frame: Vec<u8>,
}

impl Example {
    /// Writes `recipe.h` and `frame.bin`.
    pub fn write_to(&self, folder: &Path) -> Result<()> {
        fs::create_dir_all(folder)?;
        fs::write(folder.join("recipe.h"), &self.recipe_h)?;
        Ok(fs::write(folder.join("frame.bin"), &self.frame)?)
    }
}
