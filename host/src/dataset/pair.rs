//! The one rule by which a label file, a line of a list or a file name finds its image: the
//! declared path, else the one image with that stem in the split, else a fault.
//!
//! Where several images have the stem, as the frames of videos do, their folders decide. A namesake
//! never stands in for an image that is missing.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use percent_encoding::percent_decode_str;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_128;

use super::name::split_extension;
use super::syntax::text::fold;
use crate::store::{FileId, FolderId, Listing, Target};

/// Of the namesakes that agree equally far with a claim, this many are compared.
const MOST_COMPARED: usize = 256;

/// What a path of folders says beyond "images" and "labels". `images/train/day` and
/// `train/labels/day` are one place.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// The [`Role::bits`](super::name::Role::bits) of its split, or 0.
    pub split: u8,
    /// The other folders, from the innermost out.
    pub folders: Vec<String>,
    /// Whether it is a usual place for photos, which settles a tie.
    pub is_for_photos: bool,
}

/// A listing's images by their stems, in any letter case or Unicode form.
#[derive(Default)]
pub struct Images {
    /// By folder.
    pub places: Vec<Place>,
    /// In the order of their stems' hashes, and then of their places.
    by_stem: Vec<(u128, FileId)>,
}

impl Images {
    pub fn new(listing: &Listing, places: Vec<Place>) -> Self {
        let images = listing.files().into_par_iter().filter(|&file| is_image(listing, file));
        let mut by_stem: Vec<_> =
            images.map(|file| (stem_hash(&listing.stem(file)), file)).collect();
        let place = |file| &places[listing.folder_of(file)].folders;
        by_stem.par_sort_unstable_by(|a, b| {
            a.0.cmp(&b.0).then_with(|| (place(a.1), a.1).cmp(&(place(b.1), b.1)))
        });
        Self { places, by_stem }
    }

    /// The images of this stem. Label Studio writes `my%20photo` for `my photo`.
    pub fn namesakes(&self, stem: &str) -> &[(u128, FileId)] {
        let of = |stem: &str| {
            let hash = stem_hash(stem);
            let from = &self.by_stem[self.by_stem.partition_point(|image| image.0 < hash)..];
            let has_many = from.get(1).is_some_and(|next| next.0 == hash);
            &from[..from[..if has_many { from.len() } else { from.len().min(1) }]
                .partition_point(|image| image.0 == hash)]
        };
        match of(stem) {
            [] if stem.contains('%') => {
                percent_decode_str(stem).decode_utf8().map_or(&[], |plain| of(&plain))
            }
            found => found,
        }
    }
}

pub fn is_image(listing: &Listing, file: FileId) -> bool {
    !split_extension(&listing.name(file)).1.is_empty()
}

fn stem_hash(stem: &str) -> u128 {
    xxh3_128(fold(stem).as_bytes())
}

/// The files under some paths, each with the folder that its path starts from.
#[derive(Clone, Default)]
pub struct Scope(Vec<(Range<FileId>, FolderId)>);

impl Scope {
    pub fn new(listing: &Listing, targets: impl IntoIterator<Item = Target>) -> Self {
        let mut parts: Vec<_> = targets
            .into_iter()
            .map(|own| (listing.files_of(own), listing.folder_for(own)))
            .collect();
        parts.sort_by_key(|(files, folder)| (files.start, Reverse(files.end), *folder));
        parts.dedup_by(|inner, outer| inner.0.end <= outer.0.end);
        Self(parts)
    }

    pub fn root_of(&self, file: FileId) -> Option<FolderId> {
        let (files, root) = self.0.get(self.0.partition_point(|(files, _)| files.end <= file))?;
        files.contains(&file).then_some(*root)
    }

    pub fn holds(&self, file: FileId) -> bool {
        self.root_of(file).is_some()
    }

    pub fn files(&self) -> impl Iterator<Item = FileId> {
        self.0.iter().flat_map(|(files, _)| files.clone())
    }
}

/// What wants an image.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Claimant {
    LabelFile,
    Document(FileId),
    List(FileId),
}

