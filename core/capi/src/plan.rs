//! Plans, their sizes, and boxes.

use core::mem::MaybeUninit;

use detprep_core::{BBox, Plan, View};

use crate::choices::checked;
use crate::kernel::scratch_bytes;
use crate::memory::freeze;
use crate::status::{Outcome, given, status_of};
use crate::{
    detprep_box, detprep_format, detprep_recipe, detprep_rect, detprep_size, detprep_status,
};

/// The choices that can vary under one recipe. All zeros is the whole frame, as it is.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct detprep_view {
    /// Unless it is 0, the upright frame is mirrored left to right.
    pub flip: u32,
    /// The window of the resized image to keep. All zeros leaves that to the recipe.
    pub crop: detprep_rect,
    /// The size to pad to. All zeros leaves that to the recipe.
    pub canvas: detprep_size,
}

/// A recipe applied to one size of frame. It points to nothing, so it can be copied.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct detprep_plan {
    made: MaybeUninit<u64>,
    contents: [MaybeUninit<u64>; 24],
}

/// The shape of a plan's tensor, and the sizes of its buffers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct detprep_sizes {
    /// The image after resizing, before the crop.
    pub resized: detprep_size,
    /// Where the image lies in the tensor.
    pub content: detprep_rect,
    /// The tensor's width and height, padding included.
    pub canvas: detprep_size,
    /// 3, or 1 for gray.
    pub channels: usize,
    /// The tensor's buffer.
    pub tensor_bytes: usize,
    /// The buffer for `detprep_kernel_init`.
    pub scratch_bytes: usize,
    /// One row of the frame, without the chroma of NV12 or NV21.
    pub row_bytes: usize,
    /// A whole frame with no gaps between its rows.
    pub frame_bytes: usize,
}

const _: () =
    assert!(size_of::<Plan>() <= 24 * size_of::<u64>() && align_of::<Plan>() <= align_of::<u64>());

impl detprep_plan {
    const MADE: u64 = u64::from_le_bytes(*b"detprep!");

    pub(crate) fn get(plan: Option<&Self>) -> Outcome<&Plan> {
        let plan = given(plan)?;
        // C may pass a plan that it never initialised, so no field of one promises a value.
        let mut mark = plan.made;
        freeze(mark.as_mut_ptr());
        // SAFETY: the copy is initialised now.
        if unsafe { mark.assume_init() } != Self::MADE {
            return Err(detprep_status::NotInitialized);
        }
        // SAFETY: the mark is set only once the contents are a plan.
        Ok(unsafe { &*plan.contents.as_ptr().cast() })
    }
}

/// Makes `plan` for frames of the size `source`. `view` may be null.
///
/// After a failure, every function refuses the plan.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn detprep_plan_init(
    plan: Option<&mut MaybeUninit<detprep_plan>>,
    recipe: Option<&detprep_recipe>,
    source: detprep_size,
    view: Option<&detprep_view>,
) -> detprep_status {
    status_of(|| {
        let plan = given(plan)?.write(detprep_plan {
            made: MaybeUninit::new(0),
            contents: [MaybeUninit::uninit(); _],
        });
        // SAFETY: C passes integers.
        let recipe = unsafe { given(recipe)?.to_recipe() }?;
        let detprep_view { flip, crop, canvas } = view.copied().unwrap_or_default();
        let view = View {
            flip: flip != 0,
            crop: crop.unless_zeros(),
            canvas: (canvas != detprep_size::default()).then_some(canvas.into()),
        };
        let made = Plan::with_view(&recipe, source.into(), view)?;
        // SAFETY: a plan fits the contents, as is asserted above.
        unsafe { plan.contents.as_mut_ptr().cast::<Plan>().write(made) };
        plan.made.write(detprep_plan::MADE);
        Ok(())
    })
}

/// Gives the `sizes` that `plan` has with frames of `format`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn detprep_plan_sizes(
    plan: Option<&detprep_plan>,
    format: MaybeUninit<detprep_format>,
    sizes: Option<&mut MaybeUninit<detprep_sizes>>,
) -> detprep_status {
    status_of(|| {
        let plan = detprep_plan::get(plan)?;
        // SAFETY: C passes an integer.
        let format = unsafe { checked(format) }?.into();
        given(sizes)?.write(detprep_sizes {
            resized: plan.resized().into(),
            content: plan.content().into(),
            canvas: plan.canvas().into(),
            channels: plan.recipe().channels.count(),
            tensor_bytes: plan.tensor_bytes(),
            scratch_bytes: scratch_bytes(plan, format),
            row_bytes: format.row_bytes(plan.source().width),
            frame_bytes: format.frame_bytes(plan.source()),
        });
        Ok(())
    })
}

/// Writes a box of the frame, as the sensor delivers it, as the four floats that the network
/// would give for it.
///
/// A region or a crop cuts the box. If it leaves nothing, the
/// status is `DETPREP_STATUS_BOX_CROPPED_AWAY`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn detprep_to_tensor(
    plan: Option<&detprep_plan>,
    source: *const detprep_box,
    detection: *mut f32,
) -> detprep_status {
    status_of(|| {
        // SAFETY: a pointer that is not null is to a box.
        let detprep_box { x1, y1, x2, y2 } = *given(unsafe { source.as_ref() })?;
        let mapped = detprep_plan::get(plan)?.to_tensor(BBox::new(x1, y1, x2, y2));
        // SAFETY: a pointer that is not null has room for four floats.
        let detection = given(unsafe { detection.cast::<MaybeUninit<[f32; 4]>>().as_mut() })?;
        detection.write(mapped.ok_or(detprep_status::BoxCroppedAway)?);
        Ok(())
    })
}

/// Takes the four floats of a network's `detection` back to a box of the frame, as the sensor
/// delivers it. The box is clipped to the frame, or to the recipe's region of it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn detprep_to_source(
    plan: Option<&detprep_plan>,
    detection: *const f32,
    source: *mut detprep_box,
) -> detprep_status {
    // SAFETY: the pointers are valid.
    status_of(|| unsafe { map_back(plan, detection, source, Plan::to_source) })
}

/// Like `detprep_to_source`, on the whole frame after the recipe's turn: as a viewer sees it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn detprep_to_upright(
    plan: Option<&detprep_plan>,
    detection: *const f32,
    upright: *mut detprep_box,
) -> detprep_status {
    // SAFETY: the pointers are valid.
    status_of(|| unsafe { map_back(plan, detection, upright, Plan::to_upright) })
}

/// # Safety
///
/// `detection` is null or points to four floats, and `out` is null or has room for a box.
unsafe fn map_back(
    plan: Option<&detprep_plan>,
    detection: *const f32,
    out: *mut detprep_box,
    map: fn(&Plan, [f32; 4]) -> BBox,
) -> Outcome {
    // SAFETY: as the caller promises.
    let detection = *given(unsafe { detection.cast::<[f32; 4]>().as_ref() })?;
    let BBox { x1, y1, x2, y2 } = map(detprep_plan::get(plan)?, detection);
    // SAFETY: as the caller promises.
    let out = given(unsafe { out.cast::<MaybeUninit<detprep_box>>().as_mut() })?;
    out.write(detprep_box { x1, y1, x2, y2 });
    Ok(())
}
