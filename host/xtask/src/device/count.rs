//! `cargo xtask count`: the core's instructions for each resized pixel, on an emulated board.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use detprep::Preset;
use detprep::preset::{Camera, Change, parse_change, parse_size};
use detprep_core::{
    BBox, Element, Filter, Layout, PixelFormat, Plan, Recipe, Resize, Size, View, YuvRange,
};

use super::kernel::{self, Job};
use super::{Board, Photo, wheels};

const STRIP_ROWS: usize = 16;

/// The counted recipe, without its sizes.
const COUNTED: &str = r#"
version = 1
resize = "exact"
grid = "sizes"
filter = "bilinear-u8"
element = "i8"
layout = "nhwc"
boxes = "corners"
"#;

/// The jobs on which other libraries were measured.
pub const TABLED_JOBS: [&str; 4] = [
    "rgb565:320x240:160x120:160x128",
    "rgb888:320x240:96x72:96x96",
    "yuyv:640x480:256x192",
    "rgb888:320x240:224x168",
];

/// Their recorded counts on those jobs, from gcc 12 at `-O3`. The last is of resizing alone.
type Peer = (&'static str, [Option<f64>; 4]);

const M4_PEERS: &[Peer] = &[
    ("Edge Impulse", [Some(163.0), Some(100.0), Some(258.0), Some(87.0)]),
    ("Alif", [Some(121.0), Some(87.0), Some(323.0), Some(74.0)]),
    ("OpenMV", [Some(101.0), None, Some(292.0), None]),
    ("CMSIS-CV", [None, Some(219.0), None, Some(207.0)]),
];
const M55_PEERS: &[Peer] = &[
    ("ST IPL", [Some(24.6), Some(19.6), Some(82.0), Some(17.4)]),
    ("Alif", [Some(51.0), Some(31.0), Some(94.0), Some(29.0)]),
];

/// Count the instructions from a camera's frame to an int8 tensor, on an emulated microcontroller
#[derive(clap::Args)]
pub struct Count {
    /// The board's processor
    #[arg(long, default_value = "m4")]
    board: Board,
    /// The format and the source, resized and padded sizes [default: four jobs, beside other libraries]
    ///
    /// The format is rgb565, rgb888, yuyv, or any that a recipe's `camera` can name.
    #[arg(long, value_name = "FORMAT:WxH:WxH[:WxH]")]
    job: Option<Shape>,
    /// Change a key of the counted recipe, as in channels=gray, layout=nchw or turn=90
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = parse_change)]
    changes: Vec<Change>,
    /// Mirror the frame
    #[arg(long)]
    flip: bool,
    /// The instruction set: scalar, dsp or helium [default: the board's best]
    #[arg(long)]
    backend: Option<String>,
    /// Print one JSON object for each job
    #[arg(long)]
    json: bool,
}

/// A job as the command line names it: the 8-bit filter, to NHWC int8 BGR minus Caffe's means.
#[derive(Clone, Debug)]
pub struct Shape {
    name: String,
    format: PixelFormat,
    source: Size,
    preset: Box<Preset>,
}

/// What a job took.
#[derive(Clone, Copy, Debug)]
pub struct Measurement {
    /// For each resized pixel, without the set-up.
    pub instructions_per_pixel: f64,
    /// The instructions to make the plan and the kernel.
    pub setup_instructions: u32,
    /// Without the caller's strip of rows.
    pub scratch_bytes: usize,
    /// Whether the tensor and a box have the host's bytes.
    pub matches_host: bool,
}

impl FromStr for Shape {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        let (format, sizes) = name.split_once(':').unwrap_or((name, ""));
        let Camera(format) = match format {
            "rgb565" => Camera(PixelFormat::Rgb565Le),
            "yuyv" => Camera(PixelFormat::Yuyv(YuvRange::Limited)),
            name => name.parse().map_err(anyhow::Error::msg)?,
        };
        let sizes = sizes.split(':').map(parse_size).collect::<Result<Vec<_>, _>>().ok();
        let (source, resized, padded) = match sizes.as_deref() {
            Some(&[source, resized]) => (source, resized, resized),
            Some(&[source, resized, padded]) => (source, resized, padded),
            _ => bail!("two or three sizes must follow the format, as in {}", TABLED_JOBS[0]),
        };
        let sides = |size: Size| format!("[{}, {}]", size.width, size.height);
        let (size, pad_to) = (sides(resized), sides(padded));
        let preset = Preset::from_toml(&format!("{COUNTED}size = {size}\npad_to = {pad_to}"))?;
        Plan::new(&preset.recipe(), source)?;
        Ok(Self { name: name.to_owned(), format, source, preset: preset.into() })
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.name)
    }
}

impl Shape {
    /// This job with some keys of its recipe changed. Gray takes the green mean.
    pub fn with(self, changes: &[Change]) -> Result<Self> {
        let is_gray = changes.contains(&("channels".into(), "gray".into()));
        let one_mean = is_gray.then(|| ("mean".into(), self.preset.input.mean.0[1].into()));
        let preset = self.preset.with(one_mean.into_iter().chain(changes.iter().cloned()))?;
        Ok(Self { preset: preset.into(), ..self })
    }

