//! The core's instructions for each resized pixel stay at their recorded counts.

use detprep::preset::parse_change;
use detprep_core::{PixelFormat, Size};
use detprep_tests::{can_detect, can_emulate};
use xtask::device::Board;
use xtask::device::count::{Measurement, Shape, TABLED_JOBS, measure};
use xtask::device::kernel::Job;

/// How far a count may move before its baseline must be looked at.
const TOLERANCE: f64 = 0.03;
const MOST_SCRATCH: usize = 12 << 10;
/// A second stage makes a plan and a kernel for each crop, and has an input of at most this size.
const SMALL_INPUT: Size = Size::new(320, 240);
const MOST_SETUP: u32 = 80_000;

/// A job, how it varies from what `cargo xtask count` runs, and its count with DSP and with Helium.
#[rustfmt::skip]
const BASELINES: &[(&str, &str, [f64; 2])] = &[
    (TABLED_JOBS[0], "", [37.9, 10.6]),
    (TABLED_JOBS[1], "", [42.9, 9.4]),
    (TABLED_JOBS[2], "", [116.3, 37.0]),
    (TABLED_JOBS[3], "", [41.6, 8.0]),
    ("rgb565:321x241:161x121:161x128", "flip", [39.0, 11.0]),
    ("rgb565:320x240:97x73:128x96", "anchor=center fill=114", [40.2, 12.8]),
    ("rgb565-be:320x240:150x113", "channels=rgb", [40.0, 12.3]),
    ("rgb565:160x120:224x168", "", [37.5, 10.2]),
    ("rgb565:320x240:320x240", "", [26.8, 10.1]),
    ("rgb888:319x239:97x73:97x97", "flip", [46.2, 9.9]),
    ("rgb888:240x320:72x96:96x96", "anchor=center fill=114 channels=rgb", [44.0, 10.3]),
    ("bgr888:640x480:639x479", "", [41.2, 7.6]),
    ("rgba8888:640x480:224x168", "", [41.8, 8.2]),
    ("yuyv:639x479:255x191", "flip", [116.3, 37.2]),
    ("yuyv-full:640x480:96x72:96x96", "anchor=center fill=114 channels=rgb", [118.2, 40.0]),
    ("uyvy-limited:160x120:201x151", "", [120.7, 38.3]),
    ("nv12-limited:640x480:256x192", "", [124.8, 37.2]),
    ("rgb565:320x240:96x96", "", [38.5, 11.3]),
    ("rgb565:320x240:96x96", "layout=nchw", [48.8, 14.1]),
    ("rgb565:320x240:96x96", "channels=gray", [47.9, 13.8]),
    ("rgb565:320x240:96x96", "turn=90", [48.8, 14.1]),
    ("rgb565:320x240:96x96", "resize=cover", [38.5, 11.3]),
    ("rgb565:320x240:96x96", "region=[101,50,120,150]", [38.5, 11.3]),
    ("rgb888:320x240:96x96", "channels=gray", [46.0, 11.3]),
    ("gray8:320x240:96x96", "channels=gray", [18.4, 4.0]),
    ("yuyv:320x240:96x96", "channels=gray", [16.5, 4.0]),
    ("nv21-full:640x480:192x256", "turn=270 layout=nchw", [134.3, 39.1]),
    ("bayer-rggb8:640x480:256x192", "", [122.5, 30.8]),
    ("bayer-gbrg8:640x480:240x320", "turn=90 layout=nchw", [131.6, 32.6]),
    ("bayer-grbg8:640x480:384x512", "turn=270", [129.9, 30.7]),
    ("bayer-bggr8:640x480:640x480", "", [35.6, 28.0]),
];

/// `changes` has `flip` and the values of `--set`.
fn job(name: &str, changes: &str) -> Job {
    let (flips, changes): (Vec<_>, Vec<_>) =
        changes.split_whitespace().partition(|&word| word == "flip");
    let changes: Vec<_> = changes.into_iter().map(|text| parse_change(text).unwrap()).collect();
    name.parse::<Shape>().unwrap().with(&changes).unwrap().job(!flips.is_empty()).unwrap()
}

/// What each job takes, if the board can be run. Every one must be exact, small and quick to plan.
fn measured(board: Board, jobs: &[(&str, &str)]) -> Option<Vec<Measurement>> {
    if !can_emulate(board) || !can_detect() {
        return None;
    }
    let made: Vec<_> = jobs.iter().map(|(name, changes)| job(name, changes)).collect();
    let measurements = measure(board, board.best_backend(), &made).unwrap();
    for ((name, job), found) in jobs.iter().zip(&made).zip(&measurements) {
        let is_small = job.plan.crop().size.area() <= SMALL_INPUT.area();
        let is_cheap = found.scratch_bytes <= MOST_SCRATCH
            && (!is_small || found.setup_instructions <= MOST_SETUP);
        assert!(found.matches_host && is_cheap, "{name:?} on {board}: {found:?}");
    }
    Some(measurements)
}

fn check_baselines(board: Board) {
    let jobs: Vec<_> = BASELINES.iter().map(|&(name, changes, _)| (name, changes)).collect();
    let Some(measurements) = measured(board, &jobs) else { return };
    let mut moved = Vec::new();
    for ((name, changes, baselines), job) in BASELINES.iter().zip(measurements) {
        let (count, baseline) =
            (job.instructions_per_pixel, baselines[usize::from(board == Board::M55)]);
        // A fall fails too, or a later rise could hide in it.
        if (count - baseline).abs() > TOLERANCE * baseline {
            moved.push(format!("{name} {changes} takes {count:.2}, not {baseline}"));
        }
    }
    assert!(moved.is_empty(), "on {board}:\n{}", moved.join("\n"));
}

/// Other inputs take at most half as much again as colour in NHWC from the same format, and gray
/// from a format that has it takes under half.
fn check_ratios(board: Board) {
    const CHANGES: [&str; 7] = [
        "",
        "channels=gray",
        "layout=nchw",
        "turn=90",
        "turn=180",
        "turn=270 layout=nchw",
        "turn=90 channels=gray",
    ];
    // The two ranges of YUV run the same instructions.
    let formats =
        PixelFormat::NAMED.iter().map(|named| named.0).filter(|name| !name.ends_with("-full"));
    let names: Vec<_> = formats.map(|format| format!("{format}:320x240:96x96")).collect();
    let jobs: Vec<_> =
        names.iter().flat_map(|name| CHANGES.map(|changes| (&name[..], changes))).collect();
    let Some(measurements) = measured(board, &jobs) else { return };
    let mut slow = Vec::new();
    for (name, measurements) in names.iter().zip(measurements.chunks(CHANGES.len())) {
        let has_gray = name.starts_with("gray8") || name.contains("-limited");
        for (changes, job) in CHANGES.into_iter().zip(measurements) {
            let ratio = job.instructions_per_pixel / measurements[0].instructions_per_pixel;
            if ratio >= if has_gray && changes == "channels=gray" { 0.5 } else { 1.5 } {
                slow.push(format!("{name} {changes} takes {ratio:.2} times as many"));
            }
        }
    }
    assert!(slow.is_empty(), "on {board}:\n{}", slow.join("\n"));
}

#[test]
fn cortex_m4() {
    check_baselines(Board::M4);
}

#[test]
fn cortex_m7() {
    check_baselines(Board::M7);
}

#[test]
fn cortex_m55() {
    check_baselines(Board::M55);
}

#[test]
fn other_inputs_on_cortex_m4() {
    check_ratios(Board::M4);
}

#[test]
fn other_inputs_on_cortex_m55() {
    check_ratios(Board::M55);
}
