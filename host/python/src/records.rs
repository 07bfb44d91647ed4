//! Python's records as the library's.

use std::path::PathBuf;

use detprep::dataset::{BoxUnits, NewImage, NewObject, Records};
use detprep::detprep_core::Size;
use detprep::roidb::{Blob, Outline, Runs, Skeleton, SourceId};
use numpy::{PyArray1, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::exceptions::{PyException, PyKeyError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

use crate::DataError;

type Any<'py> = Bound<'py, PyAny>;

pub fn gather(
    given: &Any,
    units: BoxUnits,
    keypoint_names: Option<Vec<String>>,
) -> PyResult<Records> {
    let (py, mut records) = (given.py(), Records::new(units));
    records.skeleton = keypoint_names.map(Skeleton::named);
    for (position, record) in given.try_iter()?.enumerate() {
        py.check_signals()?;
        add(&mut records, &record?).map_err(|error| {
            match error.is_instance_of::<PyException>(py) {
                true => DataError::new_err(format!("record {position}: {}", error.value(py))),
                false => error,
            }
        })?;
    }
    Ok(records)
}

fn wrong<T>(message: impl Into<String>) -> PyResult<T> {
    Err(PyValueError::new_err(message.into()))
}

/// The value of a key, unless it is missing or `None`.
fn get<'py>(record: &Any<'py>, key: &str) -> PyResult<Option<Any<'py>>> {
    let value = match record.cast::<PyDict>() {
        Ok(dict) => dict.get_item(key)?,
        Err(_) => match record.get_item(key) {
            Err(error) if error.is_instance_of::<PyKeyError>(record.py()) => None,
            Err(_) => {
                return wrong(format!(
                    "expected a dict with image, boxes and labels, not {}",
                    record.get_type().name()?
                ));
            }
            Ok(value) => Some(value),
        },
    };
    Ok(value.filter(|value| !value.is_none()))
}

/// Arrays, tensors and their scalars as plain lists and numbers.
fn unwrapped<'py>(value: &Any<'py>) -> PyResult<Any<'py>> {
    let is_plain = value.is_exact_instance_of::<PyFloat>()
        || value.is_exact_instance_of::<PyInt>()
        || value.is_instance_of::<PyList>()
        || value.is_instance_of::<PyString>();
    if !is_plain && value.hasattr("tolist")? {
        value.call_method0("tolist")
    } else {
        Ok(value.clone())
    }
}

fn items<'py>(value: &Any<'py>, what: &str) -> PyResult<Vec<Any<'py>>> {
    match unwrapped(value)?.try_iter() {
        Ok(items) if !value.is_instance_of::<PyString>() => {
            items.map(|item| unwrapped(&item?)).collect()
        }
        _ => wrong(format!("{what} is {}, not a list", value.repr()?)),
    }
}

fn is_list(value: &Any) -> bool {
    value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>()
}

/// The numbers of a list, or of a list of points.
fn numbers(value: &Any, what: &str) -> PyResult<Vec<f64>> {
    let mut all = Vec::new();
    for item in items(value, what)? {
        for number in if is_list(&item) { items(&item, what)? } else { vec![item] } {
            all.push(
                number
                    .extract()
                    .or_else(|_| wrong(format!("{what} has {}, not a number", number.repr()?)))?,
            );
        }
    }
    Ok(all)
}

fn name_or_number(value: &Any, what: &str) -> PyResult<SourceId> {
    let value = unwrapped(value)?;
    match (value.cast::<PyString>(), value.extract::<f64>()) {
        (Ok(text), _) => Ok(SourceId::Text(text.to_cow()?.into())),
        // A table turns whole numbers into floats.
        (_, Ok(number)) if number.fract() == 0.0 && !value.is_instance_of::<PyBool>() => {
            Ok(SourceId::Number(value.extract().or_else(|error| {
                if number.abs() < 9e15 { Ok(number as i64) } else { Err(error) }
            })?))
        }
        _ => wrong(format!("{what} is {}, not text or a whole number", value.repr()?)),
    }
}

