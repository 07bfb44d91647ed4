//! Brings a COCO file's annotations together with their images and categories.

use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;

use super::document::{Annotation, Image};
use crate::dataset::classes::Category;
use crate::dataset::formats::entry::{Entry, Label, Recorded};
use crate::dataset::formats::{Document, WHAT_IS_READ};
use crate::fault::{Fault, FaultKind, Location, SourceId};
use crate::store::limits;

/// How many labels are dealt out to their images at a time.
const PENDING: usize = 1024;

/// Numbers ids as they first come.
#[derive(Default)]
struct Slots(HashMap<Option<SourceId>, usize>);

impl Slots {
    fn of(&mut self, id: Option<&SourceId>) -> usize {
        let (key, next) = (id.map(SourceId::key), self.0.len());
        // The same as `entry` alone, which is slower when the key is there.
        self.0.get(&key).copied().unwrap_or_else(|| *self.0.entry(key).or_insert(next))
    }

    /// The id of each slot.
    fn ids(self) -> Vec<Option<SourceId>> {
        let mut ids = vec![None; self.0.len()];
        self.0.into_iter().for_each(|(id, slot)| ids[slot] = id);
        ids
    }
}

/// The annotations that name one image id.
#[derive(Default)]
struct Annotations {
    labels: Vec<Label>,
    faults: Vec<Fault>,
}

/// Gathers a file's images and annotations as they are read.
pub struct Gatherer {
    file: Arc<Path>,
    images: Vec<(usize, Entry)>,
    image_slots: Slots,
    category_slots: Slots,
    /// By image slot.
    annotations: Vec<Annotations>,
    annotations_read: usize,
    /// How many of them are of an object, and how many images and annotations have faults.
    objects: usize,
    faults: usize,
    brush_masks: usize,
    /// Labels that are not in `annotations` yet, with their image ids.
    pending: Vec<(Option<SourceId>, Label)>,
}

impl Gatherer {
    pub fn new(file: &Path) -> Self {
        Self {
            file: file.into(),
            images: Vec::new(),
            image_slots: Slots::default(),
            category_slots: Slots::default(),
            annotations: Vec::new(),
            annotations_read: 0,
            objects: 0,
            faults: 0,
            brush_masks: 0,
            pending: Vec::new(),
        }
    }

    fn slot(&mut self, image_id: Option<&SourceId>) -> usize {
        let slot = self.image_slots.of(image_id);
        self.annotations.resize_with(self.image_slots.0.len(), Annotations::default);
        slot
    }

    pub fn add_image(&mut self, image: Image) -> Result<(), Fault> {
        let id = image.id.id();
        let slot = self.slot(id.as_ref());
        let has_id = id.is_some();
        let mut entry = Entry::new(id.unwrap_or(SourceId::Text("".into())), self.file.clone());
        // LVIS has only the address.
        entry.name = image.file_name.text().or(image.coco_url.text());
        entry.recorded = Recorded::new(image.width.number(), image.height.number());
        if !has_id || entry.name.is_none() {
            let message =
                format!("image number {} lacks an id or a file_name", self.images.len() + 1);
            entry.faults.push(self.counted(entry.fault(FaultKind::Malformed, message))?);
        }
        self.images.push((slot, entry));
        Ok(())
    }

    pub fn add_annotation(&mut self, mut annotation: Annotation) -> Result<(), Fault> {
        self.annotations_read += 1;
        self.objects += usize::from(annotation.is_of_an_object());
        self.brush_masks += usize::from(annotation.is_brush_mask());
        let location = annotation
            .id
            .id()
            .map_or(Location::Object(self.annotations_read), Location::Annotation);
        let image_id = annotation.image_id.id();
        let category = self.category_slots.of(annotation.category_id.id().as_ref());
        match annotation.label(location.clone(), category as u32) {
            Ok(label) => {
                self.pending.push((image_id, label));
                if self.pending.len() == PENDING {
                    self.deal_pending();
                }
            }
            Err((kind, message)) => {
                let fault = self.counted(Fault::new(kind, &self.file, message).at(location))?;
                let slot = self.slot(image_id.as_ref());
                self.annotations[slot].faults.push(fault);
            }
        }
        Ok(())
    }

