//! `cargo xtask run`: finds the objects in photos, on an emulated board.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use detprep_core::{BBox, Size};
use detprep_heads::{Detection, Kind};

use super::application::{self, BOARDS, Costs};
use super::{Board, Choice, Format, Photo, Setting, dump, wheels};

const MAX_FRAME_PIXELS: u64 = 1 << 24;

/// Find the objects in photos, on an emulated microcontroller
#[derive(clap::Args)]
pub struct Run {
    /// JPEG or PNG files [default: scikit-image's astronaut]
    #[arg(value_name = "PHOTO")]
    photos: Vec<PathBuf>,
    /// The board's processor
    #[arg(long, default_value = "m4", value_parser = board_parser())]
    board: Board,
    /// What the board's camera delivers
    #[arg(long, default_value = "rgb565")]
    format: Format,
    /// The size of its frames
    #[arg(long, value_name = "WxH", default_value = "320x240", value_parser = detprep::preset::parse_size)]
    frame: Size,
    /// Write the photo with the objects outlined
    #[arg(long, value_name = "PNG")]
    out: Option<PathBuf>,
    /// Write the frame, and the model's input and outputs. Several photos go to DIR/0, DIR/1...
    #[arg(long, value_name = "DIR")]
    dump: Option<PathBuf>,
    /// Print one line of JSON for each photo
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    choice: Choice,
}

fn board_parser() -> impl TypedValueParser<Value = Board> {
    PossibleValuesParser::new(BOARDS.iter().filter_map(Board::to_possible_value))
        .try_map(|name| Board::from_str(&name, false))
}

/// What the board found in a photo.
struct Report<'a> {
    path: &'a Path,
    size: Size,
    detections: Vec<Detection>,
    matches_host: bool,
    costs: Costs,
}

impl Run {
    /// Runs the task. It fails if the board's bytes are not the host's.
    pub fn run(mut self) -> Result<()> {
        if self.photos.is_empty() {
            self.photos.push(wheels::file(wheels::DEFAULT_PHOTO)?);
        }
        ensure!(self.out.is_none() || self.photos.len() == 1, "--out draws one photo");
        let is_small = self.frame.area() <= MAX_FRAME_PIXELS;
        ensure!(
            is_small,
            "a frame of {} is past the limit of {MAX_FRAME_PIXELS} pixels",
            self.frame
        );
        let setting = Setting::new(&self.choice, self.format, self.frame)?;
        let turn = setting.preset.input.turn;
        let shoot = |path: &PathBuf| -> Result<_> {
            let shot = Photo::read(path)?.shoot(self.format, self.frame, turn);
            shot.with_context(|| format!("cannot make a frame of {}", path.display()))
        };
        let (frames, plans): (Vec<_>, Vec<_>) =
            self.photos.iter().map(shoot).collect::<Result<_>>()?;
        let frames: Vec<_> = frames.into_iter().map(Some).collect();

        let run = application::on_board(self.board, &setting, &frames)?;
        let on_host = application::on_host(&setting, &frames)?;
        for (number, (path, plan)) in self.photos.iter().zip(plans).enumerate() {
            let Some(answer) = &run.answers[number] else {
                let reason = run.log.lines().find(|line| line.contains("dropped"));
                bail!("the board dropped {}:\n{}", path.display(), reason.unwrap_or(&run.log));
            };
            let in_photo = |found: &Detection| {
                let BBox { x1, y1, x2, y2 } = turn.bbox(found.bbox, self.frame);
                let bbox = plan.to_source([x1, y1, x2, y2]);
                (bbox.x1 < bbox.x2 && bbox.y1 < bbox.y2).then_some(Detection { bbox, ..*found })
            };
            let detections = answer.detections.iter().filter_map(in_photo).collect();
            let (matches_host, costs) = (run.answers[number] == on_host[number], run.costs[number]);
            let report = Report { path, size: plan.source(), detections, matches_host, costs };
            if self.json {
                print_json(&setting, &report)
            } else {
                self.print_text(&setting, &report)
            }

            if let Some(folder) = &self.dump {
                let folder =
                    if frames.len() == 1 { folder } else { &folder.join(number.to_string()) };
                let frame = frames[number].as_deref().unwrap_or_default();
                let written = dump::write(folder, &setting.compiled, frame, answer);
                written.with_context(|| format!("cannot write to {}", folder.display()))?;
            }
            if let Some(out) = &self.out {
                draw(&report, out)?;
            }
        }
        ensure!(run.answers == on_host, "the board's tensor, outputs or boxes are not the host's");
        if !self.json {
            println!("The tensor, the outputs and the boxes equal the host's, byte for byte.");
        }
        Ok(())
    }

    fn print_text(&self, setting: &Setting, report: &Report<'_>) {
        let name = detprep::fault::printable(
            &report.path.file_name().unwrap_or_default().to_string_lossy(),
        );
        let kind = setting.head.map(|head| head.kind);
        let head =
            kind.map_or("no head".into(), |kind| format!("the head {}", serde_json::json!(kind)));
        println!(
            "{name} ({}) as {} on {}, with {head}",
            report.size,
            self.format.name(),
            self.board
        );
        for &Detection { bbox: BBox { x1, y1, x2, y2 }, score, class } in &report.detections {
            let what =
                if kind == Some(Kind::Yunet) { "face".into() } else { format!("class {class}") };
            println!("  {what} from ({x1:.0}, {y1:.0}) to ({x2:.0}, {y2:.0}), score {score:.2}");
        }
        if report.detections.is_empty() && kind.is_some() {
            println!("  nothing found");
        }
        let [prepare, detect] =
            [report.costs.prepare, report.costs.detect].map(|count| count as f64 / 1e6);
        let arena = setting.detector().arena_bytes() as f64 / 1024.0;
        println!(
            "Instructions: {prepare:.2} M to prepare, {detect:.2} M to detect. Arena: {arena:.1} KiB."
        );
    }
}

fn print_json(setting: &Setting, report: &Report<'_>) {
    let Report { detections, costs, .. } = report;
    let row = |&Detection { bbox, score, .. }| [bbox.x1, bbox.y1, bbox.x2, bbox.y2, score];
    let json = serde_json::json!({
        "boxes": detections.iter().map(row).collect::<Vec<_>>(),
        "classes": detections.iter().map(|found| found.class).collect::<Vec<_>>(),
        "matches_host": report.matches_host,
        "arena_bytes": setting.detector().arena_bytes(),
        "instructions": { "prepare": costs.prepare, "detect": costs.detect, "network": costs.network },
    });
    println!("{json}");
}

fn draw(report: &Report<'_>, out: &Path) -> Result<()> {
    let mut photo = Photo::read(report.path)?;
    report.detections.iter().for_each(|found| photo.outline(found.bbox));
    photo.0.save(out).with_context(|| format!("cannot write {}", out.display()))
}
