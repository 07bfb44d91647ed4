//! From a model's outputs to boxes in the frame.

use core::ffi::{c_int, c_void};
use core::mem::MaybeUninit;
use core::ptr::NonNull;
use core::slice;

use bytemuck::CheckedBitPattern;
use detprep_core::BBox;
use detprep_heads::{Detection, Error, Head, Kind, MAX_OUTPUTS, Output, Values};

use crate::choices::checked;
use crate::memory::{bytes, freeze};
use crate::status::{Outcome, given, status_of};
use crate::{detprep_box, detprep_element, detprep_plan, detprep_status};

/// No head reads an output of more dimensions.
const MAX_RANK: usize = 4;

/// What a model's outputs mean.
#[derive(Clone, Copy, CheckedBitPattern)]
#[repr(u32)]
pub enum detprep_kind {
    /// 1 x rows x columns x (1 + classes) probabilities. Cells that touch are one object.
    Fomo = 1,
    /// 1 x (4 + classes) x cells: centre and size as fractions of the input, then the scores.
    Yolo,
    /// The same in pixels.
    YoloPixels,
    /// 1 x boxes x 6: corners in pixels, score and class.
    YoloEndToEnd,
    /// Nine NHWC maps: class, object and box at stride 8, then at 16 and at 32.
    Yunet,
}

/// A way from a model's outputs to detections.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct detprep_head {
    /// What the outputs mean.
    pub kind: MaybeUninit<detprep_kind>,
    /// The least score of a detection, from 0 to 1.
    pub min_score: f32,
    /// Of two boxes of a class whose intersection over union is above this, the better stays.
    pub max_overlap: f32,
}

/// One output tensor of a model. An integer stands for `(value - zero_point) * scale`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct detprep_output {
    /// The numbers, with the last dimension varying fastest.
    pub values: *const c_void,
    /// Their size.
    pub bytes: usize,
    /// Their type.
    pub element: MaybeUninit<detprep_element>,
    /// The dimensions, with the batch's 1 first.
    pub shape: *const c_int,
    /// How many dimensions there are.
    pub rank: usize,
    /// Ignored for floats.
    pub scale: f32,
    /// Ignored for floats.
    pub zero_point: i32,
}

/// One object.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct detprep_detection {
    /// Where it is in the frame.
    pub bbox: detprep_box,
    /// How sure the model is, from 0 to 1.
    pub score: f32,
    /// What it is, counted from 0. The background has no number.
    pub class_index: u32,
}

const _: () = assert!(
    size_of::<Detection>() == size_of::<detprep_detection>()
        && align_of::<Detection>() == align_of::<detprep_detection>()
);

impl From<detprep_kind> for Kind {
    fn from(kind: detprep_kind) -> Self {
        match kind {
            detprep_kind::Fomo => Self::Fomo,
            detprep_kind::Yolo => Self::Yolo,
            detprep_kind::YoloPixels => Self::YoloPixels,
            detprep_kind::YoloEndToEnd => Self::YoloEndToEnd,
            detprep_kind::Yunet => Self::Yunet,
        }
    }
}

impl From<Detection> for detprep_detection {
    fn from(Detection { bbox: BBox { x1, y1, x2, y2 }, score, class }: Detection) -> Self {
        Self { bbox: detprep_box { x1, y1, x2, y2 }, score, class_index: class }
    }
}

impl detprep_head {
    fn get(head: Option<&Self>) -> Outcome<Head> {
        let &Self { kind, min_score, max_overlap } = given(head)?;
        // SAFETY: C passes an integer.
        Ok(Head { kind: unsafe { checked(kind) }?.into(), min_score, max_overlap })
    }
}

impl detprep_output {
    /// # Safety
    ///
    /// `values` is null, or valid for `bytes` during `'a`, and `element` holds an integer.
    unsafe fn values<'a>(&self) -> Outcome<Values<'a>> {
        // SAFETY: as the caller promises.
        let (bytes, element) = unsafe { (bytes(self.values, self.bytes), checked(self.element)) };
        let bytes = given(bytes)?;
        Ok(match element? {
            detprep_element::I8 => Values::I8(bytemuck::cast_slice(bytes)),
            detprep_element::U8 => Values::U8(bytes),
            detprep_element::F32 if !self.values.cast::<f32>().is_aligned() => {
                return Err(detprep_status::MisalignedTensor);
            }
            detprep_element::F32 => Values::F32(
                bytemuck::try_cast_slice(bytes).map_err(|_| detprep_status::WrongOutputSize)?,
            ),
        })
    }
}

