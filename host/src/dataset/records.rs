//! A dataset from records in memory, judged as those from files are.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use detprep_core::Size;
use foldhash::HashMap;

use super::OpenOptions;
use super::classes::Category;
use super::formats::Format;
use super::formats::entry::{Entry, Label, Notation, RawDetail};
use super::layout::ALL;
use super::parsed::ParsedDataset;
use super::read::{Annotations, Split, names_in_order};
use super::roidb::{Blob, Object, Outline, Record, Roidb, Skeleton, SourceId};
use super::select::Selection;
use super::snapshot::Part;
use crate::fault::{DatasetError, Fault, FaultKind, Location};
use crate::image::Header;
use crate::store::{Store, limits, on_threads};

/// What the four numbers of a [`NewObject`] mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BoxUnits {
    /// Half-open corners in pixels.
    #[default]
    Corners,
    /// The top left corner and the size, in pixels.
    Xywh,
    /// The centre and the size, as fractions of the image. So are polygons and keypoints then.
    NormalizedCenter,
}

/// One object of an image that is added to [`Records`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NewObject {
    /// Its box in the upright image.
    pub bbox: [f64; 4],
    /// The name of its class, or a position among [`OpenOptions::classes`].
    pub label: SourceId,
    /// Whether it is a crowd region.
    pub crowd: bool,
    /// Whether it is marked difficult.
    pub difficult: bool,
    /// Its shape.
    pub outline: Option<Outline>,
    /// x, y and visibility.
    pub keypoints: Vec<[f32; 3]>,
}

impl NewObject {
    /// An object that has only a box.
    pub fn new(bbox: [f64; 4], label: SourceId) -> Self {
        Self { bbox, label, crowd: false, difficult: false, outline: None, keypoints: Vec::new() }
    }
}

/// An image for [`Records`].
#[derive(Clone, Debug)]
pub enum NewImage {
    /// A file, which may be in an archive, as `pets.zip/images/a.jpg` is.
    Path(PathBuf),
    /// The bytes of one.
    Bytes(Blob),
}

impl NewImage {
    /// The size of the upright image, which its masks must have.
    pub fn size(&self) -> Result<Size, Fault> {
        let header = match self {
            Self::Path(path) => Header::read(&Store::default().find(path)?, path),
            Self::Bytes(blob) => Header::read(blob, Path::new("its image")),
        };
        header.map(Header::upright)
    }
}

/// Images and objects that are gathered to become a [`Roidb`].
#[derive(Default)]
pub struct Records {
    /// The names of the keypoints, from which those that a mirror swaps are known.
    pub skeleton: Option<Skeleton>,
    units: BoxUnits,
    entries: Vec<Entry>,
    /// Each label with its position in `categories`. The number 1 and the name "1" are different.
    labels: HashMap<SourceId, u32>,
    categories: Vec<Category>,
    store: Store,
}

impl Records {
    /// None yet.
    pub fn new(units: BoxUnits) -> Self {
        Self { units, ..Self::default() }
    }

    /// Those of `roidb`, to add to.
    pub fn of(roidb: &Roidb) -> Self {
        Self::of_records(&roidb.records, roidb.skeleton.clone(), |class| {
            &roidb.classes[class as usize]
        })
    }

