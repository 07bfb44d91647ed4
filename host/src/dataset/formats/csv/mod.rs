//! CSV: a row for each box, as TensorFlow, Roboflow, Open Images and keras-retinanet have it.

mod classes;
mod columns;

use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;

use super::documents;
use super::reading::{Entry, Label, Reading, Recorded};
use super::{Format, Names, Request};
use crate::dataset::roidb::Task;
use crate::dataset::syntax::table::{self, Row};
use crate::dataset::syntax::text;
use crate::dataset::tree::{FileId, Site, has_extension};
use crate::fault::{Fault, FaultKind, Location, Problem, quoted};
use crate::file::limits;
use columns::Columns;

const FILES: &str = "CSV with a filename, a class and xmin, ymin, xmax and ymax";

pub static FORMAT: Format = Format {
    name: "csv",
    files: FILES,
    task: Task::Detection,
    gives_way: true,
    find: |site| documents::find(site, "csv", |file| has_boxes(&site.files.path(file))),
    reach: |file| Ok(has_extension(file, "csv").then(|| documents::reach(file))),
    read,
};

fn has_boxes(file: &Path) -> bool {
    let mut has_columns = false;
    let first_row = table::read(file, |row| {
        has_columns = Columns::of(&row).is_some();
        Ok(false)
    });
    first_row.is_ok() && has_columns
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
    let mut reading =
        names.declare(site, documents::unite(site, found, parts, request), request)?;
    classes::declare(site, found, &mut reading)?;
    Ok(reading)
}

/// The file's images in the order of their first rows, each with its split if the rows give one.
fn entries(file: Arc<Path>, names: &mut Names) -> Result<Vec<(String, Entry)>, Fault> {
    let (mut known, mut entries, mut faults) = (None::<Columns>, Vec::<(String, Entry)>::new(), 0);
    let (mut positions, mut key) = (HashMap::<String, usize>::default(), String::new());
    table::read(&file, |row| {
        let fault = |(kind, message): Problem| {
            Fault::new(kind, &file, message).at(Location::Line(row.line))
        };
        // Files that were put one after another have a header each.
        let may_be_header =
            known.as_ref().is_none_or(|columns| row.number(Some(columns.corners[0])).is_none());
        if let Some(columns) = may_be_header.then(|| Columns::of(&row)).flatten() {
            let columns = columns.map_err(|message| fault((FaultKind::Malformed, message)))?;
            if columns.has_header {
                known = Some(columns);
                return Ok(true);
            }
            known.get_or_insert(columns);
        }
        let columns = known
            .as_ref()
            .ok_or_else(|| fault((FaultKind::UnknownFormat, format!("it is not {FILES}"))))?;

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
            label(&row, columns, names)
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
    known
        .map(|_| entries)
        .ok_or_else(|| Fault::new(FaultKind::Malformed, &file, "the file is empty"))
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
    let label =
        Label::new(Location::Line(row.line), corners, columns.notation, names.position(class));
    Ok(Some(Label { crowd: flag(columns.crowd)?, difficult: flag(columns.difficult)?, ..label }))
}
