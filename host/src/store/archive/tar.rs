//! The entries of a plain tar file.

use std::fs::File;
use std::ops::Range;
use std::path::Path;

use tar::EntryType;

use super::{Entries, Entry, damaged};
use crate::fault::{Problem, quoted};
use crate::store::text_of;

/// Adds the entries of a `file` of this `length`, and gives the bytes of each of its files.
pub fn read(file: &File, length: u64, entries: &mut Entries) -> Result<Vec<Range<u64>>, Problem> {
    let (mut archive, mut members) = (tar::Archive::new(file), Vec::new());
    for entry in archive.entries_with_seek().map_err(damaged)? {
        let entry = entry.map_err(damaged)?;
        let path = Entries::path(Path::new(""), &entry.path_bytes())?;
        let (start, target) =
            (entry.raw_file_position(), entry.link_name_bytes().unwrap_or_default());
        let name = || quoted(&text_of(&path));
        match entry.header().entry_type() {
            EntryType::Directory => entries.add(&path, Entry::Folder(Vec::new()))?,
            EntryType::Symlink => entries.add_link(&path, &target)?,
            EntryType::Link => {
                entries.add(&path, Entry::Link(Entries::path(Path::new(""), &target)?.into()))?
            }
            EntryType::GNUSparse => return Err(damaged(format!("{} is a sparse file", name()))),
            EntryType::Regular | EntryType::Continuous => {
                if entry.size() > length.saturating_sub(start) {
                    return Err(damaged(format!("it ends inside {}", name())));
                }
                entries.add(&path, Entry::File(members.len() as u32))?;
                members.push(start..start + entry.size());
            }
            _ => {}
        }
    }
    Ok(members)
}
