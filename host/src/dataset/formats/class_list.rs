//! Files that list a dataset's classes: a name on each line, CVAT's `labelmap.txt`, a table, or a
//! YOLO description.

use foldhash::HashMap;

use super::yolo::{Config, Texts, is_config};
use crate::dataset::name::Name;
use crate::dataset::syntax::table;
use crate::dataset::syntax::text::{self, fold};
use crate::fault::{Fault, FaultKind};
use crate::store::{File, has_extension, limits};

#[derive(Default)]
pub struct ClassFile {
    /// In the order of their numbers from 0.
    pub names: Vec<String>,
    /// The colour of each in a mask, if the file gives them.
    pub colours: Option<Vec<[u8; 3]>>,
    /// In place of `names`, the name for each of Open Images' codes.
    pub codes: HashMap<String, String>,
}

impl ClassFile {
    pub fn read(file: &File) -> Result<Self, Fault> {
        if has_extension(&file.path, "csv") {
            return Self::table(file);
        } else if !is_config(&file.path) {
            return Ok(Self::lines(&text::read_filled(file)?));
        }
        match Config::read(file)?.names {
            Some(Texts::Many(names)) => Ok(Self { names, ..Self::default() }),
            _ => Err(file.fault(FaultKind::Malformed, "it has no list of names")),
        }
    }

    /// Two columns: a name and its number in either order, or a code and its name.
    fn table(file: &File) -> Result<Self, Fault> {
        let mut rows = Vec::new();
        table::read(file, |row| {
            rows.push([0, 1].map(|column| row.text(Some(column)).to_owned()));
            Ok(rows.len() < limits::UNNAMED_CLASSES as usize)
        })?;
        for column in [1, 0] {
            let numbered = |row: &[String; 2]| {
                let number = text::number(&row[column]).filter(|number| number.fract() == 0.0)?;
                Some((number as i64, row[1 - column].clone()))
            };
            // A title and a header may come before the first class, and one line after the last.
            let rest = rows.iter().skip_while(|row| numbered(row).is_none());
            let mut classes: Vec<_> = rest.clone().filter_map(numbered).collect();
            let has_all = classes.len() + 1 >= rest.count()
                && rows.len() <= classes.len() + table::FIRST_ROWS;
            if has_all && !classes.is_empty() {
                classes.sort();
                classes.dedup();
                return Ok(Self {
                    names: classes.into_iter().map(|(_, name)| name).collect(),
                    ..Self::default()
                });
            }
        }
        let codes = rows.into_iter().filter(|[code, _]| code.starts_with('/'));
        Ok(Self { codes: codes.map(<(_, _)>::from).collect(), ..Self::default() })
    }

    fn lines(text: &str) -> Self {
        let lines = text::lines(text).map(|(_, line)| line).enumerate();
        let lines = lines.filter(|&(at, line)| !is_comment(line) && (at > 0 || !is_title(line)));
        // labelme lists the ignored value first.
        let lines: Vec<_> =
            lines.map(|(_, line)| line).filter(|&line| line != "__ignore__").collect();
        let Some(mut map) = lines.iter().map(|line| coloured(line)).collect::<Option<Vec<_>>>()
        else {
            return Self {
                names: lines.into_iter().map(String::from).collect(),
                ..Self::default()
            };
        };
        // CVAT gives the background 0, wherever it is listed.
        let background = map.iter().position(|(name, _)| name == "background");
        let first = background.map_or(("background".into(), [0; 3]), |at| map.remove(at));
        let (names, colours) = [first].into_iter().chain(map).unzip();
        Self { names, colours: Some(colours), ..Self::default() }
    }

    /// The names after that of the background, if the list starts with one.
    pub fn objects(&self) -> &[String] {
        match &self.names[..] {
            [first, rest @ ..] if fold(first).trim_matches('_') == "background" => rest,
            all => all,
        }
    }
}

/// A class may be called `#` or `#1`.
fn is_comment(line: &str) -> bool {
    line.starts_with('#') && line.contains([' ', ':'])
}

fn is_title(line: &str) -> bool {
    let is_plural = fold(line).contains("classes") || line.contains([' ', '#']);
    line.len() > 1
        && (line.ends_with(':') && coloured(line).is_none() || is_plural && Name::is_heading(line))
}

/// The name and colour of a line such as `road:128,64,128::`.
fn coloured(line: &str) -> Option<(String, [u8; 3])> {
    let [_actions, _parts, colour, name] = line.rsplitn(4, ':').collect::<Vec<_>>()[..] else {
        return None;
    };
    let levels = colour.split(',').map(|level| level.trim().parse().ok());
    Some((name.trim().into(), levels.collect::<Option<Vec<_>>>()?.try_into().ok()?))
}
