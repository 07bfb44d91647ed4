//! The words in the name of a file, a folder or a split.

use crate::dataset::syntax::text::fold;

/// Formats that detprep cannot decode are here too, so that they are refused and not overlooked.
const IMAGE_EXTENSIONS: &[&str] = &[
    "jpg", "jpeg", "png", "bmp", "webp", "jpe", "jfif", "mpo", "tif", "tiff", "gif", "avif",
    "heic", "heif", "jp2", "jxl", "dng", "ppm", "pgm", "pnm", "pfm", "tga", "exr", "dcm",
];
const IMAGE_WORDS: &[&str] =
    &["images", "image", "imgs", "img", "photos", "pictures", "frames", "jpegimages", "pngimages"];
#[rustfmt::skip]
const LABEL_WORDS: &[&str] = &[
    "labels", "label", "annotations", "annotation", "annots", "annot", "anns", "ann", "gt", "bbox",
    "xmls", "xml", "masks", "mask", "segmentation", "segmentationclass",
];
/// Words that add nothing to a word for a split or for a kind of file.
#[rustfmt::skip]
const FILLERS: &[&str] = &[
    "set", "sets", "data", "dataset", "id", "ids", "list", "lists", "split", "splits", "file",
    "files", "name", "names", "filename", "filenames", "path", "paths", "class", "classes",
    "instances", "jpeg", "jpg", "png", "txt", "json",
];

/// What a split is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Train,
    Trainval,
    Val,
    Test,
}

impl Role {
    /// The role of a name that is nothing but a usual word for it.
    pub fn named(word: &str) -> Option<Self> {
        match word.to_ascii_lowercase().as_str() {
            "train" | "training" => Some(Self::Train),
            "trainval" => Some(Self::Trainval),
            "val" | "valid" | "validation" => Some(Self::Val),
            "test" | "testing" => Some(Self::Test),
            _ => None,
        }
    }

    /// A bit each for the images of training, validation and testing that it may hold.
    pub fn bits(self) -> u8 {
        [0b001, 0b011, 0b010, 0b100][self as usize]
    }

    /// Whether splits of the two roles may hold the same images.
    pub fn meets(self, other: Self) -> bool {
        self.bits() & other.bits() != 0
    }
}

/// What a folder holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Images,
    Labels,
}

/// A name, taken apart into words.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Name {
    pub role: Option<Role>,
    /// Whether its word for that is one like `dev`, which often means something else.
    pub is_doubtful: bool,
    has_image_word: bool,
    has_label_word: bool,
    /// What it says besides, without letter case: `2017` of `train2017`, `day` of `day_labels`.
    pub rest: String,
}

impl Name {
    pub fn of(text: &str) -> Self {
        let mut name = Self::default();
        let mut rest = Vec::new();
        for word in words(text) {
            let word = word.as_str();
            name.has_image_word |= IMAGE_WORDS.contains(&word);
            name.has_label_word |= LABEL_WORDS.contains(&word);
            let doubtful = ["dev", "eval", "evaluation", "holdout", "minival", "validate"];
            match (name.role.filter(|_| !name.is_doubtful), role_in(word)) {
                (None, Some(role)) => (name.role, name.is_doubtful) = (Some(role), false),
                (Some(Role::Train), Some(Role::Val)) => name.role = Some(Role::Trainval),
                (None, None) if doubtful.contains(&word) => {
                    (name.role, name.is_doubtful) = (Some(Role::Val), true);
                    rest.push(word.to_owned());
                }
                _ if adds_nothing(word) => {}
                _ => rest.push(word.into()),
            }
        }
        let is_understood = name.role.is_some() || name.kind().is_some();
        Self { rest: if is_understood { rest.join("_") } else { fold(text) }, ..name }
    }

    /// What a folder of this name holds. `image_labels` holds labels.
    pub fn kind(&self) -> Option<Kind> {
        let images = self.has_image_word.then_some(Kind::Images);
        self.has_label_word.then_some(Kind::Labels).or(images)
    }

    /// Whether it says no more than a role or a kind, and perhaps a number.
    pub fn is_plain(&self) -> bool {
        (self.role.is_some() || self.kind().is_some())
            && self.rest.bytes().all(|byte| byte.is_ascii_digit())
    }

    /// Its role, if it says no more than that and a year: `val2017`, but not `train_001`.
    pub fn bare_role(&self) -> Option<Role> {
        self.role.filter(|_| self.rest.is_empty() || self.year() == Some(&self.rest))
    }

    pub fn year(&self) -> Option<&str> {
        let is_year = |word: &&str| word.len() == 4 && matches!(word.parse(), Ok(1990..2100));
        self.rest.split('_').find(is_year)
    }

    /// Whether splits of the two names may hold the same images.
    pub fn meets(&self, other: &Self) -> bool {
        self.role.zip(other.role).is_none_or(|(own, other)| own.meets(other))
            && self.year().zip(other.year()).is_none_or(|(own, other)| own == other)
    }

    /// Whether `text` only says what kind of thing follows, as the heading of a column does.
    pub fn is_heading(text: &str) -> bool {
        words(text).iter().all(|word| adds_nothing(word) || role_in(word).is_some())
    }
}

fn adds_nothing(word: &str) -> bool {
    [FILLERS, IMAGE_WORDS, LABEL_WORDS].iter().any(|words| words.contains(&word))
}

/// The role of a word such as `train` or `trainset`.
fn role_in(word: &str) -> Option<Role> {
    let mut cuts = (3..=word.len().min(10)).filter_map(|length| word.split_at_checked(length));
    cuts.find_map(|(start, end)| Role::named(start).filter(|_| end.is_empty() || adds_nothing(end)))
}

/// The words in lower case: `JPEGImages` has two, and so has `val2017`.
fn words(text: &str) -> Vec<String> {
    let characters: Vec<_> = text.chars().collect();
    let mut words = vec![String::new()];
    for (at, &this) in characters.iter().enumerate() {
        let last = characters[at.saturating_sub(1)];
        let is_capital = this.is_uppercase()
            && (last.is_lowercase() || characters.get(at + 1).is_some_and(|c| c.is_lowercase()));
        let is_gap = this.is_whitespace() || this.is_control() || this.is_ascii_punctuation();
        if is_gap || is_capital || this.is_numeric() != last.is_numeric() {
            words.push(String::new());
        }
        words.last_mut().into_iter().filter(|_| !is_gap).for_each(|word| word.push(this));
    }
    words.iter().filter(|word| !word.is_empty()).map(|word| fold(word)).collect()
}

/// Splits an image's name into its stem and its extension, which is empty if it is no image's.
pub fn split_extension(name: &str) -> (&str, &str) {
    let is_known = |(_, own): &(&str, &str)| {
        IMAGE_EXTENSIONS.iter().any(|known| own.eq_ignore_ascii_case(known))
    };
    name.rsplit_once('.').filter(is_known).unwrap_or((name, ""))
}