    /// `fault`, or an error if the file has too many to be worth reading on.
    fn counted(&mut self, fault: Fault) -> Result<Fault, Fault> {
        self.faults += 1;
        if self.faults <= limits::FAULTS_OF_A_FILE {
            return Ok(fault);
        }
        self.check_objects()?;
        let message =
            format!("{}, and over {} other faults", fault.message, limits::FAULTS_OF_A_FILE);
        Err(Fault { message, ..fault })
    }

    /// Refuses a file for another task, such as captions or panoptic segments.
    fn check_objects(&self) -> Result<(), Fault> {
        if self.objects > 0 || self.annotations_read == 0 {
            return Ok(());
        }
        let message = format!("no annotation has a bbox or a polygon. {WHAT_IS_READ}");
        Err(Fault::new(FaultKind::UnknownFormat, &self.file, message))
    }

    /// Labels come in no order of images, so each misses the cache. Tight loops overlap the misses.
    fn deal_pending(&mut self) {
        let mut pending = std::mem::take(&mut self.pending);
        let slots: Vec<_> =
            pending.iter().map(|(image_id, _)| self.slot(image_id.as_ref())).collect();
        for (slot, (_, label)) in slots.into_iter().zip(pending.drain(..)) {
            self.annotations[slot].labels.push(label);
        }
        self.pending = pending;
    }

    /// Gives each image its annotations, now that all the ids are known.
    pub fn finish(mut self, categories: Vec<Category>) -> Result<Document, Fault> {
        self.check_objects()?;
        self.deal_pending();
        let shown = |id: &Option<SourceId>| id.as_ref().map_or("null".into(), SourceId::to_string);
        let positions: HashMap<_, _> = categories.iter().map(Category::key).zip(0..).collect();
        let category_ids = self.category_slots.ids();
        let position_of: Vec<Option<u32>> =
            category_ids.iter().map(|id| positions.get(id).copied()).collect();
        let mut owners = vec![0_usize; self.annotations.len()];
        self.images.iter().for_each(|(slot, _)| owners[*slot] += 1);

        let complete = |(slot, mut entry): (usize, Entry)| {
            let Annotations { mut labels, faults } = std::mem::take(&mut self.annotations[slot]);
            let image = || entry.name.as_deref().map(String::from);
            let mut faults: Vec<_> =
                faults.into_iter().map(|fault| Fault { image: image(), ..fault }).collect();
            if owners[slot] > 1 {
                faults.push(entry.fault(
                    FaultKind::AmbiguousImage,
                    format!("{} images have the id {}", owners[slot], entry.id),
                ));
            }
            labels.retain_mut(|label| {
                let slot = label.category as usize;
                if position_of[slot].is_none() {
                    let message = format!(
                        "category_id {} is not in the categories",
                        shown(&category_ids[slot])
                    );
                    faults.push(
                        entry.fault(FaultKind::UnknownClass, message).at(label.location.clone()),
                    );
                }
                position_of[slot].map(|position| label.category = position).is_some()
            });
            entry.labels = labels;
            entry.faults.extend(faults);
            entry
        };
        let entries = self.images.into_iter().map(complete).collect();

        let mut mended = Vec::new();
        if self.brush_masks > 0 {
            let message = format!(
                "{} masks have iscrowd = 1, as CVAT writes for all masks, and count as objects; \
                 \"is_crowd\": true among the attributes marks a real crowd",
                self.brush_masks
            );
            mended.push(Fault::new(FaultKind::BrushMasks, &self.file, message));
        }
        for (id, Annotations { labels, faults }) in
            self.image_slots.ids().iter().zip(self.annotations)
        {
            let locations = labels
                .into_iter()
                .map(|label| label.location)
                .chain(faults.into_iter().filter_map(|fault| fault.location));
            let message = || format!("image_id {} is not in the images", shown(id));
            mended.extend(locations.map(|location| {
                Fault::new(FaultKind::UnusedLabels, &self.file, message()).at(location)
            }));
        }
        Ok(Document { categories, entries, mended, ..Document::default() })
    }
}
