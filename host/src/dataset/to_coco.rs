//! A roidb as a COCO file.

use std::fmt::Display;
use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use detprep_core::BBox;
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::roidb::{Outline, Record, Roidb, SourceId, Task};
use crate::fault::{Fault, FaultKind};
use crate::store::{around, spare_inputs, write_bytes, write_whole};

impl Roidb {
    /// The id of each class in [`to_coco`](Self::to_coco)'s file and in results for it: the
    /// dataset's own, or else its number.
    pub fn coco_ids(&self) -> Vec<SourceId> {
        let mut ids = self.category_ids.clone();
        let numbers: Vec<_> =
            (0..ids.len() as i64).map(|class| Some(SourceId::Number(class))).collect();
        super::ids::complete(&mut ids[1..], &numbers[1..]);
        super::ids::make_one_kind(ids[1..].iter_mut().flatten());
        let zero = match ids.get(1) {
            Some(Some(SourceId::Text(_))) => SourceId::Text("0".into()),
            _ => SourceId::Number(0),
        };
        ids.into_iter().map(|id| id.unwrap_or(zero.clone())).collect()
    }

    /// Writes a COCO file with the loader's ids, and with the details that were read.
    ///
    /// An image is named from the file's folder if it lies there, and else by its whole path. One
    /// that is no file of its own is written to the folder `NAME-images` beside the file, where it
    /// replaces no other.
    pub fn to_coco(&self, file: &Path) -> Result<(), Fault> {
        if self.task == Task::Segmentation {
            return Err(Fault::new(
                FaultKind::Layout,
                file,
                "COCO has objects, and this dataset has a class for each pixel",
            ));
        }
        let failed = |error: io::Error| {
            Fault::new(FaultKind::Unreadable, file, format!("cannot be written: {error}"))
        };
        // A COCO file may be replaced by all that was read from it.
        let (inputs, own) = (self.files(), self.whole_coco_files());
        spare_inputs(
            file,
            inputs.iter().filter(|&input| !own.contains(input)).map(PathBuf::as_path),
        )
        .map_err(failed)?;
        let folder = std::path::absolute(around(file)).map_err(failed)?;
        let name = |(position, record): (usize, &Record)| {
            let path = if record.blob.is_at_its_path() {
                record.path.clone()
            } else {
                save(record, position, file)?
            };
            let path = std::path::absolute(path).map_err(failed)?;
            // Only a whole path may lead into an archive.
            let is_archived = record.blob.is_at_its_path() && !record.blob.is_file();
            let name = path
                .strip_prefix(&folder)
                .ok()
                .filter(|_| !is_archived)
                .unwrap_or(&path)
                .to_str()
                .map(String::from);
            name.ok_or_else(|| {
                Fault::new(FaultKind::Malformed, &path, "JSON cannot hold a name that is not UTF-8")
            })
        };
        let names = self.records.iter().enumerate().map(name).collect::<Result<Vec<_>, _>>()?;
        write_whole(file, |out| self.write_coco(&names, BufWriter::new(out))).map_err(failed)
    }

