//! What holds for every head. tests/python/test_heads.py has the outside oracles.

use detprep_core::{Anchor, BBox, BoxFormat, Canvas, Plan, Recipe, Resize, Size, View};
use detprep_heads::{Detection, Error, Head, Kind, Output, overlap};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const INPUT: Size = Size::new(64, 32);

fn plan() -> Plan {
    Plan::new(&Recipe::PLAIN, INPUT).unwrap()
}

fn decode(head: Head, outputs: &[Output<'_>], room: usize) -> Result<Vec<Detection>, Error> {
    head.decode(outputs, &plan(), &mut vec![Detection::EMPTY; room]).map(<[_]>::to_vec)
}

/// What a head finds in the planes of 42 cells, of which the first ones hold `cells`.
fn yolo(kind: Kind, plan: &Plan, cells: &[[f32; 6]]) -> Result<Vec<Detection>, Error> {
    let planes = (0..6 * 42).map(|at| cells.get(at % 42).map_or(0.0, |cell| cell[at / 42]));
    let (planes, mut storage) = (planes.collect::<Vec<_>>(), [Detection::EMPTY; 3]);
    let outputs = [Output::f32(&planes, &[1, 6, 42])];
    Head::new(kind).decode(&outputs, plan, &mut storage).map(<[_]>::to_vec)
}

fn shapes(kind: Kind) -> Vec<Vec<usize>> {
    match kind {
        Kind::Fomo => vec![vec![1, 4, 8, 3]],
        Kind::Yolo | Kind::YoloPixels => vec![vec![1, 7, 42]],
        Kind::YoloEndToEnd => vec![vec![1, 20, 6]],
        Kind::Yunet => {
            [4, 2, 1].map(|rows| [1, 1, 4].map(|own| vec![1, rows, 2 * rows, own])).concat()
        }
    }
}

fn outputs<'a, T>(
    shapes: &'a [Vec<usize>],
    mut values: &'a [T],
    make: impl Fn(&'a [T], &'a [usize]) -> Output<'a>,
) -> Vec<Output<'a>> {
    let mut next = |shape: &[usize]| values.split_off(..shape.iter().product()).unwrap();
    shapes.iter().map(|shape| make(next(shape), shape)).collect()
}

fn heads(kinds: &'static [Kind]) -> impl Strategy<Value = Head> {
    let share = || (0..=8_u8).prop_map(|eighths| f32::from(eighths) / 8.0);
    (prop::sample::select(kinds), share(), share())
        .prop_map(|(kind, min_score, max_overlap)| Head { kind, min_score, max_overlap })
}

const GRIDS: &[Kind] = &[Kind::Fomo, Kind::Yolo, Kind::Yunet];
const SCALE: f32 = 1.0 / 256.0;

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn short_storage_holds_the_best_and_says_so(head in heads(GRIDS), bytes in [any::<u8>(); 294]) {
        // Few levels make many ties.
        let (shapes, bytes) = (shapes(head.kind), bytes.map(|byte| byte & 0xe0));
        let outputs = outputs(&shapes, &bytes, |own, shape| Output::u8(own, shape, SCALE, 0));
        let all = decode(head, &outputs, 100)?;
        prop_assert!(all.is_sorted_by(|a, b| a.score >= b.score));
        for room in 0..=all.len() {
            let mut storage = vec![Detection::EMPTY; room];
            let expected = if room < all.len() { Err(Error::TooMany { kept: room }) } else { Ok(()) };
            prop_assert_eq!(head.decode(&outputs, &plan(), &mut storage).map(drop), expected);
            prop_assert_eq!(&storage, &all[..room]);
        }
    }

    #[test]
    fn every_type_gives_the_same(head in heads(GRIDS), bytes in [any::<u8>(); 294], zero in 0..50) {
        let shapes = shapes(head.kind);
        let signed = bytes.map(|byte| (byte ^ 0x80).cast_signed());
        let real = bytes.map(|byte| (i32::from(byte) - zero) as f32 * SCALE);
        let [real, unsigned, signed] = [
            outputs(&shapes, &real, Output::f32),
            outputs(&shapes, &bytes, |own, shape| Output::u8(own, shape, SCALE, zero)),
            outputs(&shapes, &signed, |own, shape| Output::i8(own, shape, SCALE, zero - 128)),
        ].map(|outputs| decode(head, &outputs, 100).unwrap());
        prop_assert_eq!(&unsigned, &real);
        prop_assert_eq!(&signed, &real);
    }

    #[test]
    fn wild_values_give_an_error_or_boxes_in_the_frame(
        head in heads(&[Kind::Fomo, Kind::Yolo, Kind::YoloPixels, Kind::YoloEndToEnd, Kind::Yunet]),
        values in prop::collection::vec(prop_oneof![99 => 0.0..1.0_f32, 1 => prop::num::f32::ANY], 294),
    ) {
        let shapes = shapes(head.kind);
        for found in decode(head, &outputs(&shapes, &values, Output::f32), 50).unwrap_or_default() {
            let BBox { x1, y1, x2, y2 } = found.bbox;
            prop_assert!(0.0 <= x1 && x1 < x2 && x2 <= 64.0 && 0.0 <= y1 && y1 < y2 && y2 <= 32.0);
            prop_assert!(found.score >= head.min_score);
        }
    }
}

