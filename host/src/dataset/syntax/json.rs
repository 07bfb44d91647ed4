//! A JSON object of long lists, read through a window so that memory does not grow with the file.

use std::io::Read;
use std::path::Path;

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use jiter::{Jiter, JiterErrorType, JiterResult, JsonErrorType, Peek};

use super::scalar::Scalar;
use crate::fault::{Fault, FaultKind, Location};
use crate::store::{File, NOT_UTF8, Reader, limits};

const WINDOW: usize = 256 * 1024;

/// A JSON file, read once from start to end. It may have Python's `NaN` and `Infinity`.
pub struct Json<'a> {
    path: &'a Path,
    file: DecodeReaderBytes<Reader<'a>, Vec<u8>>,
    window: Vec<u8>,
    /// The first byte of the window that is still to be read.
    position: usize,
    /// The line breaks before the window, and the bytes between the last of them and the window.
    passed: (usize, usize),
}

pub fn parser(json: &[u8]) -> Jiter<'_> {
    Jiter::new(json).with_allow_inf_nan()
}

/// Calls `field` with each key of an object. It must read or skip the value.
pub fn fields<'j>(
    json: &mut Jiter<'j>,
    mut field: impl FnMut(&[u8], &mut Jiter<'j>) -> JiterResult<()>,
) -> JiterResult<()> {
    // The parser lends its keys only until the next call, and those that count are short.
    let mut key = [0; 24];
    let mut next = json.next_object_bytes()?;
    while let Some(lent) = next {
        let length = lent.len().min(key.len());
        key[..length].copy_from_slice(&lent[..length]);
        field(&key[..length], json)?;
        next = json.next_key_bytes()?;
    }
    Ok(())
}

/// Calls `item` at each item of a list, which it must read or skip. Anything else has no items.
pub fn items<'j>(
    json: &mut Jiter<'j>,
    mut item: impl FnMut(&mut Jiter<'j>) -> JiterResult<()>,
) -> JiterResult<()> {
    if json.peek()? != Peek::Array {
        return json.next_skip();
    }
    let mut next = json.known_array()?;
    while next.is_some() {
        item(json)?;
        next = json.array_step()?;
    }
    Ok(())
}

/// Adds a value to `all`, or those of a list and its lists. What is no number is added as NaN.
pub fn numbers(json: &mut Jiter, all: &mut Vec<f64>) -> JiterResult<()> {
    let mut add = |json: &mut Jiter| {
        let peek = json.peek()?;
        all.push(if peek.is_num() {
            json.known_float(peek)?
        } else {
            Scalar::read(json)?.number().unwrap_or(f64::NAN)
        });
        Ok(())
    };
    match json.peek()? {
        Peek::Null => json.known_null(),
        Peek::Array => {
            items(
                json,
                |json| if json.peek()? == Peek::Array { items(json, &mut add) } else { add(json) },
            )
        }
        _ => add(json),
    }
}

impl<'a> Json<'a> {
    pub fn open(file: &'a File, limit: u64) -> Result<Self, Fault> {
        let (path, file) = (&*file.path, file.open(limit)?);
        let file = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
        Ok(Self { path, file, window: Vec::new(), position: 0, passed: (0, 0) })
    }

    /// Calls `member` with each key of the file's object. It must read or skip the value.
    pub fn object(
        mut self,
        mut member: impl FnMut(&str, &mut Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let mut next = self.parse(|json| Ok(json.next_object()?.map(String::from)))?;
        while let Some(key) = next {
            member(&key, &mut self)?;
            next = self.parse(|json| Ok(json.next_key()?.map(String::from)))?;
        }
        self.parse(|json| json.finish())
    }

    /// Calls `each` with what `item` makes of the items of a list, which may be `null`.
    pub fn list<T>(
        &mut self,
        item: impl Fn(&mut Jiter) -> JiterResult<T>,
        mut each: impl FnMut(T) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let mut next = self.parse(|json| match json.peek()? {
            Peek::Null => json.known_null().map(|()| None),
            _ => json.next_array(),
        })?;
        while next.is_some() {
            let value;
            (value, next) = self.parse(|json| Ok((item(json)?, json.array_step()?)))?;
            each(value)?;
        }
        Ok(())
    }

    /// Passes over a value.
    pub fn skip(&mut self) -> Result<(), Fault> {
        match self.parse(|json| json.peek())? {
            Peek::Array => self.list(|json| json.next_skip(), Ok),
            _ => self.parse(|json| json.next_skip()),
        }
    }

    /// Runs one step of the parser, and again on more of the file if it came to the window's edge.
    pub fn parse<T>(&mut self, step: impl Fn(&mut Jiter) -> JiterResult<T>) -> Result<T, Fault> {
        loop {
            let rest = &self.window[self.position..];
            let mut json = parser(rest);
            let outcome = step(&mut json);
            let end = outcome.as_ref().map_or_else(|error| error.index, |_| json.current_index());
            // A word or a number this near the edge may be cut off.
            if end + "-Infinity".len() >= rest.len() && self.refill()? {
                continue;
            }
            self.position = self.window.len().min(self.position + end);
            return outcome.map_err(|error| self.fault(&cause(error.error_type)));
        }
    }

    /// Moves the window on, and says whether the file had more.
    fn refill(&mut self) -> Result<bool, Fault> {
        let unread = self.window.len() - self.position;
        let Some(room @ 1..) = (limits::JSON_ENTRY_BYTES as usize).checked_sub(unread) else {
            let message =
                format!("an entry is past the limit of {} MiB", limits::JSON_ENTRY_BYTES >> 20);
            return Err(Fault { kind: FaultKind::TooLarge, ..self.fault(&message) });
        };
        self.passed = self.lines_and_columns();
        self.window.drain(..std::mem::take(&mut self.position));
        let wanted = WINDOW.max(unread).min(room);
        self.window.reserve_exact(wanted);
        let more = self.file.by_ref().take(wanted as u64).read_to_end(&mut self.window);
        Ok(more.map_err(|error| Fault::unreadable(self.path, error))? > 0)
    }

    fn lines_and_columns(&self) -> (usize, usize) {
        let (before, (lines, columns)) = (&self.window[..self.position], self.passed);
        match memchr::memrchr(b'\n', before) {
            Some(last) => {
                (lines + memchr::memchr_iter(b'\n', before).count(), before.len() - last - 1)
            }
            None => (lines, columns + before.len()),
        }
    }

    fn fault(&self, message: &str) -> Fault {
        let (lines, columns) = self.lines_and_columns();
        let message = format!("not valid JSON at column {}: {message}", columns + 1);
        Fault::new(FaultKind::Malformed, self.path, message).at(Location::Line(lines + 1))
    }
}

fn cause(error: JiterErrorType) -> String {
    use JsonErrorType::*;
    match error {
        JiterErrorType::JsonError(
            EofWhileParsingList
            | EofWhileParsingObject
            | EofWhileParsingString
            | EofWhileParsingValue,
        ) => "the file ends too soon".into(),
        JiterErrorType::JsonError(InvalidUnicodeCodePoint) => NOT_UTF8.into(),
        JiterErrorType::JsonError(TrailingCharacters) => {
            "there is more after the end of the object".into()
        }
        other => other.to_string(),
    }
}
