//! CSV: a row for each box, as TensorFlow, Roboflow, Open Images and keras-retinanet have it.

mod columns;

use foldhash::HashMap;

use super::entry::{Entry, Label, Recorded};
use super::{Document, Names};
use crate::dataset::outline::bounds;
use crate::dataset::syntax::table::{self, Row};
use crate::dataset::syntax::text;
use crate::fault::{Fault, FaultKind, Location, Problem, quoted};
use crate::store::{File, limits};
use columns::Columns;

/// The columns that the file's first rows show, if they show any.
fn columns(file: &File) -> Result<Option<Columns>, Fault> {
    let (mut found, mut rows) = (None, 0);
    table::read(file, |row| {
        let fault =
            |message| file.fault(FaultKind::Malformed, message).at(Location::Line(row.line));
        (found, rows) = (Columns::of(&row).transpose().map_err(fault)?, rows + 1);
        Ok(found.is_none() && rows < table::FIRST_ROWS)
    })?;
    Ok(found)
}

/// Whether it is a table of boxes. One that cannot be read counts if it speaks of corners, so that
/// its fault is told.
pub fn has_boxes(file: &File) -> bool {
    let has_corners =
        || ["xmin", "x_min", "x1"].iter().any(|name| file.head(4096).to_lowercase().contains(name));
    columns(file).map_or_else(|_| has_corners(), |found| found.is_some())
}

/// The file's images in the order of their first rows.
pub(super) fn read(file: &File) -> Result<Document, Fault> {
    let message = "it is not CSV with a filename, a class and xmin, ymin, xmax and ymax";
    let columns = columns(file)?.ok_or_else(|| file.fault(FaultKind::UnknownFormat, message))?;
    let (document, names, latest, spellings) = Default::default();
    let mut table = Table {
        file,
        is_past_header: !columns.has_header,
        columns,
        document,
        names,
        latest,
        spellings,
        faults: 0,
    };
    table::read(file, |row| table.add(&row).map(|()| true))?;

    let Table { document, names, columns, .. } = table;
    // With no header, `file,3,10,20,50,60` has a class number at one end or the other.
    let is_number = |label: &Label| text::number(&names.0[label.category as usize]);
    let may_start_with_class = |label: &Label| {
        let [class, x1, y1, x2] = label.values;
        class.fract() == 0.0 && x1 < x2 && is_number(label).is_some_and(|y2| y1 < y2)
    };
    let mut labels = document.entries.iter().flat_map(|entry| &entry.labels).peekable();
    if !columns.has_header && labels.peek().is_some() && labels.all(may_start_with_class) {
        let message = "it has no header, and its class numbers may come before or after the corners: \
                       add a first row such as filename,class,x1,y1,x2,y2";
        return Err(file.fault(FaultKind::Malformed, message));
    }
    Ok(Document { categories: names.categories(), ..document })
}

/// A table while it is read.
struct Table<'a> {
    file: &'a File<'a>,
    columns: Columns,
    is_past_header: bool,
    document: Document,
    names: Names,
    /// The entries of each image's name, one for each subset, with the latest last.
    latest: HashMap<Box<str>, Vec<usize>>,
    spellings: HashMap<String, Box<str>>,
    faults: usize,
}

impl Table<'_> {
    fn add(&mut self, row: &Row) -> Result<(), Fault> {
        let (file, line) = (self.file, Location::Line(row.line));
        // Files that were put one after another have a header each.
        let header = row.number(Some(self.columns.corners[0])).is_none().then(|| Columns::of(row));
        if let Some(header) = header.flatten().and_then(Result::ok).filter(|own| own.has_header) {
            (self.columns, self.is_past_header) = (header, true);
            return Ok(());
        } else if !self.is_past_header {
            return Ok(());
        } else if row.text(Some(self.columns.image)).is_empty() {
            return Err(file.fault(FaultKind::Malformed, "the row names no image").at(line));
        }
        let recorded = match (self.columns.width, self.columns.height) {
            (None, _) | (_, None) => Recorded::Never,
            (width, height) => Recorded::new(row.number(width), row.number(height)),
        };
        let position = self.position(row, &recorded);
        let entry = &mut self.document.entries[position];
        let label = if recorded == entry.recorded || recorded == Recorded::Missing {
            label(row, &self.columns, &mut self.names)
        } else {
            Err((
                FaultKind::SizeMismatch,
                "an earlier row gives the image another width or height".into(),
            ))
        };
        match label {
            Ok(label) => entry.labels.extend(label),
            Err((kind, message)) if self.faults == limits::FAULTS_OF_A_FILE => {
                return Err(file
                    .fault(kind, format!("{message}, and over {} other faults", self.faults))
                    .at(line));
            }
            Err((kind, message)) => {
                self.faults += 1;
                entry.faults.push(entry.fault(kind, message).at(line));
            }
        }
        Ok(())
    }

    /// The entry of the row's image. Merged cells are saved filled in only one of their rows, so a
    /// blank subset is that of the image's other rows.
    fn position(&mut self, row: &Row, recorded: &Recorded) -> usize {
        let (name, subset) = (row.text(Some(self.columns.image)), row.text(self.columns.split));
        // `Train` and `train` are one subset, under the spelling that comes first.
        let subset = &**self.spellings.entry(text::fold(subset)).or_insert_with(|| subset.into());
        let Document { entries, subsets, .. } = &mut self.document;
        let fits = |at: &&usize| subset.is_empty() || [subset, ""].contains(&&*subsets[**at]);
        if let Some(&at) = self.latest.get(name).and_then(|known| known.iter().rfind(fits)) {
            if subsets[at].len() < subset.len() {
                subsets[at] = subset.into();
            }
            return at;
        }
        self.latest.entry(name.into()).or_default().push(entries.len());
        subsets.push(subset.into());
        entries.push(Entry {
            name: Some(name.into()),
            recorded: recorded.clone(),
            ..Entry::of(self.file.path.clone())
        });
        entries.len() - 1
    }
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
    let corner = |&column: &usize| {
        let column = Some(column);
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
    let values = columns.corners.iter().map(corner).collect::<Result<Vec<_>, _>>()?;
    let corners =
        <[_; 4]>::try_from(&values[..]).ok().or(bounds(values.as_chunks().0)).unwrap_or_default();
    let is_doubtful = |column: &usize| row.may_be_thousands(*column);
    let has_no_decimals = values
        .iter()
        .zip(&columns.corners)
        .all(|(value, column)| value.fract() == 0.0 || is_doubtful(column));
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
