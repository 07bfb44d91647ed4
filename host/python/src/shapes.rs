//! An object's outline and keypoints, in the forms that Python's libraries have them.

use detprep::dataset::NewImage;
use detprep::detprep_core::{Rect, Size};
use detprep::roidb::{Outline, Runs};
use numpy::{PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyMapping;

use crate::values::{Any, built_in, convert, is_list, items, number, wrong};

/// The most lists around a number: those of the polygons, of one, and OpenCV's two around a point.
const DEEPEST: usize = 4;

/// Lists within lists, down to numbers.
enum Nested {
    Number(f64),
    List(Vec<Self>),
}

impl Nested {
    fn of(value: &Any, what: &str, depth: usize) -> PyResult<Self> {
        if depth > 0 && (depth == DEEPEST || !is_list(value)) {
            return number(value, what).map(Self::Number);
        }
        let inner = items(value, what)?.into_iter().map(|item| Self::of(&item, what, depth + 1));
        inner.collect::<PyResult<_>>().map(Self::List)
    }

    fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    /// The numbers of a flat list.
    fn flat(&self) -> Option<Vec<f64>> {
        let Self::List(items) = self else { return None };
        let number = |item: &Self| if let Self::Number(own) = *item { Some(own) } else { None };
        items.iter().map(number).collect()
    }

    /// The numbers of a point, which OpenCV wraps in one more list.
    fn point(&self) -> Option<Vec<f64>> {
        if let [only @ Self::List(_)] = self.items() { only.flat() } else { self.flat() }
    }

    /// The x and y values of a flat list, or of a list of points.
    fn polygon(&self) -> Option<Vec<f64>> {
        let points = self.items().iter().map(|point| point.point().filter(|own| own.len() == 2));
        self.flat()
            .or_else(|| Some(points.collect::<Option<Vec<_>>>()?.concat()))
            .filter(|_| matches!(self, Self::List(_)))
    }
}

/// One polygon, a list of them, a bitmap of the whole `image`, or COCO's runs.
pub fn outline(value: &Any, image: &NewImage) -> PyResult<Option<Outline>> {
    if value.cast::<PyMapping>().is_ok() {
        return runs(value).map(|runs| Some(Outline::Runs(runs)));
    } else if let Some(grid) = grid(value)? {
        // A bad image is reported, or skipped, with those of the other records.
        let Ok(size) = image.size() else { return Ok(None) };
        if let Some(runs) = bitmap(&grid, size)? {
            return Ok(Some(Outline::Runs(runs)));
        }
    }
    let nested = Nested::of(value, "a polygon", 0)?;
    let several = || nested.items().iter().map(Nested::polygon).collect();
    match nested.polygon().map(|only| vec![only]).or_else(several) {
        _ if nested.items().is_empty() => Ok(None),
        Some(polygons) => Outline::of_polygons(polygons).map(Some).or_else(wrong),
        None => wrong("a polygon is a list of x and y values, or of points"),
    }
}

fn runs(value: &Any) -> PyResult<Runs> {
    let [height, width] = built_in(&value.get_item("size")?)?.extract::<[u32; 2]>()?;
    let (size, counts) = (Size::new(width, height), built_in(&value.get_item("counts")?)?);
    let runs = match (is_list(&counts), counts.extract::<String>()) {
        (true, _) => Some(Runs { size, counts: counts.extract()? }),
        (_, Ok(text)) => Runs::unpack(size, text.as_bytes()),
        _ => Runs::unpack(size, counts.extract()?),
    };
    runs.map_or_else(|| wrong("the counts of a mask are not COCO's"), Ok)
}

/// `value` as a table, if it may be a bitmap.
fn grid<'py>(value: &Any<'py>) -> PyResult<Option<PyReadonlyArray2<'py, f32>>> {
    let has_long_rows = || Ok::<_, PyErr>(value.len()? > 2 && value.get_item(0)?.len()? > 2);
    if is_list(value) && !has_long_rows().unwrap_or(false) {
        return Ok(None);
    }
    convert("grid", value)?.extract()
}

/// The mask that `grid` is in an image of `size`, unless its rows are polygons.
fn bitmap(grid: &PyReadonlyArray2<f32>, size: Size) -> PyResult<Option<Runs>> {
    let (values, own) =
        (grid.as_slice()?, Size::new(grid.shape()[1] as u32, grid.shape()[0] as u32));
    let set = values.iter().find(|&&value| value != 0.0);
    let has_two_values = values.iter().all(|value| *value == 0.0 || Some(value) == set);
    // No object has this many polygons of one length.
    let is_picture = has_two_values || own.width.min(own.height) >= 16;
    match (own == size, has_two_values) {
        (true, true) => {
            let bits: Vec<_> = values.iter().map(|&value| u8::from(value != 0.0)).collect();
            Ok(Some(Runs::of_bitmap(size, Rect { x: 0, y: 0, size }, &bits)))
        }
        (true, false) => wrong(
            "a mask has more values than 0 and one other: compare it first, as in `mask > 0.5`",
        ),
        (false, _) if is_picture => wrong(format!("a mask is {own}, and the image is {size}")),
        (false, _) => Ok(None),
    }
}

/// Points of x and y, or of those and a visibility, which may be in one flat list.
pub fn keypoints(value: &Any) -> PyResult<Vec<[f32; 3]>> {
    let nested = Nested::of(value, "keypoints", 0)?;
    let points = match nested.flat() {
        // Without a check of the visibility, a flat list of only x and y would pass for fewer points.
        Some(flat) => {
            let is_point =
                |point: &[f64]| matches!(*point, [_, _, flag @ -1.0..=3.0] if flag.fract() == 0.0);
            flat.chunks(3).map(|point| is_point(point).then(|| point.into())).collect()
        }
        None => nested.items().iter().map(Nested::point).collect::<Option<Vec<_>>>(),
    };
    let point = |values: Vec<f64>| match values[..] {
        [x, y] => Some([x as f32, y as f32, 2.0]),
        [x, y, visibility] => Some([x, y, visibility].map(|value| value as f32)),
        _ => None,
    };
    points.and_then(|points| points.into_iter().map(point).collect()).map_or_else(
        || wrong("a keypoint is x and y, or x, y and visibility; a flat list has all three"),
        Ok,
    )
}
