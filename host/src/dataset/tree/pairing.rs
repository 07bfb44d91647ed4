//! The one rule by which a label file, a line of a list or a file name finds its image.
//!
//! The image has the claim's stem, in any letter case or Unicode form, and its
//! [`Place`] agrees with the claim's: one may say less than the other, but not something else. The
//! best fit wins. A looser fit counts only where the two folders have no better one, so that a
//! namesake never stands in for an image that is missing.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use rayon::prelude::*;

use super::claims::{Claim, Claimant, Claims, Origin};
use super::inventory::{FileId, FolderId, Inventory, stem_key};
use super::miss::Miss;
use super::name::{Kind, split_extension};
use super::place::Place;
use super::site::Site;

/// How well a claim fits an image. A later field only settles a tie.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    is_literal: bool,
    level: Level,
    /// Whether the image's folders all have their match.
    is_all_named: bool,
    is_same_split: bool,
    is_among_photos: bool,
    nearness: usize,
    is_preferred: bool,
    is_spelt_alike: bool,
    has_extension: bool,
}

/// How much of two places agrees.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Level {
    folders: usize,
    has_split: bool,
    is_not_adrift: bool,
    /// Whether a label file's folders all have their match.
    is_complete: bool,
}

/// The images that can be claimed.
pub struct Pairer<'a> {
    site: &'a Site,
    /// In the order of their stems' keys, and then of their places.
    images: Vec<(u128, FileId)>,
    /// The names of the folders that they lie in. A path through one of them means that one.
    folders: HashSet<&'a str>,
}

impl<'a> Pairer<'a> {
    /// A pairer of the site's images but those that are `is_label`.
    pub fn new(site: &'a Site, is_label: impl Fn(FileId) -> bool) -> Self {
        let mut images = site.files.images().to_vec();
        images.retain(|&(_, file)| site.may_be_image(file) && !is_label(file));
        for namesakes in images.chunk_by_mut(|a, b| a.0 == b.0) {
            namesakes.sort_by_key(|&(_, file)| &site.position(file).place.folders);
        }
        let mut is_for_images: Vec<_> =
            site.files.folders.iter().map(|folder| folder.all_files.is_empty()).collect();
        images.iter().for_each(|&(_, file)| is_for_images[site.files.folder_of(file)] = true);
        let positions =
            site.positions.iter().zip(is_for_images).filter(|(_, is_for_images)| *is_for_images);
        let folders =
            positions.filter_map(|(own, _)| Some(own.place.folders.first()?.as_str())).collect();
        Self { site, images, folders }
    }

    /// The images, in the inventory's order.
    pub fn images(&self) -> Vec<FileId> {
        let mut images: Vec<_> = self.images.iter().map(|image| image.1).collect();
        images.sort_unstable();
        images
    }

    pub fn len(&self) -> usize {
        self.images.len()
    }

    /// Whether any image has the last part of `path` for its name or stem.
    pub fn knows(&self, path: &str) -> bool {
        let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
        [name, split_extension(name).0].iter().any(|stem| !self.namesakes(stem).is_empty())
    }

    fn namesakes(&self, stem: &str) -> &[(u128, FileId)] {
        let key = stem_key(stem);
        let from = &self.images[self.images.partition_point(|image| image.0 < key)..];
        // Most stems have one image, which a search of all the rest would be slow to see.
        let bound = (0..).map(|step| 1 << step).find(|&n| from.get(n).is_none_or(|i| i.0 != key));
        let from = &from[..bound.unwrap_or(0).min(from.len())];
        &from[..from.partition_point(|image| image.0 == key)]
    }

    /// The image of each claim. `is_preferred` settles a choice between images that fit equally.
    pub fn pair(
        &self,
        claims: &Claims,
        is_preferred: impl Fn(FileId) -> bool + Sync,
    ) -> Vec<Result<FileId, Miss>> {
        let origin_of = |claim: &Claim| &claims.origins[claim.origin];
        let best = |claim| self.best(claim, origin_of(claim), &is_preferred);
        let mut found: Vec<_> = claims.claims.par_iter().map(best).collect();
        self.refuse_stand_ins(claims, &mut found);

        let rank = |fit: &Fit| (fit.level, fit.is_spelt_alike);
        let mut holders = HashMap::<_, usize>::default();
        let mut paired: Vec<_> = found.iter().map(|f| f.clone().map(|(image, _)| image)).collect();
        for (at, (claim, own)) in claims.claims.iter().zip(&found).enumerate() {
            let Ok((image, fit)) = own else { continue };
            let origin = origin_of(claim);
            let holder = holders.entry((origin.by, *image)).or_insert(at);
            let Ok((_, held)) = &found[*holder] else { continue };
            // A document may name one image twice.
            let is_repeat = origin.by != Claimant::LabelFile
                && origin.place == origin_of(&claims.claims[*holder]).place;
            if rank(fit) > rank(held) {
                paired[std::mem::replace(holder, at)] = Err(Miss::Taken(*image));
            } else if rank(fit) < rank(held) {
                paired[at] = Err(Miss::Taken(*image));
            } else if *holder != at && !is_repeat {
                paired[at] = Err(Miss::Disputed(*image, *holder));
                paired[*holder] = Err(Miss::Disputed(*image, at));
            }
        }
        refuse_shared_guesses(claims, &found, &mut paired);
        paired
    }

