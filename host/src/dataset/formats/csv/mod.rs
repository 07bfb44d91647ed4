//! CSV: a row for each box, as TensorFlow, Roboflow, Open Images and keras-retinanet have it.

mod classes;
mod columns;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;

use super::documents;
use super::reading::{Entry, Label, Reading, Recorded};
use super::{Format, Names, Request};
use crate::dataset::roidb::Task;
use crate::dataset::syntax::table::{self, Row};
use crate::dataset::syntax::text;
use crate::dataset::tree::{FileId, Name, Named, Site, around, has_extension, text_of};
use crate::fault::{Fault, FaultKind, Location, Problem, quoted};
use crate::file::limits;
use columns::Columns;

const FILES: &str = "CSV with a filename, a class and xmin, ymin, xmax and ymax";

pub static FORMAT: Format = Format {
    name: "csv",
    files: FILES,
    task: Task::Detection,
    gives_way: true,
    holds_image: |_| false,
    find: |site| documents::find(site, "csv", |file| has_boxes(&site.files.path(file))),
    reach: |file| Ok(has_extension(file, "csv").then(|| documents::reach(file))),
    read,
};

/// The columns that the file's first rows show, if they show any.
fn columns(file: &Path) -> Result<Option<Columns>, Fault> {
    let (mut found, mut rows) = (None, 0);
    table::read(file, |row| {
        let columns = Columns::of(&row).transpose();
        let columns = columns.map_err(|message| {
            Fault::new(FaultKind::Malformed, file, message).at(Location::Line(row.line))
        })?;
        (found, rows) = (columns, rows + 1);
        Ok(found.is_none() && rows < table::FIRST_ROWS)
    })?;
    Ok(found)
}

/// A table that cannot be read counts if it speaks of corners, so that its fault is told.
fn has_boxes(file: &Path) -> bool {
    let has_corners = || {
        ["xmin", "x_min", "x1"]
            .iter()
            .any(|name| text::head(file, 4096).to_lowercase().contains(name))
    };
    columns(file).map_or_else(|_| has_corners(), |found| found.is_some())
}

fn read(site: &Site, found: &[FileId], request: Request) -> Result<Reading, Fault> {
    let split_name = |stem: &str| {
        let endings = ["_labels", "-labels", "_annotations", "-annotations", "-annotations-bbox"];
        let own = endings
            .iter()
            .find_map(|ending| stem.strip_suffix(ending))
            .filter(|own| !own.is_empty());
        (own.unwrap_or(stem).into(), true)
    };
    let (mut names, mut parts) = (Names::default(), Vec::new());
    for part in documents::parts(site, found, split_name) {
        match entries(site.files.path(part.file).into(), &mut names) {
            Ok(entries) => parts.extend(documents::by_subset(site, part, entries)),
            Err(fault) => parts.push((part, Err(fault))),
        }
    }
    // Nothing declares the classes, and a split that is opened by itself must number them as the others do.
    for other in if let Named::File(file) = &site.named { other_splits(file) } else { Vec::new() } {
        for (_, entry) in entries(other.into(), &mut names).unwrap_or_default() {
            names.elsewhere.extend(entry.labels.iter().map(|label| label.category));
        }
    }
    let mut reading =
        names.declare(site, documents::unite(site, found, parts, request), request)?;
    classes::declare(site, found, &mut reading)?;
    Ok(reading)
}

/// The tables beside that of a split, or in the folders beside its split's.
fn other_splits(file: &Path) -> Vec<PathBuf> {
    let has_role =
        |path: &Path| Name::of(&text_of(path.file_stem().unwrap_or_default())).role.is_some();
    let splits_in = |folder: &Path| {
        let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        paths.filter(|path| has_role(path)).collect::<Vec<_>>()
    };
    let Ok(file) = std::path::absolute(file) else { return Vec::new() };
    let mut others = match around(&file) {
        folder if has_role(&file) => splits_in(&folder),
        folder if has_role(&folder) => splits_in(&around(&folder))
            .iter()
            .map(|other| other.join(file.file_name().unwrap_or_default()))
            .collect(),
        _ => Vec::new(),
    };
    others.retain(|other| *other != file && has_extension(other, "csv"));
    others
}