/// What the claims of one folder of label files, or of one folder that a file writes, share.
pub struct ClaimGroup<'a> {
    pub by: Claimant,
    /// The images to choose from.
    pub scope: &'a Scope,
    pub place: Place,
    /// How many of the place's folders an image must not contradict. For `day/a.jpg` it is 1, which
    /// rules out `night/a.jpg`. For a path from another computer it is 0.
    pub firm_folders: usize,
    /// The split that the claims are for, as in a [`Place`]. Unlike that, it rules no image out.
    pub split: u8,
    /// The folder of the label files, or that of the document or list.
    pub folder: FolderId,
    /// The folder that the path leads to as it stands.
    pub declared: Option<FolderId>,
}

pub struct Claim<'a> {
    pub group: usize,
    pub name: Cow<'a, str>,
    /// The extension that settles a choice between images of one stem.
    pub hint: &'a str,
}

/// Why a claim has no image.
#[derive(Clone, Copy, Debug)]
pub enum Miss {
    Absent,
    /// Both fit equally.
    Several(FileId, FileId),
    /// Another claim fits this image better.
    Taken(FileId),
    /// The claim at this position fits the image equally.
    Disputed(FileId, usize),
    /// The path leads to another file of that name, outside the dataset.
    Outside,
}

/// How well an image fits a claim. A later field only settles a tie.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    is_declared: bool,
    agreement: Agreement,
    /// Whether the claim names all of the image's folders.
    is_all_named: bool,
    is_among_photos: bool,
    /// How many folders lie around both, or have the same names.
    nearness: usize,
    is_preferred: bool,
    is_spelt_alike: bool,
    has_extension: bool,
}

/// How much of two places agrees.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Agreement {
    folders: u8,
    has_split: bool,
    has_all_folders: bool,
}

type Choice = Result<(FileId, Fit), Miss>;

/// Finds the images of claims.
pub struct Pairing<'a> {
    pub listing: &'a Listing,
    pub images: &'a Images,
    /// By file: whether it is one of the dataset's photos.
    pub is_photo: &'a [bool],
    pub is_preferred: &'a (dyn Fn(FileId) -> bool + Sync),
    pub groups: &'a [ClaimGroup<'a>],
}

