//! Text files that list the images of a split, by id or by path.

use std::path::Path;

use foldhash::HashSet;

use crate::dataset::name::{Name, split_extension};
use crate::dataset::syntax::text;
use crate::fault::{Fault, FaultKind, Location, quoted};
use crate::store::{File, has_extension, limits, spelt_out};

const SEPARATORS: [char; 4] = [' ', '\t', ',', ';'];

/// Whether the dataset has an image of a name or path. It tells a name with spaces from columns.
pub type IsKnown<'a> = &'a dyn Fn(&str) -> bool;

/// A list's text. One of names that are not UTF-8 holds their very bytes.
pub fn text(file: &File) -> Result<String, Fault> {
    let bytes = file.bytes(limits::LIST_BYTES)?;
    let has_mark = encoding_rs::Encoding::for_bom(&bytes).is_some();
    Ok(if has_mark { encoding_rs::UTF_8.decode(&bytes).0 } else { spelt_out(&bytes) }.into())
}

pub struct Lines<'a> {
    /// The number of each line that is no repeat, and the id or path on it.
    pub ids: Vec<(usize, &'a str)>,
    pub mended: Vec<Fault>,
}

impl<'a> Lines<'a> {
    pub fn of(text: &'a str, path: &Path, knows: IsKnown, images: usize) -> Result<Self, Fault> {
        // A list for a larger dataset is of use with `skip_bad`, but only within reason.
        let most = limits::FAULTS_OF_A_FILE + 4 * images;
        let (mut seen, mut lines) = (HashSet::default(), Vec::new());
        for (number, line) in text::lines(text) {
            let line = line.trim_matches(SEPARATORS);
            if line.is_empty() || !seen.insert(line) {
                continue;
            }
            if seen.len() > most {
                let message = format!(
                    "it has over {most} different lines, and the dataset has {images} images"
                );
                return Err(Fault::new(FaultKind::TooLarge, path, message));
            }
            let is_known = knows(bare(line));
            if is_known || !line.starts_with('#') || first_column(line, knows).is_some() {
                lines.push((number, line, is_known));
            }
        }

        // A name may hold spaces and commas, so what follows one is a column only on every line.
        let has_columns = lines.iter().all(|&(.., is_known)| !is_known);
        let is_long = lines.len() > 1;
        let mut this = Self { ids: Vec::new(), mended: Vec::new() };
        for (at, &(number, line, is_known)) in lines.iter().enumerate() {
            let columns = first_column(line, knows).filter(|_| !is_known);
            let id = columns.filter(|&(id, rest)| {
                let is_numbers = rest
                    .split(SEPARATORS)
                    .all(|word| word.is_empty() || text::number(word).is_some());
                let is_flag = matches!(rest, "1" | "0" | "-1");
                let is_apart = !line[..line.len() - rest.len()].ends_with(' ');
                let is_other = !is_numbers && knows(bare(rest)) && stem(rest) != stem(id);
                let is_plain = !split_extension(id).1.is_empty() || stem(rest) == stem(id);
                !is_other
                    && (is_plain || has_columns && (is_flag || is_long && (is_numbers || is_apart)))
            });
            if this.ids.is_empty() && !is_known && columns.is_none() && at + 1 < lines.len() {
                let is_header =
                    line.contains(',') && has_extension(path, "csv") && !line.contains('.');
                if is_header || line.ends_with(':') || Name::is_heading(line) {
                    continue;
                }
                let is_prose =
                    |line: &str| line.contains(' ') && split_extension(line).1.is_empty();
                if is_prose(line)
                    && !lines.iter().any(|&(_, other, is_known)| is_known && other.contains(' '))
                {
                    let message = format!("{} names no image", quoted(line));
                    let title = Fault::new(FaultKind::TitleLine, path, message);
                    this.mended.push(title.at(Location::Line(number)));
                    continue;
                }
            }
            this.ids.push((number, id.map_or(bare(line), |(id, _)| id)));
        }
        Ok(this)
    }
}

/// Whether `line` starts with the name of an image.
pub fn names_an_image(line: &str, knows: IsKnown) -> bool {
    knows(bare(line)) || first_column(line, knows).is_some()
}

/// The longest start of `line` that names an image, and what follows it.
fn first_column<'a>(line: &'a str, knows: IsKnown) -> Option<(&'a str, &'a str)> {
    let ends: Vec<_> = line.match_indices(SEPARATORS).take(8).map(|(at, _)| at).collect();
    let cut = |&end: &usize| (bare(&line[..end]), line[end..].trim_matches(SEPARATORS));
    ends.iter().rev().map(cut).find(|(id, _)| knows(id))
}

/// Without a spreadsheet's quotes, or the extension of a label file.
fn bare(id: &str) -> &str {
    let id = id.trim().trim_matches('"');
    [".xml", ".txt"].iter().find_map(|extension| id.strip_suffix(extension)).unwrap_or(id)
}

fn stem(path: &str) -> &str {
    split_extension(bare(path).rsplit(['/', '\\']).next().unwrap_or_default()).0
}
