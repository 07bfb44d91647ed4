//! An opened dataset.

use std::collections::HashMap;
use std::path::PathBuf;

use detprep::dataset::Labels;
use detprep::preview::Sheet;
use detprep::roidb::{Outline, Record, Roidb};
use detprep::{OpenOptions, Purpose};
use numpy::{PyArray, PyArrayMethods};
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::{messages, plain, png, raise, records, typed};

/// An outline and keypoints.
type Detail<'py> = (Bound<'py, PyAny>, Vec<[f32; 3]>);

#[pyclass(frozen)]
pub struct Dataset(pub detprep::Dataset);

/// `OpenOptions` from a dict of some of them.
pub fn options(given: &Bound<PyDict>) -> PyResult<OpenOptions> {
    let mut options = OpenOptions::default();
    for (key, value) in given {
        match key.extract::<&str>()? {
            "images" => options.images = value.extract()?,
            "split" => options.split = value.extract()?,
            "classes" => options.classes = value.extract()?,
            "format" => options.format = value.extract()?,
            "skip_bad" => options.skip_bad = value.is_truthy()?,
            "details" => options.details = value.extract()?,
            other => unreachable!("{other} is no option"),
        }
    }
    Ok(options)
}

impl Dataset {
    fn main(&self) -> PyResult<&Roidb> {
        self.0.main().map(|roidb| &**roidb).map_err(raise)
    }

    fn any(&self) -> PyResult<&Roidb> {
        self.0.any().map(|roidb| &**roidb).map_err(raise)
    }
}

#[pymethods]
impl Dataset {
    #[new]
    fn new(py: Python<'_>, paths: Vec<PathBuf>, options: &Bound<PyDict>) -> PyResult<Self> {
        let options = self::options(options)?;
        py.detach(|| detprep::Dataset::open(&paths, &options)).map(Self).map_err(raise)
    }

    #[staticmethod]
    fn from_records(
        given: &Bound<PyAny>,
        units: &Bound<PyAny>,
        keypoints: Option<Vec<String>>,
        options: &Bound<PyDict>,
    ) -> PyResult<Self> {
        let (gathered, options) = (
            records::gather(given, typed(units, "box_format")?, keypoints)?,
            self::options(options)?,
        );
        given
            .py()
            .detach(|| gathered.finish(&options))
            .map(|roidb| Self(roidb.into()))
            .map_err(raise)
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        py.detach(|| detprep::Dataset::from_bytes(bytes)).map(Self).map_err(raise)
    }

    fn to_bytes(&self, py: Python<'_>) -> Vec<u8> {
        py.detach(|| self.0.to_bytes())
    }

    fn with_labels(
        &self,
        task: &Bound<PyAny>,
        targets: &Bound<PyAny>,
        details: bool,
    ) -> PyResult<Self> {
        let labels =
            Labels { task: typed(task, "task")?, targets: typed(targets, "targets")?, details };
        task.py().detach(|| self.0.with_labels(&labels)).map(Self).map_err(raise)
    }

    #[staticmethod]
    fn join(parts: Vec<PyRef<Self>>) -> PyResult<Self> {
        detprep::Dataset::join(&parts.iter().map(|part| &part.0).collect::<Vec<_>>())
            .map(Self)
            .map_err(raise)
    }

    fn subset(&self, positions: Vec<usize>) -> PyResult<Self> {
        self.main()?.subset(positions).map(|roidb| Self(roidb.into())).map_err(raise)
    }

    fn divide(&self, share: f64, seed: u64) -> PyResult<[Vec<usize>; 2]> {
        self.main()?.divide(share, seed).map_err(raise)
    }

    fn map_classes(&self, changes: Vec<(String, Option<String>)>) -> PyResult<Self> {
        let changes = || changes.iter().map(|(old, new)| (old.as_str(), new.as_deref()));
        self.0.map(|roidb| roidb.map_classes(changes())).map(Self).map_err(raise)
    }

    /// The split that a loader for training or evaluation takes, as a dataset of its own.
    fn for_loader(&self, train: bool) -> PyResult<Self> {
        let roidb =
            self.0.roidb(if train { Purpose::Train } else { Purpose::Eval }).map_err(raise)?;
        roidb.subset(0..roidb.records.len()).map(|roidb| Self(roidb.into())).map_err(raise)
    }

    /// Whether evaluation has images of its own. A fault in them is raised.
    fn has_evaluation_split(&self) -> PyResult<bool> {
        match self.0.roidb(Purpose::Eval) {
            Err(error) if !error.is_usage() => Err(raise(error)),
            eval => Ok(eval.is_ok() && !self.0.is_undivided()),
        }
    }