impl Pairing<'_> {
    pub fn pair(&self, claims: &[Claim]) -> Vec<Result<FileId, Miss>> {
        let folders = self.listing.folders.iter().zip(&self.images.places);
        let for_photos = folders.filter(|(own, _)| {
            own.all_files.is_empty() || self.is_photo[own.files.clone()].contains(&true)
        });
        let photo_folders = for_photos.filter_map(|(_, place)| place.folders.first()).collect();
        let mut choices: Vec<_> =
            claims.par_iter().map(|claim| self.best(claim, &photo_folders)).collect();
        self.refuse_loose_fits(claims, &mut choices);
        self.settle_disputes(claims, &choices)
    }

    fn place(&self, image: FileId) -> &Place {
        &self.images.places[self.listing.folder_of(image)]
    }

    fn best(&self, claim: &Claim, photo_folders: &HashSet<&String>) -> Choice {
        let (listing, group) = (self.listing, &self.groups[claim.group]);
        let (stem, extension) = split_extension(&claim.name);
        let declared =
            group.declared.filter(|_| group.by != Claimant::LabelFile && !extension.is_empty());
        if let Some(Target::File(image)) =
            declared.and_then(|folder| listing.descend(folder, &claim.name))
        {
            let shared = group
                .place
                .folders
                .iter()
                .zip(&self.place(image).folders)
                .take_while(|(a, b)| a == b);
            return Ok((
                image,
                Fit { is_spelt_alike: true, ..self.fit(group, image, shared.count()) },
            ));
        }
        // `a.jpg.txt` labels `a.jpg`, or else `a.jpg.png`.
        let whole = (group.by == Claimant::LabelFile && !extension.is_empty())
            .then_some((&*claim.name, ""));
        let mut fits = Vec::new();
        for (stem, extension) in whole.into_iter().chain([(stem, extension)]) {
            // An id in a list often has the extension of the image that it once was.
            let is_any = extension.is_empty() || matches!(group.by, Claimant::List(_));
            let hint = if extension.is_empty() { claim.hint } else { extension };
            let is_possible =
                |image| self.is_photo[image] && (is_any || listing.has_extension(image, extension));
            fits.extend(
                self.agreeing(self.images.namesakes(stem), group, photo_folders, is_possible)
                    .into_iter()
                    .map(|(image, shared)| {
                        (
                            image,
                            Fit {
                                is_preferred: (self.is_preferred)(image),
                                is_spelt_alike: listing.stem(image) == stem,
                                has_extension: listing.has_extension(image, hint),
                                ..self.fit(group, image, shared)
                            },
                        )
                    }),
            );
        }
        fits.sort_by_key(|&(_, fit)| Reverse(fit));
        match fits[..] {
            [] => Err(Miss::Absent),
            [(first, best), (second, next), ..]
                if best == next && !listing.are_one(first, second) =>
            {
                Err(Miss::Several(first, second))
            }
            [best, ..] => Ok(best),
        }
    }

    /// The `namesakes` in the group's scope that share the most folders with it, and how many.
    fn agreeing(
        &self,
        namesakes: &[(u128, FileId)],
        group: &ClaimGroup,
        photo_folders: &HashSet<&String>,
        is_possible: impl Fn(FileId) -> bool,
    ) -> Vec<(FileId, usize)> {
        let (own, mut levels) = (&group.place, vec![namesakes]);
        // Frames of videos have thousands of namesakes each, hence the search by halves.
        for (depth, folder) in own.folders.iter().enumerate() {
            let (all, at) =
                (levels[depth], |image: &(_, _)| self.place(image.1).folders.get(depth));
            let from = &all[all.partition_point(|image| at(image) < Some(folder))..];
            levels.push(&from[..from.partition_point(|image| at(image) == Some(folder))]);
        }
        let has_photos = |folder: FolderId| {
            self.is_photo[self.listing.folders[folder].files.clone()].iter().take(64).any(|&is| is)
        };
        let means_one_folder =
            group.by != Claimant::LabelFile && group.declared.is_some_and(has_photos);
        let agrees = |image: FileId, shared: usize| {
            let (place, Some(root)) = (self.place(image), group.scope.root_of(image)) else {
                return false;
            };
            let is_deeper = shared + self.images.places[root].folders.len() < place.folders.len();
            let contradicts = own.split != 0 && place.split != 0 && own.split & place.split == 0
                || is_deeper && shared < group.firm_folders
                || means_one_folder && shared < place.folders.len()
                || shared == 0
                    && own.folders.first().is_some_and(|folder| photo_folders.contains(folder));
            !contradicts || group.declared == Some(self.listing.folder_of(image))
        };
        let of_level = |(shared, level): (usize, &[(u128, FileId)])| {
            let images = level
                .iter()
                .map(|image| image.1)
                .filter(|&image| is_possible(image) && agrees(image, shared));
            images.take(MOST_COMPARED).map(|image| (image, shared)).collect::<Vec<_>>()
        };
        levels
            .into_iter()
            .enumerate()
            .rev()
            .map(of_level)
            .find(|found| !found.is_empty())
            .unwrap_or_default()
    }

    fn fit(&self, group: &ClaimGroup, image: FileId, shared: usize) -> Fit {
        let (listing, place, folder) =
            (self.listing, self.place(image), self.listing.folder_of(image));
        let has_split = match group.by {
            Claimant::List(_) => place.split == 0 || group.split & place.split != 0,
            Claimant::Document(_) => group.place.split & place.split != 0,
            Claimant::LabelFile => {
                place.split != 0 && group.place.split & place.split == place.split
            }
        };
        let has_all_folders =
            group.by == Claimant::LabelFile && shared == group.place.folders.len();
        let is_all_named = shared == place.folders.len();
        let is_alike = |&(a, b): &(_, _)| listing.folder_name(a) == listing.folder_name(b);
        let likeness = match group.by {
            Claimant::LabelFile => listing
                .ancestors(group.folder)
                .zip(listing.ancestors(folder))
                .take_while(is_alike)
                .count(),
            _ => usize::from(place.split == 0),
        };
        let around_both =
            listing.ancestors(group.folder).filter(|&up| listing.holds(up, image)).count();
        Fit {
            is_declared: group.declared == Some(folder),
            agreement: Agreement { folders: shared as u8, has_split, has_all_folders },
            is_all_named,
            is_among_photos: place.is_for_photos,
            nearness: around_both + likeness,
            ..Fit::default()
        }
    }

    /// Refuses a loose fit if its folder of claims, or its folder of images, has a better partner.
    fn refuse_loose_fits(&self, claims: &[Claim], choices: &mut [Choice]) {
        let mut of_group = vec![Agreement::default(); self.groups.len()];
        let mut of_folder = HashMap::<_, Agreement>::default();
        // How a document names the split in one line says nothing about its other lines.
        let for_folder = |claim: &Claim, image, own: Agreement| {
            let by = self.groups[claim.group].by;
            (
                (by, self.listing.folder_of(image)),
                Agreement { has_split: own.has_split && by == Claimant::LabelFile, ..own },
            )
        };
        for (claim, choice) in claims.iter().zip(&*choices) {
            let Ok((image, Fit { agreement, .. })) = *choice else { continue };
            of_group[claim.group] = of_group[claim.group].max(agreement);
            let (key, agreement) = for_folder(claim, image, agreement);
            of_folder
                .entry(key)
                .and_modify(|best| *best = agreement.max(*best))
                .or_insert(agreement);
        }
        for (claim, choice) in claims.iter().zip(choices) {
            let Ok((image, Fit { agreement, is_declared: false, .. })) = *choice else { continue };
            let (key, in_folder) = for_folder(claim, image, agreement);
            if agreement < of_group[claim.group] || in_folder < of_folder[&key] {
                *choice = Err(Miss::Absent);
            }
        }
    }

    /// Gives an image that several claims want to the one that fits best, or to neither.
    fn settle_disputes(&self, claims: &[Claim], choices: &[Choice]) -> Vec<Result<FileId, Miss>> {
        let group = |at: usize| &self.groups[claims[at].group];
        // A document may name one image twice, and splits may share it if they name it alike.
        let compete = |first: &ClaimGroup, second: &ClaimGroup| match first.by == second.by {
            true => first.by == Claimant::LabelFile || first.place != second.place,
            false => {
                first.split * second.split != 0
                    && first.split & second.split == 0
                    && first.place.folders != second.place.folders
            }
        };
        let rank = |at: usize, fit: Fit| {
            let unmatched = group(at).place.folders.len() - usize::from(fit.agreement.folders);
            (
                fit.is_declared && group(at).by != Claimant::LabelFile,
                fit.agreement,
                Reverse(unmatched),
                fit.is_spelt_alike,
            )
        };
        let mut by_image: Vec<_> =
            (0..).zip(choices).filter_map(|(at, own)| own.ok().map(|own| (own.0, at))).collect();
        by_image.par_sort_unstable();
        let rank = |at: usize| choices[at].ok().map(|(_, fit)| rank(at, fit));
        let mut paired: Vec<_> =
            choices.iter().map(|choice| choice.map(|(image, _)| image)).collect();
        for by_image in
            by_image.chunk_by_mut(|a, b| a.0 == b.0).filter(|by_image| by_image.len() > 1)
        {
            by_image.sort_by_key(|&(_, at)| Reverse(rank(at)));
            for &(image, at) in
                by_image.iter().filter(|&&(_, at)| rank(at).is_some_and(|own| !own.0))
            {
                let mut others = by_image.iter().take(MOST_COMPARED).map(|own| own.1);
                match others.find(|&other| other != at && compete(group(at), group(other))) {
                    Some(other) if rank(other) > rank(at) => paired[at] = Err(Miss::Taken(image)),
                    Some(other) if rank(other) == rank(at) => {
                        paired[at] = Err(Miss::Disputed(image, other))
                    }
                    _ => {}
                }
            }
        }
        paired
    }
}
