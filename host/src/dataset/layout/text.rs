//! A layout as TOML, to read and to print.

use std::fmt::Write;

use super::{Classes, Corners, Found, Layout, Paths, Split};
use crate::dataset::formats::Format;
use crate::fault::printable;

pub const FILE_NAME: &str = "detprep.toml";
const VERSION: i64 = 1;

impl Layout {
    /// The layout in `text`, and the folder that its paths start from.
    pub fn parse(text: &str) -> Result<(Self, String), String> {
        let mut table: toml::Table = text.parse().map_err(|error: toml::de::Error| {
            let line = 1 + text[..error.span().map_or(0, |span| span.start)].matches('\n').count();
            format!("line {line}: {}", error.message())
        })?;
        match table.remove("version") {
            Some(toml::Value::Integer(VERSION)) => {}
            Some(other) => {
                return Err(format!("it has version {other}, and this release reads {VERSION}"));
            }
            None if table.is_empty() => {
                return Err("the file is empty: delete it, or write a layout in it".into());
            }
            None => return Err(format!("a layout starts with `version = {VERSION}`")),
        }
        let plain = |error: toml::de::Error| error.to_string().trim().replace('\n', " ");
        let path = table.remove("path").map(toml::Value::try_into).transpose().map_err(plain)?;
        let layout: Self = table.try_into().map_err(plain)?;
        layout.check()?;
        Ok((layout, path.unwrap_or_default()))
    }

    /// Refuses a key that the format would pass over.
    fn check(&self) -> Result<(), String> {
        let (format, has) = (self.format, |key: fn(&Split) -> bool| self.splits.values().any(key));
        let misplaced = [
            ("classes", self.classes.is_some(), format != Format::Unlabelled),
            ("suffix", !self.suffix.is_empty(), !format.has_documents()),
            ("corners", self.corners.is_some(), format == Format::Csv),
            ("kpt_shape", self.kpt_shape.is_some(), format == Format::Yolo),
            ("flip_idx", self.flip_idx.is_some(), format == Format::Yolo),
            ("polygons", self.polygons, format == Format::Yolo),
            ("labels", has(|split| split.labels.is_some()), format != Format::Unlabelled),
            ("keypoints", has(|split| split.keypoints.is_some()), format == Format::Coco),
            (
                "subset",
                has(|split| split.subset.is_some()),
                matches!(format, Format::Csv | Format::Cvat),
            ),
        ];
        match (
            misplaced.iter().find(|&&(_, is_given, applies)| is_given && !applies),
            &self.segmentation,
        ) {
            (Some((key, ..)), _) => Err(format!("`{key}` does not apply to the format {format}")),
            _ if !has(|split| !split.on_request) => {
                Err("it needs a split, such as [splits.all]".into())
            }
            (_, Some(masks)) if masks.format != Format::Masks || masks.segmentation.is_some() => {
                Err("[segmentation] takes only the format masks".into())
            }
            (_, masks) => masks.as_deref().map_or(Ok(()), Self::check),
        }
    }

    /// The text of a file whose paths start from `path`.
    pub fn print(&self, path: &str) -> String {
        let mut text = format!("version = {VERSION}\n");
        key(&mut text, "path", (!path.is_empty()).then(|| quote(path)));
        self.write(&mut text, "");
        if let Some(masks) = &self.segmentation {
            text.push_str("\n[segmentation]\n");
            masks.write(&mut text, "segmentation.");
        }
        text
    }

    fn write(&self, text: &mut String, table: &str) {
        key(text, "format", Some(quote(self.format.name())));
        match (&self.classes, self.format) {
            (Some(Classes::File(path)), _) => key(text, "classes", Some(quote(path))),
            (Some(Classes::Names(names)), _) => key(text, "classes", Some(list(names))),
            (None, Format::Unlabelled) => {}
            (None, Format::Yolo | Format::Masks) => {
                text.push_str("# The classes are the numbers in the labels.\n")
            }
            (None, _) => text.push_str("# The classes are those that the labels name.\n"),
        }
        key(text, "suffix", (!self.suffix.is_empty()).then(|| quote(&self.suffix)));
        let corners = self.corners.map(|corners| match corners {
            Corners::From1 => "from-1",
            Corners::HalfOpen => "half-open",
            Corners::Inclusive => "inclusive",
        });
        key(text, "corners", corners.map(quote));
        key(text, "kpt_shape", self.kpt_shape.map(|shape| format!("{shape:?}")));
        key(text, "flip_idx", self.flip_idx.as_ref().map(|mirror| format!("{mirror:?}")));
        key(text, "polygons", self.polygons.then(|| "true".into()));
        for (name, split) in &self.splits {
            let is_bare = !name.is_empty()
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
            _ = writeln!(
                text,
                "\n[{table}splits.{}]",
                if is_bare { name.clone() } else { quote(name) }
            );
            let paths = |Paths(paths): &Paths| {
                if let [only] = &paths[..] { quote(only) } else { list(paths) }
            };
            key(text, "images", Some(paths(&split.images)));
            key(text, "labels", split.labels.as_ref().map(paths));
            key(text, "keypoints", split.keypoints.as_ref().map(paths));
            key(text, "list", split.list.as_ref().map(paths));
            key(text, "subset", split.subset.as_deref().map(quote));
            key(text, "labelled_only", split.labelled_only.then(|| "true".into()));
            key(text, "on_request", split.on_request.then(|| "true".into()));
        }
    }
}

/// The layout of one dataset, or those of several under their paths.
pub fn print_all<'a>(datasets: impl IntoIterator<Item = &'a Found>) -> String {
    let datasets: Vec<_> = datasets.into_iter().collect();
    let print = |&Found { tree, layout, .. }: &&Found| match datasets.len() {
        1 => tree.print(layout),
        _ => format!("# {}\n{}", printable(&tree.path.to_string_lossy()), tree.print(layout)),
    };
    datasets.iter().map(print).collect::<Vec<_>>().join("\n")
}

fn key(text: &mut String, name: &str, value: Option<String>) {
    value.into_iter().for_each(|value| _ = writeln!(text, "{name} = {value}"));
}

fn list(items: &[String]) -> String {
    format!("[{}]", items.iter().map(|item| quote(item)).collect::<Vec<_>>().join(", "))
}

/// A TOML string that is safe to print on a terminal, which those of the `toml` crate are not.
fn quote(text: &str) -> String {
    let escape = |letter: char| match letter.to_string() {
        own if own == "\"" || own == "\\" => format!("\\{own}"),
        own if letter.is_control() || printable(&own) != own => format!("\\u{:04X}", letter as u32),
        own => own,
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
