//! Batches of one aspect ratio, by cropping or padding, as faster-rcnn.pytorch makes them.

use detprep_core::{BoxFormat, Plan, Recipe, Rect, Size, View};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::Window;
use crate::sampler::MAX_RATIO;
use crate::scene::Scene;

fn clamped_ratio(scene: &Scene) -> f64 {
    scene.ratio().clamp(1.0 / MAX_RATIO, MAX_RATIO)
}

pub(super) fn windows(recipe: &Recipe, scenes: &[Scene], random: &mut ChaCha8Rng) -> Vec<Window> {
    let ratios = scenes.iter().map(clamped_ratio);
    let (lowest, highest) = (ratios.clone().fold(MAX_RATIO, f64::min), ratios.fold(0.0, f64::max));
    let target = match (lowest, highest) {
        _ if highest < 1.0 => lowest as f32,
        _ if lowest > 1.0 => highest as f32,
        _ => 1.0,
    };
    scenes.iter().map(|scene| window(recipe, scene, target, random)).collect()
}

fn window(recipe: &Recipe, scene: &Scene, target: f32, random: &mut ChaCha8Rng) -> Window {
    let resized = recipe.resized(scene.size);
    let (mut start, mut extent, mut limits) =
        ([0, 0], [resized.width, resized.height], [f32::INFINITY; 2]);
    if clamped_ratio(scene) != scene.ratio() {
        let (axis, wanted) = match target {
            ..1.0 => (1, (resized.width as f32 / target).floor()),
            _ => (0, (resized.height as f32 * target).ceil()),
        };
        let (length, kept) = (extent[axis], extent[axis].min(wanted as u32));
        if let Some(covered) = covered(recipe, scene, axis) {
            start[axis] = offset(covered, length.into(), kept.into(), random) as u32;
        }
        (extent[axis], limits[axis]) = (kept, (kept - 1) as f32);
    }
    if target == 1.0 {
        let side = extent[0].min(extent[1]);
        (extent, limits) = ([side; 2], limits.map(|limit| limit.min(side as f32)));
    }
    let [width, height] = extent;
    // The original computes this in f32, and its rounding shows in the size.
    let room = match target {
        ..1.0 => Size::new(width, height.max((width as f32 * (1.0 / target)).ceil() as u32)),
        _ => Size::new(width.max((height as f32 * target).ceil() as u32), height),
    };
    let crop = Rect { x: start[0], y: start[1], size: Size::new(width, height) };
    Window { crop: Some(crop), limits: Some(limits), room }
}

/// The first and last resized pixel on `axis` that a box touches.
fn covered(recipe: &Recipe, scene: &Scene, axis: usize) -> Option<[i64; 2]> {
    // The whole resized image may be past the tensor limit, so ask a plan of one pixel.
    let crop = Some(Rect { x: 0, y: 0, size: Size::new(1, 1) });
    let plan =
        Plan::with_view(recipe, scene.size, View { flip: scene.flipped, crop, canvas: None });
    let map = plan.ok()?.axes()[axis];
    let span = |bbox: [f64; 4]| {
        map.box_on_resized([bbox[axis], bbox[axis + 2]], BoxFormat::InclusiveCorners)
    };
    let spans = scene.boxes().map(|bbox| span(bbox).map(|at| at as f32 as i64));
    spans.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
}

/// Where a window of `kept` pixels starts on an axis of `length`, given what the boxes cover.
fn offset([first, last]: [i64; 2], length: i64, kept: i64, random: &mut ChaCha8Rng) -> i64 {
    let span = last - first + 1;
    let choices = match span < kept {
        _ if first == 0 => 0..0,
        true => (last - kept).max(0)..first.min(length - kept),
        false => first..first + (span - kept) / 2,
    };
    let start = if choices.is_empty() { choices.start } else { random.random_range(choices) };
    // The original lets the window overrun the image here, and crashes.
    start.min(length - kept)
}
