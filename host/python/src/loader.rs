//! The loader and its epochs.

use std::sync::Mutex;
use std::task::Poll;
use std::time::Duration;

use detprep::{LoaderOptions, Purpose};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};

use crate::batch::PinnedMemory;
use crate::dataset::Dataset;
use crate::recipe::Preset;
use crate::{batch, messages, plain, raise, typed};

/// How long a wait lasts before Python gets a chance to handle Ctrl-C.
const PATIENCE: Duration = Duration::from_millis(50);

#[pyclass]
pub struct Loader(detprep::Loader);

#[pymethods]
impl Loader {
    #[new]
    fn new(dataset: &Dataset, preset: &Preset, options: &Bound<PyAny>) -> PyResult<Self> {
        let (py, options) = (options.py(), typed::<LoaderOptions>(options, "the options")?);
        let roidb = dataset
            .0
            .roidb(if options.train { Purpose::Train } else { Purpose::Eval })
            .map_err(raise)?;
        py.detach(|| detprep::Loader::new(roidb.clone(), &preset.0, &options))
            .map(Self)
            .map_err(raise)
    }

    fn set_share(&mut self, share: &Bound<PyAny>) -> PyResult<()> {
        self.0.set_share(&typed(share, "the options")?).map_err(raise)
    }

    #[getter]
    fn threads(&self) -> usize {
        self.0.threads()
    }

    #[getter]
    fn images(&self) -> usize {
        self.0.images()
    }

    #[getter]
    fn split(&self) -> &str {
        &self.0.roidb().split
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
        plain(py, self.0.state().map_err(raise)?)
    }

    fn resume(&mut self, state: &Bound<PyAny>) -> PyResult<()> {
        self.0.resume(&typed(state, "this is not the state of a loader")?).map_err(raise)
    }

    #[getter]
    fn classes(&self) -> Vec<String> {
        self.0.classes().to_vec()
    }

    #[getter]
    fn category_ids<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        plain(py, self.0.category_ids())
    }

    #[getter]
    fn coco_ids<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        plain(py, self.0.coco_ids())
    }

    /// The keyword arguments of the Python `Summary`.
    fn summary<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (summary, left_out) = (self.0.summary(), self.0.left_out());
        let counts = [
            ("batches", summary.batches),
            ("samples", summary.samples),
            ("boxes", summary.boxes),
            ("repeated", summary.repeated),
            ("dropped", summary.dropped),
            ("empty_images", left_out.empty_images),
            ("crowd_regions", left_out.crowd_regions),
            ("difficult_objects", left_out.difficult_objects),
        ];
        let fields = counts.into_py_dict(py)?;
        fields.set_item("padding", summary.padding_share())?;
        fields.set_item("lost", messages(&summary.lost))?;
        fields.set_item("skipped", messages(&self.0.skipped()))?;
        fields.set_item("mended", messages(&self.0.mended()))?;
        Ok(fields)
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
    /// The next batch, which does not count as taken yet.
    fn fetch<'py>(
        &mut self,
        py: Python<'py>,
        pinned_memory: Option<&PinnedMemory>,
    ) -> PyResult<Option<Bound<'py, PyDict>>> {
        let epoch = self.inner();
        loop {
            py.check_signals()?;
            if let Poll::Ready(item) = py.detach(|| epoch.poll_ahead(PATIENCE)) {
                return item
                    .map(|batch| batch::fields(py, batch.map_err(raise)?, pinned_memory))
                    .transpose();
            }
        }
    }

    fn mended(&mut self) -> Vec<String> {
        messages(&self.inner().mended())
    }

    fn close(&mut self) {
        self.inner().close();
    }

    fn mark_as_loop(&mut self) {
        self.inner().mark_as_loop();
    }

    fn confirm(&mut self) {
        self.inner().confirm();
    }

    /// The images that were skipped after the first `known`.
    fn skipped(&mut self, known: usize) -> Vec<String> {
        messages(&self.inner().skipped_after(known))
    }
}
