//! From a batch's pixels back to a photo's.

use detprep_core::{BBox, Plan, Size, View};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::scene::Affine;

/// The way back from one image of a batch to its own photo.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Origin {
    #[serde(serialize_with = "write_plan", deserialize_with = "read_plan")]
    pub(crate) plan: Plan,
    /// From the plan's source to the photo, if that was augmented.
    pub(crate) to_photo: Option<Affine>,
    pub(crate) photo: Size,
}

impl Origin {
    /// A detection in the recipe's box format as a half-open box of the photo, clipped to it.
    pub fn to_source(&self, detection: [f32; 4]) -> BBox {
        let on_scene @ BBox { x1, y1, x2, y2 } = self.plan.to_source(detection);
        let Some(to_photo) = self.to_photo else { return on_scene };
        let (hull, edges) =
            (to_photo.hull([x1, y1, x2, y2].map(f64::from)), [self.photo.width, self.photo.height]);
        let [x1, y1, x2, y2] =
            std::array::from_fn(|at| hull[at].clamp(0.0, edges[at % 2].into()) as f32);
        BBox::new(x1, y1, x2, y2)
    }

    /// How the image was placed, after any augmentation.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// A box in the recipe's format as corners in the tensor's pixels.
    pub fn to_corners(&self, detection: [f32; 4]) -> BBox {
        self.plan.to_corners(detection)
    }
}

fn write_plan<S: Serializer>(plan: &Plan, to: S) -> Result<S::Ok, S::Error> {
    let view = View { flip: plan.flipped(), crop: Some(plan.crop()), canvas: Some(plan.canvas()) };
    (plan.recipe(), plan.source(), view).serialize(to)
}

/// A plan is made anew, so that it is checked.
fn read_plan<'de, D: Deserializer<'de>>(from: D) -> Result<Plan, D::Error> {
    let (recipe, source, view) = Deserialize::deserialize(from)?;
    Plan::with_view(&recipe, source, view).map_err(Error::custom)
}
