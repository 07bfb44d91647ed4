//! What a network gets for one step, and the files that hold it.

mod array;
mod file;
mod folder;
mod origin;
mod pinned;
mod pool;
mod summary;
mod tensor;

use std::path::PathBuf;

use detprep_core::{BBox, Plan};

use crate::fault::SourceId;
use array::{Array, View};
pub use folder::BatchFolder;
pub use origin::Origin;
pub use pinned::PinnedMemory;
pub use pool::MAX_BATCH_BYTES;
pub(crate) use pool::Pool;
pub use summary::{LeftOut, Loss, LostBox, Summary};
pub use tensor::{Dtype, Tensor};

/// Declares [`Batch`]. Batch files and Python get each of its arrays under the field's name.
macro_rules! batch {
    ($($(#[doc = $doc:literal])+ $name:ident: $type:ty,)*) => {
        /// Images on one canvas, with their labels. Each list has one entry for each image.
        #[derive(Debug)]
        #[non_exhaustive]
        pub struct Batch {
            $($(#[doc = $doc])+ pub $name: $type,)*
            /// The image files. It is empty for pixels that came from memory.
            pub paths: Vec<PathBuf>,
            /// The dataset's own id of each of `paths`.
            pub image_ids: Vec<SourceId>,
            /// How each image was placed, after any augmentation.
            pub plans: Vec<Plan>,
            /// What this batch held, repeated and left out.
            pub summary: Summary,
            /// Whether `masks` has one map for each image.
            pub masks_overlap: bool,
            pub(crate) origins: Vec<Origin>,
        }

        impl Batch {
            fn arrays(&self) -> Vec<(&'static str, View<'_>)> {
                let all = [$((stringify!($name), self.$name.view(self.plans.len())),)*];
                all.into_iter().filter_map(|(name, view)| Some((name, view?))).collect()
            }

            /// A batch from the `array` of each name, as [`into_arrays`](Self::into_arrays) gave
            /// them, if they have their types. It has no paths, ids or summary.
            pub fn from_arrays(origins: Vec<Origin>, masks_overlap: bool, mut array: impl FnMut(&str) -> Option<Tensor>) -> Option<Self> {
                let (paths, image_ids, summary) = Default::default();
                let plans = origins.iter().map(|origin| origin.plan).collect();
                Some(Self { $($name: Array::from_tensor(array(stringify!($name)))?,)* paths, image_ids, plans, summary, masks_overlap, origins })
            }

            /// Each array with its name, or with `None` if the recipe does not ask for it.
            pub fn into_arrays(self) -> Vec<(&'static str, Option<Tensor>)> {
                vec![$((stringify!($name), self.$name.into_tensor(self.plans.len())),)*]
            }
        }
    };
}

batch! {
    /// The images, in the recipe's layout and element type.
    data: Tensor,
    /// Height, width and scale.
    im_info: Vec<[f32; 3]>,
    /// [`box_slots`](Self::box_slots) rows for each image: a box in the recipe's format, and its
    /// class. Rows past the image's count are zero.
    gt_boxes: Vec<[f32; 5]>,
    /// The number of boxes.
    num_boxes: Vec<i64>,
    /// The height and width of the content, without padding.
    sizes: Vec<[i64; 2]>,
    /// The height and width of the upright photo.
    source_sizes: Vec<[i64; 2]>,
    /// The tensor's pixels for each one of the photo, on x and y.
    scales: Vec<[f32; 2]>,
    /// The x and y in the tensor of the photo's top left corner.
    offsets: Vec<[f32; 2]>,
    /// Whether the image is mirrored.
    flipped: Vec<bool>,
    /// For segmentation, the class of each pixel as B×1×H×W `u8`. The padding is 255.
    labels: Option<Tensor>,
    /// If the recipe asks for it, B×H×W `i64`: 1 on the content and 0 on the padding.
    pixel_mask: Option<Tensor>,
    /// If it asks for them, N×H×W `u8`: 1 on the object, for each box of each image in turn.
    masks: Option<Tensor>,
    /// If it asks for them, B×K×P×3 `f32`: x and y in the tensor, and visibility.
    keypoints: Option<Tensor>,
}

impl Batch {
    /// The rows that each image has in [`gt_boxes`](Self::gt_boxes).
    pub fn box_slots(&self) -> usize {
        self.gt_boxes.len() / self.plans.len()
    }

    /// The boxes of one image, without the zero rows.
    pub fn boxes(&self, image: usize) -> &[[f32; 5]] {
        &self.gt_boxes[image * self.box_slots()..][..self.num_boxes[image] as usize]
    }

    /// The way back from each image, which needs none of the batch's memory.
    pub fn origins(&self) -> &[Origin] {
        &self.origins
    }

    /// A detection on one image, in the recipe's box format, as a half-open box of its photo.
    pub fn to_source(&self, image: usize, detection: [f32; 4]) -> BBox {
        self.origins[image].to_source(detection)
    }
}
