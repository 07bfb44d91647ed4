//! The C library, linked by GCC and run in QEMU, against the host.

mod cmake;
mod heads;

use std::fs;
use std::path::Path;
use std::process::Command;

use detprep::Preset;
use detprep::preset::presets;
use detprep_core::*;
use detprep_tests::{can_compile_c, can_emulate};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use xtask::device::Board;
use xtask::device::capi::Processor::{self, *};
use xtask::device::capi::{Example, Library, functions};
use xtask::device::count::measure;
use xtask::device::kernel::Job;

// As in `tests/c/every_call.cpp`.
const SOURCE: Size = Size::new(37, 30);
const VIEW: View = View {
    flip: true,
    crop: Some(Rect { x: 3, y: 2, size: Size::new(21, 17) }),
    canvas: Some(Size::new(26, 20)),
};
const BOX: BBox = BBox::new(1.5, 0.25, 36.75, 29.0);
const STRIDE: usize = 160;

/// The choices that no preset makes.
const OTHER_RECIPES: [&str; 5] = [
    "resize = 'cover'\nsize = [26, 20]\nturn = 90\nfilter = 'bilinear-u8'\nelement = 'u8'\nmean = 0",
    "resize = 'exact'\nsize = [25, 19]\nturn = 180\nregion = [3, 1, 30, 24]",
    "resize = 'exact'\nsize = [31, 23]\nchannels = 'gray'\nelement = 'u8'\nzero_point = 200\nmean = 90",
    "resize = 'none'\npad_to = [50, 40]\nanchor = 'center'\nfill = 7\nlayout = 'nhwc'",
    "short_side = 21\nmax_side = 'none'\nelement = 'i8'\nquant_scale = 1e-7\ndeviation = 2e7\nzero_point = -3",
];

const COMPACT: Option<&str> = Some("rgb565-le");

fn library(processor: Processor, compact: Option<&str>) -> Option<(Library, tempfile::TempDir)> {
    let folder = tempfile::tempdir().unwrap();
    can_compile_c().then(|| (Library::build(processor, compact, folder.path()).unwrap(), folder))
}

fn noise(len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    ChaCha8Rng::seed_from_u64(1).fill_bytes(&mut bytes);
    bytes
}

fn tensor(plan: &Plan, format: PixelFormat, frame: Rows<'_>) -> Vec<u8> {
    let mut scratch = vec![0; plan.scratch_bytes(format)];
    let mut words = vec![0_u32; plan.tensor_bytes().div_ceil(4)];
    let tensor = &mut bytemuck::cast_slice_mut::<_, u8>(&mut words)[..plan.tensor_bytes()];
    Kernel::new(plan, format, &mut scratch).unwrap().run(frame, tensor).unwrap();
    tensor.to_vec()
}

/// What `every_call.cpp` must write for one recipe.
fn answers(recipe: &Recipe, noise: &[u8]) -> Vec<u8> {
    use PixelFormat::{Nv12, Nv21};
    let (plan, mut answers) = (Plan::with_view(recipe, SOURCE, VIEW).unwrap(), Vec::new());
    for &(_, format) in PixelFormat::NAMED {
        let planes = if let Nv12(_) | Nv21(_) = format {
            noise
        } else {
            &noise[..STRIDE * SOURCE.height as usize]
        };
        answers.extend(tensor(&plan, format, Rows::new(&noise[..format.frame_bytes(SOURCE)])));
        answers.extend(tensor(&plan, format, Rows::new(planes).strided(STRIDE)));
    }

    let plan = Plan::new(recipe, SOURCE).unwrap();
    let Rect { x, y, size } = plan.content();
    let sizes = [plan.resized(), Size::new(x, y), size, plan.canvas()]
        .map(|size| [size.width, size.height]);
    let detection = plan.to_tensor(BOX).unwrap();
    let [back, upright] = [plan.to_source(detection), plan.to_upright(detection)]
        .map(|BBox { x1, y1, x2, y2 }| [x1, y1, x2, y2]);
    [&answers, bytemuck::bytes_of(&sizes), bytemuck::bytes_of(&[detection, back, upright])].concat()
}

