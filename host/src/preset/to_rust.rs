//! A recipe as Rust source, for a firmware.

use detprep_core::{Canvas, Recipe, Rect, Resize, Size};

use super::Preset;

impl Preset {
    /// The definition of `RECIPE`, a constant that needs only `detprep_core`.
    pub fn to_rust(&self) -> String {
        let Recipe {
            region,
            turn,
            resize,
            rounding,
            grid,
            filter,
            channels,
            mean,
            deviation,
            element,
            layout,
            canvas,
            anchor,
            fill,
            boxes,
        } = self.recipe();
        let size = |size: Size| format!("detprep_core::Size::new({}, {})", size.width, size.height);
        let region = region.map_or("None".into(), |Rect { x, y, size: extent }| {
            format!("Some(detprep_core::Rect {{ x: {x}, y: {y}, size: {} }})", size(extent))
        });
        let resize = match resize {
            Resize::Fit(limit) => format!("Fit({})", size(limit)),
            Resize::Exact(exact) => format!("Exact({})", size(exact)),
            Resize::Cover(least) => format!("Cover({})", size(least)),
            Resize::None | Resize::ShortSide { .. } => format!("{resize:?}"),
        };
        let canvas = match canvas {
            Canvas::Fixed(fixed) => format!("Fixed({})", size(fixed)),
            Canvas::Multiple(_) => format!("{canvas:?}"),
        };
        format!(
            "\
/// The preprocessing that the network was trained with. `detprep recipe --rust` wrote it.
pub const RECIPE: detprep_core::Recipe = detprep_core::Recipe {{
    region: {region},
    turn: detprep_core::Turn::{turn:?},
    resize: detprep_core::Resize::{resize},
    rounding: detprep_core::Rounding::{rounding:?},
    grid: detprep_core::Grid::{grid:?},
    filter: detprep_core::Filter::{filter:?},
    channels: detprep_core::Channels::{channels:?},
    mean: {mean:?},
    deviation: {deviation:?},
    element: detprep_core::Element::{element:?},
    layout: detprep_core::Layout::{layout:?},
    canvas: detprep_core::Canvas::{canvas},
    anchor: detprep_core::Anchor::{anchor:?},
    fill: detprep_core::Fill::{fill:?},
    boxes: detprep_core::BoxFormat::{boxes:?},
}};
"
        )
    }
}
