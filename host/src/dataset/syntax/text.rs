//! Plain text files, and the names and numbers in them.

use unicode_normalization::UnicodeNormalization;

use crate::fault::{Fault, FaultKind};
use crate::store::{File, limits};

/// Reads a small file that is of no use empty, as a failed export leaves it.
pub fn read_filled(file: &File) -> Result<String, Fault> {
    let text = Some(file.text(limits::LABEL_BYTES)?).filter(|text| !text.trim().is_empty());
    text.ok_or_else(|| file.fault(FaultKind::Malformed, "the file is empty"))
}

/// The trimmed lines that are not blank, with their numbers.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = text.lines().flat_map(|line| line.split('\r'));
    (1..).zip(lines.map(str::trim)).filter(|(_, line)| !line.is_empty())
}

/// The same without comments.
pub fn statements(text: &str) -> impl Iterator<Item = (usize, &str)> {
    lines(text).filter(|(_, line)| !line.starts_with('#'))
}

/// What is left of a name without its letter case, outer spaces and way of composing accents.
pub fn fold(name: &str) -> String {
    let name = name.trim();
    if name.is_ascii() { name.to_ascii_lowercase() } else { name.to_lowercase().nfc().collect() }
}

/// A name with its accents composed in one way, since systems differ in that.
pub fn composed(name: &str) -> String {
    name.nfc().collect()
}

/// A finite number.
pub fn number(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite())
}

/// A flag such as `difficult`, which is off where a tool left it blank.
pub fn flag(text: &str) -> Option<bool> {
    match fold(text).as_str() {
        "" | "false" | "no" | "none" | "null" | "unspecified" => Some(false),
        "true" | "yes" => Some(true),
        other => number(other).map(|number| number != 0.0),
    }
}
