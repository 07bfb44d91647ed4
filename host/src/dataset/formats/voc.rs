//! Pascal VOC: an XML file for each image.

use rayon::prelude::*;

use super::pairs::{Labels, Pairs, entry_for};
use super::reading::{Entry, Label, Notation, Reading, Recorded};
use super::{Format, Names, Request, cvat};
use crate::dataset::classes::VOC;
use crate::dataset::roidb::Task;
use crate::dataset::syntax::text::{self, fold};
use crate::dataset::syntax::xml::{self, Element};
use crate::dataset::tree::{FileId, Site, split_extension};
use crate::fault::{Fault, FaultKind, Location, Problem, quoted};

pub static FORMAT: Format = Format {
    name: "voc",
    files: "Pascal VOC's XML",
    task: Task::Detection,
    gives_way: false,
    holds_image: |_| false,
    find,
    reach: |_| Ok(None),
    read,
};

/// The XML files of each folder that is for labels, or in which one is named like an image.
fn find(site: &Site) -> Vec<FileId> {
    let files = &site.files;
    let all: Vec<_> = files.files_with("xml").filter(|&file| site.may_be_label(file)).collect();
    let has_image = |file: FileId| files.images_named_like(file).next().is_some();
    let is_labels = |folder: &&[FileId]| {
        site.is_among_labels(folder[0]) || folder.iter().any(|&file| has_image(file))
    };
    let folders = all.chunk_by(|&a, &b| files.folder_of(a) == files.folder_of(b));
    // CVAT writes one file for each split at most.
    let is_cvat = |folder: &[FileId]| {
        folder.len() <= 16 && folder.iter().all(|&file| cvat::is_cvat(&files.path(file)))
    };
    folders.filter(|folder| is_labels(folder) && !is_cvat(folder)).flatten().copied().collect()
}

fn read(site: &Site, files: &[FileId], request: Request) -> Result<Reading, Fault> {
    let annotations = files.par_iter().map(|&file| Annotation::read(entry_for(site, file)));
    let (mut entries, mut extensions) = (Vec::new(), Vec::new());
    let mut names = Names::default();
    for Annotation { mut entry, extension, names: own } in annotations.collect::<Vec<_>>() {
        entry
            .labels
            .iter_mut()
            .zip(own)
            .for_each(|(label, name)| label.category = names.position(&name));
        entries.push(entry);
        extensions.push(extension);
    }
    let pairs = Pairs::new(site, Labels::Required, entries, &extensions);
    let mut reading = names.declare(site, pairs.divide("Main", request), request)?;
    // Some of Pascal VOC's own classes keep the numbers that they have there.
    let are_voc = |names: &[String]| {
        !names.is_empty() && names.iter().all(|name| VOC.contains(&&*fold(name)))
    };
    if let Some(list) =
        reading.classes.as_mut().filter(|list| list.file.is_none() && are_voc(&list.names))
    {
        list.names = VOC.map(String::from).into();
    }
    Ok(reading)
}

/// What one XML file says.
struct Annotation {
    entry: Entry,
    /// That of `filename`, the rest of which is often from someone else's computer.
    extension: String,
    /// The class of each of the entry's labels.
    names: Vec<String>,
}

impl Annotation {
    fn read(entry: Entry) -> Self {
        let mut annotation = Self { entry, extension: String::new(), names: Vec::new() };
        if let Err(fault) =
            xml::read(&annotation.entry.annotation).and_then(|root| annotation.fill(&root))
        {
            annotation.entry.faults.push(fault);
        }
        annotation
    }

    fn fill(&mut self, root: &Element) -> Result<(), Fault> {
        if root.name != "annotation" && root.all("object").next().is_none() {
            let message = format!("its root is <{}>, not Pascal VOC's <annotation>", root.name);
            return Err(self.entry.fault(FaultKind::Malformed, message));
        }
        self.extension = split_extension(root.text("filename")).1.into();
        let side = |name| root.all("size").next().and_then(|size| text::number(size.text(name)));
        self.entry.recorded = Recorded::new(side("width"), side("height"));

        let mut objects = Vec::new();
        gather(root, false, &mut objects);
        for (number, (object, is_nested)) in (1..).zip(objects) {
            let fault = |(kind, message)| {
                Fault::new(kind, &self.entry.annotation, message).at(Location::Object(number))
            };
            let boxes = match boxes(object, number) {
                Ok(boxes) => boxes,
                Err(problem)
                    if self.entry.faults.len() < crate::file::limits::FAULTS_OF_AN_IMAGE =>
                {
                    self.entry.faults.push(fault(problem));
                    continue;
                }
                Err(_) => break,
            };
            let several = format!("each of its {} <bndbox> is taken as a box", boxes.len());
            let mends = [
                (boxes.len() > 1).then_some((FaultKind::SeveralBoxes, several)),
                is_nested
                    .then(|| (FaultKind::NestedObject, "it lies inside another <object>".into())),
            ];
            let mends: Vec<_> = mends.into_iter().flatten().map(fault).collect();
            self.entry.mended.extend(mends);
            self.names.extend(boxes.iter().map(|_| object.text("name").to_owned()));
            self.entry.labels.extend(boxes);
        }
        Ok(())
    }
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
