//! One COCO file, in one pass, with its lists in any order.

use std::path::Path;

use foldhash::{HashMap, HashMapExt};
use jiter::{Jiter, JiterResult, Peek};

use super::details;
use super::gather::Gatherer;
use crate::dataset::classes::Category;
use crate::dataset::detail::{Need, Skeleton, Wanted};
use crate::dataset::formats::Document;
use crate::dataset::formats::entry::{Label, Notation, RawDetail, keypoints};
use crate::dataset::outline::Outline;
use crate::dataset::syntax::json::{Json, fields, items, numbers, parser};
use crate::dataset::syntax::scalar::Scalar;
use crate::fault::{Fault, FaultKind, Location, Problem, quoted};
use crate::store::{File, limits};

#[derive(Default)]
pub struct Image {
    pub id: Scalar,
    pub file_name: Scalar,
    pub coco_url: Scalar,
    pub width: Scalar,
    pub height: Scalar,
}

#[derive(Default)]
pub struct Annotation {
    pub id: Scalar,
    pub image_id: Scalar,
    pub category_id: Scalar,
    /// The first items of `bbox`, and how many it has.
    bbox: ([Scalar; 4], usize),
    /// The box around its outline, if it has no other.
    around_outline: Option<[f64; 4]>,
    stated: Option<Box<RawDetail>>,
    difficult: Scalar,
    iscrowd: Scalar,
    ignore: Scalar,
    /// CVAT's, in degrees.
    rotation: Scalar,
    /// Whether it has CVAT's `attributes`, and whether those call it a crowd.
    has_attributes: bool,
    is_crowd: Scalar,
    /// Whether its `segmentation` is a run-length mask.
    has_runs: bool,
}

pub fn read(source: &File, wanted: Wanted) -> Result<Document, Fault> {
    let file = &*source.path;
    // Any other file may be a mere list of images.
    let needs_annotations =
        file.file_stem().is_some_and(|stem| stem.to_string_lossy().contains("instances"));
    let mut gatherer = Gatherer::new(file);
    let (mut categories, mut skeletons, mut missing) = (Vec::new(), Vec::new(), vec!["images"]);
    missing.extend(needs_annotations.then_some("annotations"));
    Json::open(source, limits::JSON_BYTES)?.object(|key, json| {
        missing.retain(|missing| *missing != key);
        match key {
            "images" => json.list(Image::read, |image| gatherer.add_image(image)),
            "annotations" => {
                json.list(|json| Annotation::read(json, wanted), |one| gatherer.add_annotation(one))
            }
            "categories" => json.list(read_category, |(category, skeleton)| {
                categories.push(named(file, category)?);
                let counts = |skeleton: &Result<_, _>| {
                    skeleton.is_ok() || wanted.keypoints == Need::Required
                };
                let skeleton = skeleton.filter(counts).transpose();
                skeletons.extend(
                    skeleton
                        .map_err(|message| Fault::new(FaultKind::BadKeypoints, file, message))?,
                );
                Ok(())
            }),
            _ => json.skip(),
        }
    })?;
    if let Some(key) = missing.first() {
        let message = format!("it is not COCO: it has no \"{key}\"");
        return Err(Fault::new(FaultKind::Malformed, file, message));
    }
    Ok(Document { skeletons, ..gatherer.finish(distinct(file, categories)?)? })
}

/// A category's id and name, and its skeleton if it has keypoints.
type Declared = ([Scalar; 2], Option<Result<Skeleton, String>>);

fn read_category(json: &mut Jiter) -> JiterResult<Declared> {
    let [mut id, mut name] = Default::default();
    let (mut names, mut mirror) = (Vec::new(), Vec::new());
    fields(json, |key, json| match key {
        b"id" => Scalar::read(json).map(|value| id = value),
        b"name" => Scalar::read(json).map(|value| name = value),
        b"keypoints" => items(json, |json| {
            Scalar::read(json).map(|name| names.extend(name.id().map(|name| name.to_string())))
        }),
        b"flip_idx" => numbers(json, &mut mirror),
        _ => json.next_skip(),
    })?;
    let mirror = (!mirror.is_empty()).then(|| mirror.into_iter().map(|at| at as usize).collect());
    Ok(([id, name], (!names.is_empty()).then(|| Skeleton::named(names).mirrored(mirror))))
}

fn named(file: &Path, [id, name]: [Scalar; 2]) -> Result<Category, Fault> {
    let no_id = || Fault::new(FaultKind::Malformed, file, format!("the category {name} has no id"));
    let text = name.id().map_or_else(String::new, |name| name.to_string());
    Ok(Category::with_id(text, id.id().ok_or_else(no_id)?))
}

fn distinct(file: &Path, categories: Vec<Category>) -> Result<Vec<Category>, Fault> {
    let (mut distinct, mut names) = (Vec::new(), HashMap::new());
    for category in categories {
        match (names.insert(category.key(), category.name.clone()), &category.id) {
            (Some(other), Some(id)) if other != category.name => {
                let message = format!(
                    "category {id} is both {} and {}",
                    quoted(&other),
                    quoted(&category.name)
                );
                return Err(Fault::new(FaultKind::Malformed, file, message));
            }
            (Some(_), _) => {}
            (None, _) => distinct.push(category),
        }
    }
    Ok(distinct)
}

impl Image {
    fn read(json: &mut Jiter) -> JiterResult<Self> {
        let mut image = Self::default();
        fields(json, |key, json| {
            let field = match key {
                b"id" => &mut image.id,
                b"file_name" => &mut image.file_name,
                b"coco_url" => &mut image.coco_url,
                b"width" => &mut image.width,
                b"height" => &mut image.height,
                _ => return json.next_skip(),
            };
            Scalar::read(json).map(|value| *field = value)
        })?;
        Ok(image)
    }
}

