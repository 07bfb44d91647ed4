//! Recipes as TOML.

use std::fmt::{self, Write};
use std::path::{Path, PathBuf};

use toml::Value;
use toml::de::DeValue;

use super::Preset;
use super::keys::Key;
use crate::fault::printable;

/// The version of the recipe format that this release writes, and the newest that it reads.
pub const FORMAT_VERSION: i64 = 1;

/// What is wrong with a recipe, and where.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RecipeError {
    /// The recipe's file, if it has one.
    pub file: Option<PathBuf>,
    /// The line, counted from 1.
    pub line: Option<usize>,
    /// The key at fault. One inside a list of steps has its way there, as in `augment.2.scale`.
    pub key: Option<String>,
    /// The cause.
    pub message: String,
}

impl RecipeError {
    pub(super) fn new(message: impl ToString) -> Self {
        Self { message: message.to_string(), ..Self::default() }
    }

    pub(super) fn of(key: &str, message: impl ToString) -> Self {
        Self { key: Some(key.into()), ..Self::new(message) }
    }
}

impl fmt::Display for RecipeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = self.file.as_ref().map(|file| file.display().to_string());
        let line = self.line.map(|line| format!("line {line}"));
        let parts = [file, line, self.key.clone(), Some(self.message.clone())];
        f.write_str(&printable(&parts.into_iter().flatten().collect::<Vec<_>>().join(": ")))
    }
}

impl std::error::Error for RecipeError {}

impl Preset {
    /// Reads a recipe file.
    pub fn from_file(path: &Path) -> Result<Self, RecipeError> {
        let text = crate::store::File::on_disk(path)
            .text(crate::store::limits::LABEL_BYTES)
            .map_err(|fault| RecipeError::new(fault.message));
        text.and_then(|text| Self::from_toml(&text))
            .map_err(|error| RecipeError { file: Some(path.into()), ..error })
    }

    /// Reads the text of a recipe file.
    pub fn from_toml(text: &str) -> Result<Self, RecipeError> {
        let line_at =
            |offset: usize| 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        let mut table: toml::Table = toml::from_str(text).map_err(|error| {
            let line = error.span().map(|span| line_at(span.start));
            let source = line.and_then(|line| text.lines().nth(line - 1)).unwrap_or("");
            let message =
                format!("{}, in {}", error.message(), crate::fault::quoted(source.trim()));
            RecipeError { line, ..RecipeError::new(message) }
        })?;
        let preset = match table.remove("version") {
            Some(Value::Integer(FORMAT_VERSION)) => Self::default().with(table),
            Some(other) => Err(RecipeError::of(
                "version",
                format!("this release reads version {FORMAT_VERSION}, not {other}"),
            )),
            None => Err(RecipeError::of(
                "version",
                format!("missing: start the file with `version = {FORMAT_VERSION}`"),
            )),
        };
        preset.map_err(|error| {
            let line = error.key.as_ref().and_then(|key| offset_of(text, key)).map(line_at);
            RecipeError { line, ..error }
        })
    }

    /// This preset with some keys changed. A change that would have no effect is an error.
    pub fn with<K: AsRef<str>, V: Into<Value>>(
        mut self,
        changes: impl IntoIterator<Item = (K, V)>,
    ) -> Result<Self, RecipeError> {
        let mut changed = Vec::new();
        for (key, value) in changes {
            let name = key.as_ref();
            let result = self.set(name, value.into()).ok_or_else(|| self.unknown(name))?;
            result.map_err(|wrong| {
                let wrong = wrong.at(name);
                RecipeError::of(&wrong.path.join("."), wrong.message)
            })?;
            changed.push(key);
        }
        for key in
            self.keys().iter().filter(|key| changed.iter().any(|own| own.as_ref() == key.name))
        {
            if let Some(condition) = key.unmet {
                return Err(RecipeError::of(
                    key.name,
                    format!("it has no effect unless {condition}"),
                ));
            }
        }
        self.check().map(|()| self)
    }

    fn unknown(&self, key: &str) -> RecipeError {
        let keys: Vec<_> = self.keys().into_iter().map(|key| key.name).collect();
        RecipeError::of(key, format!("unknown key; the keys are {}", keys.join(", ")))
    }

    /// The value of every key that has an effect.
    pub fn to_table(&self) -> toml::Table {
        let active = self.keys().into_iter().filter(|key| key.unmet.is_none());
        active.map(|key| (key.name.to_owned(), key.value)).collect()
    }

    /// A recipe file with every key explained. Those that have no effect are commented out.
    pub fn to_toml(&self) -> String {
        let mut text = format!("version = {FORMAT_VERSION}\n");
        for Key { name, doc, value, unmet } in self.keys() {
            let _ = match unmet {
                None => write!(text, "\n#{doc}\n{name} = {}\n", laid_out(&value, "")),
                Some(condition) => {
                    write!(text, "\n#{doc} Only if {condition}.\n# {name} = {value}\n")
                }
            };
        }
        text
    }
}

/// A value with each step on a line of its own.
fn laid_out(value: &Value, indent: &str) -> String {
    let has_steps = |item: &Value| item.is_table() || item.get(0).is_some_and(Value::is_table);
    match value {
        Value::Array(items) if items.iter().any(has_steps) => {
            let inner = format!("{indent}    ");
            let lines: String =
                items.iter().map(|item| format!("{inner}{},\n", laid_out(item, &inner))).collect();
            format!("[\n{lines}{indent}]")
        }
        Value::Table(keys) => {
            let keys: Vec<_> = keys
                .iter()
                .map(|(key, value)| format!("{key} = {}", laid_out(value, indent)))
                .collect();
            format!("{{ {} }}", keys.join(", "))
        }
        other => other.to_string(),
    }
}

/// Where the value at `path` starts in `text`, or the innermost one on the way there.
fn offset_of(text: &str, path: &str) -> Option<usize> {
    let root = DeValue::Table(toml::de::DeTable::parse(text).ok()?.into_inner());
    let parts: Vec<_> =
        if root.get(path).is_some() { vec![path] } else { path.split('.').collect() };
    let way = parts.into_iter().scan(&root, |value, part| {
        let inner = value.get(part).or_else(|| value.get(part.parse::<usize>().ok()?))?;
        *value = inner.get_ref();
        Some(inner.span().start)
    });
    way.last()
}
