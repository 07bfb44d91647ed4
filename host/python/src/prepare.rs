//! Images for inference.

use std::cell::RefCell;
use std::path::PathBuf;

use detprep::detprep_core::{Rows, Size};
use detprep::image::{Colours, Pixels};
use detprep::preset::Camera;
use detprep::{Preparer, Source};
use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::recipe::Preset;
use crate::{batch, raise};

#[derive(FromPyObject)]
pub enum Image<'py> {
    /// Bytes, a size, `rgb photo`, `gray photo` or a camera's format, and a stride.
    Memory(PyReadonlyArray1<'py, u8>, (u32, u32), String, Option<usize>),
    File(PathBuf),
}

impl Image<'_> {
    fn source(&self) -> PyResult<Source<'_>> {
        let (bytes, size, kind, stride) = match self {
            Self::File(path) => return Ok(Source::File(path)),
            Self::Memory(bytes, (width, height), kind, stride) => {
                (bytes.as_slice()?, Size::new(*width, *height), kind, stride)
            }
        };
        Ok(match kind.as_str() {
            "rgb photo" => Source::Photo(Pixels { size, colours: Colours::Rgb, bytes }),
            "gray photo" => Source::Photo(Pixels { size, colours: Colours::Gray, bytes }),
            format => {
                let (Camera(format), rows) =
                    (format.parse().map_err(PyValueError::new_err)?, Rows::new(bytes));
                Source::Frame(stride.map_or(rows, |stride| rows.strided(stride)), format, size)
            }
        })
    }
}

#[pyfunction]
pub fn prepare<'py>(
    py: Python<'py>,
    images: Vec<Image<'py>>,
    preset: &Preset,
) -> PyResult<Bound<'py, PyDict>> {
    thread_local!(static PREPARER: RefCell<Preparer> = RefCell::default());
    let sources = images.iter().map(Image::source).collect::<PyResult<Vec<_>>>()?;
    let work = || PREPARER.with_borrow_mut(|preparer| preparer.batch(&sources, &preset.0));
    // Without the GIL, another thread could write to an array while it is read.
    let are_files = sources.iter().all(|source| matches!(source, Source::File(_)));
    batch::fields(py, if are_files { py.detach(work) } else { work() }.map_err(raise)?, None)
}