    pub(super) fn of_records<'a>(
        records: impl IntoIterator<Item = &'a Record>,
        skeleton: Option<Skeleton>,
        name: impl Fn(u32) -> &'a str,
    ) -> Self {
        let mut this = Self { skeleton, ..Self::default() };
        for record in records {
            let object =
                |(index, &Object { bbox, class, difficult, crowd }): (usize, &Object)| NewObject {
                    bbox: [bbox.x1, bbox.y1, bbox.x2, bbox.y2].map(f64::from),
                    label: SourceId::Text(name(class).into()),
                    crowd,
                    difficult,
                    outline: record.outline(index).cloned(),
                    keypoints: record.keypoints(index).into(),
                };
            this.add(
                NewImage::Bytes(record.blob.clone()),
                Some(record.id.clone()),
                record.objects.iter().enumerate().map(object),
            );
            this.entries
                .last_mut()
                .into_iter()
                .for_each(|last| last.image = Some(record.path.clone()));
        }
        this
    }

    /// Adds an image. Messages call it by its position, which is also its `id` if it has none.
    pub fn add(
        &mut self,
        image: NewImage,
        id: Option<SourceId>,
        objects: impl IntoIterator<Item = NewObject>,
    ) {
        let position = self.entries.len();
        let name: Arc<Path> = Path::new(&format!("record {position}")).into();
        let mut entry = Entry::new(id.unwrap_or(SourceId::Number(position as i64)), name.clone());
        (entry.image, entry.blob) = match image {
            NewImage::Path(path) => match self.store.find(&path) {
                Ok(blob) => (Some(path), blob),
                Err(fault) => {
                    entry.faults.push(fault);
                    Default::default()
                }
            },
            NewImage::Bytes(blob) => (Some(name.to_path_buf()), blob),
        };
        let notation = match self.units {
            BoxUnits::Corners => Notation::Corners,
            BoxUnits::Xywh => Notation::CornerAndSize,
            BoxUnits::NormalizedCenter => Notation::CentreFractions,
        };
        for (number, NewObject { bbox, label, crowd, difficult, outline, keypoints }) in
            (1..).zip(objects)
        {
            let (location, name) = (Location::Object(number), label.to_string());
            let problem = if !bbox.iter().all(|value| value.is_finite()) {
                (FaultKind::BadNumber, format!("the box {bbox:?} is not four numbers"))
            } else if !keypoints.as_flattened().iter().all(|value| value.abs() < 1e9) {
                (FaultKind::BadKeypoints, "its keypoints are not all numbers".into())
            } else if name.trim().is_empty() {
                (FaultKind::Malformed, "its label is empty".into())
            } else {
                let category = *self.labels.entry(label).or_insert_with(|| {
                    self.categories.push(Category::named(&name));
                    self.categories.len() as u32 - 1
                });
                let has_details = outline.is_some() || !keypoints.is_empty();
                let stated = has_details.then(|| {
                    Box::new(RawDetail {
                        outline: outline.map(Ok),
                        keypoints: Some(Ok(keypoints)),
                        area: None,
                    })
                });
                entry.labels.push(Label {
                    crowd,
                    difficult,
                    stated,
                    ..Label::new(location, bbox, notation, category)
                });
                continue;
            };
            entry.faults.push(entry.fault(problem.0, problem.1).at(location));
        }
        self.entries.push(entry);
    }

    /// Checks the records against their images. Of `options`, those that find files do not apply.
    pub fn finish(self, options: &OpenOptions) -> Result<Roidb, DatasetError> {
        let Self { skeleton, entries, labels, categories, .. } = self;
        if entries.is_empty() {
            return Err(DatasetError::Usage("there are no records".into()));
        }
        let splits = vec![Split::new(ALL, Ok((0..entries.len()).collect()))];
        let classes = Some(names_in_order(&categories, &entries));
        let mut annotations = Annotations {
            categories,
            classes,
            entries,
            splits,
            skeleton,
            ..Annotations::default()
        };
        let mut numbers = vec![None; labels.len()];
        for (label, category) in labels {
            if let SourceId::Number(number) = label {
                numbers[category as usize] = Some(number);
            }
        }
        let position = |number: i64| usize::try_from(number).ok();
        if let Some(classes) = &options.classes {
            for (category, number) in annotations.categories.iter_mut().zip(numbers) {
                let Some(number) = number else { continue };
                // A number past the list must not pass for a class that is named like it.
                *category = match position(number).and_then(|at| classes.get(at)) {
                    Some(name) => Category::named(name),
                    None => Category::named(format!("class number {number}")),
                };
            }
        } else if let Some(numbers) =
            numbers.into_iter().map(|number| position(number?)).collect::<Option<Vec<_>>>()
            && let Some(last) =
                numbers.into_iter().max().filter(|&last| last < limits::UNNAMED_CLASSES as usize)
        {
            // Numbers keep their places, even where some are not used.
            annotations.classes.iter_mut().for_each(|list| {
                list.names = (0..=last).map(|number| number.to_string()).collect()
            });
        }
        let roidb = on_threads(options.threads, || {
            let mut sources = [ParsedDataset::new(
                Path::new("the records"),
                Format::Unlabelled,
                annotations,
                options,
            )?];
            Selection::new(&sources, options, options.purpose)?.load(
                &mut sources,
                options.skip_bad,
                true,
            )
        })?;
        Ok(Roidb {
            parts: vec![Part::in_memory(roidb.skeleton.clone(), options.skip_bad)],
            ..roidb
        })
    }
}