    /// Refuses each fit that is looser than another one of the same folder.
    fn refuse_stand_ins(&self, claims: &Claims, found: &mut [Result<(FileId, Fit), Miss>]) {
        let files = &self.site.files;
        let mut of_origin = vec![Level::default(); claims.origins.len()];
        let (mut of_folder, mut named) = (HashMap::<_, Level>::default(), HashSet::new());
        // How a document names the split says nothing about its other lines.
        let for_folder = |by, level: Level| match by {
            Claimant::LabelFile => level,
            _ => Level { folders: level.folders, ..Level::default() },
        };
        for (claim, found) in claims.claims.iter().zip(&*found) {
            let Ok((image, fit)) = *found else { continue };
            let (by, folder) = (claims.origins[claim.origin].by, files.folder_of(image));
            of_origin[claim.origin] = of_origin[claim.origin].max(fit.level);
            let best = of_folder.entry((by, folder)).or_default();
            *best = for_folder(by, fit.level).max(*best);
            if fit.level.is_not_adrift && fit.level.folders > 0 {
                named.insert(folder);
            }
        }
        for (claim, found) in claims.claims.iter().zip(found) {
            let Ok((image, Fit { level, is_literal, .. })) = *found else { continue };
            let (by, folder) = (claims.origins[claim.origin].by, files.folder_of(image));
            let is_looser = level < of_origin[claim.origin]
                || for_folder(by, level) < of_folder[&(by, folder)]
                || !level.is_not_adrift && named.contains(&folder);
            if is_looser && !is_literal {
                *found = Err(Miss::Absent);
            }
        }
    }

    fn best(
        &self,
        claim: &Claim,
        origin: &Origin,
        is_preferred: impl Fn(FileId) -> bool,
    ) -> Result<(FileId, Fit), Miss> {
        let files = &self.site.files;
        let (stem, extension) = split_extension(&claim.name);
        let inner = (!extension.is_empty()).then_some((stem, extension));
        let whole = (matches!(origin.by, Claimant::LabelFile) || inner.is_none())
            .then_some((&*claim.name, ""));
        let mut fits = Vec::new();
        for (stem, extension) in whole.into_iter().chain(inner) {
            let hint = if extension.is_empty() { claim.hint } else { extension };
            // An id in a list often has the extension of the image that it once was.
            let is_any = extension.is_empty() || matches!(origin.by, Claimant::List(_));
            let is_possible = |image| is_any || files.has_extension(image, extension);
            for (image, level) in self.agreeing(self.namesakes(stem), origin, is_possible) {
                let fit = Fit {
                    is_preferred: is_preferred(image),
                    is_spelt_alike: files.stem(image) == stem,
                    has_extension: files.has_extension(image, hint),
                    ..self.fit(origin, image, level)
                };
                fits.push((image, fit));
            }
        }
        fits.sort_by_key(|&(_, fit)| std::cmp::Reverse(fit));
        match fits[..] {
            [] => Err(Miss::Absent),
            [(first, best), (second, next), ..]
                if best == next && !is_one(files, first, second) =>
            {
                Err(Miss::Several(first, second))
            }
            [(image, _), ..] if is_another(origin, &claim.name, || files.path(image)) => {
                Err(Miss::Outside)
            }
            [best, ..] => Ok(best),
        }
    }

    /// The `namesakes` whose place agrees with the origin's.
    fn agreeing(
        &self,
        namesakes: &[(u128, FileId)],
        origin: &Origin,
        is_possible: impl Fn(FileId) -> bool,
    ) -> Vec<(FileId, Level)> {
        let (own, files) = (&origin.place, &self.site.files);
        let place = |image: &(u128, FileId)| &self.site.position(image.1).place;
        let is_literal = |image| origin.literal == Some(files.folder_of(image));
        let level = |image: &(u128, FileId), folders: usize, is_not_adrift: bool| {
            let meets =
                own.split.as_ref().zip(place(image).split.as_ref()).map(|(a, b)| a.meets(b));
            let is_list = matches!(origin.by, Claimant::List(_));
            let level = Level {
                folders,
                has_split: meets.unwrap_or(is_list),
                is_not_adrift,
                is_complete: origin.by == Claimant::LabelFile && folders == own.folders.len(),
            };
            let is_allowed = is_list || meets != Some(false) || is_literal(image.1);
            (is_allowed && is_possible(image.1) && self.is_in_scope(origin, image.1))
                .then_some((image.1, level))
        };
        // Frames of videos have thousands of namesakes each, hence the search by halves.
        let (mut found, mut others, mut rest) = (Vec::new(), Vec::new(), namesakes);
        for (depth, folder) in own.folders.iter().enumerate() {
            let (ended, deeper) =
                rest.split_at(rest.partition_point(|i| place(i).folders.len() == depth));
            let is_real = depth == 0 && self.folders.contains(folder.as_str());
            let ended = ended.iter().filter(|image| !is_real || is_literal(image.1));
            found.extend(ended.filter_map(|image| level(image, depth, true)));
            others.push((depth, deeper));
            let from = &deeper[deeper.partition_point(|i| place(i).folders[depth] < *folder)..];
            rest = &from[..from.partition_point(|i| place(i).folders[depth] == *folder)];
        }
        // A path to a folder that has images does not mean those further down.
        let has_images = |folder: FolderId| {
            files.folders[folder].files.clone().take(64).any(|file| files.is_image(file))
        };
        if origin.by != Claimant::LabelFile && origin.literal.is_some_and(has_images) {
            rest = &rest
                [..rest.partition_point(|image| place(image).folders.len() == own.folders.len())];
        }
        found.extend(rest.iter().filter_map(|image| level(image, own.folders.len(), true)));
        // A folder that a description reaches outside the dataset has a place of its own.
        let is_apart =
            origin.literal.is_some_and(|literal| files.ancestors(literal).last() != Some(0));
        if found.is_empty() && origin.is_adrift || is_apart && origin.by != Claimant::LabelFile {
            let skipped =
                if origin.by == Claimant::LabelFile { others.len().max(1) - 1 } else { 0 };
            for (depth, deeper) in others.into_iter().skip(skipped) {
                let outermost = deeper.iter().filter(|i| place(i).folders.len() == depth + 1);
                found.extend(outermost.filter_map(|image| level(image, depth, false)));
            }
        }
        found
    }

