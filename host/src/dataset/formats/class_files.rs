//! Files that list a dataset's classes: a name on each line, or CVAT's `labelmap.txt`.

use std::path::PathBuf;

use crate::dataset::syntax::text::{self, fold};
use crate::dataset::tree::{FileId, Name, Site};
use crate::fault::{Fault, FaultKind, quoted};

const USUAL: [&str; 5] = ["classes", "class_names", "labels", "names", "labelmap"];

pub struct ClassFile {
    pub path: PathBuf,
    /// In the order of their numbers from 0.
    pub names: Vec<String>,
    /// The colour of each in a mask, if the file gives them.
    pub colours: Option<Vec<[u8; 3]>>,
}

/// Whether `file` has a usual name for a list of classes.
pub fn is_class_file(site: &Site, file: FileId) -> bool {
    let files = &site.files;
    ["names", "labels"].iter().any(|extension| files.has_extension(file, extension))
        || files.has_extension(file, "txt")
            && USUAL.iter().any(|usual| files.stem(file).eq_ignore_ascii_case(usual))
}

/// The dataset's files of classes, but for those that are `labels` of an image by that name.
pub fn find(site: &Site, labels: &[FileId]) -> Vec<FileId> {
    let is_own = |file| {
        let (position, folder) = (site.position(file), site.files.folder_of(file));
        let is_nested = position.top.is_some() && !position.is_in_layout;
        site.files.holds(site.home, file) && !is_nested
            || site.files.ancestors(site.home).any(|up| up == folder)
    };
    let is_list = |file| is_class_file(site, file) && labels.binary_search(&file).is_err();
    site.side_files(|file| is_list(file) && is_own(file)).collect()
}

/// What `files` declare together. Tools add to the list as they go, so one may be longer.
pub fn agreed(site: &Site, files: &[FileId]) -> Result<Option<ClassFile>, Fault> {
    let lists = files.iter().map(|&file| ClassFile::read(site.files.path(file)));
    let mut lists = lists.collect::<Result<Vec<_>, _>>()?;
    lists.sort_by_key(|list| (list.names.len(), list.colours.is_some()));
    let Some(longest) = lists.pop() else { return Ok(None) };
    for list in lists {
        let mut pairs = list.objects().iter().zip(longest.objects());
        if let Some((own, other)) = pairs.find(|(own, other)| own != other) {
            let (own, other, path) = (quoted(own), quoted(other), longest.path.display());
            let message = format!("it has {own} where {path} has {other} (--classes settles it)");
            return Err(Fault::new(FaultKind::UnknownClass, &list.path, message));
        }
    }
    Ok(Some(longest))
}

impl ClassFile {
    pub fn read(path: PathBuf) -> Result<Self, Fault> {
        let text = text::read_filled(&path)?;
        let lines = text::lines(&text).map(|(_, line)| line).enumerate();
        let lines = lines.filter(|&(at, line)| !is_comment(line) && (at > 0 || !is_title(line)));
        // labelme lists the ignored value first.
        let lines: Vec<_> =
            lines.map(|(_, line)| line).filter(|&line| line != "__ignore__").collect();
        let Some(mut map) = lines.iter().map(|line| coloured(line)).collect::<Option<Vec<_>>>()
        else {
            return Ok(Self {
                path,
                names: lines.into_iter().map(String::from).collect(),
                colours: None,
            });
        };
        // CVAT gives the background 0, wherever it is listed.
        let background = map.iter().position(|(name, _)| name == "background");
        let first = background.map_or(("background".into(), [0; 3]), |at| map.remove(at));
        let (names, colours) = [first].into_iter().chain(map).unzip();
        Ok(Self { path, names, colours: Some(colours) })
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
