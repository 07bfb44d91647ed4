//! CSV files, as programs and spreadsheets save them.

use std::io::Read;

use csv::{ByteRecord, ReaderBuilder, StringRecord, Trim};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::text;
use crate::fault::{Fault, FaultKind, Location};
use crate::store::{File, NOT_UTF8, limits};

/// The rows that show what a table is. A title may come before its header.
pub const FIRST_ROWS: usize = 10;

/// One row that is not blank, with its cells trimmed.
pub struct Row<'a> {
    pub cells: &'a StringRecord,
    pub line: usize,
    separator: u8,
}

impl Row<'_> {
    pub fn text(&self, column: Option<usize>) -> &str {
        column.and_then(|column| self.cells.get(column)).unwrap_or_default()
    }

    /// Whether a cell such as `1.200` may have a separator of thousands.
    pub fn may_be_thousands(&self, column: usize) -> bool {
        let marks: &[u8] = match self.separator {
            b',' => b",",
            b'\t' => b".,",
            _ => b".",
        };
        matches!(self.text(Some(column)).as_bytes(), [b'1'..=b'9', mark, _, _, _] if marks.contains(mark))
    }

    /// A number, which may have a decimal comma.
    pub fn number(&self, column: Option<usize>) -> Option<f64> {
        let cell = self.text(column);
        text::number(cell).or_else(|| text::number(&cell.replace(',', ".")))
    }
}

/// Calls `each` with the rows, until it says `false`.
pub fn read(file: &File, mut each: impl FnMut(Row) -> Result<bool, Fault>) -> Result<(), Fault> {
    let (path, head) = (&*file.path, file.head(4096));
    let lines = head.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).take(FIRST_ROWS);
    // Excel may state the separator in a line of its own. Six cells have five between them.
    let stated = lines
        .clone()
        .next()
        .and_then(|first| first.trim_matches('"').strip_prefix("sep=")?.bytes().next());
    let most = |separator: char| lines.clone().map(|line| line.matches(separator).count()).max();
    let found = ['\t', ';'].into_iter().find(|&own| most(own) >= Some(5) || most(own) > most(','));
    let separator = stated.or(found.map(|own| own as u8)).unwrap_or(b',');

    let file = file.open(limits::DOCUMENT_BYTES)?;
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
    let mut builder = ReaderBuilder::new();
    let mut reader = builder
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .from_reader(decoded.take(0));
    let (mut bytes, mut skips) = (ByteRecord::new(), stated.is_some());
    loop {
        reader.get_mut().set_limit(limits::ROW_BYTES as u64);
        let has_row = reader
            .read_byte_record(&mut bytes)
            .map_err(|error| Fault::unreadable(path, error.into()))?;
        let line = bytes.position().map_or(1, |position| position.line() as usize);
        let fault = |kind, message| Fault::new(kind, path, message).at(Location::Line(line));
        if reader.get_ref().limit() == 0 {
            return Err(fault(
                FaultKind::TooLarge,
                "the row is past the limit of 1 MiB, as when a quote is never closed",
            ));
        } else if !has_row {
            return Ok(());
        } else if bytes.as_slice().contains(&b'\n')
            && bytes.as_slice().iter().filter(|&&byte| byte == separator).count() >= 5
        {
            return Err(fault(
                FaultKind::Malformed,
                "a quote is never closed, and takes in the next rows",
            ));
        }
        let cells = StringRecord::from_byte_record(bytes)
            .ok()
            .filter(|cells| !cells.as_slice().contains('\0'));
        let cells = cells.ok_or_else(|| fault(FaultKind::Malformed, NOT_UTF8))?;
        let is_row = !cells.as_slice().is_empty() && !std::mem::take(&mut skips);
        if is_row && !each(Row { cells: &cells, line, separator })? {
            return Ok(());
        }
        bytes = cells.into_byte_record();
    }
}
