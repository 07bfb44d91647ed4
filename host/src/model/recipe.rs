//! A recipe for a model: what the user states, completed by what the model's input settles.

use std::path::Path;

use detprep_core::{Resize, Size};
use toml::Value;

use super::range::{Range, Scaling};
use super::{Image, Port, Quantisation, Refusal, Tflite, require};
use crate::preset::{Change, ElementType, presets};
use crate::{Error, Preset};

/// How far, as a share, a recipe's scale may be from the model's and still be a rounding of it.
const SCALE_TOLERANCE: f64 = 1e-3;

/// The recipe, and notes on what it assumes or clips.
pub(super) fn complete(
    model: &Tflite,
    base: Option<&Path>,
    changes: &[Change],
) -> Result<(Preset, Vec<String>), Error> {
    let (input, image, range) = (model.input()?, model.image()?, model.range());
    let refuse = |why| Error::from(model.error(why));
    let start = base.map_or_else(|| Ok(plain(image)), Preset::load)?;
    let mut stated = base.map(stated_in).unwrap_or_default();
    stated.extend(changes.iter().cloned());

    let scaling = if base.is_none() { default_scaling(range, &stated) } else { Ok(None) };
    let lacks_size = !input.open_axes.is_empty() && !stated.contains_key("size");
    let missing = [lacks_size.then(|| ask_for_size(&input)), scaling.clone().err()];
    let missing: Vec<_> = missing.into_iter().flatten().collect();
    require(missing.is_empty(), missing.join(". Also, ")).map_err(refuse)?;
    let scaling = scaling.map_err(refuse)?;

    // The recipe is checked with the model's type, so the base's own type refuses no change.
    let own_type = type_keys(&input, image);
    for (key, wanted) in &own_type {
        if let Some(value) = stated.get(*key).filter(|value| !agrees(value, wanted)) {
            return Err(refuse(contradiction(key, value, &input)));
        }
    }
    let mut draft = start;
    if !stated.contains_key("size") {
        draft.input.size = [image.size.width, image.size.height];
    }
    draft.input.element = ElementType::F32;
    let defaults = scaling.into_iter().flat_map(scaling_keys).map(|(key, own)| (key.into(), own));
    let others = changes.iter().filter(|(key, _)| own_type.iter().all(|(own, _)| own != key));
    let draft = draft.with(defaults.chain(others.cloned()))?;

    let sizes = size_keys(&input, &draft, &stated).map_err(refuse)?;
    let clipping = range.map_or(Ok(None), |range| range.check(&Scaling::of(&draft.recipe())));
    let clipping = clipping.map_err(refuse)?;
    let preset = draft.with(sizes.into_iter().chain(own_type))?;
    let assumed = match base {
        None => assumptions(&preset, scaling, &stated),
        Some(file) if !is_preset(file) && !stated.contains_key("mean") => Some(format!(
            "the recipe's file has no mean, so it has every recipe's default of {}",
            preset.to_table()["mean"]
        )),
        Some(_) => None,
    };
    Ok((preset, assumed.into_iter().chain(clipping).collect()))
}

/// RGB or gray, stretched to the input. Its `mean` and `deviation` are always replaced.
fn plain(image: Image) -> Preset {
    let keys: [(&str, Value); _] = [
        ("resize", "exact".into()),
        ("grid", "sizes".into()),
        ("filter", "bilinear-u8".into()),
        ("channels", if image.channels == 1 { "gray" } else { "rgb" }.into()),
        ("mean", 0.into()),
        ("boxes", "corners".into()),
        ("background", false.into()),
        ("grouping", "none".into()),
        ("flip", "random".into()),
    ];
    Preset::default().with(keys).expect("these keys suit each other")
}

fn is_preset(base: &Path) -> bool {
    presets().any(|(name, _)| base.as_os_str() == name)
}

/// The keys that a recipe file states of the network. A preset states none.
///
/// A recipe of floats is one for training, whose type and layout the conversion may change.
fn stated_in(base: &Path) -> toml::Table {
    if is_preset(base) {
        return toml::Table::new();
    }
    let text =
        crate::store::File::on_disk(base).text(crate::limits::LABEL_BYTES).unwrap_or_default();
    let mut table: toml::Table = text.parse().unwrap_or_default();
    if table.get("element").is_none_or(|element| element.as_str() == Some("f32")) {
        table.retain(|key, _| key != "element" && key != "layout");
    }
    table
}