fn check_every_call(processor: Processor) {
    let Some((library, folder)) = library(processor, None) else { return };
    let named = presets().map(|(name, _)| Preset::named(name).unwrap());
    let presets: Vec<_> = named
        .chain(
            OTHER_RECIPES.map(|text| Preset::from_toml(&format!("version = 1\n{text}")).unwrap()),
        )
        .collect();

    let (mut header, mut list) = (String::new(), String::new());
    for (index, preset) in presets.iter().enumerate() {
        header += &format!("namespace recipe{index} {{\n{}}}\n", preset.to_c());
        list += &format!("&recipe{index}::RECIPE, ");
    }
    header += &format!("const detprep_recipe *const RECIPES[] = {{{list}}};\n");
    let noise = noise(STRIDE * SOURCE.height as usize * 3 / 2);
    fs::write(folder.path().join("recipes.h"), header).unwrap();
    fs::write(folder.path().join("noise.bin"), &noise).unwrap();

    library.run(Path::new("tests/c/every_call.cpp")).unwrap();
    let written = fs::read(folder.path().join("answers.bin")).unwrap();
    let mut rest = &written[..];
    for preset in presets {
        let expected = answers(&preset.recipe(), &noise);
        assert!(
            rest.split_off(..expected.len()) == Some(&expected),
            "{processor}: {}",
            preset.to_c()
        );
    }
    assert!(rest.is_empty());
}

#[test]
fn every_call_on_every_processor() {
    Processor::ALL.into_iter().for_each(check_every_call);
}

#[test]
fn the_library_needs_no_symbol_and_defines_only_its_own() {
    for processor in Processor::ALL {
        let Some((_, folder)) = library(processor, None) else { return };
        let mut nm = Command::new(processor.compiler().unwrap() + "-nm");
        let listing = nm
            .args(["--extern-only", "--format=just-symbols", "libdetprep.a"])
            .current_dir(&folder);
        let symbols = String::from_utf8(listing.output().unwrap().stdout).unwrap();

        let header = fs::read_to_string(folder.path().join("detprep.h")).unwrap();
        let mut declared: Vec<_> = functions(&header).collect();
        declared.sort_unstable();
        assert!(declared.contains(&"detprep_push"));
        assert_eq!(symbols.lines().collect::<Vec<_>>(), declared);
    }
}

#[test]
fn the_flash_does_not_grow_unnoticed() {
    for (compact, most_kib) in [(None, 58), (COMPACT, 27)] {
        let Some((library, _folder)) = library(M4, compact) else { return };
        let flash = library.flash;
        assert!(
            flash.preprocessing <= most_kib << 10 && flash.heads <= 11 << 10,
            "it takes {flash}"
        );
    }
}

#[test]
fn a_compact_library_refuses_other_recipes_and_formats() {
    for (compact, preset) in [(COMPACT, "detr"), (Some("yuyv-full"), "yunet")] {
        let Some((library, _folder)) = library(M4, compact) else { return };
        let example =
            Example { recipe_h: Preset::named(preset).unwrap().to_c(), frame: Vec::new() };
        let error = library.run_example(&example).unwrap_err();
        assert!(error.to_string().contains("not built for the recipe or format"), "{error}");
    }
}

#[test]
fn the_example_is_as_exact_and_about_as_fast_as_rust() {
    for (processor, board, compact) in
        [(M4, Board::M4, None), (M4, Board::M4, COMPACT), (M55, Board::M55, None)]
    {
        if !can_emulate(board) {
            return;
        }
        let Some((library, folder)) = library(processor, compact) else { return };
        let (preset, format, source) =
            (Preset::named("yunet").unwrap(), PixelFormat::Rgb565Le, Size::new(320, 240));
        let (plan, frame) =
            (Plan::new(&preset.recipe(), source).unwrap(), noise(format.frame_bytes(source)));

        let printed = library
            .run_example(&Example { recipe_h: preset.to_c(), frame: frame.clone() })
            .unwrap();
        assert!(
            fs::read(folder.path().join("tensor.bin")).unwrap()
                == tensor(&plan, format, Rows::new(&frame))
        );
        assert!(printed.contains("left edge: 100\n"), "{printed}");

        let instructions = printed.lines().find_map(|line| line.strip_prefix("instructions: "));
        let in_c = instructions.unwrap().parse::<f64>().unwrap() / plan.crop().size.area() as f64;
        let job = Job { plan, format, frame, strips: vec![16], gap: 0, skew: 0, bbox: BOX };
        let in_rust =
            measure(board, board.best_backend(), &[job]).unwrap()[0].instructions_per_pixel;
        assert!(
            (in_c / in_rust - 1.0).abs() < 0.05,
            "{in_c} instructions a pixel in C, {in_rust} in Rust"
        );
    }
}