    /// A photo stretched to the source's size, in strips of 16 rows.
    pub fn job(&self, flip: bool) -> Result<Job> {
        let stretch = Recipe {
            resize: Resize::Exact(self.source),
            filter: Filter::Antialiased,
            element: Element::U8 { scale: 1.0, zero_point: 0 },
            layout: Layout::Nhwc,
            ..Recipe::PLAIN
        };
        let photo = Photo::sample(wheels::DEFAULT_PHOTO)?;
        let rgb = photo.prepare(&Plan::new(&stretch, photo.size())?)?;
        let mut frame = vec![0; self.format.frame_bytes(self.source)];
        self.format.encode(&rgb, self.source, &mut frame)?;
        Ok(Job {
            plan: Plan::with_view(
                &self.preset.recipe(),
                self.source,
                View { flip, ..View::WHOLE },
            )?,
            format: self.format,
            frame,
            strips: vec![STRIP_ROWS],
            gap: 0,
            skew: 0,
            bbox: BBox::new(0.0, 0.0, self.source.width as f32, self.source.height as f32),
        })
    }
}

/// Runs `jobs` on one of the board's back ends, and compares them with the host.
pub fn measure(board: Board, backend: &str, jobs: &[Job]) -> Result<Vec<Measurement>> {
    let results = jobs.iter().zip(kernel::on_board(board, backend, jobs)?);
    let measurements = results.map(|(job, (answer, cost))| {
        Ok(Measurement {
            instructions_per_pixel: f64::from(cost.frame) / job.plan.crop().size.area() as f64,
            setup_instructions: cost.setup,
            scratch_bytes: cost.scratch_bytes,
            matches_host: answer == job.on_host()?,
        })
    });
    measurements.collect()
}

impl Count {
    /// Runs the task. It fails if the board's bytes are not the host's.
    pub fn run(self) -> Result<()> {
        let (board, backends) = (self.board, self.board.backends());
        let backend = self.backend.as_deref().unwrap_or(board.best_backend());
        ensure!(backends.contains(&backend), "{board} has the back ends {}", backends.join(", "));
        let shapes = match &self.job {
            Some(shape) => vec![shape.clone()],
            None => TABLED_JOBS.into_iter().map(str::parse).collect::<Result<_>>()?,
        };
        let job = |shape: &Shape| shape.clone().with(&self.changes)?.job(self.flip);
        let jobs = shapes.iter().map(job).collect::<Result<Vec<_>>>()?;
        let measurements =
            measure(board, backend, &jobs).with_context(|| format!("cannot count on {board}"))?;

        if self.json {
            shapes.iter().zip(&measurements).for_each(print_json);
        } else {
            println!(
                "Instructions for each resized pixel on {board} ({backend}), in strips of {STRIP_ROWS} rows\n"
            );
            self.print_table(&shapes, &measurements);
        }
        ensure!(
            measurements.iter().all(|job| job.matches_host),
            "the board's bytes are not the host's"
        );
        if !self.json {
            println!("The bytes equal the host's. Instructions are not cycles.");
        }
        Ok(())
    }

    fn print_table(&self, shapes: &[Shape], measurements: &[Measurement]) {
        let is_as_tabled = self.job.is_none() && self.changes.is_empty();
        let peers = match self.board {
            Board::M4 | Board::M7 if is_as_tabled => M4_PEERS,
            Board::M55 if is_as_tabled => M55_PEERS,
            _ => &[],
        };
        let names: String = peers.iter().map(|(name, _)| format!("{name:>14}")).collect();
        println!("{:<34}{:>10}{:>10}{:>10}{names}", "job", "scratch", "set-up", "detprep");
        for (index, (shape, job)) in shapes.iter().zip(measurements).enumerate() {
            let Measurement {
                instructions_per_pixel: count,
                setup_instructions,
                scratch_bytes,
                ..
            } = job;
            print!("{shape:<34}{scratch_bytes:>8} B{setup_instructions:>10}{count:>10.1}");
            for (_, counts) in peers {
                print!("{:>14}", counts[index].map_or("-".to_owned(), |count| count.to_string()));
            }
            println!();
        }
        println!(
            "\nThe set-up is the instructions to make the plan and the kernel, once for all frames."
        );
        if !peers.is_empty() {
            let core = if self.board == Board::M55 { Board::M55 } else { Board::M4 };
            println!(
                "The others' counts were recorded on {core}. For the last job they only resize."
            );
        }
    }
}

fn print_json((shape, job): (&Shape, &Measurement)) {
    let report = serde_json::json!({
        "job": shape.name,
        "instructions_per_pixel": job.instructions_per_pixel,
        "setup_instructions": job.setup_instructions,
        "scratch_bytes": job.scratch_bytes,
        "matches_host": job.matches_host,
    });
    println!("{report}");
}