fn scaling_keys(Scaling { mean, deviation }: Scaling) -> [(&'static str, Value); 2] {
    [("mean", mean.into()), ("deviation", deviation.into())]
}

/// The only default for `mean` and `deviation`, or `None` if both are stated.
///
/// One of them alone must be the default's own, or the pair would be one that nobody chose.
fn default_scaling(range: Option<Range>, stated: &toml::Table) -> Result<Option<Scaling>, Refusal> {
    if stated.contains_key("mean") && stated.contains_key("deviation") {
        return Ok(None);
    }
    let is_kept =
        |(key, own): &(&str, Value)| stated.get(*key).is_none_or(|value| agrees(value, own));
    let cause = match range.map(|range| (range, range.usual())) {
        Some((_, Some(usual))) if scaling_keys(usual).iter().all(is_kept) => {
            return Ok(Some(usual));
        }
        Some((_, Some(_))) => "only one of mean and deviation is set".into(),
        Some((range, None)) => {
            format!("its input holds {range}, which does not show what values it was trained on")
        }
        None => "its input holds floats, which do not show what values it was trained on".into(),
    };
    let fits = |usual: &Scaling| range.is_none_or(|range| range.check(&[*usual]) == Ok(None));
    let examples = Scaling::USUAL.into_iter().filter(fits).map(|usual| {
        format!(
            "; for {usual}, add `--set mean={} --set deviation={}`",
            usual.mean, usual.deviation
        )
    });
    Err(format!(
        "{cause}. Give the recipe that it was trained with, or set both keys with `--set mean=M \
         --set deviation=D`, where a level of 0 to 255 becomes (level - M) / D{}",
        examples.collect::<String>()
    ))
}

fn ask_for_size(input: &Port) -> Refusal {
    let example = Size::new(320, 256);
    let Size { width, height } = input.image_for(example).map_or(example, |image| image.size);
    format!(
        "its input is {input}, which has no fixed size. Set the width and height that you will \
         run it at, as in `--set 'size=[{width},{height}]'`"
    )
}

/// The keys that the input's type settles.
fn type_keys(input: &Port, image: Image) -> Vec<(&'static str, Value)> {
    let choice = |choice: Result<Value, _>| choice.expect("a choice is a string");
    let mut keys = vec![
        ("element", choice(Value::try_from(input.element))),
        ("layout", choice(Value::try_from(image.layout))),
    ];
    if let Some(Quantisation { scale, zero_point }) = input.quantisation {
        // The shortest decimal that is this f32.
        let scale: f64 = scale.to_string().parse().expect("a float prints as one");
        keys.extend([("quant_scale", scale.into()), ("zero_point", zero_point.into())]);
    }
    keys
}

/// Whether a stated value is the wanted one, or a rounding of it.
fn agrees(stated: &Value, wanted: &Value) -> bool {
    let near = |own: f64, wanted: f64| (own - wanted).abs() <= SCALE_TOLERANCE * wanted.abs();
    match (stated, wanted) {
        (&Value::Float(own), &Value::Float(wanted)) => near(own, wanted),
        (&Value::Integer(own), &Value::Float(wanted)) => near(own as f64, wanted),
        _ => stated == wanted,
    }
}

fn contradiction(key: &str, value: &Value, input: &Port) -> Refusal {
    format!("the recipe has {key} = {value}, and the model's input is {input}")
}

/// The `size` and `pad_to` with which `draft` always makes the input's size.
fn size_keys(
    input: &Port,
    draft: &Preset,
    stated: &toml::Table,
) -> Result<[(&'static str, Value); 2], Refusal> {
    let (recipe, own, content) = (draft.recipe(), draft.to_table(), draft.input.size());
    let contradicts = |key: &str| contradiction(key, &own[key], input);
    // A size may fall short of the input's, if its padding makes up for it.
    let fills_input = input.image().is_some_and(|image| image.size == content);
    let is_padded = stated.contains_key("pad_to") || !fills_input;
    let canvas = if is_padded { recipe.canvas.around(content) } else { content };
    let Image { size, channels, .. } = input.image_for(canvas).expect("the input is an image");
    require(recipe.channels.count() == channels, contradicts("channels"))?;
    let has_size = !matches!(recipe.resize, Resize::None | Resize::ShortSide { .. });
    require(has_size, contradicts("resize") + r#": one size needs "fit", "cover" or "exact""#)?;
    require(canvas == size, contradicts(if content == size { "pad_to" } else { "size" }))?;

    let pair = |size: Size| Value::from(vec![size.width, size.height]);
    Ok([
        ("size", pair(content)),
        ("pad_to", if content == size { "size".into() } else { pair(size) }),
    ])
}

/// What a recipe with no base takes for granted.
fn assumptions(preset: &Preset, scaling: Option<Scaling>, stated: &toml::Table) -> Option<String> {
    let own = preset.to_table();
    let keys = ["resize", "channels"].into_iter().filter(|key| !stated.contains_key(*key));
    let values = scaling.map(|usual| {
        let Scaling { mean, deviation } = usual;
        format!("mean = {mean} and deviation = {deviation}, since its input holds {usual}")
    });
    let parts: Vec<_> = keys.map(|key| format!("{key} = {}", own[key])).chain(values).collect();
    let list = parts.join(", ");
    (!parts.is_empty())
        .then(|| format!("a model does not say how it was trained, so this assumes {list}"))
}
