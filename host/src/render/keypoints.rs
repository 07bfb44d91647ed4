//! Keypoints in the tensor.

use detprep_core::Plan;

use super::boxes::Kept;
use super::sample::content_of;
use crate::batch::{Dtype, Tensor};
use crate::scene::Affine;

/// The batch's `keypoints`. `skeleton` has the one that takes the place of each in a mirror.
///
/// One that is not labelled, or out of view, is all zeros.
pub fn of(kept: &[Vec<Kept>], plans: &[Plan], slots: usize, skeleton: &[usize]) -> Tensor {
    let mut all = vec![[0.0_f32; 3]; plans.len() * slots * skeleton.len()];
    for (image, (kept, plan)) in kept.iter().zip(plans).enumerate() {
        let (to_tensor, content) = (Affine::of(plan), content_of(plan));
        let rows = all[image * slots * skeleton.len()..].chunks_mut(skeleton.len());
        for (row, &Kept { photo, clip, index, .. }) in rows.zip(kept) {
            let is_mirrored = photo.map.then(to_tensor).determinant() < 0.0;
            for (at, &[x, y, visibility]) in photo.record.keypoints(index).iter().enumerate() {
                let on_scene = photo.map.apply([x.into(), y.into()]);
                let point @ [x, y] = to_tensor.apply(on_scene);
                if visibility > 0.0 && clip.contains(on_scene) && content.contains(point) {
                    row[if is_mirrored { skeleton[at] } else { at }] =
                        [x as f32, y as f32, visibility];
                }
            }
        }
    }
    Tensor::copied(
        Dtype::F32,
        vec![plans.len(), slots, skeleton.len(), 3],
        bytemuck::cast_slice(&all),
    )
}
