//! An annotation's `segmentation` and `keypoints`.

use detprep_core::Size;
use jiter::{Jiter, JiterResult, Peek};

use crate::dataset::outline::{Outline, Runs};
use crate::dataset::syntax::json::{fields, items, numbers};

/// Polygons, one polygon that is not in a list, or runs in either form.
pub fn outline(json: &mut Jiter) -> JiterResult<Option<Result<Outline, String>>> {
    if json.peek()? != Peek::Object {
        return polygons(json);
    }
    Ok(Some(
        runs(json)?
            .map(Outline::Runs)
            .ok_or_else(|| "its run-length mask lacks a size or sound counts".into()),
    ))
}

fn polygons(json: &mut Jiter) -> JiterResult<Option<Result<Outline, String>>> {
    let (mut lists, mut loose) = (Vec::new(), Vec::new());
    items(json, |json| {
        if json.peek()? == Peek::Array {
            lists.push(Vec::new());
            numbers(json, lists.last_mut().expect("one was just pushed"))
        } else {
            numbers(json, &mut loose)
        }
    })?;
    // Some tools write a polygon as a list of points.
    if lists.iter().all(|list| list.len() == 2) {
        loose.extend(lists.drain(..).flatten());
    }
    lists.push(loose);
    lists.retain(|list| !list.is_empty());
    Ok((!lists.is_empty()).then(|| Outline::of_polygons(lists)))
}

fn runs(json: &mut Jiter) -> JiterResult<Option<Runs>> {
    let (mut sides, mut counts, mut packed) = (Vec::new(), Vec::new(), None);
    fields(json, |key, json| match key {
        b"size" => numbers(json, &mut sides),
        b"counts" if json.peek()? == Peek::String => {
            json.known_str().map(|text| packed = Some(text.to_owned()))
        }
        b"counts" => numbers(json, &mut counts),
        _ => json.next_skip(),
    })?;
    let [height, width] = sides[..] else { return Ok(None) };
    let size = Size::new(width as u32, height as u32);
    let whole = |count: f64| Some(count as u32).filter(|&whole| f64::from(whole) == count);
    let runs = match packed {
        Some(text) => Runs::unpack(size, text.as_bytes()),
        None => {
            counts.into_iter().map(whole).collect::<Option<_>>().map(|counts| Runs { size, counts })
        }
    };
    Ok(runs)
}
