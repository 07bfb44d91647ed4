//! Text files that list the images of a split, by id or by path.

mod find;
mod lines;

use std::borrow::Cow;

use super::pairs::Pairs;
use super::reading::{Entry, Split, Standing};
use crate::dataset::syntax::text;
use crate::dataset::tree::{Claims, FileId, Miss, Name, Role};
use crate::fault::{Fault, FaultKind, Location, quoted};
use crate::file::{self, NOT_UTF8, limits};
pub use find::find;
use lines::Lines;

/// A split that one list declares, or several together.
pub struct List {
    pub name: String,
    pub files: Vec<FileId>,
    pub is_offered: bool,
}

impl Pairs<'_> {
    /// A split for each of `lists`. They are paired together, as they name one set of folders.
    pub fn read_lists(&mut self, lists: Vec<List>) -> Vec<Split> {
        let site = self.site;
        let files: Vec<_> = lists
            .iter()
            .flat_map(|list| list.files.iter().map(move |&file| (list, file)))
            .collect();
        let bytes: Vec<_> = files.iter().map(|&(_, file)| read(self, file)).collect();
        let texts: Vec<_> = bytes.iter().map(|bytes| bytes.as_deref().map(decode)).collect();
        let mut parsed = Vec::new();
        let mut claims = Claims::new(site);
        for (text, &(list, file)) in texts.iter().zip(&files) {
            let text = text.as_ref().map_err(|&fault| fault.clone());
            let lines = text.and_then(|text| Lines::of(text, &site.files.path(file), &self.pairer));
            let split = Name::of(&list.name);
            for line in lines.iter().flat_map(|lines| &lines.ids) {
                claims.in_list(file, &split, line.1);
            }
            parsed.push(lines);
        }
        let found = self.pairer.pair(&claims, |image| self.of_image.contains_key(&image));

        let (mut found, mut parsed) = (found.into_iter(), parsed.into_iter());
        let mut split_of = |list: &List| {
            let mut split = Split::new(&list.name, Ok(Vec::new()));
            for (&file, lines) in list.files.iter().zip(parsed.by_ref()) {
                let members = lines.map(|Lines { ids, mended }| {
                    split.mended.extend(mended);
                    let ids = ids.into_iter().zip(found.by_ref());
                    ids.map(|(line, image)| self.member(file, line, image)).collect::<Vec<_>>()
                });
                split.members = split.members.and_then(|all| Ok([all, members?].concat()));
            }
            split.members = split.members.map(|members| self.each_once(members));
            if let (Ok([]), Some(&file)) = (split.members.as_deref(), list.files.first()) {
                let message = format!("the split {} has no images", list.name);
                split.members = Err(Fault::new(FaultKind::Layout, &site.files.path(file), message));
                if split.role() != Some(Role::Train) {
                    split.standing = Standing::Absent;
                }
            }
            if list.is_offered { split } else { split.on_request() }
        };
        let splits = lists.iter().map(&mut split_of).collect();
        self.used.extend(files.iter().map(|&(_, file)| file));
        splits
    }

    /// The entry that a line of `list` stands for, which has a fault if there is none to find.
    fn member(&mut self, list: FileId, line: (usize, &str), image: Result<FileId, Miss>) -> usize {
        if let Some(at) = image.as_ref().ok().and_then(|&image| self.entry_of(image)) {
            return at;
        }
        let ((number, id), path) = (line, self.site.files.path(list));
        let fault = match image {
            Err(miss) => miss.fault(self.site, id, &path),
            Ok(image) => {
                let message = format!("{} has no annotation", quoted(id));
                self.used.push(image);
                Fault::new(FaultKind::MissingAnnotation, &path, message)
            }
        };
        let is_spelt_out = id
            .split('%')
            .skip(1)
            .any(|code| code.starts_with(['8', '9', 'A', 'B', 'C', 'D', 'E', 'F']));
        let message = if is_spelt_out {
            format!("{}; if {NOT_UTF8}", fault.message)
        } else {
            fault.message.clone()
        };
        self.entries.push(Entry::refused(Fault { message, ..fault }.at(Location::Line(number))));
        self.entries.len() - 1
    }
}

fn read(pairs: &Pairs, list: FileId) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::new();
    file::read(&pairs.site.files.path(list), limits::LIST_BYTES, &mut bytes).map(|()| bytes)
}

/// A list of names that are not UTF-8 holds their very bytes.
fn decode(bytes: &[u8]) -> Cow<'_, str> {
    match encoding_rs::Encoding::for_bom(bytes) {
        Some(_) => encoding_rs::UTF_8.decode(bytes).0,
        None => text::spelt_out(bytes),
    }
}
