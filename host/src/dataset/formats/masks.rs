//! What a dataset's segmentation masks hold, as a whole. A damaged one is named when it is loaded.

use rayon::prelude::*;

use crate::image::{Coding, Header, IGNORED, MaskError, mask_values};
use crate::store::{FileId, Listing, read_all};

fn classes(listing: &Listing, mask: FileId, coding: &Coding) -> Result<Vec<u8>, MaskError> {
    let (path, blob) = listing.image(mask);
    match Header::read(&blob, &path).map(|header| coding.read(&blob, &path, header.stored)) {
        Ok(classes @ (Ok(_) | Err(MaskError::Value(_)))) => classes,
        _ => Ok(Vec::new()),
    }
}

/// Whether the masks have white, and nothing else but black. This stops at the first that has more.
pub fn are_binary(listing: &Listing, masks: &[FileId]) -> bool {
    let has_white =
        |&mask| classes(listing, mask, &Coding::Binary).map(|classes| classes.contains(&1));
    let first = masks.par_iter().take(4).map(has_white).try_reduce(|| false, |a, b| Ok(a || b));
    let mut rest =
        masks.get(4..).unwrap_or_default().chunks(256).flat_map(|some| read_all(some, has_white));
    first.and_then(|first| rest.try_fold(first, |all, own| Ok(all | own?))).unwrap_or(false)
}

/// The highest class in each mask, unless it has a colour that is no class.
pub fn highest_classes(listing: &Listing, masks: &[FileId]) -> Vec<Option<u8>> {
    let any = Coding::Numbers { classes: IGNORED.into(), palette: None };
    let highest =
        |classes: Vec<u8>| mask_values(&classes).rfind(|&value| value != IGNORED).unwrap_or(0);
    read_all(masks, |&mask| classes(listing, mask, &any).ok().map(highest))
}
