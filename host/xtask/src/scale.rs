//! `cargo xtask scale`: opening a COCO dataset of train2017's size, beside pycocotools.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::setup;

const IMAGES: u64 = 118_000;
const ANNOTATIONS: u64 = 860_000;
const CATEGORIES: u64 = 80;
/// Images share a file on disk in runs of this length, which keeps the larger dataset small.
const LINKS: u64 = 100;
const JSON: &str = "annotations/instances_train2017.json";

const PHOTO: &str = "import sys; from PIL import Image
Image.effect_mandelbrot((640, 480), (-2, -1, 1, 1), 40).convert('RGB').save(sys.argv[1])";
const PYCOCOTOOLS: &str = "import os, sys; from pycocotools.coco import COCO
dataset = COCO(sys.argv[1]); os._exit(0)";
const ZIP: &str = "import shutil, sys; shutil.make_archive(sys.argv[1], 'zip', sys.argv[2])";
/// Runs a command, and prints its seconds, its CPU seconds and its peak memory in KiB.
const MEASURE: &str = "import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss)";

/// Time the opening of a COCO dataset of train2017's size, beside pycocotools
#[derive(clap::Args)]
pub struct Scale {
    /// Also run detprep on a dataset this many times as large
    #[arg(long, default_value_t = 10)]
    times: u64,
    /// Runs of each program, of which the median counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
}

/// Seconds, CPU seconds and peak MiB.
type Cost = [f64; 3];

impl Scale {
    /// Generates the datasets, measures, and prints a table.
    pub fn run(&self) -> Result<()> {
        let sh = setup::shell()?;
        let python = setup::python("scale")?.display().to_string();
        cmd!(sh, "cargo build --quiet --release --package detprep").run()?;
        let detprep = setup::root().join("target/release/detprep").display().to_string();

        println!("| Images | Program | Seconds | CPU seconds | Peak MiB |\n|---|---|---|---|---|");
        for times in [1].into_iter().chain(Some(self.times).filter(|&times| times > 1)) {
            let folder = tempfile::tempdir_in(setup::root().join("target"))?;
            generate(&sh, &python, folder.path(), times)?;
            let root = folder.path().display().to_string();
            let json = format!("{root}/{JSON}");
            let beside = tempfile::tempdir_in(setup::root().join("target"))?;
            let archive = beside.path().join("coco").display().to_string();
            let zip = format!("{archive}.zip");
            let mut programs = vec![("detprep", vec![&detprep, "batches", &root, "--limit", "1"])];
            if times == 1 {
                cmd!(sh, "{python} -c {ZIP} {archive} {root}").quiet().run()?;
                programs
                    .push(("detprep, from a zip", vec![&detprep, "batches", &zip, "--limit", "1"]));
                programs.push(("pycocotools", vec![&python, "-c", PYCOCOTOOLS, &json]));
            }
            let mut costs = vec![Vec::new(); programs.len()];
            for _ in 0..self.runs {
                for ((_, command), costs) in programs.iter().zip(&mut costs) {
                    costs.push(measure(&sh, &python, command)?);
                }
            }
            for ((name, _), costs) in programs.iter().zip(&costs) {
                let [seconds, cpu, memory] = median(costs);
                println!("| {} | {name} | {seconds:.2} | {cpu:.2} | {memory:.0} |", IMAGES * times);
            }
        }
        Ok(())
    }
}

fn measure(sh: &Shell, python: &str, command: &[&str]) -> Result<Cost> {
    let output = cmd!(sh, "{python} -c {MEASURE} {command...}").quiet().read()?;
    let numbers = output.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>()?;
    let [seconds, cpu, kibibytes] = numbers.try_into().ok().context("three figures expected")?;
    ensure!(kibibytes > 0.0, "this system does not report peak memory");
    Ok([seconds, cpu, kibibytes / 1024.0])
}

fn median(costs: &[Cost]) -> Cost {
    std::array::from_fn(|figure| {
        let mut values: Vec<_> = costs.iter().map(|cost| cost[figure]).collect();
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    })
}

fn generate(sh: &Shell, python: &str, root: &Path, times: u64) -> Result<()> {
    let (photo, images) = (root.join(".photo.jpg"), root.join("train2017"));
    cmd!(sh, "{python} -c {PHOTO} {photo}").quiet().run()?;
    fs::create_dir(&images)?;
    let path = |image: u64| images.join(format!("{image:012}.jpg"));
    for image in 0..IMAGES * times {
        match image % LINKS {
            0 => drop(fs::copy(&photo, path(image))?),
            later => fs::hard_link(path(image - later), path(image))?,
        }
    }
    fs::create_dir(root.join("annotations"))?;
    let mut json = BufWriter::new(File::create(root.join(JSON))?);
    write_json(&mut json, IMAGES * times, ANNOTATIONS * times)?;
    json.into_inner()?.sync_all()?;
    eprintln!("{JSON} has {} MB", root.join(JSON).metadata()?.len() / 1_000_000);
    Ok(())
}

/// The fields of the official files, in their order, with annotations scattered over the images.
fn write_json(json: &mut impl Write, images: u64, annotations: u64) -> Result<()> {
    let comma = |position: u64| if position == 0 { "" } else { "," };
    write!(json, r#"{{"info": {{"year": 2017}},"licenses": [],"images": ["#)?;
    for id in 0..images {
        let (comma, name) = (comma(id), format!("{id:012}.jpg"));
        write!(
            json,
            r#"{comma}{{"license": 3,"file_name": "{name}","coco_url": "http://example.org/train2017/{name}","#
        )?;
        write!(json, r#""height": 480,"width": 640,"date_captured": "2013-11-14 11:18:45","#)?;
        write!(
            json,
            r#""flickr_url": "http://example.org/9/8186/8119368305_{name}","id": {id}}}"#
        )?;
    }
    write!(json, r#"],"annotations": ["#)?;
    let mut draws = 0_u64;
    let mut below = |limit: u64| {
        draws += 1;
        (draws.wrapping_mul(draws).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) % limit
    };
    let decimal = |hundredths: u64| format!("{}.{:02}", hundredths / 100, hundredths % 100);
    for id in 0..annotations {
        let bbox = [below(32_000), below(24_000), 100 + below(31_000), 100 + below(23_000)];
        let coordinates = 2 * (6 + below(43) as usize);
        let polygon = (0..coordinates).map(|at| decimal(bbox[at % 2] + below(bbox[2 + at % 2])));
        let polygon = polygon.collect::<Vec<_>>().join(",");
        let area = bbox[2] as f64 * bbox[3] as f64 / 17_000.0;
        let (bbox, image, category) =
            (bbox.map(decimal).join(","), below(images), 1 + below(CATEGORIES));
        write!(
            json,
            r#"{}{{"segmentation": [[{polygon}]],"area": {area},"iscrowd": 0,"#,
            comma(id)
        )?;
        write!(
            json,
            r#""image_id": {image},"bbox": [{bbox}],"category_id": {category},"id": {id}}}"#
        )?;
    }
    write!(json, r#"],"categories": ["#)?;
    for id in 1..=CATEGORIES {
        write!(
            json,
            r#"{}{{"supercategory": "thing","id": {id},"name": "thing {id}"}}"#,
            comma(id - 1)
        )?;
    }
    Ok(write!(json, "]}}")?)
}
