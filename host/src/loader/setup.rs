//! What a recipe takes from a roidb: all that is the same in every epoch.

use std::sync::{Arc, OnceLock};

use detprep_core::{Recipe, Rect, Size};

use super::LoaderOptions;
use crate::augment::fitted;
use crate::batch::LeftOut;
use crate::collate::collate;
use crate::dataset::Purpose;
use crate::dataset::roidb::{Object, Record, Roidb, Target, Task};
use crate::error::Error;
use crate::fault::{DatasetError, Fault, FaultKind};
use crate::preset::{Augmentation, BoxSlots, Flip, KeypointPairs, Preset, Sampling};
use crate::render::Labelling;
use crate::sampler::{Sampler, Seed, repeat_factors};
use crate::scene::{Affine, Scene};

pub(super) struct Setup {
    pub roidb: Arc<Roidb>,
    pub preset: Preset,
    pub train: bool,
    pub sampler: Sampler,
    pub labelling: Labelling,
    /// The name of each class number in the batches.
    pub classes: Vec<String>,
    pub left_out: LeftOut,
    /// Whether every photo is first brought to the recipe's size, and shown with others.
    shows_photos_small: bool,
    /// Whether scenes show only the recipe's region of their photos.
    cuts_to_region: bool,
    /// The roidb's hash, once a state has needed it.
    pub fingerprint: OnceLock<String>,
}

impl Setup {
    pub fn new(roidb: Arc<Roidb>, preset: &Preset, options: &LoaderOptions) -> Result<Self, Error> {
        check_labels(&roidb, preset)?;
        let (first_class, classes) = roidb.numbered_classes(preset.targets.background);
        let has_ids = roidb.category_ids.iter().any(Option::is_some);
        let labelling = Labelling {
            first_class,
            box_slots: match preset.targets.box_slots {
                BoxSlots::Needed => None,
                BoxSlots::ByDataset => Some(if has_ids { 50 } else { 20 }),
                BoxSlots::Fixed(slots) => Some(slots.into()),
            },
            is_semantic: roidb.task == Task::Segmentation,
            skeleton: preset
                .targets
                .has(Target::Keypoints)
                .then(|| mirror(&roidb, preset, options.train))
                .transpose()?,
        };
        let sampler = Sampler::in_order(Vec::new(), preset.input.batch_size);
        let (preset, train, (left_out, fingerprint)) =
            (preset.clone(), options.train, Default::default());
        let cuts_to_region = train && preset.augmentation.starts_from_region(&preset.input);
        let traits = preset.augmentation.augment.traits();
        let shows_photos_small =
            train && traits.fits_first && traits.partners > 0 && !cuts_to_region;
        let mut this = Self {
            roidb,
            preset,
            train,
            sampler,
            labelling,
            classes,
            left_out,
            shows_photos_small,
            cuts_to_region,
            fingerprint,
        };
        if train {
            let Sampling { order, grouping, drop_last, .. } = this.preset.sampling;
            this.sampler = Sampler {
                order,
                grouping,
                drop_last,
                flip: this.preset.augmentation.flip,
                ..this.sampler
            };
        }
        (this.sampler.members, this.left_out) = this.members();
        this.sampler.repeats = this.repeats();
        this.check_members(options.skip_bad)?;
        let members = this.sampler.members.iter().map(|&record| &this.roidb.records[record]);
        let levels = this.preset.input.levels().for_training();
        super::blank::check(members, levels, options.skip_bad, options.thread_count())?;
        this.roidb
            .serves
            .admit(if train { Purpose::Train } else { Purpose::Eval }, &this.roidb.split)?;
        Ok(this)
    }

    /// Evaluation has none.
    pub fn augmentation(&self) -> Option<&Augmentation> {
        self.train.then_some(&self.preset.augmentation)
    }

