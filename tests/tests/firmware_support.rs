//! What every firmware test relies on: files, the log, the counter, and that failures are noticed.

use std::fs;
use std::time::Duration;

use detprep_tests::can_emulate;
use xtask::device::{self, Board};

fn check(board: Board) {
    if !can_emulate(board) {
        return;
    }
    let elf = device::build(board, "selftest", &[]).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let ask = |request: &str, seconds| {
        fs::write(folder.path().join("request"), request).unwrap();
        device::emulate(board, &elf, folder.path(), Duration::from_secs(seconds)).unwrap()
    };

    ask("hello", 60).success().unwrap();
    assert_eq!(fs::read(folder.path().join("echo")).unwrap(), b"hello");

    let log = ask("count", 60).success().unwrap();
    let instructions: u32 = log.trim_start_matches("INFO").trim().parse().unwrap();
    assert!((500..520).contains(&instructions), "500 nops counted as {instructions}");

    if matches!(board, Board::M4 | Board::M55) {
        let log = ask("count far", 120).success().unwrap();
        let instructions: u64 = log.trim_start_matches("INFO").trim().parse().unwrap();
        assert!(instructions.abs_diff(2_000_000_000) < 20, "2e9 counted as {instructions}");
    }

    for (request, reason) in
        [("panic", "as requested"), ("fault", "hard fault"), ("more than it can hold", "TooLong")]
    {
        let error = ask(request, 60).success().unwrap_err().to_string();
        assert!(error.contains("status 1") && error.contains(reason), "{error}");
    }
    assert_eq!(ask("hang", 1).exit_code, None);
}

#[test]
fn cortex_m0() {
    check(Board::M0);
}

#[test]
fn cortex_m4() {
    check(Board::M4);
}

#[test]
fn cortex_m7() {
    check(Board::M7);
}

#[test]
fn cortex_m55() {
    check(Board::M55);
}

#[test]
fn rv32() {
    check(Board::Rv32);
}
