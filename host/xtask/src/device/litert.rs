//! `host/xtask/models`, which makes `.tflite` models and has LiteRT answer them.

use std::ffi::OsStr;

use anyhow::Result;
use xshell::cmd;

use crate::setup;

/// Whether [`models`] has nothing to install.
pub fn is_installed() -> bool {
    setup::tools().join("venv/litert.installed").exists()
}

/// Runs `python -m models` with these arguments.
pub fn models(arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<()> {
    let (sh, python) = (setup::shell()?, setup::python("litert")?);
    sh.change_dir("host/xtask");
    Ok(cmd!(sh, "{python} -m models {arguments...}").quiet().run()?)
}