/// The file's images in the order of their first rows, each with its split if the rows give one.
fn entries(file: Arc<Path>, names: &mut Names) -> Result<Vec<(String, Entry)>, Fault> {
    let unknown = || Fault::new(FaultKind::UnknownFormat, &file, format!("it is not {FILES}"));
    let mut columns = columns(&file)?.ok_or_else(unknown)?;
    let (mut entries, mut faults) = (Vec::<(String, Entry)>::new(), 0);
    let (mut positions, mut key) = (HashMap::<String, usize>::default(), String::new());
    let mut is_past_header = !columns.has_header;
    table::read(&file, |row| {
        let fault = |(kind, message): Problem| {
            Fault::new(kind, &file, message).at(Location::Line(row.line))
        };
        // Files that were put one after another have a header each.
        let header = row.number(Some(columns.corners[0])).is_none().then(|| Columns::of(&row));
        if let Some(header) = header.flatten().and_then(Result::ok).filter(|own| own.has_header) {
            (columns, is_past_header) = (header, true);
            return Ok(true);
        } else if !is_past_header {
            return Ok(true);
        }

        let (name, split) = (row.text(Some(columns.image)), row.text(columns.split));
        if name.is_empty() {
            return Err(fault((FaultKind::Malformed, "the row names no image".into())));
        }
        let has_size = columns.width.is_some() && columns.height.is_some();
        let recorded = if has_size {
            Recorded::new(row.number(columns.width), row.number(columns.height))
        } else {
            Recorded::Never
        };
        key.clear();
        key.extend([split, "\0", name]);
        let position = positions.get(&key).copied().unwrap_or_else(|| {
            entries.push((
                split.into(),
                Entry {
                    name: Some(name.into()),
                    recorded: recorded.clone(),
                    ..Entry::of(file.clone())
                },
            ));
            *positions.entry(key.clone()).or_insert(entries.len() - 1)
        });
        let entry = &mut entries[position].1;
        let differs =
            (FaultKind::SizeMismatch, "an earlier row gives the image another width or height");
        match if recorded == entry.recorded {
            label(&row, &columns, names)
        } else {
            Err((differs.0, differs.1.into()))
        } {
            Ok(label) => entry.labels.extend(label),
            Err((kind, message)) if faults == limits::FAULTS_OF_A_FILE => {
                return Err(fault((kind, format!("{message}, and over {faults} other faults"))));
            }
            Err((kind, message)) => {
                faults += 1;
                entry.faults.push(entry.fault(kind, message).at(Location::Line(row.line)));
            }
        }
        Ok(true)
    })?;
    Ok(entries)
}

/// The row's box. A row with no class and no corners says that the image has no objects.
fn label(row: &Row, columns: &Columns, names: &mut Names) -> Result<Option<Label>, Problem> {
    let class = row.text(Some(columns.class));
    if row.cells.iter().skip(columns.count).any(|cell| !cell.is_empty()) {
        let message = format!(
            "it has more than {} cells: a name may have a comma, or a number a decimal one",
            columns.count
        );
        return Err((FaultKind::Malformed, message));
    } else if class.is_empty() {
        let is_blank = columns.corners.iter().all(|&column| row.text(Some(column)).is_empty());
        return if is_blank {
            Ok(None)
        } else {
            Err((FaultKind::Malformed, "it has no class".into()))
        };
    }
    let corner = |side: usize| {
        let column = Some(columns.corners[side]);
        row.number(column).ok_or_else(|| {
            (FaultKind::BadNumber, format!("{} is not a number", quoted(row.text(column))))
        })
    };
    // Open Images writes -1 where it does not know.
    let flag = |column| match row.text(column) {
        "-1" => Ok(false),
        cell => text::flag(cell)
            .ok_or_else(|| (FaultKind::Malformed, format!("{} is not 0 or 1", quoted(cell)))),
    };
    let corners = [corner(0)?, corner(1)?, corner(2)?, corner(3)?];
    let is_doubtful = |column: &usize| row.may_be_thousands(*column);
    let has_no_decimals =
        (0..4).all(|side| corners[side].fract() == 0.0 || is_doubtful(&columns.corners[side]));
    if let Some(&column) =
        columns.corners.iter().find(|column| has_no_decimals && is_doubtful(column))
    {
        let message = format!(
            "{} may have a separator of thousands: save it without",
            quoted(row.text(Some(column)))
        );
        return Err((FaultKind::BadNumber, message));
    }
    let label =
        Label::new(Location::Line(row.line), corners, columns.notation, names.position(class));
    Ok(Some(Label { crowd: flag(columns.crowd)?, difficult: flag(columns.difficult)?, ..label }))
}
