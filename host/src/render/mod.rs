//! From placed scenes to a batch. Pixels and labels both follow the scenes' maps.
//!
//! [`BatchPools::lay_out`] makes a batch with its boxes, and [`PendingBatch::samples`] gives the work that is
//! left on each image, for the caller to run on any thread.

mod boxes;
mod colour;
mod instances;
mod kernel;
mod keypoints;
mod painter;
mod planes;
mod sample;
mod semantic;
mod warp;

use detprep_core::{Element, Layout, Plan, Size};
use rand_chacha::ChaCha8Rng;

use crate::batch::{Batch, Dtype, Origin, Pool, Summary, Tensor};
use crate::collate::Placement;
use crate::error::Error;
use crate::preset::{InfoSize, Input, Target, Targets};
use crate::scene::{Affine, Photo, Scene};
use boxes::Kept;
pub use boxes::Labelling;
use instances::Cells;
pub use kernel::Kernels;
pub use painter::{Painter, Photos};
pub use sample::{Failure, PendingSample};

/// What makes the batches of one recipe, in memory that it uses again.
pub struct BatchPools {
    data: Pool,
    labels: Pool,
    pixel_mask: Pool,
    masks: Pool,
}

/// One batch to make.
pub struct BatchSpec<'a> {
    pub input: &'a Input,
    pub targets: &'a Targets,
    pub labelling: &'a Labelling,
    pub scenes: &'a [Scene<'a>],
    pub placements: &'a [Placement],
}

/// A batch whose large arrays are yet to be filled.
pub struct PendingBatch<'a> {
    pub batch: Batch,
    spec: BatchSpec<'a>,
    /// The objects of each image, in the order of its boxes.
    kept: Vec<Vec<Kept<'a>>>,
    cells: Cells,
}

impl BatchPools {
    /// Pools that keep the memory of about this many batches.
    pub fn new(spares: usize) -> Self {
        let [data, labels, pixel_mask, masks] = [spares; 4].map(Pool::new);
        Self { data, labels, pixel_mask, masks }
    }

