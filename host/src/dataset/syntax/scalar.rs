//! JSON values as exporters write them: numbers in quotes, ids as floats, flags as words.

use std::fmt;

use jiter::{Jiter, JiterResult, Peek};

use super::text;
use crate::fault::{SourceId, quoted};

/// A value where a single one is expected. A bad one spoils its own image and not the file.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Scalar {
    #[default]
    Null,
    Flag(bool),
    Whole(i64),
    Float(f64),
    Text(Box<str>),
    /// A list or an object.
    Other,
}

impl Scalar {
    pub fn read(json: &mut Jiter) -> JiterResult<Self> {
        Ok(match json.peek()? {
            Peek::Null => json.known_null().map(|()| Self::Null)?,
            peek @ (Peek::True | Peek::False) => Self::Flag(json.known_bool(peek)?),
            Peek::String => Self::Text(json.known_str()?.into()),
            peek @ (Peek::Array | Peek::Object) => json.known_skip(peek).map(|()| Self::Other)?,
            peek => {
                let digits = str::from_utf8(json.known_number_bytes(peek)?).unwrap_or_default();
                if digits.bytes().all(|byte| byte == b'-' || byte.is_ascii_digit()) {
                    // An id may be too long for any type.
                    digits.parse().map_or_else(|_| Self::Text(digits.into()), Self::Whole)
                } else {
                    Self::Float(digits.parse().unwrap_or(f64::NAN))
                }
            }
        })
    }

    /// A finite number.
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Whole(number) => Some(*number as f64),
            Self::Float(number) => Some(*number).filter(|number| number.is_finite()),
            Self::Text(text) => text::number(text),
            _ => None,
        }
    }

    pub fn flag(&self) -> Option<bool> {
        match self {
            Self::Null => Some(false),
            Self::Flag(flag) => Some(*flag),
            Self::Text(text) => text::flag(text),
            other => other.number().map(|number| number != 0.0),
        }
    }

    pub fn text(self) -> Option<Box<str>> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn id(&self) -> Option<SourceId> {
        const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
        match *self {
            Self::Text(ref text) => Some(SourceId::Text(text.clone())),
            Self::Whole(number) => Some(SourceId::Number(number)),
            Self::Float(number) if number.fract() == 0.0 && number.abs() <= EXACT => {
                Some(SourceId::Number(number as i64))
            }
            Self::Float(number) => Some(SourceId::Text(number.to_string().into())),
            _ => None,
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Flag(flag) => flag.fmt(f),
            Self::Whole(number) => number.fmt(f),
            Self::Float(number) => number.fmt(f),
            Self::Text(text) => f.write_str(&quoted(text)),
            Self::Other => f.write_str("a list or an object"),
        }
    }
}
