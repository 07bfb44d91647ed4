//! What a model's input settles of a recipe.

use std::path::Path;

use detprep_core::{Recipe, Resize, Size};
use toml::Value;

use super::{Image, Port, Quantisation, Refusal, require};
use crate::Preset;
use crate::preset::{ElementType, PadTo};

/// How far, as a share, a recipe's scale may be from the model's and still be a rounding of it.
const SCALE_TOLERANCE: f64 = 1e-3;
/// How many steps of the input's range a recipe may reach past it. Calibration may miss a few.
const OVERSHOOT: f32 = 32.0;

pub(super) fn image(input: &Port) -> Result<Image, Refusal> {
    input
        .image()
        .ok_or_else(|| format!("its input is {input}, which is not an image of 1 or 3 channels"))
}

/// RGB or gray, stretched to the input. Levels become its integers, or else floats from 0 to 1.
pub(super) fn plain(image: Image, calibrated: Option<Port>) -> Result<Preset, Refusal> {
    let steps = calibrated.and_then(|input| Some((input.quantisation?, lowest(input.element))));
    let (mean, deviation) = steps.map_or((0, 255.0), |(own, lowest)| {
        (own.zero_point - lowest, (1e4 / f64::from(own.scale)).round() / 1e4)
    });
    let keys: [(&str, Value); _] = [
        ("resize", "exact".into()),
        ("grid", "sizes".into()),
        ("filter", "bilinear-u8".into()),
        ("channels", if image.channels == 1 { "gray" } else { "rgb" }.into()),
        ("mean", mean.into()),
        ("deviation", deviation.into()),
        ("boxes", "corners".into()),
        ("background", false.into()),
        ("grouping", "none".into()),
        ("flip", "random".into()),
    ];
    with(Preset::default(), keys)
}

fn with<'a>(
    preset: Preset,
    keys: impl IntoIterator<Item = (&'a str, Value)>,
) -> Result<Preset, Refusal> {
    preset.with(keys).map_err(|error| error.to_string())
}

/// The keys that a recipe file states of the network.
///
/// A recipe of floats is one for training, whose type and layout the conversion may change.
pub(super) fn stated_in(file: &Path) -> Vec<String> {
    let text = crate::file::read_text(file, crate::limits::LABEL_BYTES).unwrap_or_default();
    let mut table: toml::Table = text.parse().unwrap_or_default();
    if table.get("element").is_none_or(|element| element.as_str() == Some("f32")) {
        table.retain(|key, _| key != "element" && key != "layout");
    }
    table.into_iter().map(|(key, _)| key).collect()
}

/// `preset` with the input's size, layout, type and quantisation, which no `stated` key may defy.
pub(super) fn fit(input: &Port, preset: Preset, stated: &[String]) -> Result<Preset, Refusal> {
    let (Image { size, channels, layout }, own) = (image(input)?, preset.to_table());
    let is_stated = |key: &str| stated.iter().any(|own| own == key);
    let defies = |key: &str| {
        format!("the recipe has {key} = {}, and the model's input is {input}", own[key])
    };
    require(preset.recipe().channels.count() == channels, defies("channels"))?;
    let has_size = !matches!(preset.recipe().resize, Resize::None | Resize::ShortSide { .. });
    require(has_size, defies("resize") + r#": one size needs "fit", "cover" or "exact""#)?;

    // A size may fall short of the input's, if its padding makes up for it.
    let content = if is_stated("size") { preset.input.size() } else { size };
    if is_stated("size") || is_stated("pad_to") {
        let canvas = if preset.input.pad_to == PadTo::Size {
            content
        } else {
            preset.recipe().canvas.around(content)
        };
        require(canvas == size, defies(if content == size { "pad_to" } else { "size" }))?;
    }
    let pair = |size: Size| Value::from(vec![size.width, size.height]);
    let sizes = [
        ("size", pair(content)),
        ("pad_to", if content == size { "size".into() } else { pair(size) }),
    ];

    let choice = |choice: Result<Value, _>| choice.expect("a choice is a string");
    let mut keys = vec![
        ("layout", choice(Value::try_from(layout))),
        ("element", choice(Value::try_from(input.element))),
    ];
    if let Some(Quantisation { scale, zero_point }) = input.quantisation {
        // The shortest decimal that is this f32.
        let scale: f64 = scale.to_string().parse().expect("a float prints as one");
        keys.extend([("quant_scale", scale.into()), ("zero_point", zero_point.into())]);
    }
    for (key, wanted) in keys.iter().filter(|(key, _)| is_stated(key)) {
        let agrees = match (&own[*key], wanted) {
            (Value::Float(own), Value::Float(wanted)) => {
                (own / wanted - 1.0).abs() <= SCALE_TOLERANCE
            }
            (own, wanted) => own == wanted,
        };
        require(agrees, defies(key))?;
    }
    with(preset, sizes.into_iter().chain(keys))
}

fn lowest(element: ElementType) -> i32 {
    if element == ElementType::U8 { 0 } else { -128 }
}

pub(super) fn check_range(input: &Port, recipe: &Recipe) -> Result<(), Refusal> {
    let Some(Quantisation { scale, zero_point }) = input.quantisation else { return Ok(()) };
    let [low, high] =
        [0, 255].map(|step| (lowest(input.element) + step - zero_point) as f32 * scale);
    let ends = |level: f32| {
        (0..recipe.channels.count()).map(move |c| (level - recipe.mean[c]) / recipe.deviation[c])
    };
    let (black, white) = (ends(0.0).fold(f32::MAX, f32::min), ends(255.0).fold(f32::MIN, f32::max));
    let slack = OVERSHOOT * scale;
    let fits = black >= low - slack && white <= high + slack && white - black >= (high - low) / 4.0;
    let refusal = format!(
        "the recipe's mean and deviation give values from {black:.2} to {white:.2}, and the \
         model's input holds {low:.2} to {high:.2}"
    );
    require(fits, refusal)
}