    /// With a generator, each image's boxes are shuffled.
    pub fn lay_out<'a>(
        &self,
        spec: BatchSpec<'a>,
        mut shuffle: Option<&mut ChaCha8Rng>,
    ) -> Result<PendingBatch<'a>, Error> {
        let BatchSpec { input, targets, labelling, scenes, placements } = spec;
        let plans: Vec<_> = placements.iter().map(|placement| placement.plan).collect();
        let mut summary = summary(&plans, scenes);
        let keep = |(scene, placement)| {
            boxes::keep(scene, placement, labelling, shuffle.as_deref_mut(), &mut summary)
        };
        let kept: Vec<_> = scenes.iter().zip(placements).map(keep).collect();
        let counts: Vec<_> = kept.iter().map(Vec::len).collect();
        let slots = labelling.box_slots.or(counts.iter().copied().max()).unwrap_or(0);
        summary.boxes = counts.iter().sum();

        let (images, canvas) = (plans.len(), plans[0].canvas());
        let [height, width] = [canvas.height, canvas.width].map(|side| side as usize);
        let cells = Cells::new(targets, canvas, &counts);
        let take = |is_wanted: bool, pool: &Pool, dtype, shape| {
            is_wanted.then(|| pool.take(dtype, shape)).transpose()
        };
        let photos: Vec<_> = scenes.iter().map(Scene::own_photo).collect();
        let maps: Vec<_> = photos
            .iter()
            .zip(&plans)
            .map(|(photo, plan)| photo.map.then(Affine::of(plan)))
            .collect();
        let scales: Vec<_> = maps
            .iter()
            .map(|Affine([x, y])| [x[0].hypot(y[0]) as f32, x[1].hypot(y[1]) as f32])
            .collect();
        let height_and_width = |size: Size| [size.height.into(), size.width.into()];
        let info = |(plan, photo): (&Plan, &&Photo)| {
            let size = if input.im_info == InfoSize::Content {
                plan.content().size
            } else {
                plan.canvas()
            };
            [
                size.height as f32,
                size.width as f32,
                (plan.scale() * photo.map.determinant().abs().sqrt()) as f32,
            ]
        };
        let origin = |(&plan, photo): (&Plan, &&Photo)| Origin {
            plan,
            to_photo: (photo.map != Affine::IDENTITY || plan.source() != photo.record.size)
                .then(|| photo.map.inverse()),
            photo: photo.record.size,
        };
        let batch = Batch {
            data: self.take_data(&plans)?,
            im_info: plans.iter().zip(&photos).map(info).collect(),
            gt_boxes: kept.iter().flat_map(|own| boxes::rows(own, slots)).collect(),
            num_boxes: counts.iter().map(|&count| count as i64).collect(),
            sizes: plans.iter().map(|plan| height_and_width(plan.content().size)).collect(),
            source_sizes: photos.iter().map(|photo| height_and_width(photo.record.size)).collect(),
            scales,
            offsets: maps.iter().map(|map| map.apply([0.0; 2]).map(|at| at as f32)).collect(),
            flipped: maps.iter().map(|map| map.determinant() < 0.0).collect(),
            labels: take(
                labelling.is_semantic,
                &self.labels,
                Dtype::U8,
                vec![images, 1, height, width],
            )?,
            pixel_mask: take(
                input.pixel_mask,
                &self.pixel_mask,
                Dtype::I64,
                vec![images, height, width],
            )?,
            masks: take(
                targets.has(Target::Masks),
                &self.masks,
                cells.dtype,
                cells.shape(&counts),
            )?,
            keypoints: labelling
                .skeleton
                .as_ref()
                .map(|skeleton| keypoints::of(&kept, &plans, slots, skeleton)),
            paths: photos.iter().map(|photo| photo.record.path.clone()).collect(),
            image_ids: photos.iter().map(|photo| photo.record.id.clone()).collect(),
            origins: plans.iter().zip(&photos).map(origin).collect(),
            masks_overlap: targets.mask_overlap,
            plans,
            summary,
        };
        Ok(PendingBatch { batch, spec, kept, cells })
    }

    fn take_data(&self, plans: &[Plan]) -> Result<Tensor, Error> {
        let (recipe, canvas) = (plans[0].recipe(), plans[0].canvas());
        let (images, height, width) = (plans.len(), canvas.height as usize, canvas.width as usize);
        let dtype = match recipe.element {
            Element::F32 => Dtype::F32,
            Element::I8 { .. } => Dtype::I8,
            Element::U8 { .. } => Dtype::U8,
        };
        let shape = match recipe.layout {
            Layout::Nchw => vec![images, recipe.channels.count(), height, width],
            Layout::Nhwc => vec![images, height, width, recipe.channels.count()],
        };
        self.data.take(dtype, shape)
    }
}

impl PendingBatch<'_> {
    /// Each image's part of the batch. All must be painted before the batch is used.
    pub fn samples(&mut self) -> Vec<PendingSample<'_>> {
        let Self { batch, spec, kept, cells } = self;
        let mut labels = batch.labels.iter_mut().flat_map(Tensor::images_mut);
        let mut pixel_masks = batch.pixel_mask.iter_mut().flat_map(Tensor::images_mut);
        let mut masks = batch.masks.as_mut().map(Tensor::bytes_mut);
        let images = batch.data.images_mut().zip(spec.scenes).zip(spec.placements).zip(kept.iter());
        let samples = images.map(|(((data, scene), placement), kept)| PendingSample {
            scene,
            placement,
            camera: spec.input.camera_format(),
            kept,
            cells: *cells,
            data,
            labels: labels.next(),
            pixel_mask: pixel_masks.next(),
            masks: masks.as_mut().and_then(|rest| rest.split_off_mut(..cells.bytes(kept.len()))),
        });
        samples.collect()
    }
}

fn summary(plans: &[Plan], scenes: &[Scene]) -> Summary {
    let pixels = plans.iter().map(|plan| plan.canvas().area()).sum();
    Summary {
        batches: 1,
        samples: plans.len(),
        pixels,
        padding: pixels - plans.iter().map(|plan| plan.content().size.area()).sum::<u64>(),
        dropped: scenes.iter().map(|scene| scene.dropped).sum(),
        ..Summary::default()
    }
}
