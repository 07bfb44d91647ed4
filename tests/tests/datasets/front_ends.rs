//! Every dataset that the tests make also goes through Python and the command line.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{LazyLock, Mutex, PoisonError};

use detprep::fault::DatasetError;
use detprep::image::Decoder;
use detprep::roidb::{Record, Roidb, Task};
use detprep::{Dataset, Error, Loader, LoaderOptions, OpenOptions, Preset, Purpose};
use serde_json::{Value, json};

/// One interpreter serves all the tests, because starting one takes longer than any of them.
static PYTHON: LazyLock<Option<Mutex<Child>>> = LazyLock::new(|| {
    // Only `cargo xtask test` makes sure that the installed package is this checkout's.
    if !detprep_tests::tools_are_required() {
        detprep_tests::skip("Python and the command line are compared under `cargo xtask test`");
        return None;
    }
    let mut python = Command::new(xtask::setup::python_path());
    python.args(["-c", include_str!("front_ends.py")]).stdin(Stdio::piped()).stdout(Stdio::piped());
    Some(Mutex::new(python.spawn().unwrap()))
});

#[track_caller]
pub fn assert_agree(path: &Path, options: &OpenOptions, opened: &Result<Roidb, DatasetError>) {
    let Some(python) = &*PYTHON else { return };
    let request = json!({
        "path": path,
        "train": options.purpose == Purpose::Train,
        "masks": options.task == Some(Task::Segmentation),
        "options": {
            "images": options.images,
            "split": options.split,
            "classes": options.classes,
            "format": options.format,
            "skip_bad": options.skip_bad,
        },
    });
    let mut answer = String::new();
    {
        let mut python = python.lock().unwrap_or_else(PoisonError::into_inner);
        writeln!(python.stdin.as_mut().unwrap(), "{request}").unwrap();
        BufReader::new(python.stdout.as_mut().unwrap()).read_line(&mut answer).unwrap();
    }
    let answer: Value = serde_json::from_str(&answer).expect("Python answers");
    let train = options.purpose == Purpose::Train;
    let told = |opened: Result<Roidb, DatasetError>| {
        let failure = |error: Error| json!({"status": if error.is_usage() { 2 } else { 1 }, "error": error.to_string()});
        opened.map_err(Error::from).and_then(|roidb| outcome(roidb, train)).unwrap_or_else(failure)
    };
    // Python opens both purposes at once, and if neither loads, tells of training's faults.
    let at_first = Dataset::open(&[path], &OpenOptions { task: None, ..options.clone() });
    let in_python =
        at_first.and_then(|_| Dataset::open(&[path], options)).and_then(|_| opened.clone());
    assert_eq!(answer["command"], told(opened.clone()), "the command line differs");
    assert_eq!(answer["python"], told(in_python), "Python differs");
}

/// Each image with its boxes in 1024ths of a pixel, or with the sum of its mask.
fn outcome(roidb: Roidb, train: bool) -> Result<Value, Error> {
    let preset =
        Preset::default().with([("crowd", true), ("empty", true)])?.with([("resize", "none")])?;
    Loader::new(
        roidb.subset(0..roidb.records.len())?,
        &preset,
        &LoaderOptions { train, ..LoaderOptions::default() },
    )?;
    let sample = |record: &Record| {
        record.read(&mut Decoder::default())?;
        let labels = match record.mask {
            Some(_) => json!(record.read_mask()?.into_iter().map(u64::from).sum::<u64>()),
            None => Value::from_iter(record.objects.iter().filter(|object| object.class > 0).map(
                |object| {
                    let row = [
                        object.bbox.x1,
                        object.bbox.y1,
                        object.bbox.x2,
                        object.bbox.y2,
                        object.class as f32,
                    ];
                    json!(row.map(|value| (value * 1024.0) as u32))
                },
            )),
        };
        Ok(json!({"path": record.path, "id": record.id, "labels": labels}))
    };
    let samples = roidb.records.iter().map(sample).collect::<Result<Vec<_>, DatasetError>>()?;
    Ok(json!({"classes": roidb.classes, "samples": samples}))
}
