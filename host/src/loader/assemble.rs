//! Makes one batch from its samples, with the images in parallel.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use detprep_core::Plan;
use rand::seq::{IndexedRandom, SliceRandom};
use rand_chacha::ChaCha8Rng;
use rayon::ThreadPool;

use super::LoaderOptions;
use super::cache::Cache;
use super::selection::{self, Selection};
use crate::fault::Fault;
use crate::geometry::{Placement, Shape};
use crate::image::Decoder;
use crate::prepare::unfit;
use crate::render::{self, Pools, Renderer};
use crate::roidb::{Record, Task};
use crate::sampler::Sample;
use crate::{Batch, Error, Loss, LostBox, Tensor};

/// The memory that outlasts an epoch.
pub(super) struct Workshop {
    pub threads: usize,
    /// The most batches that are made ahead of the consumer.
    pub prefetch: usize,
    process: u32,
    pools: Pools,
    cache: Cache,
    idle_tools: Mutex<Vec<(Decoder, Renderer)>>,
}

/// What came of trying to make a batch.
pub(super) enum Attempt {
    Made(Box<Batch>),
    /// The images that failed, each with its place in the batch.
    Failed(Vec<(usize, Fault)>),
}

/// One image's part of a batch.
struct Slot<'a> {
    data: &'a mut [u8],
    labels: Option<&'a mut [u8]>,
    pixel_mask: Option<&'a mut [u8]>,
}

impl Workshop {
    pub fn new(selection: &Selection, options: &LoaderOptions) -> Self {
        let threads = options.thread_count();
        let prefetch = threads.div_ceil(selection.preset.batch_size) + 2;
        Self {
            threads,
            prefetch,
            process: std::process::id(),
            // A consumer may hold a few batches while it takes the next.
            pools: Pools::new(prefetch + 4),
            cache: Cache::new(selection.roidb.records.len(), options.cache_bytes),
            idle_tools: Mutex::default(),
        }
    }

    pub fn is_in_this_process(&self) -> bool {
        self.process == std::process::id()
    }

    /// Once `stop` is set, the batch is left unfinished.
    pub fn attempt(
        &self,
        pool: &ThreadPool,
        selection: &Selection,
        samples: &[Sample],
        mut rng: ChaCha8Rng,
        stop: &AtomicBool,
    ) -> Result<Attempt, Error> {
        let Selection { preset, roidb, .. } = selection;
        let records: Vec<_> = samples.iter().map(|sample| &roidb.records[sample.record]).collect();
        let shapes = records.iter().zip(samples).map(|(record, sample)| Shape {
            source: record.size,
            flip: sample.flipped,
            boxes: selection::objects(preset, record).map(|object| object.bbox).collect(),
        });
        let recipe = preset
            .recipe_at(*preset.short_side.0.choose(&mut rng).expect("the preset was checked"));
        let placements = selection::place(preset, &recipe, &shapes.collect::<Vec<_>>(), &mut rng);
        let plans = records
            .iter()
            .zip(&placements)
            .map(|(record, placement)| Plan::with_view(&recipe, record.size, placement.view));
        let plans = match plans.collect::<Result<Vec<_>, _>>() {
            Ok(plans) => plans,
            // Each image fits alone, so the canvas that they share is too large.
            Err(cause) => {
                let area = |at: &usize| recipe.resized(records[*at].size).area();
                let largest = (0..records.len()).max_by_key(area).unwrap_or(0);
                return Ok(Attempt::Failed(vec![(largest, unfit(&records[largest].path, cause))]));
            }
        };

        let mut batch = self.pools.batch(preset, plans, roidb.task == Task::Segmentation)?;
        let mut labels = batch.labels.iter_mut().flat_map(Tensor::images_mut);
        let mut pixel_masks = batch.pixel_mask.iter_mut().flat_map(Tensor::images_mut);
        let slots = batch.data.images_mut().map(|data| Slot {
            data,
            labels: labels.next(),
            pixel_mask: pixel_masks.next(),
        });
        let mut outcomes = vec![None; samples.len()];
        pool.in_place_scope_fifo(|scope| {
            let images = slots.zip(samples.iter().zip(&batch.plans));
            for ((slot, (sample, plan)), fault) in images.zip(&mut outcomes) {
                scope.spawn_fifo(move |_| {
                    if !stop.load(Relaxed) {
                        *fault = self.fill(selection, sample.record, plan, slot).err();
                    }
                });
            }
        });
        let faults: Vec<_> =
            (0..).zip(outcomes).filter_map(|(at, fault)| Some((at, fault?))).collect();
        if !faults.is_empty() {
            return Ok(Attempt::Failed(faults));
        }
        batch.paths = records.iter().map(|record| record.path.clone()).collect();
        batch.image_ids = records.iter().map(|record| record.id.clone()).collect();
        add_boxes(&mut batch, selection, &records, &placements, &mut rng);
        Ok(Attempt::Made(Box::new(batch)))
    }

