//! What a head finds.

use detprep_core::{BBox, BoxFormat, Plan};

/// One object.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Detection {
    /// Where it is.
    pub bbox: BBox,
    /// How sure the model is, from 0 to 1.
    pub score: f32,
    /// What it is, counted from 0. The background has no number.
    pub class: u32,
}

impl Detection {
    /// A value to fill new storage with.
    pub const EMPTY: Self = Self { bbox: BBox::new(0.0, 0.0, 0.0, 0.0), score: 0.0, class: 0 };
}

/// The intersection of two boxes over their union. It is 0 if either is empty.
pub fn overlap(a: BBox, b: BBox) -> f32 {
    let common = area(BBox::new(a.x1.max(b.x1), a.y1.max(b.y1), a.x2.min(b.x2), a.y2.min(b.y2)));
    if common > 0.0 { common / (area(a) + area(b) - common) } else { 0.0 }
}

pub(crate) fn area(BBox { x1, y1, x2, y2 }: BBox) -> f32 {
    (x2 - x1).max(0.0) * (y2 - y1).max(0.0)
}

pub(crate) fn around([x, y]: [f32; 2], [width, height]: [f32; 2]) -> BBox {
    BBox::new(x - width / 2.0, y - height / 2.0, x + width / 2.0, y + height / 2.0)
}

/// A box in the tensor's pixels as the four numbers that [`Plan::to_source`] takes.
pub(crate) fn in_recipes_format(plan: &Plan, BBox { x1, y1, x2, y2 }: BBox) -> [f32; 4] {
    match plan.recipe().boxes {
        BoxFormat::Corners => [x1, y1, x2, y2],
        BoxFormat::InclusiveCorners => {
            let [across, down] = plan.axes().map(|axis| axis.scale as f32);
            [x1, y1, x2 - across, y2 - down]
        }
        BoxFormat::NormalizedCenter | BoxFormat::ContentCenter => {
            let whole = plan.to_corners([0.5, 0.5, 1.0, 1.0]);
            let (width, height) = (whole.x2 - whole.x1, whole.y2 - whole.y1);
            let (x, y) = ((x1 + x2) / 2.0 - whole.x1, (y1 + y2) / 2.0 - whole.y1);
            [x / width, y / height, (x2 - x1) / width, (y2 - y1) / height]
        }
    }
}