    /// A record before any step, with the objects that the recipe takes.
    pub fn scene(&self, record: usize, fits_outlines: bool) -> Scene<'_> {
        let scene = Scene::of(record, &self.roidb.records[record], |object| self.takes(object));
        let (scene, input) = (Scene { fits_outlines, ..scene }, &self.preset.input);
        let Some(region) = input.region().filter(|_| self.cuts_to_region) else { return scene };
        let Rect { x, y, size } = input.turn.rect(region, input.turn.size(scene.size));
        scene.moved(Affine::shift(-f64::from(x), -f64::from(y)), size)
    }

    /// The size at which a photo is kept. One that is only ever shown small is shrunk once.
    pub fn working_size(&self, record: &Record) -> Size {
        let small = self.shows_photos_small.then(|| fitted(record.size, self.preset.input.size()));
        small.filter(|small| small.area() < record.size.area()).unwrap_or(record.size)
    }

    fn takes(&self, object: &Object) -> bool {
        let targets = &self.preset.targets;
        (targets.crowd || !object.crowd)
            && (targets.difficult || !object.difficult)
            && (object.class > 0 || !targets.background)
    }

    fn members(&self) -> (Vec<usize>, LeftOut) {
        let (mut members, mut left_out, recipe) =
            (Vec::new(), LeftOut::default(), self.preset.recipe());
        let takes_empty = !self.train || self.preset.sampling.empty || self.labelling.is_semantic;
        for (index, record) in self.roidb.records.iter().enumerate() {
            for object in record.objects.iter().filter(|object| !self.takes(object)) {
                if object.class == 0 && self.preset.targets.background {
                    let message =
                        "a box is labelled as the background, which this recipe's class 0 is";
                    left_out.background_boxes.push(Fault::new(
                        FaultKind::BackgroundBox,
                        &record.path,
                        message,
                    ));
                } else if object.crowd && !self.preset.targets.crowd {
                    left_out.crowd_regions += 1;
                } else {
                    left_out.difficult_objects += 1;
                }
            }
            if !takes_empty && !record.objects.iter().any(|object| self.takes(object)) {
                left_out.empty_images += 1;
            } else if let Err(fault) = self.check_fit(&recipe, index) {
                left_out.unfit.push(fault);
            } else {
                members.push(index);
            }
        }
        (members, left_out)
    }

    /// Refuses an image whose tensor would be past a limit even in a batch of its own.
    fn check_fit(&self, recipe: &Recipe, index: usize) -> Result<(), Fault> {
        let record = &self.roidb.records[index];
        let alone = [Scene::of(index, record, |_| false)];
        let placed =
            collate(recipe, self.sampler.grouping, &alone, &mut Seed::default().for_order());
        placed
            .map(drop)
            .map_err(|oversize| Fault::new(FaultKind::TooLarge, &record.path, oversize.cause))
    }

    fn repeats(&self) -> Option<Vec<f64>> {
        let threshold = Some(self.preset.sampling.repeat_threshold)
            .filter(|&threshold| self.train && threshold > 0.0)?;
        let objects =
            self.sampler.members.iter().map(|&record| self.roidb.records[record].objects.iter());
        let classes = objects.map(|own| {
            own.filter(|object| self.takes(object)).map(|object| object.class).collect()
        });
        Some(repeat_factors(&classes.collect::<Vec<_>>(), threshold))
    }

    fn check_members(&self, skip_bad: bool) -> Result<(), Error> {
        let (Sampler { members, batch_size, .. }, records) = (&self.sampler, &self.roidb.records);
        if !self.left_out.unfit.is_empty() && (members.is_empty() || !skip_bad) {
            return Err(DatasetError::Data(self.left_out.unfit.clone()).into());
        }
        let has_object =
            |&record: &usize| records[record].objects.iter().any(|object| self.takes(object));
        if members.is_empty()
            || self.train && !self.labelling.is_semantic && !members.iter().any(has_object)
        {
            let folder =
                records.first().and_then(|record| record.path.parent()).unwrap_or(".".as_ref());
            let message = "no image has an object to train on; evaluation takes such images";
            return Err(Fault::new(FaultKind::Layout, folder, message).into());
        }
        if self.sampler.batches() == 0 {
            return Err(Error::Usage(format!(
                "drop_last leaves no batch of {batch_size} from {} samples",
                self.sampler.samples()
            )));
        }
        Ok(())
    }
}

fn check_labels(roidb: &Roidb, preset: &Preset) -> Result<(), Error> {
    let targets = &preset.targets;
    let lacks = |target: &&Target| {
        **target != Target::Boxes
            && (roidb.task == Task::Segmentation || !roidb.targets.contains(target))
    };
    let message = match targets.targets.iter().find(lacks) {
        _ if targets.task.task().is_some_and(|task| task != roidb.task) => {
            format!(
                "the recipe's task is {:?}, and the dataset was opened for {:?}",
                targets.task, roidb.task
            )
        }
        Some(target) if roidb.task == Task::Segmentation => {
            format!(
                "the recipe's targets have {target:?} of objects, and the dataset has a class for each pixel"
            )
        }
        Some(target) => format!(
            "the recipe's targets have {target:?}: open the dataset with the recipe's `open_options`"
        ),
        None => return Ok(()),
    };
    Err(Error::Usage(message.to_lowercase()))
}

/// For each keypoint, the one that takes its place in a mirror.
fn mirror(roidb: &Roidb, preset: &Preset, train: bool) -> Result<Vec<usize>, Error> {
    let skeleton = roidb
        .skeleton
        .as_ref()
        .ok_or_else(|| Error::Usage("the dataset has no keypoints".into()))?;
    let mut mirror: Vec<_> = (0..skeleton.names.len()).collect();
    let Augmentation { flip, augment, .. } = &preset.augmentation;
    match (&preset.targets.keypoint_pairs, &skeleton.mirror) {
        (KeypointPairs::Listed(pairs), _) => {
            for &[a, b] in pairs {
                if mirror.get(a) != Some(&a) || mirror.get(b) != Some(&b) {
                    let count = mirror.len();
                    return Err(Error::Usage(format!(
                        "keypoint_pairs: [{a}, {b}] repeats a keypoint, or is not among the dataset's {count}"
                    )));
                }
                mirror.swap(a, b);
            }
        }
        (_, Some(declared)) => mirror.clone_from(declared),
        (_, None)
            if train && mirror.len() > 1 && (*flip != Flip::None || augment.traits().mirrors) =>
        {
            let message = "the recipe mirrors images, and the dataset does not say which keypoints change sides: \
                           set keypoint_pairs, such as [[1, 2], [3, 4]] or [] for none, or take the flips out";
            return Err(Error::Usage(message.into()));
        }
        (_, None) => {}
    }
    Ok(mirror)
}