    /// A list in `ImageSets` is for the images of its own tree, as each year has in a `VOCdevkit`.
    fn is_in_scope(&self, origin: &Origin, image: FileId) -> bool {
        let Site { files, images, .. } = self.site;
        let year = || files.ancestors(origin.folder).find(|&up| files.year_of(up).is_some());
        !matches!(origin.by, Claimant::List(_))
            || images.is_some()
            || year().is_none_or(|tree| files.holds(tree, image))
    }

    /// What the folders say beyond their places.
    fn fit(&self, origin: &Origin, image: FileId, level: Level) -> Fit {
        let files = &self.site.files;
        let (folder, place) = (files.folder_of(image), &self.site.position(image).place);
        let [own, other] = [origin.folder, folder].map(|folder| files.ancestors(folder));
        let shared = own.clone().filter(|&up| files.holds(up, image)).count();
        let is_alike = |&(a, b): &(_, _)| files.folder_name(a) == files.folder_name(b);
        let likeness = match origin.by {
            Claimant::LabelFile => own.zip(other).take_while(is_alike).count(),
            // Of two images, a path means the one that it spells out.
            _ => usize::from(place.split.is_none()),
        };
        let rest = |place: &Place| place.split.as_ref().map(|split| split.rest.clone());
        Fit {
            is_literal: origin.literal == Some(folder),
            level,
            is_all_named: place.folders.len() == level.folders,
            is_same_split: place.split.is_some() && rest(place) == rest(&origin.place),
            is_among_photos: match files.kind_at(folder) {
                Some(kind) => kind == Kind::Images,
                None => place.split.is_some(),
            },
            nearness: shared + likeness,
            ..Fit::default()
        }
    }
}

/// Where splits that share no images reach one by different paths, only the best fit has it.
fn refuse_shared_guesses(
    claims: &Claims,
    found: &[Result<(FileId, Fit), Miss>],
    paired: &mut [Result<FileId, Miss>],
) {
    let place = |at: usize| &claims.origins[claims.claims[at].origin].place;
    let is_written =
        |origin: &Origin| origin.by != Claimant::LabelFile && !origin.place.folders.is_empty();
    if !claims.origins.iter().any(is_written) {
        return;
    }
    let mut holders = HashMap::default();
    for (at, found) in found.iter().enumerate() {
        let Ok((image, fit)) = *found else { continue };
        let unmatched = place(at).folders.len() - fit.level.folders;
        let own = (at, (fit.is_literal, fit.level.folders, std::cmp::Reverse(unmatched)));
        let held = *holders.entry(image).or_insert(own);
        let [first, second] = [own.0, held.0].map(place);
        let are_apart =
            first.split.as_ref().zip(second.split.as_ref()).is_some_and(|(a, b)| !a.meets(b));
        for ((loser, rank), (_, rival)) in [(own, held), (held, own)] {
            if are_apart && first.folders != second.folders && rank <= rival && !rank.0 {
                paired[loser] = Err(Miss::Taken(image));
            }
        }
    }
}

/// Whether two entries are one file, reached by two links to its folder.
fn is_one(files: &Inventory, first: FileId, second: FileId) -> bool {
    let real = |file| (&files.folders[files.folder_of(file)].real, files.name(file));
    real(first) == real(second)
}

/// Whether the path leads to a file outside the dataset that `image` cannot be a copy of.
fn is_another(origin: &Origin, name: &str, image: impl Fn() -> PathBuf) -> bool {
    let length = |path: &Path| path.metadata().ok().map(|file| file.len());
    let outside = origin.outside.as_ref().and_then(|folder| length(&folder.join(name)));
    outside.is_some_and(|outside| Some(outside) != length(&image()))
}