/// Calls `then` with C's outputs, and with their shapes as Rust has them.
///
/// # Safety
///
/// `outputs` is null or valid for `count`, and each one's `shape` is null or valid for its `rank`.
unsafe fn with_shapes(
    outputs: *const detprep_output,
    count: usize,
    then: impl FnOnce(&[detprep_output], &[&[usize]]) -> Outcome,
) -> Outcome {
    let mut sides = [[0; MAX_RANK]; MAX_OUTPUTS];
    let mut shapes = [&[][..]; MAX_OUTPUTS];
    let shapes = shapes.get_mut(..count).ok_or(detprep_status::WrongOutputCount)?;
    // SAFETY: as the caller promises.
    let outputs = unsafe { slice_of(outputs, count) }?;
    for ((output, sides), shape) in outputs.iter().zip(&mut sides).zip(&mut *shapes) {
        let sides = sides.get_mut(..output.rank).ok_or(detprep_status::WrongOutputShape)?;
        // SAFETY: as the caller promises.
        for (side, &own) in sides.iter_mut().zip(unsafe { slice_of(output.shape, output.rank) }?) {
            *side = own.try_into().map_err(|_| detprep_status::WrongOutputShape)?;
        }
        *shape = sides;
    }
    then(outputs, shapes)
}

/// # Safety
///
/// `pointer` is null, or valid for `len` items that nothing writes during `'a`.
unsafe fn slice_of<'a, T>(pointer: *const T, len: usize) -> Outcome<&'a [T]> {
    freeze(pointer);
    // SAFETY: as the caller promises, and the items are initialised now.
    given((!pointer.is_null()).then(|| unsafe { slice::from_raw_parts(pointer, len) }))
}

/// Makes a `head` with the usual thresholds of its `kind`. They may be changed afterwards.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn detprep_head_init(
    head: Option<&mut MaybeUninit<detprep_head>>,
    kind: MaybeUninit<detprep_kind>,
) -> detprep_status {
    status_of(|| {
        // SAFETY: C passes an integer.
        let Head { min_score, max_overlap, .. } = Head::new(unsafe { checked(kind) }?.into());
        given(head)?.write(detprep_head { kind, min_score, max_overlap });
        Ok(())
    })
}

/// Says whether the shapes of a model's `outputs` suit `head` and the tensor of `plan`.
///
/// It reads only `shape` and `rank`, so it can run before the model has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn detprep_head_check(
    head: Option<&detprep_head>,
    plan: Option<&detprep_plan>,
    outputs: *const detprep_output,
    output_count: usize,
) -> detprep_status {
    status_of(|| {
        let (head, input) = (detprep_head::get(head)?, detprep_plan::get(plan)?.canvas());
        // SAFETY: a pointer that is not null is to as many items as its count says.
        unsafe { with_shapes(outputs, output_count, |_, shapes| Ok(head.check(input, shapes)?)) }
    })
}

/// Writes the objects in a model's `outputs` to `detections`, best first, and their number to
/// `found`. The boxes are in the frame of `plan`, and clipped to it.
///
/// The `capacity` need only hold what is left after suppression. If it cannot, the status is
/// `DETPREP_STATUS_TOO_MANY_OBJECTS`, and the best are there. After other failures `found` is 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn detprep_decode(
    head: Option<&detprep_head>,
    plan: Option<&detprep_plan>,
    outputs: *const detprep_output,
    output_count: usize,
    detections: *mut detprep_detection,
    capacity: usize,
    found: Option<&mut MaybeUninit<usize>>,
) -> detprep_status {
    status_of(|| {
        let found = given(found)?.write(0);
        let (head, plan) = (detprep_head::get(head)?, detprep_plan::get(plan)?);
        let first = given(NonNull::new(detections))?;
        let decode = |given: &[detprep_output], shapes: &[&[usize]]| {
            let mut outputs = [Output::f32(&[], &[]); MAX_OUTPUTS];
            for ((output, own), shape) in outputs.iter_mut().zip(given).zip(shapes) {
                // SAFETY: C passes an integer, and a pointer that is not null is to `bytes` bytes.
                let values = unsafe { own.values() }?;
                *output = Output { values, shape, scale: own.scale, zero_point: own.zero_point };
            }
            freeze(detections);
            // SAFETY: there is room for `capacity` of either type, and any bits are a `Detection`.
            let storage = unsafe { slice::from_raw_parts_mut(detections.cast(), capacity) };
            let result = head.decode(&outputs[..given.len()], plan, storage).map(<[_]>::len);
            if let Ok(kept) | Err(Error::TooMany { kept }) = result {
                *found = kept;
            }
            // Rust promises no order of fields, so each is rewritten in C's.
            for index in 0..*found {
                // SAFETY: it is within the capacity, and `storage` is not used again.
                unsafe {
                    first.add(index).write(first.add(index).cast::<Detection>().read().into())
                }
            }
            Ok(result.map(drop)?)
        };
        // SAFETY: a pointer that is not null is to as many items as its count says.
        unsafe { with_shapes(outputs, output_count, decode) }
    })
}