    fn write_coco(&self, names: &[String], mut out: impl Write) -> io::Result<()> {
        let ids = self.coco_ids();
        let first = usize::from(self.listed_background.is_none());
        let categories = (first..self.classes.len()).map(|class| {
            let name = self
                .listed_background
                .as_ref()
                .filter(|_| class == 0)
                .unwrap_or(&self.classes[class]);
            let mut category = json!({ "id": ids[class], "name": name });
            if let Some(skeleton) = &self.skeleton {
                (category["keypoints"], category["flip_idx"]) =
                    (json!(skeleton.names), json!(skeleton.mirror));
            }
            category
        });
        let images = self.records.iter().zip(names).map(|(record, name)| {
            json!({ "id": record.id, "file_name": name, "width": record.size.width, "height": record.size.height })
        });
        let objects = self
            .records
            .iter()
            .flat_map(|record| (0..record.objects.len()).map(move |index| (record, index)));
        let annotations = (1_u64..)
            .zip(objects)
            .map(|(id, (record, index))| self.annotation(id, record, index, &ids));

        out.write_all(br#"{"info":{},"licenses":[]"#)?;
        write_list(&mut out, "categories", categories)?;
        write_list(&mut out, "images", images)?;
        write_list(&mut out, "annotations", annotations)?;
        out.write_all(b"}\n").and_then(|()| out.flush())
    }

    fn annotation(
        &self,
        id: u64,
        record: &Record,
        index: usize,
        category_ids: &[SourceId],
    ) -> Value {
        let (object, outline) = (record.objects[index], record.outline(index));
        let BBox { x1, y1, x2, y2 } = object.bbox;
        let [x1, y1, x2, y2] = [x1, y1, x2, y2].map(shortest);
        let area =
            record.details.get(index).and_then(|detail| detail.area).or(outline.map(Outline::area));
        let mut annotation = json!({
            "id": id,
            "image_id": record.id,
            "category_id": category_ids[object.class as usize],
            "bbox": [x1, y1, x2 - x1, y2 - y1],
            "area": area.unwrap_or((x2 - x1) * (y2 - y1)),
            "iscrowd": u8::from(object.crowd),
        });
        if object.difficult {
            annotation["difficult"] = 1.into();
        }
        match outline {
            Some(Outline::Polygons(polygons)) => {
                annotation["segmentation"] = polygons
                    .iter()
                    .map(|polygon| {
                        Value::from_iter(polygon.as_flattened().iter().copied().map(shortest))
                    })
                    .collect()
            }
            Some(Outline::Runs(runs)) => {
                annotation["segmentation"] =
                    json!({ "size": [runs.size.height, runs.size.width], "counts": runs.counts })
            }
            None => {}
        }
        if let Some(skeleton) = &self.skeleton {
            let mut points = record.keypoints(index).to_vec();
            points.resize(skeleton.names.len(), [0.0; 3]);
            annotation["num_keypoints"] =
                points.iter().filter(|point| point[2] > 0.0).count().into();
            annotation["keypoints"] = points.into_flattened().into_iter().map(shortest).collect();
        }
        annotation
    }
}

/// The number with the fewest digits that reads back as `value`, which is what its file had.
fn shortest(value: f32) -> f64 {
    if value.fract() == 0.0 {
        value.into()
    } else {
        value.to_string().parse().unwrap_or(value.into())
    }
}

/// Writes one item at a time, so that memory does not grow with the dataset.
fn write_list(
    out: &mut impl Write,
    key: &str,
    items: impl Iterator<Item = Value>,
) -> io::Result<()> {
    write!(out, ",\n\"{key}\":[")?;
    for (at, item) in items.enumerate() {
        write!(out, "{}\n{item}", if at == 0 { "" } else { "," })?;
    }
    out.write_all(b"]")
}

/// Gives an image a file of its own beside the COCO `file`.
fn save(record: &Record, position: usize, file: &Path) -> Result<PathBuf, Fault> {
    let bytes = record.bytes()?;
    let extension = image::guess_format(&bytes).map_or("jpg", |format| format.extensions_str()[0]);
    let mut folder = file.with_extension("").into_os_string();
    folder.push("-images");
    // An earlier export's image may have the plain name, and a dataset may still be reading it.
    let names = [format!("{position:06}"), format!("{position:06}-{:016x}", xxh3_64(&bytes))];
    let failed = |path: &Path, cause: &dyn Display| {
        Fault::new(FaultKind::Unreadable, path, format!("cannot be written: {cause}"))
    };
    for path in names.map(|name| Path::new(&folder).join(format!("{name}.{extension}"))) {
        if path.symlink_metadata().is_err() {
            write_bytes(&path, &bytes).map_err(|error| failed(&path, &error))?;
            return Ok(path);
        } else if path.is_file() && fs::read(&path).is_ok_and(|earlier| earlier == bytes) {
            return Ok(path);
        }
    }
    Err(failed(folder.as_ref(), &format_args!("other files have the names of image {position}")))
}
