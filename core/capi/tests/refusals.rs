//! Bad arguments come back as return codes.
#![allow(
    unsafe_code,
    clippy::undocumented_unsafe_blocks,
    reason = "each test calls the C interface"
)]

use std::ffi::CStr;
use std::mem::{MaybeUninit, zeroed};
use std::ptr::{null, null_mut};

use detprep_capi::detprep_status::*;
use detprep_capi::*;

const SOURCE: detprep_size = detprep_size { width: 4, height: 2 };
const GRAY: MaybeUninit<detprep_format> = MaybeUninit::new(detprep_format::Gray8);
const FRAME: &[u8] = &[1, 2, 3, 4, 5, 6, 7, 8];
const TENSOR_BYTES: usize = 4 * FRAME.len();

/// An enum as C could pass it.
fn integer<E>(value: u32) -> MaybeUninit<E> {
    unsafe { std::mem::transmute_copy(&value) }
}

/// Gray levels as floats, unchanged.
fn recipe() -> detprep_recipe {
    let channels = MaybeUninit::new(detprep_channels::Gray);
    detprep_recipe {
        channels,
        deviation: [1.0; 3],
        quant_scale: 1.0,
        pad_multiple: 1,
        ..unsafe { zeroed() }
    }
}

fn plan_of(recipe: &detprep_recipe, view: Option<&detprep_view>) -> (detprep_status, detprep_plan) {
    let mut plan = MaybeUninit::uninit();
    unsafe { (detprep_plan_init(Some(&mut plan), Some(recipe), SOURCE, view), plan.assume_init()) }
}

fn rows(bytes: &[u8]) -> detprep_rows {
    detprep_rows {
        pixels: bytes.as_ptr().cast(),
        bytes: bytes.len(),
        stride: 0,
        chroma: null(),
        chroma_bytes: 0,
    }
}

fn scratch_for(plan: &detprep_plan) -> Vec<u8> {
    let mut sizes = MaybeUninit::uninit();
    assert_eq!(unsafe { detprep_plan_sizes(Some(plan), GRAY, Some(&mut sizes)) }, Ok);
    vec![0; unsafe { sizes.assume_init() }.scratch_bytes]
}

fn kernel_in<'a>(
    scratch: &'a mut [u8],
    plan: &detprep_plan,
    format: MaybeUninit<detprep_format>,
) -> (detprep_status, Option<&'a mut detprep_kernel>) {
    let mut kernel = std::ptr::dangling_mut();
    let (start, len) = (scratch.as_mut_ptr().cast(), scratch.len());
    unsafe { (detprep_kernel_init(&mut kernel, Some(plan), format, start, len), kernel.as_mut()) }
}

#[test]
fn a_bad_recipe_is_named_and_leaves_a_plan_that_is_refused() {
    let (i8, u8) = (MaybeUninit::new(detprep_element::I8), MaybeUninit::new(detprep_element::U8));
    for (recipe, expected) in [
        (detprep_recipe { resize: integer(5), ..recipe() }, BadValue),
        (detprep_recipe { turn: 1, ..recipe() }, BadValue),
        (
            detprep_recipe { region: detprep_rect { x: 1, y: 0, size: SOURCE }, ..recipe() },
            BadRegion,
        ),
        (detprep_recipe { rounding: integer(5), ..recipe() }, BadValue),
        (detprep_recipe { grid: integer(2), ..recipe() }, BadValue),
        (detprep_recipe { filter: integer(3), ..recipe() }, BadValue),
        (detprep_recipe { channels: integer(256), ..recipe() }, BadValue),
        (detprep_recipe { element: integer(u32::MAX), ..recipe() }, BadValue),
        (detprep_recipe { layout: integer(2), ..recipe() }, BadValue),
        (detprep_recipe { anchor: integer(2), ..recipe() }, BadValue),
        (detprep_recipe { boxes: integer(4), ..recipe() }, BadValue),
        (detprep_recipe { element: i8, zero_point: 128, ..recipe() }, BadValue),
        (detprep_recipe { element: u8, zero_point: -1, ..recipe() }, BadValue),
        (detprep_recipe { fill: 256, ..recipe() }, BadValue),
        (detprep_recipe { resize: MaybeUninit::new(detprep_resize::Fit), ..recipe() }, BadResize),
        (detprep_recipe { pad_multiple: 0, ..recipe() }, BadCanvas),
        (detprep_recipe { mean: [f32::NAN; 3], ..recipe() }, BadMean),
        (detprep_recipe { deviation: [0.0; 3], ..recipe() }, BadDeviation),
        (detprep_recipe { element: i8, quant_scale: 0.0, ..recipe() }, BadScale),
        (detprep_recipe { pad_multiple: 60_000, ..recipe() }, TensorTooLarge),
    ] {
        let (status, plan) = plan_of(&recipe, None);
        assert_eq!(status, expected);
        assert!(matches!(kernel_in(&mut [], &plan, GRAY), (NotInitialized, None)));
    }
}