fn add(records: &mut Records, record: &Any) -> PyResult<()> {
    let required =
        |key| get(record, key)?.map_or_else(|| wrong(format!("it has no \"{key}\"")), Ok);
    let (image, boxes) = (image(&required("image")?)?, items(&required("boxes")?, "boxes")?);
    let each = |key| match get(record, key)?.map(|list| items(&list, key)).transpose()? {
        Some(list) if list.len() != boxes.len() => {
            wrong(format!("it has {} boxes and {} of \"{key}\"", boxes.len(), list.len()))
        }
        None if key == "labels" && !boxes.is_empty() => wrong("it has no \"labels\""),
        list => Ok(list.unwrap_or_default()),
    };
    let mut objects = Vec::new();
    for (bbox, label) in boxes.iter().zip(each("labels")?) {
        let values = numbers(bbox, "a box")?.try_into().or_else(|values: Vec<_>| {
            wrong(format!("a box has {} numbers, not 4", values.len()))
        })?;
        objects.push(NewObject::new(values, name_or_number(&label, "a label")?));
    }
    let flag = |value: Any| {
        value
            .extract::<f64>()
            .ok()
            .filter(|flag| [0.0, 1.0].contains(flag))
            .map_or_else(|| wrong(format!("{value:?} is not a flag")), |flag| Ok(flag == 1.0))
    };
    for key in ["crowd", "iscrowd", "difficult", "polygons", "keypoints"] {
        for (object, value) in
            objects.iter_mut().zip(each(key)?).filter(|(_, value)| !value.is_none())
        {
            match key {
                "difficult" => object.difficult = flag(value)?,
                "polygons" => object.outline = outline(&value)?,
                "keypoints" => object.keypoints = keypoints(&value)?,
                _ => object.crowd = flag(value)?,
            }
        }
    }
    let id = get(record, "id")?.map_or_else(|| get(record, "image_id"), |id| Ok(Some(id)))?;
    records.add(image, id.map(|id| name_or_number(&id, "its id")).transpose()?, objects);
    Ok(())
}

/// One polygon, a list of them, or COCO's runs.
fn outline(value: &Any) -> PyResult<Option<Outline>> {
    if value.is_instance_of::<PyDict>() {
        let ([height, width], counts) = (
            value.get_item("size")?.extract::<[u32; 2]>()?,
            unwrapped(&value.get_item("counts")?)?,
        );
        let size = Size::new(width, height);
        let runs = match (is_list(&counts), counts.extract::<String>()) {
            (true, _) => Some(Runs { size, counts: counts.extract()? }),
            (_, Ok(text)) => Runs::unpack(size, text.as_bytes()),
            _ => Runs::unpack(size, counts.extract()?),
        };
        return runs.map_or_else(
            || wrong("the counts of a mask are not COCO's"),
            |runs| Ok(Some(Outline::Runs(runs))),
        );
    }
    let parts = items(value, "a polygon")?;
    let Some(first) = parts.first() else { return Ok(None) };
    let is_one = !is_list(first) || first.len()? == 2 && !is_list(&first.get_item(0)?);
    let parts = if is_one { std::slice::from_ref(value) } else { &parts };
    let polygons = parts.iter().map(|part| numbers(part, "a polygon"));
    Outline::of_polygons(polygons.collect::<PyResult<Vec<_>>>()?).map(Some).or_else(wrong)
}

/// Points of x and y, or of those and a visibility, which may be in one flat list.
fn keypoints(value: &Any) -> PyResult<Vec<[f32; 3]>> {
    let points = items(value, "keypoints")?;
    let each = points.first().filter(|first| is_list(first)).map_or(Ok(3), |first| first.len())?;
    let point = |values: &[f64]| match *values {
        [x, y] if each == 2 => Ok([x as f32, y as f32, 2.0]),
        [x, y, visibility] => Ok([x, y, visibility].map(|value| value as f32)),
        _ => wrong("a keypoint is x and y, or x, y and visibility"),
    };
    numbers(value, "keypoints")?.chunks(each.max(1)).map(point).collect()
}

fn image(value: &Any) -> PyResult<NewImage> {
    if value.is_instance_of::<PyDict>() {
        // Hugging Face's form of an image that is not decoded.
        let inner =
            get(value, "bytes")?.map_or_else(|| get(value, "path"), |bytes| Ok(Some(bytes)))?;
        return inner
            .filter(|inner| !inner.is_instance_of::<PyDict>())
            .map_or_else(|| wrong("its image has no bytes and no path"), |inner| image(&inner));
    } else if value.is_instance_of::<PyString>() || value.hasattr("__fspath__")? {
        return Ok(NewImage::Path(std::path::absolute(value.extract::<PathBuf>()?)?));
    }
    let is_pixels =
        value.getattr("ndim").and_then(|axes| axes.extract::<usize>()).is_ok_and(|axes| axes > 1);
    let view = value.py().import("numpy")?.call_method1("frombuffer", (value, "uint8"));
    let Some(array) = view.ok().filter(|_| !is_pixels) else {
        return wrong(format!(
            "its image is {}, not a path or the bytes of an image file",
            value.get_type().name()?
        ));
    };
    let array = array.cast_into::<PyArray1<u8>>()?;
    Ok(NewImage::Bytes(Blob::memory(Borrowed {
        start: array.data() as usize,
        length: array.len(),
        _array: array.unbind(),
    })))
}

/// The bytes of a Python object, which threads read without the interpreter.
struct Borrowed {
    start: usize,
    length: usize,
    _array: Py<PyArray1<u8>>,
}

impl AsRef<[u8]> for Borrowed {
    #[allow(unsafe_code)]
    fn as_ref(&self) -> &[u8] {
        if self.length == 0 {
            return &[];
        }
        // SAFETY: the array holds an export of the buffer, so its bytes stay in place while `self`
        // lives. `from_records` has its callers promise not to write to them.
        unsafe { std::slice::from_raw_parts(self.start as *const u8, self.length) }
    }
}
