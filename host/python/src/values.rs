//! Reading Python's values in bulk. `_values.py` has the rule for all that is not a built-in.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyFloat, PyInt, PyList, PyString, PyTuple};

pub type Any<'py> = Bound<'py, PyAny>;

pub fn wrong<T>(message: impl Into<String>) -> PyResult<T> {
    Err(PyValueError::new_err(message.into()))
}

/// Calls a function of `_values.py`.
pub fn convert<'py>(function: &str, value: &Any<'py>) -> PyResult<Any<'py>> {
    static MODULE: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    let py = value.py();
    let module = MODULE.get_or_try_init(py, || py.import("detprep._values").map(Bound::unbind))?;
    module.bind(py).call_method1(function, (value,))
}

/// `value` as a built-in. A list's own items may still be of any type.
pub fn built_in<'py>(value: &Any<'py>) -> PyResult<Any<'py>> {
    let is_built_in = value.is_exact_instance_of::<PyFloat>()
        || value.is_exact_instance_of::<PyInt>()
        || is_list(value)
        || value.is_instance_of::<PyString>()
        || value.is_none();
    if is_built_in { Ok(value.clone()) } else { convert("plain", value) }
}

pub fn is_list(value: &Any) -> bool {
    value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>()
}

/// The items of a list, as built-ins. An error calls it `what`.
pub fn items<'py>(value: &Any<'py>, what: &str) -> PyResult<Vec<Any<'py>>> {
    let list = built_in(value)?;
    if !is_list(&list) {
        return wrong(format!("{what} is {}, not a list", value.repr()?));
    }
    list.try_iter()?.map(|item| built_in(&item?)).collect()
}

pub fn number(value: &Any, what: &str) -> PyResult<f64> {
    let number = value.extract().ok().filter(|_| !value.is_instance_of::<PyBool>());
    number.map_or_else(|| wrong(format!("{what} has {}, not a number", value.repr()?)), Ok)
}

/// The numbers of a list, or of a list of points.
pub fn numbers(value: &Any, what: &str) -> PyResult<Vec<f64>> {
    let mut all = Vec::new();
    for item in items(value, what)? {
        for inner in if is_list(&item) { items(&item, what)? } else { vec![item] } {
            all.push(number(&inner, what)?);
        }
    }
    Ok(all)
}
