//! `detprep._native`: thin wrappers that the Python package makes pleasant.

mod batch;
mod dataset;
mod heads;
mod loader;
mod prepare;
mod recipe;
mod records;
mod shapes;
mod values;

use std::path::PathBuf;

use detprep::preview::Sheet;
use detprep::{Error, output};
use pyo3::exceptions::{PyMemoryError, PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

pyo3::create_exception!(detprep, DataError, PyValueError, "A dataset or an image cannot be used.");

fn raise(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    let message = error.to_string();
    match error {
        Error::Dataset(_) if !error.is_usage() => DataError::new_err(message),
        Error::Forked => PyRuntimeError::new_err(message),
        Error::Exhausted { .. } => PyMemoryError::new_err(message),
        // With its number, Python makes it a `PermissionError` or the like.
        Error::Output { cause, .. } => match cause.raw_os_error() {
            Some(number) => PyOSError::new_err((number, message)),
            None => PyOSError::new_err(message),
        },
        _ => PyValueError::new_err(message),
    }
}

/// `value` as plain Python data.
fn plain<'py>(py: Python<'py>, value: impl serde::Serialize) -> PyResult<Bound<'py, PyAny>> {
    Ok(pythonize::pythonize(py, &value)?)
}

/// Plain Python data as a `T`. An error starts with `what`.
fn typed<T: serde::de::DeserializeOwned>(value: &Bound<PyAny>, what: &str) -> PyResult<T> {
    pythonize::depythonize(value).map_err(|error| PyValueError::new_err(format!("{what}: {error}")))
}

fn messages<T: ToString>(items: &[T]) -> Vec<String> {
    items.iter().map(T::to_string).collect()
}

fn png(sheet: &Sheet) -> PyResult<Vec<u8>> {
    let mut png = Vec::new();
    sheet.write(&mut png)?;
    Ok(png)
}

#[pymodule]
mod _native {
    use super::*;

    #[pymodule_export]
    use super::DataError;
    #[pymodule_export]
    use crate::batch::{Origins, PinnedMemory};
    #[pymodule_export]
    use crate::dataset::Dataset;
    #[pymodule_export]
    use crate::heads::{decode, usual_head};
    #[pymodule_export]
    use crate::loader::{Epoch, Loader};
    #[pymodule_export]
    use crate::prepare::prepare;
    #[pymodule_export]
    use crate::recipe::{Preset, presets};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn joined_paths(path: PathBuf) -> Vec<std::ffi::OsString> {
        detprep::dataset::joined_paths(&path).into_iter().map(Into::into).collect()
    }

    /// Replaces the file at `path` whole or not at all, unless it is one of the `inputs`.
    #[pyfunction]
    fn write_file(
        py: Python<'_>,
        path: PathBuf,
        bytes: &[u8],
        inputs: Vec<PathBuf>,
    ) -> PyResult<()> {
        let written = py.detach(|| {
            output::spare_inputs(&path, inputs.iter().map(PathBuf::as_path))?;
            output::write_bytes(&path, bytes)
        });
        written.map_err(|cause| raise(Error::Output { path, cause }))
    }

    #[pyfunction]
    fn main(py: Python<'_>, args: Vec<std::ffi::OsString>) -> u8 {
        py.detach(|| detprep::cli::run(args))
    }
}
