//! Recipes as TOML.

use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::path::{Path, PathBuf};

use toml::{Spanned, Value};

use super::Preset;
use crate::fault::printable;

/// The version of the recipe format that this release writes, and the newest that it reads.
pub const FORMAT_VERSION: i64 = 1;

/// What is wrong with a recipe, and where.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RecipeError {
    /// The recipe's file, if it has one.
    pub file: Option<PathBuf>,
    /// The line, counted from 1.
    pub line: Option<usize>,
    /// The key at fault.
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
        let text = crate::file::read_text(path, crate::limits::LABEL_BYTES)
            .map_err(|fault| RecipeError::new(fault.message));
        text.and_then(|text| Self::from_toml(&text))
            .map_err(|error| RecipeError { file: Some(path.into()), ..error })
    }

    /// Reads the text of a recipe file.
    pub fn from_toml(text: &str) -> Result<Self, RecipeError> {
        let line_at =
            |offset: usize| 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        let mut table: BTreeMap<Spanned<String>, Value> =
            toml::from_str(text).map_err(|error| {
                let line = error.span().map(|span| line_at(span.start));
                let source = line.and_then(|line| text.lines().nth(line - 1)).unwrap_or("");
                let message =
                    format!("{}, in {}", error.message(), crate::fault::quoted(source.trim()));
                RecipeError { line, ..RecipeError::new(message) }
            })?;
        let offsets: BTreeMap<_, _> =
            table.keys().map(|key| (key.to_string(), key.span().start)).collect();
        let preset = match table.remove("version") {
            Some(Value::Integer(FORMAT_VERSION)) => Self::default()
                .with(table.into_iter().map(|(key, value)| (key.into_inner(), value))),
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
            let line = error.key.as_ref().and_then(|key| offsets.get(key)).copied().map(line_at);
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
            result.map_err(|error| RecipeError::of(name, error.message()))?;
            changed.push(key);
        }
        for key in changed.iter().map(K::as_ref) {
            if let Some(condition) = self.unmet_condition(key) {
                return Err(RecipeError::of(key, format!("it has no effect unless {condition}")));
            }
        }
        self.check().map(|()| self)
    }

    fn unknown(&self, key: &str) -> RecipeError {
        let keys: Vec<_> = self.entries().into_iter().map(|(key, ..)| key).collect();
        RecipeError::of(key, format!("unknown key; the keys are {}", keys.join(", ")))
    }

    /// The value of every key that has an effect.
    pub fn to_table(&self) -> toml::Table {
        let active =
            self.entries().into_iter().filter(|(key, ..)| self.unmet_condition(key).is_none());
        active.map(|(key, _, value)| (key.to_owned(), value)).collect()
    }

    /// A recipe file with every key explained. Those that have no effect are commented out.
    pub fn to_toml(&self) -> String {
        let mut text = format!("version = {FORMAT_VERSION}\n");
        for (key, doc, value) in self.entries() {
            let doc = doc.concat();
            let _ = match self.unmet_condition(key) {
                None => write!(text, "\n#{doc}\n{key} = {value}\n"),
                Some(condition) => {
                    write!(text, "\n#{doc} Only if {condition}.\n# {key} = {value}\n")
                }
            };
        }
        text
    }
}
