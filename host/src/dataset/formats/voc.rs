//! Pascal VOC: an XML file for each image.

use super::LabelFile;
use super::entry::{Label, Notation, Recorded};
use crate::dataset::syntax::text;
use crate::dataset::syntax::xml::{self, Element};
use crate::fault::{Fault, FaultKind, Location, Problem, quoted};
use crate::store::{File, limits};

pub(super) fn read(
    file: &File,
    LabelFile { entry, names, image_path, .. }: &mut LabelFile,
) -> Result<(), Fault> {
    let root = xml::read(file)?;
    if root.name != "annotation" && root.all("object").next().is_none() {
        let message = format!("its root is <{}>, not Pascal VOC's <annotation>", root.name);
        return Err(file.fault(FaultKind::Malformed, message));
    }
    *image_path = root.text("filename").into();
    let side = |name| root.all("size").next().and_then(|size| text::number(size.text(name)));
    entry.recorded = Recorded::new(side("width"), side("height"));

    let mut objects = Vec::new();
    gather(&root, false, &mut objects);
    for (number, (object, is_nested)) in (1..).zip(objects) {
        let fault =
            |(kind, message): Problem| file.fault(kind, message).at(Location::Object(number));
        let boxes = match boxes(object, number) {
            Ok(boxes) => boxes,
            Err(problem) if entry.faults.len() < limits::FAULTS_OF_AN_IMAGE => {
                entry.faults.push(fault(problem));
                continue;
            }
            Err(_) => break,
        };
        if boxes.len() > 1 {
            let message = format!("each of its {} <bndbox> is taken as a box", boxes.len());
            entry.mended.push(fault((FaultKind::SeveralBoxes, message)));
        }
        if is_nested {
            entry
                .mended
                .push(fault((FaultKind::NestedObject, "it lies inside another <object>".into())));
        }
        let category = names.position(object.text("name"));
        entry.labels.extend(boxes.into_iter().map(|label| Label { category, ..label }));
    }
    Ok(())
}

/// The objects at any depth, each with whether it lies in another. Some tools gather them in an
/// element of their own.
fn gather<'a>(element: &'a Element, is_nested: bool, objects: &mut Vec<(&'a Element, bool)>) {
    objects.extend(element.all("object").map(|object| (object, is_nested)));
    for child in element.children() {
        gather(child, is_nested || child.name == "object", objects);
    }
}

/// The object's own boxes, not those of its parts.
fn boxes(object: &Element, number: usize) -> Result<Vec<Label>, Problem> {
    let malformed = |message: String| (FaultKind::Malformed, message);
    let name = object.text("name");
    if name.is_empty() {
        return Err(malformed("it has no <name>".into()));
    }
    if name.contains(char::REPLACEMENT_CHARACTER) {
        let cause =
            "is not in the file's encoding (save it as UTF-8), or uses an entity of the file's own";
        return Err(malformed(format!("the name {} {cause}", quoted(name))));
    }
    let difficult = object.text("difficult");
    let difficult = text::flag(difficult)
        .ok_or_else(|| malformed(format!("<difficult> is {}, not 0 or 1", quoted(difficult))))?;
    let number_in = |name: &str, text| {
        text::number(text).ok_or_else(|| {
            (FaultKind::BadNumber, format!("<{name}> is {}, not a number", quoted(text)))
        })
    };
    let mut attributes = object.all("attributes").flat_map(|all| all.all("attribute"));
    let rotation = attributes.find(|attribute| attribute.text("name") == "rotation");
    let turn =
        rotation.map_or(Ok(0.0), |rotation| number_in("rotation", rotation.text("value")))?;

    let mut labels = Vec::new();
    for bndbox in object.all("bndbox") {
        let corner = |name| number_in(name, bndbox.text(name));
        let corners = [corner("xmin")?, corner("ymin")?, corner("xmax")?, corner("ymax")?];
        let label = Label::new(Location::Object(number), corners, Notation::PixelCorners, 0);
        labels.push(Label { difficult, turn: turn as f32, ..label });
    }
    if labels.is_empty() {
        return Err(malformed("it has no <bndbox>".into()));
    }
    Ok(labels)
}
