//! A damaged model is an error or still a model, and never a panic or a huge allocation.

use std::fs;

use detprep::model::Tflite;
use detprep_tests::can_use_litert;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use xtask::device::litert;

#[global_allocator]
static HEAP: peak_alloc::PeakAlloc = peak_alloc::PeakAlloc;

/// Numbers that break sizes, offsets and scales.
const AWKWARD: [u32; 10] =
    [0, 1, 2, 255, 1 << 12, 1 << 16, 1 << 24, 0x7f80_0000, 0x7fff_ffff, u32::MAX];

/// Whether the file compiles. If it does and is small, it must run too.
fn survives(bytes: Vec<u8>) -> bool {
    let file = Tflite::from_bytes("damaged.tflite", bytes);
    drop(file.recipe(None, &[]));
    match file.compile() {
        Ok(model) if model.multiply_adds < 100_000 && model.model().arena_bytes() < 20_000 => {
            let outputs = model.run(&vec![-7; model.input.shape.iter().product()]);
            assert_eq!(
                outputs.len(),
                model
                    .outputs
                    .iter()
                    .map(|port| port.shape.iter().product::<usize>())
                    .sum::<usize>()
            );
        }
        Ok(_) => {}
        Err(error) => {
            assert!(error.to_string().starts_with("damaged.tflite: "));
            return false;
        }
    }
    true
}

#[test]
fn seeded_damage() {
    if !can_use_litert() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    litert::models(["random", folder.path().to_str().unwrap(), "--count", "150"]).unwrap();
    let mut cases: Vec<_> =
        fs::read_dir(&folder).unwrap().map(|case| case.unwrap().path()).collect();
    cases.sort();
    let (mut random, mut outcomes) = (ChaCha8Rng::seed_from_u64(0), [0; 2]);
    for case in cases {
        let sound = fs::read(case.join("model.tflite")).unwrap();
        survives(sound[..random.random_range(0..sound.len())].to_vec());
        for _ in 0..60 {
            let mut bytes = sound.clone();
            let word = &mut bytes.as_chunks_mut::<4>().0[random.random_range(0..sound.len() / 4)];
            *word = match random.random_range(0..3) {
                0 => AWKWARD[random.random_range(0..AWKWARD.len())],
                1 => u32::from_le_bytes(*word).wrapping_add_signed(random.random_range(-4..=4)),
                _ => u32::from_le_bytes(*word) ^ 1 << random.random_range(0..32),
            }
            .to_le_bytes();
            outcomes[usize::from(survives(bytes))] += 1;
        }
    }
    assert!(outcomes.iter().all(|&count| count > 1000), "{outcomes:?} were refused and compiled");
    assert!(HEAP.peak_usage_as_mb() < 200.0, "{} MB", HEAP.peak_usage_as_mb());
}
