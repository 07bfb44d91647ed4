//! The heads, called as C calls them.
#![allow(unsafe_code, clippy::undocumented_unsafe_blocks, reason = "each pointer is valid or null")]

use std::mem::MaybeUninit;
use std::ptr::null;

use detprep_capi::detprep_status::*;
use detprep_capi::*;

/// Three cells, of which the outer two hold an object.
static CELLS: [f32; 6] = [0.25, 0.75, 1.0, 0.0, 0.0, 1.0];
const OUTPUT: detprep_output = detprep_output {
    values: CELLS.as_ptr().cast(),
    bytes: size_of_val(&CELLS),
    element: MaybeUninit::new(detprep_element::F32),
    shape: [1, 1, 3, 2].as_ptr(),
    rank: 4,
    scale: 0.0,
    zero_point: 0,
};

fn fomo() -> (detprep_head, detprep_plan) {
    let (mut head, mut plan) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    unsafe {
        let zeros = MaybeUninit::zeroed().assume_init();
        let recipe = detprep_recipe { deviation: [1.0; 3], pad_multiple: 1, ..zeros };
        let frame = detprep_size { width: 24, height: 8 };
        assert_eq!(detprep_plan_init(Some(&mut plan), Some(&recipe), frame, None), Ok);
        assert_eq!(detprep_head_init(Some(&mut head), MaybeUninit::new(detprep_kind::Fomo)), Ok);
        (head.assume_init(), plan.assume_init())
    }
}

fn decode(outputs: &[detprep_output], capacity: usize) -> (detprep_status, Vec<detprep_detection>) {
    let ((head, plan), mut found) = (fomo(), MaybeUninit::new(99));
    let mut list = Vec::with_capacity(capacity);
    unsafe {
        let (first, count, into) = (outputs.as_ptr(), outputs.len(), list.as_mut_ptr());
        let status = detprep_decode(
            Some(&head),
            Some(&plan),
            first,
            count,
            into,
            capacity,
            Some(&mut found),
        );
        assert!(found.assume_init() <= capacity);
        list.set_len(found.assume_init());
        (status, list)
    }
}

#[test]
fn a_short_list_has_the_best_and_its_own_status() {
    let at = |x1, score| {
        let bbox = detprep_box { x1, y1: 0.0, x2: x1 + 8.0, y2: 8.0 };
        detprep_detection { bbox, score, class_index: 0 }
    };
    assert_eq!(decode(&[OUTPUT], 2), (Ok, vec![at(16.0, 1.0), at(0.0, 0.75)]));
    assert_eq!(decode(&[OUTPUT], 1), (TooManyObjects, vec![at(16.0, 1.0)]));
    assert_eq!(decode(&[OUTPUT], 0), (TooManyObjects, vec![]));
}

#[test]
fn bad_outputs_are_refused() {
    let mut element = MaybeUninit::<detprep_element>::uninit();
    unsafe { element.as_mut_ptr().cast::<u32>().write(7) };
    let signed = MaybeUninit::new(detprep_element::I8);
    for (output, status) in [
        (detprep_output { values: null(), ..OUTPUT }, NullPointer),
        (detprep_output { shape: null(), ..OUTPUT }, NullPointer),
        (detprep_output { element, ..OUTPUT }, BadValue),
        (detprep_output { bytes: 20, ..OUTPUT }, WrongOutputSize),
        (detprep_output { bytes: 23, ..OUTPUT }, WrongOutputSize),
        (
            detprep_output { values: OUTPUT.values.wrapping_byte_add(1), bytes: 4, ..OUTPUT },
            MisalignedTensor,
        ),
        (detprep_output { element: signed, bytes: 6, ..OUTPUT }, BadScale),
        (detprep_output { rank: 3, ..OUTPUT }, WrongOutputShape),
        (detprep_output { shape: const { [1; 5].as_ptr() }, rank: 5, ..OUTPUT }, WrongOutputShape),
        (detprep_output { shape: const { [1, 1, 3, -2].as_ptr() }, ..OUTPUT }, WrongOutputShape),
    ] {
        assert_eq!(decode(&[output], 2), (status, vec![]));
    }
    for count in [0, 2, 10] {
        assert_eq!(decode(&vec![OUTPUT; count], 2), (WrongOutputCount, vec![]));
    }
}

#[test]
fn shapes_are_checked_without_values() {
    let (head, plan) = fomo();
    let output = detprep_output { values: null(), element: MaybeUninit::uninit(), ..OUTPUT };
    let check = |head, plan, outputs| unsafe { detprep_head_check(head, plan, outputs, 1) };
    assert_eq!(check(Some(&head), Some(&plan), &output), Ok);
    let yunet = detprep_head { kind: MaybeUninit::new(detprep_kind::Yunet), ..head };
    assert_eq!(check(Some(&yunet), Some(&plan), &output), WrongOutputCount);
    let unset = detprep_head { kind: MaybeUninit::zeroed(), ..head };
    assert_eq!(check(Some(&unset), Some(&plan), &output), BadValue);
    assert_eq!(check(None, Some(&plan), &output), NullPointer);
    assert_eq!(check(Some(&head), None, &output), NullPointer);
    assert_eq!(check(Some(&head), Some(&plan), null()), NullPointer);
}