    fn to_coco(&self, py: Python<'_>, file: PathBuf) -> PyResult<()> {
        let roidb = self.main()?;
        py.detach(|| roidb.to_coco(&file)).map_err(|fault| {
            if fault.file == file { PyOSError::new_err(fault.to_string()) } else { raise(fault) }
        })
    }

    fn __len__(&self) -> PyResult<usize> {
        Ok(self.main()?.records.len())
    }

    /// The keyword arguments of the Python `Record`.
    fn record<'py>(&self, py: Python<'py>, position: usize) -> PyResult<Bound<'py, PyDict>> {
        let (roidb, fields) = (self.main()?, PyDict::new(py));
        let Record { path, id, size, objects, blob, .. } = &roidb.records[position];
        let corners =
            objects.iter().flat_map(|own| [own.bbox.x1, own.bbox.y1, own.bbox.x2, own.bbox.y2]);
        fields.set_item("path", blob.in_memory().is_none().then(|| path.as_os_str()))?;
        fields.set_item("id", plain(py, id)?)?;
        fields.set_item("size", (size.width, size.height))?;
        fields.set_item("boxes", PyArray::from_iter(py, corners).reshape([objects.len(), 4])?)?;
        fields.set_item(
            "labels",
            objects.iter().map(|own| &roidb.classes[own.class as usize]).collect::<Vec<_>>(),
        )?;
        fields.set_item("crowd", objects.iter().map(|own| own.crowd).collect::<Vec<_>>())?;
        fields
            .set_item("difficult", objects.iter().map(|own| own.difficult).collect::<Vec<_>>())?;
        Ok(fields)
    }

    /// The bytes of an image that is no file of its own.
    fn image(&self, position: usize) -> PyResult<Option<Vec<u8>>> {
        let record = &self.main()?.records[position];
        (!record.blob.is_file()).then(|| record.bytes()).transpose().map_err(raise)
    }

    /// The outline and keypoints of each object of an image.
    fn details<'py>(&self, py: Python<'py>, position: usize) -> PyResult<Vec<Detail<'py>>> {
        let record = &self.main()?.records[position];
        let outline = |index| match record.outline(index) {
            Some(Outline::Polygons(polygons)) => polygons.into_pyobject(py),
            Some(Outline::Runs(runs)) => plain(
                py,
                HashMap::from([
                    ("size", &[runs.size.height, runs.size.width][..]),
                    ("counts", &runs.counts),
                ]),
            ),
            _ => Ok(py.None().into_bound(py)),
        };
        (0..record.objects.len())
            .map(|index| Ok((outline(index)?, record.keypoints(index).into())))
            .collect()
    }

    fn picture(&self, py: Python<'_>, position: usize) -> PyResult<Vec<u8>> {
        let roidb = self.main()?;
        png(&py.detach(|| Sheet::of_record(roidb, position)).map_err(raise)?)
    }

    /// The files on disk that it reads.
    fn files(&self) -> Vec<std::ffi::OsString> {
        let roidbs =
            [Purpose::Train, Purpose::Eval].into_iter().filter_map(|own| self.0.roidb(own).ok());
        roidbs
            .take(if self.0.is_undivided() { 1 } else { 2 })
            .flat_map(|roidb| roidb.files())
            .map(Into::into)
            .collect()
    }

    #[getter]
    fn layout(&self) -> Option<String> {
        self.0.layout()
    }

    #[getter]
    fn classes(&self) -> PyResult<Vec<String>> {
        Ok(self.any()?.classes.clone())
    }

    #[getter]
    fn category_ids<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        plain(py, &self.any()?.category_ids)
    }

    #[getter]
    fn keypoint_names(&self) -> PyResult<Option<Vec<String>>> {
        Ok(self.any()?.skeleton.as_ref().map(|skeleton| skeleton.names.clone()))
    }

    #[getter]
    fn split(&self) -> PyResult<&str> {
        Ok(&self.main()?.split)
    }

    #[getter]
    fn task<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        plain(py, self.any()?.task)
    }

    /// The faults that were mended and those of the images that were skipped, for each purpose.
    #[getter]
    fn findings(&self) -> [Option<[Vec<String>; 2]>; 2] {
        [self.0.any(), self.0.roidb(Purpose::Eval)]
            .map(|roidb| roidb.ok().map(|own| [messages(&own.mended), messages(&own.skipped)]))
    }
}