#[test]
fn a_view_is_checked_and_can_crop_a_box_away() {
    let pixel = detprep_size { width: 1, height: 1 };
    let crop =
        |x| detprep_view { crop: detprep_rect { x, y: 0, size: pixel }, ..Default::default() };
    assert_eq!(plan_of(&recipe(), Some(&crop(4))).0, BadCrop);
    assert_eq!(
        plan_of(&recipe(), Some(&detprep_view { canvas: pixel, ..Default::default() })).0,
        CanvasTooSmall
    );

    let (plan, source) =
        (plan_of(&recipe(), Some(&crop(3))).1, detprep_box { x1: 0.0, y1: 0.0, x2: 2.0, y2: 2.0 });
    assert_eq!(
        unsafe { detprep_to_tensor(Some(&plan), &source, [0.0; 4].as_mut_ptr()) },
        BoxCroppedAway
    );
}

#[test]
fn bad_buffers_are_refused_and_the_kernel_goes_on() {
    let plan = plan_of(&recipe(), None).1;
    let mut scratch = scratch_for(&plan);
    assert!(matches!(kernel_in(&mut scratch, &plan, integer(0)), (BadValue, None)));
    let bayer = MaybeUninit::new(detprep_format::BayerRggb8);
    assert!(matches!(kernel_in(&mut scratch, &plan, bayer), (SmallMosaic, None)));
    assert!(matches!(kernel_in(&mut scratch[1..], &plan, GRAY), (ShortScratch, None)));
    assert!(matches!(kernel_in(&mut scratch[..8], &plan, GRAY), (ShortScratch, None)));

    let kernel = kernel_in(&mut scratch, &plan, GRAY).1.unwrap();
    let mut floats = [0.0_f32; 9];
    let tensor = floats.as_mut_ptr().cast::<std::ffi::c_void>();
    let mut run =
        |rows, tensor, bytes| unsafe { detprep_run(Some(kernel), Some(&rows), tensor, bytes) };
    assert_eq!(run(rows(FRAME), tensor, TENSOR_BYTES - 1), ShortTensor);
    assert_eq!(run(rows(FRAME), tensor.wrapping_byte_add(1), TENSOR_BYTES), MisalignedTensor);
    assert_eq!(run(rows(&FRAME[1..]), tensor, TENSOR_BYTES), BadRows);
    assert_eq!(run(detprep_rows { stride: 2, ..rows(FRAME) }, tensor, TENSOR_BYTES), BadRows);
    assert_eq!(run(rows(&FRAME[4..]), tensor, TENSOR_BYTES), WrongRowCount);
    assert_eq!(run(rows(FRAME), tensor, TENSOR_BYTES), Ok);
    assert_eq!(floats, [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 0.0]);
}

