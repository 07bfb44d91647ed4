//! The objects that reach a batch. This one list drives boxes, masks and keypoints.

use detprep_core::{BBox, Plan};
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::instances::Cells;
use super::sample::content_of;
use crate::batch::{Loss, LostBox, Summary};
use crate::collate::Placement;
use crate::scene::{Affine, Convex, Photo, Placed, Scene};

/// What the recipe and the dataset together settle about the labels.
#[derive(Default)]
pub struct Labelling {
    /// The roidb's class that the batches number 0.
    pub first_class: u32,
    pub box_slots: Option<usize>,
    /// Whether each pixel has a class.
    pub is_semantic: bool,
    /// If batches have keypoints: for each, the one that takes its place in a mirror.
    pub skeleton: Option<Vec<usize>>,
}

/// An object that is in the batch.
pub struct Kept<'a> {
    pub photo: &'a Photo<'a>,
    /// The part of the scene that its photo covers.
    pub clip: &'a Convex,
    /// Its position among the record's objects.
    pub index: usize,
    /// Its row of `gt_boxes`.
    row: [f32; 5],
}

impl<'a> Kept<'a> {
    pub fn in_scene(&self) -> (&Photo<'a>, &Convex, usize) {
        (self.photo, self.clip, self.index)
    }
}

/// The scene's objects that have a place in the tensor. The others are counted in `summary`.
pub fn keep<'a>(
    scene: &'a Scene<'a>,
    placement: &Placement,
    labelling: &Labelling,
    shuffle: Option<&mut ChaCha8Rng>,
    summary: &mut Summary,
) -> Vec<Kept<'a>> {
    let photos = scene.photos().into_iter();
    let mut objects: Vec<_> = photos
        .flat_map(|(photo, clip)| photo.objects.iter().map(move |placed| (photo, clip, placed)))
        .collect();
    if let Some(random) = shuffle {
        objects.shuffle(random);
    }
    let plan = &placement.plan;
    let is_cropped = plan.content().size != plan.resized() || plan.recipe().region.is_some();
    let view = (is_cropped && scene.fits_outlines)
        .then(|| content_of(plan).mapped(Affine::of(plan).inverse()));
    let mut kept = Vec::new();
    for (photo, clip, placed) in objects {
        let fitted = view.as_ref().map_or(Some(*placed), |view| placed.fitted(view, photo, clip));
        let fitted = match fitted
            .filter(|_| scene.fits_outlines)
            .map(|own| on_pixels(own, photo, clip, plan))
        {
            Some(None) => {
                summary.dropped += 1;
                continue;
            }
            refined => refined.flatten().or(fitted),
        };
        let [x1, y1, x2, y2] = fitted.unwrap_or(*placed).bbox.map(|at| at as f32);
        let object = &photo.record.objects[placed.index];
        let cause = match fitted.and_then(|_| placement.place(BBox::new(x1, y1, x2, y2))) {
            None if x2 - x1 <= 1.0 || y2 - y1 <= 1.0 => Loss::Thin,
            None => Loss::Cropped,
            Some(_) if Some(kept.len()) == labelling.box_slots => Loss::NoSlot,
            Some([a, b, c, d]) => {
                let row = [a, b, c, d, object.class.saturating_sub(labelling.first_class) as f32];
                kept.push(Kept { photo, clip, index: placed.index, row });
                continue;
            }
        };
        let BBox { x1, y1, x2, y2 } = object.bbox;
        summary.lost.push(LostBox {
            path: photo.record.path.clone(),
            flipped: scene.flipped,
            corners: [x1, y1, x2, y2],
            cause,
        });
    }
    kept
}

/// A cut can leave a sliver of an object that covers no pixel's centre, and so is not in its mask.
/// This takes such slivers out of the box, and gives `None` if there is nothing else.
fn on_pixels(placed: Placed, photo: &Photo, clip: &Convex, plan: &Plan) -> Option<Placed> {
    /// How far a box may reach past its mask, in the tensor's pixels.
    const SLACK: f64 = 1.5;
    if !placed.is_cut || photo.record.outline(placed.index).is_none() {
        return Some(placed);
    }
    let to_tensor = Affine::of(plan);
    let mask = to_tensor.inverse().hull(Cells::bounds((photo, clip, placed.index), plan)?);
    let side = |side: usize| {
        let distance = (placed.bbox[side] - mask[side]) * to_tensor.0[side % 2][side % 2];
        if distance.abs() > SLACK { mask[side] } else { placed.bbox[side] }
    };
    Some(Placed { bbox: std::array::from_fn(side), ..placed })
}

/// One image's rows of `gt_boxes`.
pub fn rows(kept: &[Kept], slots: usize) -> impl Iterator<Item = [f32; 5]> {
    kept.iter().map(|object| object.row).chain(std::iter::repeat([0.0; 5])).take(slots)
}
