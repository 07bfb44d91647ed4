//! A batch as NumPy arrays over the memory that the loader filled.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};

use detprep::preview::Sheet;
use detprep::{Batch, Dtype, Origin, Tensor};
use numpy::ndarray::{Array2, ArrayViewMutD, Axis};
use numpy::{Element, PyArray, PyArray2, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::{messages, plain, png, typed};

/// The base of an array. Its memory returns to the pool when Python drops the last view.
#[pyclass(frozen)]
struct TensorOwner(#[allow(dead_code)] Tensor);

#[allow(unsafe_code)]
fn lend<T: Element>(py: Python<'_>, mut tensor: Tensor) -> PyResult<Bound<'_, PyAny>> {
    assert_eq!(size_of::<T>(), tensor.dtype().bytes());
    let (shape, start) = (tensor.shape().to_vec(), tensor.bytes_mut().as_mut_ptr().cast::<T>());
    let lease = Bound::new(py, TensorOwner(tensor))?.into_any();
    // SAFETY: `start` is the aligned start of the `shape` elements that `lease` owns. The array
    // keeps `lease` alive, the memory never moves, and Rust does not touch it again.
    let array =
        unsafe { PyArray::borrow_from_array(&ArrayViewMutD::from_shape_ptr(shape, start), lease) };
    Ok(array.into_any())
}

fn array(py: Python<'_>, tensor: Tensor) -> PyResult<Bound<'_, PyAny>> {
    match tensor.dtype() {
        Dtype::F32 => lend::<f32>(py, tensor),
        Dtype::I64 => lend::<i64>(py, tensor),
        Dtype::I32 => lend::<i32>(py, tensor),
        Dtype::I8 => lend::<i8>(py, tensor),
        Dtype::U8 => lend::<u8>(py, tensor),
        Dtype::Bool => lend::<bool>(py, tensor),
    }
}

/// The keyword arguments of the Python `Batch`.
///
/// With `pinned_memory`, `room` has the capacity of each array that was newly pinned.
pub fn fields<'py>(
    py: Python<'py>,
    batch: Batch,
    pinned_memory: Option<&PinnedMemory>,
) -> PyResult<Bound<'py, PyDict>> {
    let (fields, mut room) = (PyDict::new(py), HashMap::new());
    fields
        .set_item("paths", batch.paths.iter().map(|path| path.as_os_str()).collect::<Vec<_>>())?;
    fields.set_item("image_ids", plain(py, &batch.image_ids)?)?;
    fields.set_item("repeated", batch.summary.repeated > 0)?;
    fields.set_item("lost", messages(&batch.summary.lost))?;
    fields.set_item("masks_overlap", batch.masks_overlap)?;
    fields.set_item("_origins", Origins(batch.origins().into()))?;
    for (name, mut tensor) in batch.into_arrays() {
        room.extend(pinned_memory.zip(tensor.as_mut()).and_then(|(pinned_memory, tensor)| {
            Some((name, pinned_memory.lock().take_in(tensor)?))
        }));
        fields.set_item(name, tensor.map(|tensor| array(py, tensor)).transpose()?)?;
    }
    if pinned_memory.is_some() {
        fields.set_item("room", room)?;
    }
    Ok(fields)
}

/// Keeps pinned memory mapped until it is unpinned.
#[pyclass(frozen)]
#[derive(Default)]
pub struct PinnedMemory(Mutex<detprep::PinnedMemory>);

impl PinnedMemory {
    fn lock(&self) -> MutexGuard<'_, detprep::PinnedMemory> {
        self.0.lock().expect("nothing panics under this lock")
    }
}

#[pymethods]
impl PinnedMemory {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    /// Calls `unpin` with the address of each piece of memory that is about to be freed.
    fn release(&self, unpin: &Bound<PyAny>) -> PyResult<()> {
        // Python may switch threads in `unpin`, so it must not run under the lock.
        let retired: Vec<_> = self.lock().retired().collect();
        retired
            .iter()
            .try_for_each(|memory| unpin.call1((memory.as_ref().as_ptr() as usize,)).map(drop))
    }
}

/// The way back from each image of a batch.
#[pyclass(frozen, module = "detprep._native")]
pub struct Origins(pub Vec<Origin>);

#[pymethods]
impl Origins {
    #[new]
    fn new(state: &Bound<PyAny>) -> PyResult<Self> {
        typed(state, "this is not a batch").map(Self)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>,)> {
        Ok((plain(py, &self.0)?,))
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    /// The core's recipe, as plain data.
    #[getter]
    fn recipe<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        plain(py, self.0[0].plan().recipe())
    }

    /// The batch as a PNG, from each array's type, shape and bytes.
    fn picture(
        &self,
        arrays: HashMap<String, (String, Vec<usize>, Vec<u8>)>,
        masks_overlap: bool,
        paths: Vec<PathBuf>,
        classes: Vec<String>,
    ) -> PyResult<Vec<u8>> {
        let types = [
            ("float32", Dtype::F32),
            ("int64", Dtype::I64),
            ("int32", Dtype::I32),
            ("int8", Dtype::I8),
            ("uint8", Dtype::U8),
            ("bool", Dtype::Bool),
        ];
        let tensor = |name: &str| {
            let (own, shape, bytes) = arrays.get(name)?;
            Some(Tensor::copied(
                types.iter().find(|(name, _)| name == own)?.1,
                shape.clone(),
                bytes,
            ))
        };
        let is_whole = |batch: &Batch| {
            batch.data.bytes().len()
                == batch.plans.iter().map(|plan| plan.tensor_bytes()).sum::<usize>()
        };
        let batch = Batch::from_arrays(self.0.clone(), masks_overlap, tensor).filter(is_whole);
        let mut batch = batch.ok_or_else(|| {
            PyValueError::new_err("its arrays no longer have the recipe's types and shapes")
        })?;
        batch.paths = paths;
        let mut sheet = if self.0.len() == 1 { Sheet::new(640) } else { Sheet::default() };
        sheet.add("batch", &batch, &classes);
        png(&sheet)
    }

    /// Maps the first four columns of `boxes` back to the photo, and keeps the others.
    fn to_source<'py>(
        &self,
        boxes: PyReadonlyArray2<'py, f32>,
        image: usize,
    ) -> Bound<'py, PyArray2<f32>> {
        let given = boxes.as_array();
        let mut mapped = Array2::from_shape_fn(given.dim(), |at| given[at]);
        for mut row in mapped.axis_iter_mut(Axis(0)) {
            let bbox = self.0[image].to_source([row[0], row[1], row[2], row[3]]);
            [row[0], row[1], row[2], row[3]] = [bbox.x1, bbox.y1, bbox.x2, bbox.y2];
        }
        PyArray::from_owned_array(boxes.py(), mapped)
    }
}
