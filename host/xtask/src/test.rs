//! `cargo xtask test`.

use anyhow::Result;
use xshell::cmd;

use crate::{device, python};

/// Install whatever is missing, then run every lint and test, QEMU included
#[derive(clap::Args)]
pub struct Test {
    /// Also install torch, and test against the frameworks, in training, as packaged, and in
    /// every build of a user's own firmware
    #[arg(long)]
    full: bool,
}

impl Test {
    /// Runs the task.
    pub fn run(self) -> Result<()> {
        let (sh, python) =
            python::with_detprep(if self.full { &["litert", "full"] } else { &["litert"] })?;
        sh.set_var("DETPREP_REQUIRE_TOOLS", "1");
        if let Some(reference) = std::env::var_os("DETPREP_REFERENCE") {
            sh.set_var("DETPREP_REFERENCE", std::path::absolute(reference)?);
        }

        cmd!(sh, "ruff check").run()?;
        cmd!(sh, "ruff format --check").run()?;
        cmd!(sh, "mypy").run()?;
        cmd!(sh, "cargo fmt --all --check").run()?;
        cmd!(sh, "cargo clippy --locked --workspace --all-targets -- -D warnings").run()?;
        cmd!(sh, "cargo doc --workspace --no-deps").env("RUSTDOCFLAGS", "-D warnings").run()?;
        device::lint()?;
        device::link_and_report(&device::Choice::default())?;

        // Alone, the core has no SIMD and its rows are not padded, as on a device.
        cmd!(sh, "cargo test --package detprep-core --features jpeg").run()?;
        cmd!(sh, "cargo test --workspace").run()?;
        if self.full {
            cmd!(sh, "cargo test --workspace --test own_firmware -- --ignored").run()?;
        }
        device::test_neon()?;
        let full = self.full.then_some("--full");
        Ok(cmd!(sh, "{python} -m pytest {full...}").run()?)
    }
}