impl Annotation {
    fn read(json: &mut Jiter, wanted: Wanted) -> JiterResult<Self> {
        let (mut this, mut segmentation) = (Self::default(), &b"null"[..]);
        let (mut stated, mut area) = (RawDetail::default(), Scalar::Null);
        fields(json, |key, json| {
            this.has_runs |= key == b"segmentation" && json.peek()? == Peek::Object;
            let field = match key {
                b"id" => &mut this.id,
                b"image_id" => &mut this.image_id,
                b"category_id" => &mut this.category_id,
                b"iscrowd" => &mut this.iscrowd,
                b"ignore" => &mut this.ignore,
                b"rotation" => &mut this.rotation,
                b"difficult" => &mut this.difficult,
                b"area" if wanted.any() => &mut area,
                b"keypoints" if wanted.has_keypoints() => {
                    let mut values = Vec::new();
                    return numbers(json, &mut values)
                        .map(|()| stated.keypoints = Some(keypoints(&values, 3)));
                }
                b"segmentation" if wanted.has_outlines() => {
                    return details::outline(json).map(|outline| stated.outline = outline);
                }
                b"bbox" if json.peek()? == Peek::Array => {
                    return items(json, |json| this.add_to_bbox(json));
                }
                b"bbox" if json.peek()? != Peek::Null => return this.add_to_bbox(json),
                b"attributes" if json.peek()? == Peek::Object => {
                    this.has_attributes = true;
                    return fields(json, |key, json| match key {
                        b"is_crowd" | b"iscrowd" => {
                            Scalar::read(json).map(|value| this.is_crowd = value)
                        }
                        b"rotation" => Scalar::read(json).map(|value| this.rotation = value),
                        _ => json.next_skip(),
                    });
                }
                b"segmentation" => {
                    let start = json.current_index();
                    return json.next_skip().map(|()| segmentation = json.slice_to_current(start));
                }
                _ => return json.next_skip(),
            };
            Scalar::read(json).map(|value| *field = value)
        })?;
        if this.bbox.1 == 0 {
            let skipped = details::outline(&mut parser(segmentation))?;
            let outline = stated
                .outline
                .as_ref()
                .or(skipped.as_ref())
                .and_then(|outline| outline.as_ref().ok());
            let is_sound = |outline: &&Outline| match outline {
                Outline::Runs(runs) => runs.is_whole() && runs.size.area() <= limits::IMAGE_PIXELS,
                Outline::Polygons(polygons) => {
                    polygons.iter().flatten().flatten().all(|at| at.is_finite())
                }
            };
            let bounds = outline.filter(is_sound).and_then(Outline::bounds);
            this.around_outline = bounds.map(|[x1, y1, x2, y2]| [x1, y1, x2 - x1, y2 - y1]);
        }
        this.stated = wanted.any().then(|| Box::new(RawDetail { area: area.number(), ..stated }));
        Ok(this)
    }

    fn add_to_bbox(&mut self, json: &mut Jiter) -> JiterResult<()> {
        let (value, (values, count)) = (Scalar::read(json)?, &mut self.bbox);
        values.get_mut(*count).into_iter().for_each(|slot| *slot = value.clone());
        *count += 1;
        Ok(())
    }

    /// CVAT writes `iscrowd = 1` for every mask that was drawn with the brush, because COCO keeps
    /// run-length masks for crowds.
    pub fn is_brush_mask(&self) -> bool {
        let is_set = |value: &Scalar| value.flag() == Some(true);
        self.has_runs && self.has_attributes && is_set(&self.iscrowd) && !is_set(&self.is_crowd)
    }

    pub fn is_of_an_object(&self) -> bool {
        self.bbox.1 > 0 || self.category_id != Scalar::Null
    }

    pub fn label(&mut self, location: Location, category: u32) -> Result<Label, Problem> {
        let (bbox, count) = &self.bbox;
        let values = match (bbox.each_ref().map(Scalar::number), count, self.around_outline) {
            ([Some(x), Some(y), Some(width), Some(height)], 4, _) => [x, y, width, height],
            (_, 0, Some(outline)) => outline,
            (_, 0, None) => {
                return Err((FaultKind::Malformed, "it has no bbox and no polygon".into()));
            }
            _ => {
                let shown: Vec<_> = bbox.iter().take(*count).map(Scalar::to_string).collect();
                let more = if *count > 4 { ", ..." } else { "" };
                let message = format!("bbox is [{}{more}], not four numbers", shown.join(", "));
                return Err((FaultKind::BadNumber, message));
            }
        };
        let flag = |name, value: &Scalar| {
            value
                .flag()
                .ok_or_else(|| (FaultKind::Malformed, format!("{name} is {value}, not 0 or 1")))
        };
        let turn = match &self.rotation {
            Scalar::Null => 0.0,
            other => other.number().ok_or_else(|| {
                (FaultKind::BadNumber, format!("rotation is {other}, not a number"))
            })?,
        };
        Ok(Label {
            crowd: (flag("iscrowd", &self.iscrowd)? && !self.is_brush_mask())
                | flag("ignore", &self.ignore)?,
            difficult: self.difficult.flag().unwrap_or(false),
            is_polygon: self.around_outline.is_some(),
            stated: self.stated.take(),
            turn: turn as f32,
            ..Label::new(location, values, Notation::CornerAndSize, category)
        })
    }
}
