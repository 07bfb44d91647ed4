//! The tables of two columns that lie beside those of boxes, and name the classes.

use foldhash::HashMap;

use crate::dataset::formats::reading::{ClassList, Reading};
use crate::dataset::syntax::table;
use crate::dataset::tree::{FileId, Site};
use crate::fault::Fault;

/// Takes keras-retinanet's `name,number` as the list of classes, and Open Images' `code,name` as
/// the names of those in use. `reading` has its labels' own names as classes.
pub fn declare(site: &Site, boxes: &[FileId], reading: &mut Reading) -> Result<(), Fault> {
    let files = &site.files;
    let is_table = |file| {
        files.has_extension(file, "csv")
            && files.stem(file).to_lowercase().contains("class")
            && !boxes.contains(&file)
    };
    for file in site.side_files(is_table) {
        let (path, mut rows) = (files.path(file), HashMap::<String, String>::default());
        table::read(&path, |row| {
            rows.insert(row.text(Some(0)).into(), row.text(Some(1)).into());
            Ok(row.cells.iter().skip(2).all(str::is_empty))
        })?;
        let Some(list) = reading
            .classes
            .as_mut()
            .filter(|list| list.names.iter().any(|name| rows.contains_key(name)))
        else {
            continue;
        };
        let mut numbered: Vec<_> = rows
            .iter()
            .filter_map(|(name, number)| Some((number.parse::<u32>().ok()?, name.clone())))
            .collect();
        // One row may be a header.
        if !numbered.is_empty() && numbered.len() + 1 >= rows.len() {
            numbered.sort();
            *list = ClassList {
                names: numbered.into_iter().map(|(_, name)| name).collect(),
                file: Some(path),
                is_declared: true,
            };
        } else if list.names.iter().all(|code| code.starts_with('/')) {
            let mut uses = HashMap::<_, usize>::default();
            list.names.iter().for_each(|code| *uses.entry(rows.get(code)).or_default() += 1);
            let names = list
                .names
                .iter_mut()
                .chain(reading.categories.iter_mut().map(|category| &mut category.name));
            for code in names {
                // Two codes may have one name, and must stay apart.
                match rows.get(code) {
                    Some(name) if uses.get(&Some(name)) > Some(&1) => {
                        *code = format!("{name} ({code})")
                    }
                    Some(name) => code.clone_from(name),
                    None => {}
                }
            }
        } else {
            continue;
        }
        reading.used.push(file);
    }
    Ok(())
}
