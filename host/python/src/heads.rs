//! A model's outputs as detections.

use detprep_heads::{Detection, Error, Head, Output, Values};
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::{plain, typed};

#[derive(FromPyObject)]
pub enum Array<'py> {
    I8(PyReadonlyArray1<'py, i8>),
    U8(PyReadonlyArray1<'py, u8>),
    F32(PyReadonlyArray1<'py, f32>),
}

/// Flat values, their shape, scale and zero point.
#[derive(FromPyObject)]
pub struct Tensor<'py>(Array<'py>, Vec<usize>, f32, i32);

impl Tensor<'_> {
    fn output(&self) -> PyResult<Output<'_>> {
        let &Self(ref array, ref shape, scale, zero_point) = self;
        let values = match array {
            Array::I8(array) => Values::I8(array.as_slice()?),
            Array::U8(array) => Values::U8(array.as_slice()?),
            Array::F32(array) => Values::F32(array.as_slice()?),
        };
        Ok(Output { values, shape, scale, zero_point })
    }
}

/// The head of this kind with its usual thresholds, as plain data.
#[pyfunction]
pub fn usual_head<'py>(kind: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    plain(kind.py(), Head::new(typed(kind, "there is no such head")?))
}

type Column<'py, T> = Bound<'py, PyArray1<T>>;

/// The flattened boxes, the scores and the classes.
#[pyfunction]
pub fn decode<'py>(
    head: &Bound<'py, PyAny>,
    tensors: Vec<Tensor<'py>>,
    origins: &crate::batch::Origins,
    image: usize,
) -> PyResult<(Column<'py, f32>, Column<'py, f32>, Column<'py, i64>)> {
    let py = head.py();
    let (head, origin): (Head, _) = (typed(head, "the head")?, &origins.0[image]);
    let outputs = tensors.iter().map(Tensor::output).collect::<PyResult<Vec<_>>>()?;
    let to_source = |detection| origin.to_source(detection);
    let mut storage = vec![Detection::EMPTY; 1024];
    let found = loop {
        match head.decode_through(&outputs, origin.plan(), &to_source, &mut storage) {
            Err(Error::TooMany { .. }) => storage.resize(8 * storage.len(), Detection::EMPTY),
            found => break found.map_err(|error| PyValueError::new_err(error.to_string()))?,
        }
    };
    let edges =
        found.iter().flat_map(|Detection { bbox, .. }| [bbox.x1, bbox.y1, bbox.x2, bbox.y2]);
    Ok((
        PyArray1::from_iter(py, edges),
        PyArray1::from_iter(py, found.iter().map(|own| own.score)),
        PyArray1::from_iter(py, found.iter().map(|own| own.class.into())),
    ))
}
