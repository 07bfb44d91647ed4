//! Presets and recipe files.

use std::path::PathBuf;

use detprep::detprep_core::Turn;
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::{DataError, plain, raise, typed};

#[pyclass(frozen)]
pub struct Preset(pub detprep::Preset);

#[pymethods]
impl Preset {
    #[new]
    fn new(name_or_path: PathBuf) -> PyResult<Self> {
        detprep::Preset::load(name_or_path).map(Self).map_err(raise)
    }

    #[staticmethod]
    fn from_toml(text: &str) -> PyResult<Self> {
        detprep::Preset::from_toml(text).map(Self).map_err(raise)
    }

    fn changed(&self, changes: Vec<(String, Bound<PyAny>)>) -> PyResult<Self> {
        let parse = |(key, value): (String, Bound<PyAny>)| {
            let parsed: toml::Value =
                typed(&value, &format!("{key}: {} is not a value of a recipe", value.repr()?))?;
            Ok((key, parsed))
        };
        let changes = changes.into_iter().map(parse).collect::<PyResult<Vec<_>>>()?;
        self.0.clone().with(changes).map(Self).map_err(raise)
    }

    /// Whether it names a camera's format or mounting, which set a frame apart from a photo.
    #[getter]
    fn has_camera(&self) -> bool {
        self.0.input.camera.0.is_some() || self.0.input.turn != Turn::None
    }

    /// A picture's 16-bit samples as the bytes that a file of them would give.
    fn to_levels<'py>(
        &self,
        samples: PyReadonlyArray1<'py, u16>,
        width: usize,
        channels: usize,
    ) -> PyResult<Bound<'py, PyArray1<u8>>> {
        let levels = self.0.input.levels().apply(samples.as_slice()?, width, channels);
        let levels = levels.map_err(|why| DataError::new_err(format!("the image: {why}")))?;
        Ok(PyArray1::from_vec(samples.py(), levels))
    }

    fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        plain(py, self.0.to_table())
    }

    fn to_toml(&self) -> String {
        self.0.to_toml()
    }
}

#[pyfunction]
pub fn presets() -> Vec<(&'static str, &'static str)> {
    detprep::preset::presets().collect()
}
