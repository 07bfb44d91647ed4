//! Recipe files: what is printed reads back, and what is wrong is named with its line.

use detprep::detprep_core::{Error as CoreError, PixelFormat, Rows, Size};
use detprep::preset::presets;
use detprep::{Error, Preparer, Preset};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

#[test]
fn every_preset_reads_back_from_its_printed_form() {
    for (name, _) in presets() {
        let preset = Preset::named(name).unwrap();
        assert_eq!(Preset::from_toml(&preset.to_toml()).unwrap().to_table(), preset.to_table());
    }
}

#[test]
fn a_version_1_file_opens_and_its_missing_keys_keep_their_defaults() {
    let stored = Preset::from_toml(include_str!("../stored/recipe-v1.toml")).unwrap();
    assert_eq!(stored, Preset::from_toml("version = 1").unwrap());
}

#[test]
fn a_wrong_key_or_value_is_named_with_its_line() {
    for (line, expected) in [
        ("shortside = 5", "shortside: unknown key"),
        ("[resize]", "resize: "),
        ("filter = \"cubic\"", "filter: unknown variant `cubic`"),
        ("filter = cubic", "filter = cubic"),
        ("short_side = 0", "short_side: "),
        ("short_side = -3", "short_side: "),
        ("short_side = []", "short_side: the list is empty"),
        ("max_side = 70000", "max_side: "),
        ("mean = [1, 2]", "mean: expected one number or three"),
        ("mean = nan", "mean: "),
        ("deviation = [1, 0, 1]", "deviation: "),
        ("fill = 256", "fill: expected \"zero\" or"),
        ("pad_to = 0", "pad_to: "),
        ("zero_point = 3", "zero_point: it has no effect unless"),
        ("zero_point = 200\nelement = \"i8\"", "zero_point: expected -128 to 127"),
        ("pad_to = [32, 32]\nresize = \"fit\"", "pad_to: 32x32 cannot hold"),
        ("camera = \"rgb565\"", "rgb565-le"),
        ("turn = 45", "turn: expected 0, 90, 180 or 270"),
        ("region = [1, 2, 3]", "region: "),
        ("region = [1, 2, 0, 4]", "region: expected [x, y, width, height]"),
        ("pad_to = [32, 32]\nresize = \"cover\"", "pad_to: 32x32 cannot hold"),
        ("version = 1", "duplicate key"),
    ] {
        let message =
            Preset::from_toml(&format!("version = 1\n\n{line}\n")).unwrap_err().to_string();
        assert!(message.starts_with("line 3: ") && message.contains(expected), "{message}");
    }
    for (text, expected) in [("version = 2", "reads version 1, not 2"), ("", "version: missing")] {
        assert!(Preset::from_toml(text).unwrap_err().to_string().contains(expected));
    }
}

#[test]
fn a_file_from_windows_reads_the_same() {
    let (folder, preset) = (tempfile::tempdir().unwrap(), Preset::named("yolo").unwrap());
    let text = format!("\u{feff}{}", preset.to_toml().replace('\n', "\r\n"));
    let utf16 = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.into_bytes(), utf16] {
        let path = folder.path().join("recipe.toml");
        std::fs::write(&path, bytes).unwrap();
        assert_eq!(Preset::load(&path).unwrap(), preset);
    }
}

const VALUES: &[&str] = &[
    "0",
    "1",
    "-1",
    "7",
    "90",
    "255",
    "65536",
    "9999999999999",
    "1e-44",
    "1e300",
    "inf",
    "[]",
    "[3, 5]",
    "[1, 2, 3]",
    "[1, 1, 2, 2]",
    "[4, 0, 9, 1]",
    "[[1]]",
    "true",
    "{}",
    "[{}]",
    "\"ssd-train\"",
    "[{ step = \"mixup\", beta = 0 }]",
    "\"\"",
    "\"none\"",
    "\"size\"",
    "\"gray\"",
    "\"i8\"",
    "\"exact\"",
    "\"cover\"",
    "\"fixed-ratio\"",
    "\"nv12-full\"",
    "\"center\"",
    "\"\\u001b[2J\"",
    "\"",
    "1979-05-27",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_mutated_recipe_works_or_is_refused(
        name in select(presets().map(|preset| preset.0).collect::<Vec<_>>()),
        edits in prop::collection::vec((any::<Index>(), select(VALUES)), 1..3),
    ) {
        let text = Preset::named(name).unwrap().to_toml().replace("800", "20").replace("600", "20").replace("640", "20");
        // A list of steps goes on one line, so that an edit replaces all of it.
        let text = text.replace("\n ", " ").replace("\n]", "]");
        let mut lines: Vec<_> = text.lines().filter(|line| line.contains(" = ")).map(String::from).collect();
        for (index, value) in edits {
            let line = index.get_mut(&mut lines);
            *line = format!("{} = {value}", line.trim_start_matches("# ").split(' ').next().unwrap());
        }
        match Preset::from_toml(&lines.join("\n")) {
            Ok(preset) => {
                let frame = Rows::new(&[9; 5 * 3]);
                match Preparer::default().frame(frame, PixelFormat::Gray8, Size::new(5, 3), &preset) {
                    Ok(batch) => prop_assert_eq!(batch.data.bytes().len(), batch.plans[0].tensor_bytes()),
                    // Only what depends on the image may come to light this late.
                    Err(error) => prop_assert!(
                        matches!(error, Error::Pixels(CoreError::CanvasTooSmall { .. } | CoreError::TensorTooLarge { .. } | CoreError::BadRegion(_))),
                        "{:?}", error
                    ),
                }
            }
            Err(error) => prop_assert!(error.line.is_some() && !error.to_string().contains('\u{1b}'), "{}", error),
        }
    }
}
