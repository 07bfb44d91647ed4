//! The loader and its epochs.

use std::sync::Mutex;
use std::task::Poll;
use std::time::Duration;

use detprep::LoaderOptions;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::dataset::{Roidb, messages};
use crate::recipe::Preset;
use crate::{batch, plain, raise};

/// How long a wait lasts before Python gets a chance to handle Ctrl-C.
const PATIENCE: Duration = Duration::from_millis(50);

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Options {
    seed: u64,
    train: bool,
    threads: Option<usize>,
    rank: usize,
    world_size: usize,
    cache_bytes: usize,
    skip_bad: bool,
}

#[pyclass]
pub struct Loader(detprep::Loader);

#[pymethods]
impl Loader {
    #[new]
    fn new(py: Python<'_>, roidb: &Roidb, preset: &Preset, options: Options) -> PyResult<Self> {
        let Options { seed, train, threads, rank, world_size, cache_bytes, skip_bad } = options;
        let options =
            LoaderOptions { seed, train, threads, rank, world_size, cache_bytes, skip_bad };
        py.detach(|| detprep::Loader::new(roidb.0.clone(), &preset.0, &options))
            .map(Self)
            .map_err(raise)
    }

    fn __len__(&self) -> usize {
        self.0.steps()
    }

    fn next_epoch(&mut self) -> PyResult<Epoch> {
        self.0.next_epoch().map(|epoch| Epoch(epoch.into())).map_err(raise)
    }

    #[getter]
    fn epoch(&self) -> u64 {
        self.0.epoch()
    }

    fn set_epoch(&mut self, epoch: u64) {
        self.0.set_epoch(epoch);
    }

    fn state<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        plain(py, self.0.state())
    }

    fn resume(&mut self, json: &str) -> PyResult<()> {
        let state = serde_json::from_str(json).map_err(|error| {
            PyValueError::new_err(format!("this is not the state of a loader: {error}"))
        })?;
        self.0.resume(&state).map_err(raise)
    }

    #[getter]
    fn classes(&self) -> Vec<String> {
        self.0.classes().to_vec()
    }

    #[getter]
    fn category_ids<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        plain(py, self.0.category_ids())
    }

    /// The keyword arguments of the Python `Summary`.
    fn summary<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let (summary, left_out) = (self.0.summary(), self.0.left_out());
        plain(
            py,
            serde_json::json!({
                "batches": summary.batches,
                "samples": summary.samples,
                "boxes": summary.boxes,
                "padding": summary.padding_share(),
                "repeated": summary.repeated,
                "lost": messages(&summary.lost),
                "skipped": messages(&self.0.skipped()),
                "empty_images": left_out.empty_images,
                "crowd_regions": left_out.crowd_regions,
                "difficult_objects": left_out.difficult_objects,
            }),
        )
    }
}

/// The mutex is never locked: it only makes the iterator `Sync`, as a Python object must be.
#[pyclass]
pub struct Epoch(Mutex<detprep::Epoch>);

impl Epoch {
    fn inner(&mut self) -> &mut detprep::Epoch {
        self.0.get_mut().expect("a mutex that is never locked is never poisoned")
    }
}

#[pymethods]
impl Epoch {
    fn next<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyDict>>> {
        let epoch = self.inner();
        loop {
            py.check_signals()?;
            if let Poll::Ready(item) = py.detach(|| epoch.poll(PATIENCE)) {
                return item.map(|batch| batch::fields(py, batch.map_err(raise)?)).transpose();
            }
        }
    }

    /// The images that were skipped after the first `known`.
    fn skipped(&mut self, known: usize) -> Vec<String> {
        messages(&self.inner().skipped_after(known))
    }
}
