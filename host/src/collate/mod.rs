//! A batch's canvas, and each scene's place on it.

mod fixed_ratio;

use detprep_core::{BBox, BoxFormat, Error, Plan, Recipe, Rect, Size, Turn, View};
use rand_chacha::ChaCha8Rng;

use crate::sampler::Grouping;
use crate::scene::Scene;

/// One scene's place in a batch.
#[derive(Clone, Copy)]
pub struct Placement {
    /// From the scene's canvas to the tensor.
    pub plan: Plan,
    /// The same from the frame that the recipe's camera, as it is mounted, would make of the scene.
    pub mounted: Plan,
    /// For fixed-ratio batches, the largest inclusive x and y that a box may have.
    limits: Option<[f32; 2]>,
}

/// What stays of one resized scene, and the least canvas that it asks for.
struct Window {
    crop: Option<Rect>,
    limits: Option<[f32; 2]>,
    room: Size,
}

/// A batch that is past a limit.
pub struct Oversize {
    /// The position of the scene to blame.
    pub scene: usize,
    pub cause: Error,
}

/// Pads every scene to the batch's largest width and height. Only fixed-ratio batches are cropped.
pub fn collate(
    recipe: &Recipe,
    grouping: Grouping,
    scenes: &[Scene],
    random: &mut ChaCha8Rng,
) -> Result<Vec<Placement>, Oversize> {
    let frame = |scene: &Scene| recipe.turn.size(scene.size);
    let whole = |scene| Window { crop: None, limits: None, room: recipe.content(frame(scene)) };
    let windows = match grouping {
        Grouping::FixedRatio => {
            fixed_ratio::windows(&Recipe { turn: Turn::None, ..*recipe }, scenes, random)
        }
        Grouping::Aspect | Grouping::None => scenes.iter().map(whole).collect(),
    };
    let cover =
        |a: Size, b: &Window| Size::new(a.width.max(b.room.width), a.height.max(b.room.height));
    let canvas = Some(recipe.canvas.around(windows.iter().fold(Size::default(), cover)));
    let place = |(scene, &Window { crop, limits, .. }): (&Scene, _)| {
        let view = View { flip: scene.flipped, crop, canvas };
        let mounted = Plan::with_view(recipe, frame(scene), view)?;
        Ok(Placement { plan: mounted.upright(), mounted, limits })
    };
    let blame = |at: usize, cause| {
        // The canvas is shared, and the largest scene sets it.
        let is_shared = matches!(cause, Error::TensorTooLarge(_) | Error::CanvasTooSmall { .. });
        let area = |&at: &usize| recipe.content(frame(&scenes[at])).area();
        let largest = (0..scenes.len()).max_by_key(area).filter(|_| is_shared);
        Oversize { scene: largest.unwrap_or(at), cause }
    };
    let placed = scenes.iter().zip(&windows).map(place).enumerate();
    placed.map(|(at, placed)| placed.map_err(|cause| blame(at, cause))).collect()
}

impl Placement {
    /// A box of the scene in the tensor, or `None` if this geometry loses it.
    pub fn place(&self, bbox: BBox) -> Option<[f32; 4]> {
        let corners = self.plan.to_tensor(bbox)?;
        let is_inclusive = self.plan.recipe().boxes == BoxFormat::InclusiveCorners;
        let Some(limits) = self.limits.filter(|_| is_inclusive) else { return Some(corners) };
        let [x1, y1, x2, y2] = std::array::from_fn(|at| corners[at].min(limits[at % 2]));
        (x1 != x2 && y1 != y2).then_some([x1, y1, x2, y2])
    }
}
