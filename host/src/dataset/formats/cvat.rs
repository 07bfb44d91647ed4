//! CVAT's XML for images: one file for a task or a project.

use std::path::Path;
use std::sync::Arc;

use detprep_core::{Rect, Size};

use super::entry::{Entry, Recorded};
use super::shapes::{self, Drawn, Shape};
use super::{Document, Names};
use crate::dataset::classes::is_background;
use crate::dataset::detail::Wanted;
use crate::dataset::outline::Runs;
use crate::dataset::syntax::text;
use crate::dataset::syntax::xml::{self, Element};
use crate::fault::{Fault, FaultKind, Problem, quoted};
use crate::store::{File, limits};

/// Whether the file starts like CVAT's.
pub fn is_cvat(file: &File) -> bool {
    let head = file.head(4096);
    head.contains("<annotations")
        && !head.contains("<object")
        && ["<version", "<meta", "<image "].iter().any(|tag| head.contains(tag))
}

pub(super) fn read(file: &File, wanted: Wanted) -> Result<Document, Fault> {
    let (mut document, mut names, mut has_tracks) = (Document::default(), Names::default(), false);
    xml::stream(file, |element| match &*element.name {
        "meta" => document
            .declared
            .extend(labels(&element).filter(|name| !is_background(name)).map(String::from)),
        "image" => {
            document.subsets.push(element.attribute("subset").into());
            document.entries.push(entry(&element, &file.path, &mut names, wanted));
        }
        "track" => has_tracks = true,
        _ => {}
    })?;
    if has_tracks {
        return Err(
            file.fault(FaultKind::UnknownFormat, "it has tracks: export it as \"CVAT for images\"")
        );
    }
    Ok(Document { categories: names.categories(), ..document })
}

/// The classes that a task, a job or a project declares, without the points of its skeletons.
fn labels(meta: &Element) -> impl Iterator<Item = &str> {
    let labels = meta
        .children()
        .iter()
        .flat_map(|owner| owner.all("labels"))
        .flat_map(|labels| labels.all("label"));
    labels.filter(|label| label.text("parent").is_empty()).map(|label| label.text("name"))
}

fn entry(image: &Element, file: &Arc<Path>, names: &mut Names, wanted: Wanted) -> Entry {
    let side = |name| text::number(image.attribute(name));
    let mut entry = Entry::of(file.clone());
    (entry.name, entry.recorded) =
        (Some(image.attribute("name").into()), Recorded::new(side("width"), side("height")));
    let size = entry.recorded.size().filter(|_| wanted.has_outlines());
    let shapes = image.children().iter().filter(|shape| shape.name != "tag");
    shapes::add(&mut entry, shapes.map(|shape| drawn(shape, names, size)), wanted);
    entry
}

/// A mask is decoded only given the `size` of its image.
fn drawn(element: &Element, names: &mut Names, size: Option<Size>) -> Result<Drawn, Problem> {
    let parse = |name: &str, text: &str| {
        text::number(text).ok_or_else(|| {
            (FaultKind::BadNumber, format!("{name} has {}, not a number", quoted(text)))
        })
    };
    let number = |name| parse(name, element.attribute(name));
    let list = |name| {
        element
            .attribute(name)
            .split([',', ';'])
            .map(|value| parse(name, value))
            .collect::<Result<Vec<_>, _>>()
    };
    let turn = if element.attribute("rotation").is_empty() { 0.0 } else { number("rotation")? };
    let label = element.attribute("label").trim();
    let shape = match &*element.name {
        kind if label.is_empty() => return Ok(Drawn::Other(format!("the <{kind}> has no label"))),
        "box" => Shape {
            corners: [number("xtl")?, number("ytl")?, number("xbr")?, number("ybr")?],
            turn: turn as f32,
            ..Shape::rectangle(&[])
        },
        "polygon" => Shape::polygon(&list("points")?)?,
        "ellipse" => {
            Shape::ellipse([number("cx")?, number("cy")?], [number("rx")?, number("ry")?], turn)?
        }
        "mask" => {
            let [x, y, width, height] =
                [number("left")?, number("top")?, number("width")?, number("height")?];
            let rect =
                Rect { x: x as u32, y: y as u32, size: Size::new(width as u32, height as u32) };
            Shape::mask(
                [x, y, x + width, y + height],
                size.map(|size| runs(size, rect, &list("rle").map_err(|(_, why)| why)?)),
            )
        }
        kind => return Ok(Drawn::Other(format!("it is a <{kind}> of {}", quoted(label)))),
    };
    let group = Some(element.attribute("group_id")).filter(|group| !["", "0"].contains(group));
    Ok(Drawn::Object(Shape {
        category: names.position(label),
        group: group.map(String::from),
        ..shape
    }))
}

/// CVAT counts the pixels off and on the object along the rows of its box.
fn runs(size: Size, rect: Rect, counts: &[f64]) -> Result<Runs, String> {
    let total = counts.iter().map(|&count| u64::from(count as u32)).sum::<u64>();
    if total != rect.size.area() || total.max(size.area()) > limits::IMAGE_PIXELS {
        return Err(format!("its runs do not add up to its {} box", rect.size));
    }
    let run = |(&count, value)| std::iter::repeat_n(value, count as usize);
    let bitmap: Vec<u8> = counts.iter().zip([0, 1].into_iter().cycle()).flat_map(run).collect();
    Ok(Runs::of_bitmap(size, rect, &bitmap))
}
