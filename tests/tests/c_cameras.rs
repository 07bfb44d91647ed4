//! Regions, turns and every pixel format from C, against the host.

use std::fs;
use std::path::Path;

use detprep::Preset;
use detprep::preset::parse_change;
use detprep_core::*;
use detprep_tests::can_compile_c;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use xtask::device::capi::{Library, Processor};

// As in `tests/c/cameras.c`.
const FRAME: Size = Size::new(38, 30);
const REGIONS: [Option<Rect>; 2] = [None, Some(Rect { x: 5, y: 3, size: Size::new(27, 22) })];
const DETECTION: [f32; 4] = [2.5, 1.0, 11.0, 9.25];

const CHANGES: &str = "resize=cover size=[16,12] pad_to=1 layout=nchw turn=270 region=[1,2,30,20]";

fn answers(recipe: &Recipe, noise: &[u8]) -> Vec<u8> {
    let (plan, mut answers) = (Plan::new(recipe, FRAME).unwrap(), Vec::new());
    for &(_, format) in PixelFormat::NAMED {
        let mut scratch = vec![0; plan.scratch_bytes(format)];
        let mut tensor = vec![0_u8; plan.tensor_bytes()];
        let frame = Rows::new(&noise[..format.frame_bytes(FRAME)]);
        Kernel::new(&plan, format, &mut scratch).unwrap().run(frame, &mut tensor).unwrap();
        answers.extend(tensor);
    }
    for BBox { x1, y1, x2, y2 } in [plan.to_source(DETECTION), plan.to_upright(DETECTION)] {
        answers.extend(bytemuck::bytes_of(&[x1, y1, x2, y2]));
    }
    answers
}

#[test]
fn c_gets_the_hosts_tensors_and_boxes() {
    if !can_compile_c() {
        return;
    }
    let changes = CHANGES.split(' ').map(|change| parse_change(change).unwrap());
    let preset = Preset::named("yunet").unwrap().with(changes).unwrap();
    let (printed, mut noise) = (preset.recipe(), vec![0; 4 * FRAME.area() as usize]);
    ChaCha8Rng::seed_from_u64(1).fill_bytes(&mut noise);
    let turns = [Turn::None, Turn::Cw90, Turn::Cw180, Turn::Cw270];
    let varied = turns.map(|turn| REGIONS.map(|region| Recipe { turn, region, ..printed }));
    let recipes = [&printed].into_iter().chain(varied.as_flattened());
    let expected: Vec<_> = recipes.flat_map(|recipe| answers(recipe, &noise)).collect();

    for processor in [Processor::M4, Processor::M55] {
        let folder = tempfile::tempdir().unwrap();
        let library = Library::build(processor, None, folder.path()).unwrap();
        fs::write(folder.path().join("recipe.h"), preset.to_c()).unwrap();
        fs::write(folder.path().join("noise.bin"), &noise).unwrap();
        library.run(Path::new("tests/c/cameras.c")).unwrap();
        assert!(fs::read(folder.path().join("answers.bin")).unwrap() == expected, "{processor}");
    }
}