#[test]
fn many_candidates_of_two_objects_fit_a_short_list() {
    let cells: [_; 42] = std::array::from_fn(|at| {
        let score = 0.5 + at as f32 / 100.0;
        let [cat, dog] = if at < 5 { [score, 0.0] } else { [0.3, score] };
        [20.0 + at as f32 / 32.0, 16.0, 20.0, 20.0, cat, dog]
    });
    let found = yolo(Kind::YoloPixels, &plan(), &cells).unwrap();
    let found: Vec<_> = found.iter().map(|own| (own.class, own.bbox.x1)).collect();
    assert_eq!(found, [(1, 10.0 + 41.0 / 32.0), (0, 10.0 + 4.0 / 32.0)]);
}

#[test]
fn the_recipes_box_format_changes_nothing() {
    use BoxFormat::*;
    for boxes in [Corners, InclusiveCorners, NormalizedCenter, ContentCenter] {
        let (resize, canvas) = (Resize::Exact(Size::new(32, 32)), Canvas::Fixed(INPUT));
        let recipe = Recipe { boxes, resize, canvas, anchor: Anchor::Center, ..Recipe::PLAIN };
        let view = View { flip: true, ..View::WHOLE };
        let plan = Plan::with_view(&recipe, Size::new(128, 64), view).unwrap();
        let cells = [[20.0, 12.0, 16.0, 8.0, 0.9, 0.0], [8.0, 8.0, 8.0, 8.0, 1.0, 0.0]];
        let found = yolo(Kind::YoloPixels, &plan, &cells).unwrap();
        // The first is cut by the margin of 16, and the second lies in it.
        let bbox = BBox::new(80.0, 16.0, 128.0, 32.0);
        assert_eq!(found, [Detection { bbox, score: 0.9, class: 0 }], "{boxes:?}");
    }
}

#[test]
fn other_shapes_are_refused_by_name() {
    let check = |head: Head, shape: &[usize]| head.check(Size::new(64, 32), &[shape]);
    assert_eq!(check(Head::YOLO, &[1, 84, 42]), Ok(()));
    assert_eq!(check(Head::YOLO, &[1, 42, 5]), Err(Error::Transposed));
    assert_eq!(check(Head::YOLO, &[1, 42, 84]), Err(Error::Transposed));
    assert_eq!(check(Head::YOLO, &[1, 126, 85]), Err(Error::Transposed));
    assert_eq!(check(Head::YOLO, &[1, 300, 6]), Err(Error::EndToEnd));
    assert_eq!(check(Head::YOLO, &[1, 4, 42]), Err(Error::NotYolo));
    assert_eq!(check(Head::YOLO, &[2, 5, 42]), Err(Error::NotYolo));
    assert_eq!(check(Head::FOMO, &[1, 4, 8, 1]), Err(Error::NotFomo));
    assert_eq!(check(Head::FOMO, &[1, 4, 129, 2]), Err(Error::NotFomo));
    assert_eq!(check(Head::FOMO, &[1, 3, 4, 8]), Err(Error::NotFomo), "channels first");
    assert_eq!(check(Head::YUNET, &[]), Err(Error::WrongOutputCount { got: 1, expected: 9 }));
    assert_eq!(check(Head { min_score: 50.0, ..Head::FOMO }, &[]), Err(Error::BadThreshold));

    let mut maps = shapes(Kind::Yunet);
    maps.swap(4, 5);
    let error = Head::YUNET.check(INPUT, &maps.iter().map(Vec::as_slice).collect::<Vec<_>>());
    assert!(error.unwrap_err().to_string().starts_with("output 4 should be 1x2x4x1"));
}

#[test]
fn other_values_are_refused_by_name() {
    let one = |kind, cell| yolo(kind, &plan(), &[cell]);
    assert_eq!(one(Kind::Yolo, [20.0, 12.0, 16.0, 8.0, 0.9, 0.0]), Err(Error::InPixels));
    assert_eq!(one(Kind::YoloPixels, [0.5, 0.5, 0.2, 0.2, 0.9, 0.0]), Err(Error::InFractions));
    assert_eq!(one(Kind::Yolo, [0.5, 0.5, 0.2, 0.2, 3.0, 0.0]), Err(Error::BadValue));
    assert_eq!(one(Kind::Yolo, [0.5, 0.5, 0.2, 0.2, f32::NAN, 0.0]), Err(Error::BadValue));
    assert_eq!(one(Kind::Yolo, [0.5, f32::NAN, 0.2, 0.2, 0.9, 0.0]), Err(Error::BadValue));

    let fomo = |output| decode(Head::FOMO, &[output], 1);
    let shape = &[1, 1, 2, 2];
    assert_eq!(fomo(Output::i8(&[0; 3], shape, 1.0, 0)), Err(Error::WrongLength { output: 0 }));
    assert_eq!(fomo(Output::i8(&[0; 4], shape, 0.0, 0)), Err(Error::BadScale { output: 0 }));
    let in_pixels = Output::u8(&[0; 5 * 42], &[1, 5, 42], 2.5, 0);
    assert_eq!(decode(Head::YOLO, &[in_pixels], 1), Err(Error::BadScale { output: 0 }));
    assert_eq!(fomo(Output::f32(&[0.0, f32::NAN, 0.0, 1.0], shape)), Err(Error::BadValue));
}

#[test]
fn overlap_is_intersection_over_union() {
    let square = BBox::new(0.0, 0.0, 2.0, 2.0);
    assert_eq!(overlap(square, square), 1.0);
    assert_eq!(overlap(square, BBox::new(1.0, 0.0, 4.0, 2.0)), 0.25);
    assert_eq!(overlap(square, BBox::new(3.0, 3.0, 5.0, 5.0)), 0.0);
    assert_eq!(overlap(BBox::default(), BBox::default()), 0.0);
}
