//! The core's instructions for each resized pixel stay at their recorded counts.

use detprep_core::{Anchor, Channels, Fill};
use detprep_tests::{can_detect, can_emulate};
use xtask::device::Board;
use xtask::device::count::{Shape, TABLED_JOBS, measure};
use xtask::device::kernel::Job;

/// How far a count may move before its baseline must be looked at.
const TOLERANCE: f64 = 0.03;
const MOST_SCRATCH: usize = 12 << 10;

/// A job, how it varies from what `cargo xtask count` runs, and its count with DSP and with Helium.
#[rustfmt::skip]
const BASELINES: &[(&str, &[Twist], [f64; 2])] = &[
    (TABLED_JOBS[0], &[], [37.9, 10.6]),
    (TABLED_JOBS[1], &[], [42.9, 9.4]),
    (TABLED_JOBS[2], &[], [116.3, 37.0]),
    (TABLED_JOBS[3], &[], [41.6, 8.0]),
    ("rgb565:321x241:161x121:161x128", &[Twist::Flip], [39.0, 11.0]),
    ("rgb565:320x240:97x73:128x96", &[Twist::Centre], [40.2, 12.8]),
    ("rgb565-be:320x240:150x113", &[Twist::Rgb], [40.0, 12.3]),
    ("rgb565:160x120:224x168", &[], [37.5, 10.2]),
    ("rgb565:320x240:320x240", &[], [27.5, 10.1]),
    ("rgb888:319x239:97x73:97x97", &[Twist::Flip], [46.2, 9.9]),
    ("rgb888:240x320:72x96:96x96", &[Twist::Centre, Twist::Rgb], [44.0, 10.3]),
    ("bgr888:640x480:639x479", &[], [41.2, 7.6]),
    ("rgba8888:640x480:224x168", &[], [41.8, 8.2]),
    ("yuyv:639x479:255x191", &[Twist::Flip], [116.3, 37.2]),
    ("yuyv-full:640x480:96x72:96x96", &[Twist::Centre, Twist::Rgb], [118.2, 40.0]),
    ("uyvy-limited:160x120:201x151", &[], [120.7, 38.3]),
    ("nv12-limited:640x480:256x192", &[], [124.8, 37.2]),
];

#[derive(Debug, PartialEq)]
enum Twist {
    Flip,
    Rgb,
    /// In the middle of gray padding, whose bytes differ from channel to channel.
    Centre,
}

fn job(name: &str, twists: &[Twist]) -> Job {
    let mut shape: Shape = name.parse().unwrap();
    if twists.contains(&Twist::Rgb) {
        shape.recipe.channels = Channels::Rgb;
    }
    if twists.contains(&Twist::Centre) {
        (shape.recipe.anchor, shape.recipe.fill) = (Anchor::Center, Fill::Level(114));
    }
    shape.job(twists.contains(&Twist::Flip)).unwrap()
}

fn check(board: Board) {
    if !can_emulate(board) || !can_detect() {
        return;
    }
    let jobs: Vec<_> = BASELINES.iter().map(|(name, twists, _)| job(name, twists)).collect();
    let measurements = measure(board, board.best_backend(), &jobs).unwrap();
    let mut moved = Vec::new();
    for ((name, twists, baselines), job) in BASELINES.iter().zip(measurements) {
        assert!(job.matches_host, "{name} {twists:?} is not the host's");
        assert!(job.scratch_bytes <= MOST_SCRATCH, "{name} takes {} bytes", job.scratch_bytes);
        let (count, baseline) =
            (job.instructions_per_pixel, baselines[usize::from(board == Board::M55)]);
        // A fall fails too, or a later rise could hide in it.
        if (count - baseline).abs() > TOLERANCE * baseline {
            moved.push(format!("{name} {twists:?} takes {count:.2}, not {baseline}"));
        }
    }
    assert!(moved.is_empty(), "on {board}:\n{}", moved.join("\n"));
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
