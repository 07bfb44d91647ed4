//! Every processor decodes to the host's bytes. `tests/c/heads.cpp` calls the C API in QEMU.

use std::fs;
use std::path::Path;

use detprep_core::{BBox, Plan, Recipe, Resize, Size};
use detprep_heads::{Detection, Error, Head, Kind, Output};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use xtask::device::capi::Processor;

use crate::library;

// As in `heads.cpp`.
const FRAME: Size = Size::new(320, 240);
const CAPACITY: usize = 16;
const KINDS: [Kind; 5] =
    [Kind::Fomo, Kind::Yolo, Kind::YoloPixels, Kind::YoloEndToEnd, Kind::Yunet];

const INPUT: Size = Size::new(160, 128);

/// An output of bytes, with what is needed to read it.
struct Tensor {
    shape: Vec<usize>,
    bytes: Vec<u8>,
    scale: f32,
    zero_point: i32,
}

/// Outputs in which `percent` of the scores are high.
fn tensors(kind: Kind, percent: u32, rng: &mut ChaCha8Rng) -> Vec<Tensor> {
    let mut tensor = |shape: &[usize], scale, zero_point, is_score: fn(usize) -> bool| {
        let bytes = (0..shape.iter().product()).map(|at| match is_score(at) {
            true if rng.next_u32() % 100 >= percent => 0,
            _ => 8 + (rng.next_u32() % 248) as u8,
        });
        Tensor { shape: shape.into(), bytes: bytes.collect(), scale, zero_point }
    };
    match kind {
        Kind::Fomo => vec![tensor(&[1, 16, 20, 3], 1.0 / 256.0, 0, |_| true)],
        Kind::Yunet => [(16, 20), (8, 10), (4, 5)]
            .into_iter()
            .flat_map(|(rows, columns)| {
                [
                    tensor(&[1, rows, columns, 1], 0.011, 33, |_| false),
                    tensor(&[1, rows, columns, 1], 0.079, 119, |_| true),
                    tensor(&[1, rows, columns, 4], 0.0165, 84, |_| false),
                ]
            })
            .collect(),
        _ => vec![tensor(&[1, 7, 420], 1.0 / 255.0, 0, |at| at >= 4 * 420)],
    }
}

/// Appends one job to the `words` that the program reads, and the host's result to `answers`.
fn add_job(
    kind: Kind,
    tensors: &[Tensor],
    as_floats: bool,
    words: &mut Vec<u32>,
    answers: &mut Vec<u32>,
) {
    let number = 1 + KINDS.iter().position(|&own| own == kind).unwrap() as u32;
    words.extend([number, INPUT.width, INPUT.height, tensors.len() as u32]);
    for Tensor { shape, bytes, scale, zero_point } in tensors {
        let (element, data): (_, Vec<_>) = if as_floats {
            let real = |&byte| (i32::from(byte) - zero_point) as f32 * scale;
            (0, bytes.iter().map(real).map(f32::to_bits).collect())
        } else {
            (2, bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
        };
        words.extend([element, shape.len() as u32]);
        words.extend((0..4).map(|at| shape.get(at).map_or(0, |&side| side as u32)));
        words.extend([scale.to_bits(), *zero_point as u32, 4 * data.len() as u32]);
        words.extend(data);
    }

    let plan = Plan::new(&Recipe { resize: Resize::Exact(INPUT), ..Recipe::PLAIN }, FRAME).unwrap();
    let outputs =
        tensors.iter().map(|own| Output::u8(&own.bytes, &own.shape, own.scale, own.zero_point));
    let mut storage = [Detection::EMPTY; CAPACITY];
    let (are_too_many, kept) =
        match Head::new(kind).decode(&Vec::from_iter(outputs), &plan, &mut storage) {
            Err(Error::TooMany { kept }) => (1, kept),
            found => (0, found.unwrap().len()),
        };
    assert!(kept > 0);
    answers.push(are_too_many);
    for &Detection { bbox: BBox { x1, y1, x2, y2 }, score, class } in &storage[..kept] {
        answers.extend([x1, y1, x2, y2, score].map(f32::to_bits));
        answers.push(class);
    }
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

#[test]
fn every_processor_gives_the_hosts_bytes() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let (mut jobs, mut answers) = (vec![0], Vec::new());
    for kind in [Kind::Fomo, Kind::Yolo, Kind::Yunet] {
        for (percent, as_floats) in [(1, false), (2, true), (5, false), (40, true), (90, false)] {
            add_job(kind, &tensors(kind, percent, &mut rng), as_floats, &mut jobs, &mut answers);
            jobs[0] += 1;
        }
    }
    for processor in Processor::ALL {
        let Some((library, folder)) = library(processor, None) else { return };
        fs::write(folder.path().join("jobs.bin"), bytes(&jobs)).unwrap();
        library.run(Path::new("tests/c/heads.cpp")).unwrap();
        assert!(
            fs::read(folder.path().join("answers.bin")).unwrap() == bytes(&answers),
            "{processor}"
        );
    }
}