    fn fill(
        &self,
        selection: &Selection,
        index: usize,
        plan: &Plan,
        slot: Slot<'_>,
    ) -> Result<(), Fault> {
        let record = &selection.roidb.records[index];
        let idle_tools = || self.idle_tools.lock().expect("nothing panics under this lock");
        let (mut decoder, mut renderer) = idle_tools().pop().unwrap_or_default();
        let pixels = match self.cache.get(index) {
            Some(pixels) => pixels,
            None => record.read(&mut decoder).inspect(|&pixels| self.cache.offer(index, pixels))?,
        };
        let camera = selection.preset.camera_format();
        renderer
            .photo(plan, pixels, camera, slot.data)
            .map_err(|cause| unfit(&record.path, cause))?;
        idle_tools().push((decoder, renderer));
        if let Some(out) = slot.labels {
            render::mask(plan, &record.read_mask()?, out);
        }
        if let Some(out) = slot.pixel_mask {
            render::pixel_mask(plan, out);
        }
        Ok(())
    }
}

fn add_boxes(
    batch: &mut Batch,
    selection: &Selection,
    records: &[&Record],
    placements: &[Placement],
    rng: &mut ChaCha8Rng,
) {
    let mut tables = Vec::new();
    for ((record, placement), plan) in records.iter().zip(placements).zip(&batch.plans) {
        let mut objects: Vec<_> = selection::objects(&selection.preset, record).collect();
        if selection.preset.shuffle_boxes {
            objects.shuffle(rng);
        }
        let mut rows = Vec::new();
        for object in objects {
            let bbox = object.bbox;
            let cause = match placement.place(plan, bbox) {
                None if bbox.x2 - bbox.x1 <= 1.0 || bbox.y2 - bbox.y1 <= 1.0 => Loss::Thin,
                None => Loss::Cropped,
                Some(_) if Some(rows.len()) == selection.box_slots => Loss::NoSlot,
                Some([a, b, c, d]) => {
                    rows.push([
                        a,
                        b,
                        c,
                        d,
                        object.class.saturating_sub(selection.first_class) as f32,
                    ]);
                    continue;
                }
            };
            let corners = [bbox.x1, bbox.y1, bbox.x2, bbox.y2];
            batch.summary.lost.push(LostBox {
                path: record.path.clone(),
                flipped: plan.flipped(),
                corners,
                cause,
            });
        }
        tables.push(rows);
    }
    let counts = tables.iter().map(Vec::len);
    let slots = selection.box_slots.or(counts.clone().max()).unwrap_or(0);
    batch.summary.boxes = counts.clone().sum();
    batch.num_boxes = counts.map(|count| count as i64).collect();
    let padded = |rows: Vec<_>| rows.into_iter().chain(std::iter::repeat([0.0; 5])).take(slots);
    batch.gt_boxes = tables.into_iter().flat_map(padded).collect();
}
