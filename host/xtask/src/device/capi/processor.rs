//! The processors and calling conventions that have a C library.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::device::board::Spec;
use crate::device::{Board, Elf, qemu, toolchain};
use crate::setup;

const TIME_LIMIT: Duration = Duration::from_secs(120);

/// What a library is built for. `core/capi/cmake/choose.h` picks one from a compiler's macros.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Processor {
    /// Cortex-M0 and later, with no DSP instructions and no FPU.
    M0,
    /// Cortex-M4 and later, with DSP instructions and hard float.
    M4,
    /// The same for -mfloat-abi=soft or softfp. It needs no FPU.
    M4Soft,
    /// Cortex-M7 with the double-precision FPU and hard float.
    M7,
    /// Cortex-M33 with DSP instructions and hard float.
    M33,
    /// The same for -mfloat-abi=softfp, as on the RP2350.
    M33Softfp,
    /// Cortex-M55 with Helium and hard float.
    M55,
    /// 32-bit RISC-V with the M and C extensions, for -mabi=ilp32.
    Rv32,
}

/// GCC and its binutils for one architecture.
#[derive(PartialEq)]
pub(super) struct Gnu {
    pub architecture: &'static str,
    triple: &'static str,
}

const ARM: Gnu = Gnu { architecture: "arm", triple: "arm-none-eabi" };
const RISCV: Gnu = Gnu { architecture: "riscv", triple: "riscv64-unknown-elf" };

impl Gnu {
    /// The name of a `tool` such as `gcc` or `ld`, which is installed if need be.
    pub fn tool(&self, tool: &str) -> Result<String> {
        let package = if tool == "gcc" { "gcc" } else { "binutils" };
        let program = format!("{}-{tool}", self.triple);
        setup::program(&program, &[&format!("{package}-{}", self.triple)])?;
        Ok(program)
    }

    fn is_installed(&self) -> bool {
        which::which(format!("{}-gcc", self.triple)).is_ok()
    }
}

/// Whether C programs can be built and run for every processor without installing anything.
pub fn compiler_is_installed() -> bool {
    which::which("cmake").is_ok() && Processor::ALL.into_iter().all(Processor::tools_are_installed)
}

impl Processor {
    /// Every one.
    pub const ALL: [Self; 8] = [
        Self::M0,
        Self::M4,
        Self::M4Soft,
        Self::M7,
        Self::M33,
        Self::M33Softfp,
        Self::M55,
        Self::Rv32,
    ];

    #[rustfmt::skip]
    pub(super) fn spec(self) -> Spec {
        // Naming a processor lets rustc use its FPU, whatever the target's calling convention.
        const SOFT: &str = "thumbv7em-none-eabi";
        match self {
            Self::M0 => Spec { emulator: &qemu::ROOMY_MICROBIT, ..Board::M0.spec() },
            Self::M4 => Board::M4.spec(),
            Self::M4Soft => Spec { name: "m4-soft", target: SOFT, cpu: "generic", ..Board::M4.spec() },
            Self::M7 => Board::M7.spec(),
            Self::M33 => Spec { name: "m33", cpu: "cortex-m33", machine: "mps2-an505", ..Board::M55.spec() },
            Self::M33Softfp => Spec { name: "m33-softfp", target: SOFT, ..Self::M33.spec() },
            Self::M55 => Board::M55.spec(),
            Self::Rv32 => Board::Rv32.spec(),
        }
    }

    /// One way for GCC to compile a program that links the library.
    pub fn flags(self) -> &'static str {
        match self {
            Self::M0 => "-mcpu=cortex-m0",
            Self::M4 => "-mcpu=cortex-m4 -mfloat-abi=hard",
            Self::M4Soft => "-mcpu=cortex-m4 -mfloat-abi=soft",
            Self::M7 => "-mcpu=cortex-m7 -mfloat-abi=hard",
            Self::M33 => "-mcpu=cortex-m33 -mfloat-abi=hard",
            Self::M33Softfp => "-mcpu=cortex-m33 -mfloat-abi=softfp",
            Self::M55 => "-mcpu=cortex-m55 -mfloat-abi=hard",
            Self::Rv32 => "-march=rv32imac -mabi=ilp32",
        }
    }

    /// The Cargo feature with its back end.
    pub(super) fn feature(self) -> &'static str {
        match self {
            Self::M0 | Self::Rv32 => "",
            Self::M55 => "helium",
            _ => "dsp",
        }
    }

    pub(super) fn gnu(self) -> &'static Gnu {
        if self == Self::Rv32 { &RISCV } else { &ARM }
    }

    /// The name of its GCC, which is installed if need be.
    pub fn compiler(self) -> Result<String> {
        self.gnu().tool("gcc")
    }

    fn tools_are_installed(self) -> bool {
        let spec = self.spec();
        toolchain::is_installed(spec.target)
            && self.gnu().is_installed()
            && spec.emulator.is_installed()
    }

    /// What the program at `elf` prints in QEMU. The files that it opens are those in `folder`.
    pub fn run(self, elf: &Path, folder: &Path) -> Result<String> {
        qemu::emulate_plain(&self.spec(), &Elf::new(elf.into()), folder, TIME_LIMIT)?.success()
    }
}

impl fmt::Display for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.spec().name)
    }
}
