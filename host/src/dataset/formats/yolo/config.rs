//! The file that names a dataset's classes and splits: Ultralytics' `.yaml` or Darknet's `.data`.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use serde::de::{Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_saphyr::UserMessageFormatter;

use crate::dataset::name::{Kind, Name};
use crate::dataset::syntax::text;
use crate::fault::{Fault, FaultKind};
use crate::store::{File, has_extension, limits};

#[derive(Default)]
pub struct Config {
    /// The folder that the splits' paths start from.
    pub path: Option<String>,
    /// The name of each split, with its folders or lists of images.
    pub splits: Vec<(String, Vec<String>)>,
    pub names: Option<Texts>,
    pub class_count: Option<usize>,
    /// The keypoints after each box, and the numbers in each.
    pub keypoints: Option<[usize; 2]>,
    /// For each keypoint, the one that takes its place in a mirror.
    pub mirror: Option<Vec<usize>>,
    pub has_polygons: bool,
}

pub enum Texts {
    One(String),
    Many(Vec<String>),
}

pub fn is_config(file: &Path) -> bool {
    ["yaml", "yml", "data"].iter().any(|extension| has_extension(file, extension))
}

impl Config {
    pub fn read(file: &File) -> Result<Self, Fault> {
        let text = text::read_filled(file)?;
        let config = if has_extension(&file.path, "data") {
            Ok(Self::darknet(&text))
        } else {
            Self::yaml(&text)
        };
        config.map_err(|message| file.fault(FaultKind::Malformed, message))
    }

    fn yaml(text: &str) -> Result<Self, String> {
        let options = serde_saphyr::options! {
            budget: serde_saphyr::budget! { max_depth: limits::NESTING },
            null_as_string: true,
            coerce_quoted_scalars: true,
            with_snippet: false,
        };
        serde_saphyr::from_str_with_options(text, options)
            .map_err(|error| error.render_with_formatter(&UserMessageFormatter))
    }

    fn darknet(text: &str) -> Self {
        let mut config = Self::default();
        for (key, value) in text::statements(text).filter_map(|(_, line)| line.split_once('=')) {
            let value = Texts::One(value.trim().into());
            match key.trim() {
                "names" => config.names = Some(value),
                key if is_split(key) => config.add_split(key, value),
                _ => {}
            }
        }
        config
    }

    fn add_split(&mut self, name: &str, paths: Texts) {
        let mut paths = match paths {
            Texts::One(path) => vec![path],
            Texts::Many(paths) => paths,
        };
        paths.retain(|path| !path.trim().is_empty());
        if !paths.is_empty() {
            self.splits.push((name.into(), paths));
        }
    }
}

fn is_split(key: &str) -> bool {
    let name = Name::of(key);
    name.bare_role().is_some() && name.kind() != Some(Kind::Labels)
}

impl<'de> Deserialize<'de> for Config {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Config {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("keys such as `train` and `names`")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match key.to_ascii_lowercase().as_str() {
                "path" => self.path = map.next_value()?,
                "names" => self.names = map.next_value()?,
                "nc" => self.class_count = map.next_value()?,
                "kpt_shape" => self.keypoints = map.next_value()?,
                "flip_idx" => {
                    self.mirror =
                        map.next_value::<Option<Vec<_>>>()?.filter(|mirror| !mirror.is_empty())
                }
                "task" => {
                    let task = map.next_value::<Option<String>>()?;
                    self.has_polygons = matches!(task.as_deref(), Some("segment" | "obb"));
                }
                _ if is_split(&key) => {
                    let paths = map.next_value::<Option<Texts>>()?;
                    paths.into_iter().for_each(|paths| self.add_split(&key, paths));
                }
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(self)
    }
}

// By hand, because an untagged enum would turn a class named `no` or `007` into a flag or a number.
impl<'de> Deserialize<'de> for Texts {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TextsVisitor)
    }
}

struct TextsVisitor;

impl<'de> Visitor<'de> for TextsVisitor {
    type Value = Texts;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text, a list, or a map from class numbers to names")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Texts, E> {
        Ok(Texts::One(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Texts, A::Error> {
        std::iter::from_fn(|| list.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Texts::Many)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Texts, A::Error> {
        let mut names = BTreeMap::<u32, _>::new();
        while let Some((key, name)) = map.next_entry::<String, String>()? {
            let number = key.parse().ok().filter(|number| *number < limits::UNNAMED_CLASSES);
            names.insert(
                number.ok_or_else(|| Error::custom(format!("{key} is not a class number")))?,
                name,
            );
        }
        // A gap keeps its place, so that the numbers after it stay the dataset's own.
        let count = names.last_key_value().map_or(0, |(last, _)| last + 1);
        Ok(Texts::Many(
            (0..count).map(|number| names.remove(&number).unwrap_or_default()).collect(),
        ))
    }
}