#[test]
fn every_null_pointer_is_refused() {
    let (recipe, plan) = (recipe(), plan_of(&recipe(), None).1);
    let (mut scratch, mut spare) = (scratch_for(&plan), scratch_for(&plan));
    let kernel = kernel_in(&mut scratch, &plan, GRAY).1.unwrap();
    let (spare, spare_bytes) = (spare.as_mut_ptr().cast(), spare.len());
    let (mut floats, mut source, frame) = ([0.0_f32; 8], detprep_box::default(), rows(FRAME));
    let (floats, plan) = (floats.as_mut_ptr(), Some(&plan));

    let mut statuses = unsafe {
        vec![
            detprep_plan_init(None, Some(&recipe), SOURCE, None),
            detprep_plan_init(Some(&mut MaybeUninit::uninit()), None, SOURCE, None),
            detprep_plan_sizes(None, GRAY, Some(&mut MaybeUninit::uninit())),
            detprep_plan_sizes(plan, GRAY, None),
            detprep_kernel_init(null_mut(), plan, GRAY, spare, spare_bytes),
            detprep_kernel_init(&mut null_mut(), None, GRAY, spare, spare_bytes),
            detprep_kernel_init(&mut null_mut(), plan, GRAY, null_mut(), spare_bytes),
            detprep_finish(None),
            detprep_to_tensor(None, &source, floats),
            detprep_to_tensor(plan, null(), floats),
            detprep_to_tensor(plan, &source, null_mut()),
            detprep_to_source(None, floats, &mut source),
            detprep_to_source(plan, null(), &mut source),
            detprep_to_source(plan, floats, null_mut()),
            detprep_to_upright(None, floats, &mut source),
            detprep_to_upright(plan, null(), &mut source),
            detprep_to_upright(plan, floats, null_mut()),
        ]
    };
    for call in [detprep_run, detprep_push] {
        let mut call =
            |rows: Option<&_>, tensor| unsafe { call(Some(kernel), rows, tensor, TENSOR_BYTES) };
        statuses.push(call(None, floats.cast()));
        statuses.push(call(Some(&frame), null_mut()));
        statuses.push(call(Some(&detprep_rows { pixels: null(), ..frame }), floats.cast()));
        statuses.push(call(Some(&detprep_rows { chroma_bytes: 4, ..frame }), floats.cast()));
    }
    for call in [detprep_run, detprep_push] {
        statuses.push(unsafe { call(None, Some(&frame), floats.cast(), TENSOR_BYTES) });
    }
    assert_eq!(statuses, [NullPointer; 27]);
}

#[test]
fn each_status_has_its_own_message() {
    let message = |status| unsafe { CStr::from_ptr(detprep_message(integer(status))) };
    let messages: std::collections::BTreeSet<_> =
        (0..=SmallMosaic as u32 + 1).map(message).collect();
    assert_eq!(messages.len(), SmallMosaic as usize + 2);
    assert_eq!(message(u32::MAX), c"not a status of detprep");
}

#[test]
fn formats_are_the_cores_of_the_same_name() {
    use detprep_core::{BayerOrder, PixelFormat, YuvRange};
    for (own, format) in [
        (detprep_format::Rgb888, PixelFormat::Rgb888),
        (detprep_format::Rgb565Be, PixelFormat::Rgb565Be),
        (detprep_format::Nv12Full, PixelFormat::Nv12(YuvRange::Full)),
        (detprep_format::YvyuLimited, PixelFormat::Yvyu(YuvRange::Limited)),
        (detprep_format::Nv21Full, PixelFormat::Nv21(YuvRange::Full)),
        (detprep_format::BayerRggb8, PixelFormat::Bayer8(BayerOrder::Rggb)),
        (detprep_format::BayerGbrg8, PixelFormat::Bayer8(BayerOrder::Gbrg)),
    ] {
        assert_eq!(PixelFormat::from(own), format);
    }
}
