//! The core alone gives the host's tensor and boxes, on every board and with each of its back ends.

#[path = "../../core/tests/support/mod.rs"]
#[allow(dead_code, reason = "only the random recipes and frames are needed")]
mod support;

use detprep_core::*;
use detprep_tests::can_emulate;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use support::{noise, plan, seeded, with_format};
use xtask::device::Board;
use xtask::device::kernel::{Job, on_board};

/// `plan` with the choices for which microcontrollers have their own routines.
fn for_a_microcontroller(plan: &Plan) -> Plan {
    let drawn = *plan.recipe();
    let recipe = Recipe {
        filter: Filter::BilinearU8,
        // Half of these keep every level apart, so that no error can hide in the quantising.
        ..if drawn.element == Element::F32 || drawn.grid == Grid::Scale {
            let element = Element::I8 { scale: 1.0, zero_point: -128 };
            Recipe { element, mean: [0.0; 3], deviation: [1.0; 3], ..drawn }
        } else {
            drawn
        }
    };
    let view = View { flip: plan.flipped(), crop: Some(plan.crop()), canvas: None };
    Plan::with_view(&recipe, plan.source(), view).unwrap()
}

prop_compose! {
    fn job()(
        (plan, format) in with_format(prop_oneof![plan(), plan().prop_map(|plan| for_a_microcontroller(&plan))]),
        mut strips in prop::collection::vec(0..20_usize, 0..4),
        last_strip in prop_oneof![Just(1), 1..20_usize],
        gap in prop_oneof![Just(0), 1..6_usize],
        skew in 0..4_usize,
        corners in prop::array::uniform4(0.0..0.5_f32),
        seed: u64,
    ) -> Job {
        strips.push(last_strip);
        let (width, height) = (plan.source().width as f32, plan.source().height as f32);
        let [x1, y1, x2, y2] = corners;
        let bbox = BBox::new(x1 * width, y1 * height, (x1 + x2) * width, (y1 + y2) * height);
        let frame = noise(format.frame_bytes(plan.source()), seed);
        Job { plan, format, frame, strips, gap, skew, bbox }
    }
}

fn jobs() -> impl Iterator<Item = Job> {
    let (mut runner, strategy) = (TestRunner::new(seeded(0)), job());
    std::iter::repeat_with(move || strategy.new_tree(&mut runner).unwrap().current())
}

fn fits_16_kb(job: &Job) -> bool {
    job.plan.tensor_bytes() <= 3000
        && Size::new(40, 40).holds(job.plan.source())
        && Size::new(30, 30).holds(job.plan.resized())
}

/// The positions of the jobs whose answer on the board is not the host's answer to `expected`.
fn differences(board: Board, backend: &str, jobs: &[Job], expected: &[Job]) -> Vec<usize> {
    let answers = on_board(board, backend, jobs).unwrap();
    for (job, (_, cost)) in jobs.iter().zip(&answers) {
        let printed = job.plan.board_scratch_bytes(job.format);
        assert!(cost.scratch_bytes <= printed, "{:?} needs more scratch than {printed}", job.plan);
    }
    (0..jobs.len()).filter(|&at| answers[at].0 != expected[at].on_host().unwrap()).collect()
}

fn check(board: Board, jobs: impl Iterator<Item = Job>) {
    if !can_emulate(board) {
        return;
    }
    let jobs: Vec<_> = jobs.collect();
    for backend in board.backends() {
        if let Some(&first) = differences(board, backend, &jobs, &jobs).first() {
            panic!("{backend} differs on {:#?}", Job { frame: Vec::new(), ..jobs[first].clone() });
        }
    }
}

#[test]
fn cortex_m0() {
    check(Board::M0, jobs().filter(fits_16_kb).take(400));
}

#[test]
fn cortex_m4() {
    check(Board::M4, jobs().take(800));
}

#[test]
fn cortex_m7() {
    check(Board::M7, jobs().skip(800).take(400));
}

#[test]
fn cortex_m55() {
    check(Board::M55, jobs().take(800));
}

/// Rows of several runs, and columns that lie too far apart for Helium's scatter.
#[test]
fn large_turned_tensors() {
    let frame = Size::new(333, 21);
    let job = |(turn, &(_, format)): (Turn, &(&str, PixelFormat))| {
        let resize = Resize::Exact(turn.size(Size::new(270, 9)));
        let canvas = Canvas::Fixed(if turn == Turn::Cw90 {
            Size::new(3200, 270)
        } else {
            Size::new(280, 280)
        });
        let recipe = Recipe { turn, resize, canvas, layout: Layout::Nhwc, ..Recipe::PLAIN };
        Job {
            plan: for_a_microcontroller(&Plan::new(&recipe, frame).unwrap()),
            format,
            frame: noise(format.frame_bytes(frame), 1),
            strips: vec![5],
            gap: 0,
            skew: 1,
            bbox: BBox::new(4.0, 4.0, 20.0, 20.0),
        }
    };
    let turns = [Turn::Cw90, Turn::Cw180, Turn::Cw270].into_iter().cycle();
    check(Board::M55, turns.zip(PixelFormat::NAMED.iter().step_by(4)).map(job));
}

#[test]
fn rv32() {
    check(Board::Rv32, jobs().take(400));
}

#[test]
fn one_changed_byte_is_noticed() {
    if !can_emulate(Board::M4) {
        return;
    }
    let recipe = Recipe { resize: Resize::Exact(Size::new(20, 15)), ..Recipe::PLAIN };
    let plan = for_a_microcontroller(&Plan::new(&recipe, Size::new(40, 30)).unwrap());
    let sound = Job {
        plan,
        format: PixelFormat::Rgb888,
        frame: noise(3 * 40 * 30, 1),
        strips: vec![16],
        gap: 0,
        skew: 0,
        bbox: BBox::new(4.0, 4.0, 20.0, 20.0),
    };
    let mut jobs = [sound.clone(), sound.clone(), sound.clone()];
    let expected = jobs.clone();
    jobs[1].frame[1000] ^= 0x80;
    jobs[2].bbox.x2 = sound.bbox.x2.next_up();

    let [before, after] = [&sound, &jobs[1]].map(|job| job.on_host().unwrap().tensor);
    assert_eq!(before.iter().zip(after).filter(|(before, after)| *before != after).count(), 1);
    assert_eq!(differences(Board::M4, "dsp", &jobs, &expected), [1, 2]);
}
