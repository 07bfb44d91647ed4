//! The ids by which a dataset, and so a fault, names things.

use std::fmt;

/// An id as the dataset wrote it.
#[derive(
    Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
#[serde(untagged)]
pub enum SourceId {
    /// A whole number.
    Number(i64),
    /// Any other id, such as a file's stem.
    Text(Box<str>),
}

impl fmt::Display for SourceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

impl SourceId {
    /// What ids are matched and sorted by, so that `"7"` is `7` but `"007"` is not.
    pub(crate) fn key(&self) -> Self {
        let Self::Text(text) = self else { return self.clone() };
        let number = text.parse().ok().filter(|number: &i64| number.to_string() == **text);
        number.map_or_else(|| self.clone(), Self::Number)
    }
}
