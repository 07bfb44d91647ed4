//! One image at a time.

use std::cell::RefCell;
use std::path::PathBuf;

use detprep::detprep_core::{Rows, Size};
use detprep::image::{Colours, Pixels};
use detprep::preset::Camera;
use detprep::{Batch, Error, Preparer};
use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::recipe::Preset;
use crate::{batch, raise};

type Fields<'py> = PyResult<Bound<'py, PyDict>>;

thread_local!(static PREPARER: RefCell<Preparer> = RefCell::default());

/// Keeps the GIL, or another thread could write to or free the array that `work` reads.
fn prepare(py: Python<'_>, work: impl FnOnce(&mut Preparer) -> Result<Batch, Error>) -> Fields<'_> {
    batch::fields(py, PREPARER.with_borrow_mut(work).map_err(raise)?)
}

#[pyfunction]
pub fn prepare_file<'py>(py: Python<'py>, path: PathBuf, preset: &Preset) -> Fields<'py> {
    let batch = py.detach(|| PREPARER.with_borrow_mut(|preparer| preparer.file(&path, &preset.0)));
    batch::fields(py, batch.map_err(raise)?)
}

#[pyfunction]
pub fn prepare_photo<'py>(
    bytes: PyReadonlyArray1<'py, u8>,
    size: (u32, u32),
    is_gray: bool,
    preset: &Preset,
) -> Fields<'py> {
    let colours = if is_gray { Colours::Gray } else { Colours::Rgb };
    let pixels = Pixels { size: Size::new(size.0, size.1), colours, bytes: bytes.as_slice()? };
    prepare(bytes.py(), |preparer| preparer.photo(pixels, &preset.0))
}

#[pyfunction]
pub fn prepare_frame<'py>(
    bytes: PyReadonlyArray1<'py, u8>,
    size: (u32, u32),
    format: &str,
    stride: Option<usize>,
    preset: &Preset,
) -> Fields<'py> {
    let Camera(format) = format.parse().map_err(PyValueError::new_err)?;
    let rows = Rows::new(bytes.as_slice()?);
    let rows = stride.map_or(rows, |stride| rows.strided(stride));
    prepare(bytes.py(), |preparer| {
        preparer.frame(rows, format, Size::new(size.0, size.1), &preset.0)
    })
}
