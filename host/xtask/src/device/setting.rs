//! What the application is built with: a model, its recipe and head, and a camera.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::ValueEnum;
use detprep::Preset;
use detprep::model::{Compiled, Tflite};
use detprep::preset::{Change, parse_change};
use detprep_app::Detector;
use detprep_core::Size;
use detprep_heads::{Head, Kind};

use super::{Format, wheels, yunet};

/// The options that choose a detector.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Detector")]
pub struct Choice {
    /// A full-int8 model [default: YuNet-s, which finds faces]
    #[arg(long, value_name = "FILE.tflite")]
    pub model: Option<PathBuf>,
    /// Its recipe's file, or a preset [default: that of `detprep recipe --model`]
    #[arg(long, value_name = "FILE")]
    pub recipe: Option<PathBuf>,
    /// Change one key of the recipe, as in `--set deviation=255`
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = parse_change)]
    pub changes: Vec<Change>,
    /// What its outputs mean [default: the one of fomo, yolo and yunet that their shapes suit]
    #[arg(long)]
    pub head: Option<HeadName>,
    /// The least score of a box [default: the head's usual one]
    #[arg(long, value_name = "SCORE")]
    pub min_score: Option<f32>,
    /// The most boxes in a frame. A frame with more is an error
    #[arg(long, value_name = "N", default_value_t = MAX_BOXES)]
    pub max_boxes: u16,
}

const MAX_BOXES: u16 = 300;

/// A head, or none.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
#[allow(missing_docs)]
pub enum HeadName {
    Fomo,
    Yolo,
    YoloPixels,
    YoloEndToEnd,
    Yunet,
    None,
}

impl HeadName {
    fn kind(self) -> Option<Kind> {
        match self {
            Self::Fomo => Some(Kind::Fomo),
            Self::Yolo => Some(Kind::Yolo),
            Self::YoloPixels => Some(Kind::YoloPixels),
            Self::YoloEndToEnd => Some(Kind::YoloEndToEnd),
            Self::Yunet => Some(Kind::Yunet),
            Self::None => None,
        }
    }
}

impl Default for Choice {
    fn default() -> Self {
        Self {
            model: None,
            recipe: None,
            changes: Vec::new(),
            head: None,
            min_score: None,
            max_boxes: MAX_BOXES,
        }
    }
}

/// A detector whose parts fit each other, and its camera.
pub struct Setting {
    /// The model's file, unless it is the default one.
    pub file: Option<PathBuf>,
    /// The model.
    pub compiled: Compiled,
    /// Its recipe.
    pub preset: Preset,
    /// Its head.
    pub head: Option<Head>,
    /// The most boxes in a frame.
    pub max_boxes: usize,
    /// What the camera delivers.
    pub format: Format,
    /// The size of its frames.
    pub frame: Size,
}

/// The bytes that a board has left for a detector, once the firmware has its own.
#[derive(Clone, Copy)]
pub(super) struct Room {
    pub flash: usize,
    pub ram: usize,
}

impl Setting {
    /// Reads and compiles what was chosen.
    pub fn new(choice: &Choice, format: Format, frame: Size) -> Result<Self> {
        let path = choice.model.clone().map_or_else(yunet::file, Ok)?;
        let tflite = Tflite::read(&path)?;
        let (compiled, input) = (tflite.compile()?, tflite.image()?.size);
        let base =
            choice.recipe.as_deref().or(choice.model.is_none().then_some(Path::new("yunet")));
        let (preset, notes) = tflite.recipe_with_notes(base, &choice.changes)?;
        notes.iter().for_each(|note| eprintln!("note: {note}"));
        let head = head(choice, &compiled, input).with_context(|| path.display().to_string())?;
        let plan = compiled.model().plan(&preset.recipe(), frame);
        plan.with_context(|| format!("cannot use a frame of {frame}"))?;
        let (file, max_boxes) = (choice.model.clone(), choice.max_boxes.into());
        Ok(Self { file, compiled, preset, head, max_boxes, format, frame })
    }

