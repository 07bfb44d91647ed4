//! Python's records as the library's.

use std::path::PathBuf;

use detprep::dataset::{BoxUnits, NewImage, NewObject, Records};
use detprep::roidb::{Blob, Skeleton, SourceId};
use numpy::{PyArray1, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::exceptions::{PyException, PyKeyError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyMapping, PyString};

use crate::values::{Any, built_in, convert, is_list, items, numbers, wrong};
use crate::{DataError, shapes};

pub fn gather(
    given: &Any,
    units: BoxUnits,
    keypoint_names: Option<Vec<String>>,
) -> PyResult<Records> {
    let (py, mut records) = (given.py(), Records::new(units));
    records.skeleton = keypoint_names.map(Skeleton::named);
    for (position, record) in given.try_iter()?.enumerate() {
        py.check_signals()?;
        add(&mut records, &record?, units).map_err(|error| {
            match error.is_instance_of::<PyException>(py) {
                true => DataError::new_err(format!("record {position}: {}", error.value(py))),
                false => error,
            }
        })?;
    }
    Ok(records)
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

/// The items of a list of outlines. Arrays stay arrays, since a bitmap is large as a list.
fn outlines<'py>(value: &Any<'py>) -> PyResult<Vec<Any<'py>>> {
    if is_list(value) { value.clone() } else { convert("rows", value)? }.try_iter()?.collect()
}

/// Refuses boxes that declare another format than `units`.
fn check_format(boxes: &Any, units: BoxUnits) -> PyResult<()> {
    let declared = if is_list(boxes) { None } else { convert("box_format", boxes)?.extract()? };
    let Some(declared): Option<String> = declared else { return Ok(()) };
    match (&*declared, units) {
        ("XYXY", BoxUnits::Corners) | ("XYWH", BoxUnits::Xywh | BoxUnits::NormalizedCenter) => {
            Ok(())
        }
        _ => wrong(format!("its boxes have the format {declared}, and `box_format` is another")),
    }
}

fn name_or_number(value: &Any, what: &str) -> PyResult<SourceId> {
    let value = built_in(value)?;
    // torchvision's targets hold an id in a tensor of one value.
    let is_wrapped = is_list(&value) && value.len()? == 1;
    let value = if is_wrapped { built_in(&value.get_item(0)?)? } else { value };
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

fn add(records: &mut Records, record: &Any, units: BoxUnits) -> PyResult<()> {
    let required =
        |key| get(record, key)?.map_or_else(|| wrong(format!("it has no \"{key}\"")), Ok);
    let (image, boxes) = (image(&required("image")?)?, required("boxes")?);
    check_format(&boxes, units)?;
    let boxes = items(&boxes, "boxes")?;
    let listed = |list, key| if key == "polygons" { outlines(&list) } else { items(&list, key) };
    let each = |key| match get(record, key)?.map(|list| listed(list, key)).transpose()? {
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
                "polygons" => object.outline = shapes::outline(&value, &image)?,
                "keypoints" => object.keypoints = shapes::keypoints(&value)?,
                _ => object.crowd = flag(value)?,
            }
        }
    }
    let id = get(record, "id")?.map_or_else(|| get(record, "image_id"), |id| Ok(Some(id)))?;
    records.add(image, id.map(|id| name_or_number(&id, "its id")).transpose()?, objects);
    Ok(())
}

fn image(value: &Any) -> PyResult<NewImage> {
    if value.hasattr("as_py")? {
        return image(&built_in(value)?);
    } else if value.cast::<PyMapping>().is_ok() {
        // Hugging Face's form of an image that is not decoded.
        let inner =
            get(value, "bytes")?.map_or_else(|| get(value, "path"), |bytes| Ok(Some(bytes)))?;
        return inner
            .filter(|inner| inner.cast::<PyMapping>().is_err())
            .map_or_else(|| wrong("its image has no bytes and no path"), |inner| image(&inner));
    } else if value.is_instance_of::<PyString>() || value.hasattr("__fspath__")? {
        return Ok(NewImage::Path(std::path::absolute(value.extract::<PathBuf>()?)?));
    }
    let Ok(array) = convert("file_bytes", value)?.cast_into::<PyArray1<u8>>() else {
        return wrong(format!(
            "its image is {}, not a path or the bytes of an image file",
            value.get_type().name()?
        ));
    };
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
        // lives. `file_bytes` has copied any that could be written to.
        unsafe { std::slice::from_raw_parts(self.start as *const u8, self.length) }
    }
}
