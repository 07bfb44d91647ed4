//! A linked firmware image.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use object::elf::{PF_W, PT_LOAD};
use object::read::elf::{ElfFile32, ProgramHeader};
use object::{LittleEndian, Object, ObjectSymbol, SymbolKind};

/// The ELF file of a firmware.
#[derive(Clone, Debug)]
pub struct Elf(PathBuf);

/// The bytes that a firmware occupies.
#[derive(Clone, Copy, Debug, Default)]
pub struct Footprint {
    /// Code, constants and the initial values of statics.
    pub flash: u32,
    /// Statics. The stack comes on top.
    pub ram: u32,
}

impl Elf {
    pub(super) fn new(path: PathBuf) -> Self {
        Self(path)
    }

    /// Where the file is.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// How much flash and RAM it takes.
    pub fn footprint(&self) -> Result<Footprint> {
        let bytes = fs::read(&self.0)?;
        let mut footprint = Footprint::default();
        for segment in ElfFile32::<LittleEndian>::parse(&*bytes)?.elf_program_headers() {
            if segment.p_type(LittleEndian) == PT_LOAD {
                footprint.flash += segment.p_filesz(LittleEndian);
                if segment.p_flags(LittleEndian).contains(PF_W) {
                    footprint.ram += segment.p_memsz(LittleEndian);
                }
            }
        }
        Ok(footprint)
    }

    /// The mangled name and the address of each function.
    pub fn functions(&self) -> Result<Vec<(String, u64)>> {
        let bytes = fs::read(&self.0)?;
        let file = ElfFile32::<LittleEndian>::parse(&*bytes)?;
        let functions = file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text);
        // The low bit only marks Thumb code.
        functions.map(|symbol| Ok((symbol.name()?.into(), symbol.address() & !1))).collect()
    }

    /// The value of a symbol, such as one that a linker script defines.
    pub fn symbol(&self, name: &str) -> Result<u64> {
        let bytes = fs::read(&self.0)?;
        let file = ElfFile32::<LittleEndian>::parse(&*bytes)?;
        let address = file.symbol_by_name(name).map(|symbol| symbol.address());
        address.with_context(|| format!("{} has no symbol {name}", self.0.display()))
    }
}