    /// The default detector, behind a QVGA camera.
    pub fn yunet(format: Format) -> Result<Self> {
        Self::new(&Choice::default(), format, super::QVGA)
    }

    /// The detector, to run here.
    pub fn detector(&self) -> Detector<'_> {
        Detector::new(self.compiled.model(), &self.preset.recipe(), self.head, self.frame)
    }

    /// Refuses a detector that does not fit. `camera_bytes` are for the frames.
    pub(super) fn check_room(&self, board: &str, room: Room, camera_bytes: usize) -> Result<()> {
        let name = self.file.as_deref().unwrap_or(Path::new("YuNet")).display();
        let (detector, flash) = (self.detector(), size_of_val(self.compiled.words()));
        ensure!(
            flash <= room.flash,
            "{name} does not fit the {board}: it takes {flash} bytes of flash, and {} are free",
            room.flash
        );
        let boxes = self.max_boxes * size_of::<detprep_heads::Detection>();
        let others = camera_bytes + detector.scratch_bytes(self.format.encoding()) + boxes;
        let (arena, free) = (detector.arena_bytes(), room.ram.saturating_sub(others));
        ensure!(
            arena <= free,
            "{name} does not fit the {board}: its arena takes {arena} bytes of RAM, and {free} are \
             free beside {others} for frames of {} and their boxes",
            self.frame
        );
        Ok(())
    }

    /// Writes the constants that a board's program includes, to a file named after them.
    pub(super) fn write(&self) -> Result<PathBuf> {
        let Self { max_boxes, frame: Size { width, height }, .. } = self;
        let head = self.head.map_or("None".into(), |Head { kind, min_score, max_overlap }| {
            let thresholds = format!("min_score: {min_score:?}, max_overlap: {max_overlap:?}");
            format!(
                "Some(detprep_heads::Head {{ kind: detprep_heads::Kind::{kind:?}, {thresholds} }})"
            )
        });
        let (recipe, model) = (self.preset.to_rust(), self.compiled.to_rust());
        let encoding = self.format.encoding();
        let source = format!(
            "{recipe}{model}
const FRAME_SIZE: detprep_core::Size = detprep_core::Size::new({width}, {height});
const DETECTOR: detprep_app::Detector<'static> = detprep_app::Detector::new(MODEL, &RECIPE, {head}, FRAME_SIZE);
const MAX_BOXES: usize = {max_boxes};
#[allow(unused_imports)]
const ENCODING: detprep_app::Encoding = {{
    use detprep_app::Encoding::*;
    use detprep_core::{{PixelFormat::*, YuvRange::*}};
    {encoding:?}
}};
"
        );
        let path = wheels::derived_path("detectors/detector", &source).with_extension("rs");
        if !path.exists() {
            detprep::output::write_whole(&path, |file| file.write_all(source.as_bytes()))?;
        }
        Ok(path)
    }
}

fn head(choice: &Choice, compiled: &Compiled, input: Size) -> Result<Option<Head>> {
    let shapes: Vec<_> = compiled.outputs.iter().map(|output| &output.shape[..]).collect();
    let check = |kind| {
        let usual = Head::new(kind);
        let head = Head { min_score: choice.min_score.unwrap_or(usual.min_score), ..usual };
        head.check(input, &shapes)
            .map(|()| head)
            .map_err(|why| anyhow!("its outputs are {shapes:?}: {why}"))
    };
    if let Some(name) = choice.head {
        return name.kind().map(check).transpose();
    }
    let suits = |&kind: &Kind| Head::new(kind).check(input, &shapes).is_ok();
    match [Kind::Fomo, Kind::Yolo, Kind::Yunet].into_iter().find(suits) {
        Some(kind) => check(kind).map(Some),
        None => bail!(
            "its outputs are {shapes:?}: name a --head to hear why that does not suit them, or give `--head none`"
        ),
    }
}
