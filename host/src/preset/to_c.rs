//! A recipe as C source, for a firmware.

use detprep_core::{Canvas, Element, Fill, Recipe, Resize, Size};
use serde::Serialize;

use super::Preset;

/// The header's name for a choice, such as `DETPREP_FILTER_BILINEAR_U8`.
fn constant(kind: &str, choice: impl Serialize) -> String {
    let name = toml::Value::try_from(choice).expect("a choice is a TOML string");
    format!("DETPREP_{kind}_{}", name.as_str().unwrap_or_default().replace('-', "_").to_uppercase())
}

impl Preset {
    /// The definition of `RECIPE`, a constant for `detprep.h`.
    pub fn to_c(&self) -> String {
        let recipe: Recipe = self.recipe();
        let size = |size: Size| format!("{{{}, {}}}", size.width, size.height);
        let floats =
            |values: [f32; 3]| format!("{{{}}}", values.map(|v| format!("{v:?}f")).join(", "));
        let (short_side, max_side, target) = match recipe.resize {
            Resize::None => (0, 0, Size::default()),
            Resize::ShortSide { short, max_long } => {
                (short, max_long.unwrap_or(0), Size::default())
            }
            Resize::Fit(target) | Resize::Cover(target) | Resize::Exact(target) => (0, 0, target),
        };
        let (scale, zero_point) = match recipe.element {
            Element::F32 => (1.0, 0),
            Element::I8 { scale, zero_point } => (scale, i32::from(zero_point)),
            Element::U8 { scale, zero_point } => (scale, i32::from(zero_point)),
        };
        let (pad_multiple, canvas) = match recipe.canvas {
            Canvas::Multiple(step) => (step, Size::default()),
            Canvas::Fixed(canvas) => (0, canvas),
        };
        let fill = match recipe.fill {
            Fill::Zero => -1,
            Fill::Level(level) => i32::from(level),
        };
        let region = recipe.region.unwrap_or_default();
        let fields = [
            ("resize", constant("RESIZE", self.input.resize)),
            ("short_side", short_side.to_string()),
            ("max_side", max_side.to_string()),
            ("size", size(target)),
            ("rounding", constant("ROUNDING", recipe.rounding)),
            ("grid", constant("GRID", recipe.grid)),
            ("filter", constant("FILTER", recipe.filter)),
            ("channels", constant("CHANNELS", recipe.channels)),
            ("mean", floats(recipe.mean)),
            ("deviation", floats(recipe.deviation)),
            ("element", constant("ELEMENT", self.input.element)),
            ("quant_scale", format!("{scale:?}f")),
            ("zero_point", zero_point.to_string()),
            ("layout", constant("LAYOUT", recipe.layout)),
            ("pad_multiple", pad_multiple.to_string()),
            ("canvas", size(canvas)),
            ("anchor", constant("ANCHOR", recipe.anchor)),
            ("fill", fill.to_string()),
            ("boxes", constant("BOXES", recipe.boxes)),
            ("turn", u32::from(recipe.turn).to_string()),
            ("region", format!("{{{}, {}, {}}}", region.x, region.y, size(region.size))),
        ];
        let fields = fields.map(|(name, value)| format!("    .{name} = {value},\n")).concat();
        format!("#include \"detprep.h\"\n\nstatic const detprep_recipe RECIPE = {{\n{fields}}};\n")
    }
}
