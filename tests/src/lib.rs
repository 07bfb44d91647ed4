//! What the end-to-end tests share: finding outside tools and data, or saying that they are missing.

use std::io::Write;
use std::path::PathBuf;

/// Whether `cargo xtask test` runs the tests. A missing tool is then installed, never skipped.
pub fn tools_are_required() -> bool {
    std::env::var_os("DETPREP_REQUIRE_TOOLS").is_some()
}

/// Says that the current test was skipped, past the test harness's capture of output.
pub fn skip(reason: &str) {
    let thread = std::thread::current();
    let test = thread.name().unwrap_or("a test");
    writeln!(std::io::stderr(), "skipped {test}: {reason}").expect("standard error is open");
}

/// `relative` inside the reference folder, or `None` with a note that the test was skipped.
pub fn reference(relative: &str) -> Option<PathBuf> {
    let Some(folder) = std::env::var_os("DETPREP_REFERENCE") else {
        skip("DETPREP_REFERENCE is not set");
        return None;
    };
    Some(xtask::setup::root().join(folder).join(relative))
}

/// Whether a test may run firmware on `board`. If not, there is a note that it was skipped.
pub fn can_emulate(board: xtask::device::Board) -> bool {
    may_use(&format!("the tools for {board}"), board.tools_are_installed())
}

/// Whether a test may use the detector's weights and the sample photos. If not, there is a note.
pub fn can_detect() -> bool {
    may_use("the detector's weights", xtask::device::wheels::are_fetched()) && can_use_litert()
}

/// Whether a test may have LiteRT make and run models. If not, there is a note.
pub fn can_use_litert() -> bool {
    may_use("LiteRT's packages", xtask::device::litert::is_installed())
}

/// Whether a test may compile C for a board. If not, there is a note that it was skipped.
pub fn can_compile_c() -> bool {
    may_use("GCC's cross compilers and CMake", xtask::device::capi::compiler_is_installed())
}

fn may_use(tools: &str, installed: bool) -> bool {
    let ready = installed || tools_are_required();
    if !ready {
        skip(&format!("{tools} are missing, and `cargo xtask test` installs them"));
    }
    ready
}
