//! Random recipes, views and frames.

use detprep_core::*;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

/// Sizes from 1×1, with the smallest ones common.
pub fn size(most: u32) -> impl Strategy<Value = Size> + Clone {
    let side = prop_oneof![1 => 1..=3_u32, 4 => 1..=most];
    (side.clone(), side).prop_map(|(width, height)| Size::new(width, height))
}

pub fn format() -> impl Strategy<Value = PixelFormat> {
    select(PixelFormat::NAMED).prop_map(|(_, format)| format)
}

/// A plan, with a format that its source is large enough for.
pub fn with_format(
    plan: impl Strategy<Value = Plan>,
) -> impl Strategy<Value = (Plan, PixelFormat)> {
    (plan, format()).prop_filter("a Bayer frame has 3x3 pixels", |(plan, format)| {
        !matches!(format, PixelFormat::Bayer8(_)) || plan.source().holds(Size::new(3, 3))
    })
}

/// Some window of an image, from any four numbers.
pub fn window([x, y, width, height]: [u32; 4], image: Size) -> Rect {
    let (x, y) = (x % image.width, y % image.height);
    Rect { x, y, size: Size::new(1 + width % (image.width - x), 1 + height % (image.height - y)) }
}

pub fn turn() -> impl Strategy<Value = Turn> {
    select(&[Turn::None, Turn::None, Turn::Cw90, Turn::Cw180, Turn::Cw270])
}

prop_compose! {
    pub fn recipe()(
        resize in prop_oneof![
            Just(Resize::None),
            (1..50_u32, 1..90_u32).prop_map(|(short, long)| Resize::ShortSide { short, max_long: Some(long) }),
            size(70).prop_map(Resize::Fit),
            size(70).prop_map(Resize::Exact),
            size(70).prop_map(Resize::Cover),
        ],
        rounding in select(&[Rounding::HalfEven, Rounding::HalfUp, Rounding::Down, Rounding::TwoStep, Rounding::ShortFirst]),
        (grid, filter) in (select(&[Grid::Scale, Grid::Sizes]), select(&[Filter::Bilinear, Filter::BilinearU8, Filter::Antialiased])),
        channels in select(&[Channels::Rgb, Channels::Bgr, Channels::Gray]),
        mean in [0.0..200.0_f32, 0.0..200.0_f32, 0.0..200.0_f32],
        deviation in select(&[[1.0; 3], [58.4, 57.1, 57.4]]),
        element in prop_oneof![
            Just(Element::F32),
            (0.01..2.0_f32, any::<i8>()).prop_map(|(scale, zero_point)| Element::I8 { scale, zero_point }),
            (0.01..2.0_f32, any::<u8>()).prop_map(|(scale, zero_point)| Element::U8 { scale, zero_point }),
        ],
        layout in select(&[Layout::Nchw, Layout::Nhwc]),
        (multiple, anchor) in (select(&[1, 5, 32]), select(&[Anchor::TopLeft, Anchor::Center])),
        fill in select(&[Fill::Zero, Fill::Level(114)]),
        boxes in select(&[BoxFormat::Corners, BoxFormat::InclusiveCorners, BoxFormat::NormalizedCenter, BoxFormat::ContentCenter]),
    ) -> Recipe {
        let canvas = Canvas::Multiple(multiple);
        Recipe { resize, rounding, grid, filter, channels, mean, deviation, element, layout, canvas, anchor, fill, boxes, ..Recipe::PLAIN }
    }
}

prop_compose! {
    pub fn plan()(recipe in recipe(), source in size(150), turn in turn(), flip: bool, windows: [Option<[u32; 4]>; 2]) -> Plan {
        let recipe = Recipe { turn, region: windows[0].map(|numbers| window(numbers, source)), ..recipe };
        let crop = windows[1].map(|numbers| window(numbers, recipe.resized(source)));
        Plan::with_view(&recipe, source, View { flip, crop, canvas: None }).unwrap()
    }
}

pub fn noise(len: usize, seed: u64) -> Vec<u8> {
    let next = |state: &u64| Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    std::iter::successors(Some(seed), next)
        .skip(2)
        .take(len)
        .map(|state| (state >> 56) as u8)
        .collect()
}

/// The tensor that `feed` makes. The buffers start as noise, at an alignment that `seed` picks.
pub fn tensor_with(
    plan: &Plan,
    format: PixelFormat,
    backend: Backend,
    seed: u64,
    feed: impl FnOnce(&mut Kernel<'_>, &mut [u8]),
) -> Vec<u8> {
    let skew = seed as usize % 16;
    let mut scratch = noise(plan.scratch_bytes(format) + skew, seed);
    let mut buffer = noise(plan.tensor_bytes() + 4 * skew + 8, seed);
    let start = buffer.as_ptr().align_offset(4) + 4 * skew;
    let (end, before) = (start + plan.tensor_bytes(), buffer.clone());
    let mut kernel = Kernel::with_backend(plan, format, &mut scratch[skew..], backend).unwrap();
    feed(&mut kernel, &mut buffer[start..]);
    assert!(
        buffer[..start] == before[..start] && buffer[end..] == before[end..],
        "wrote outside the tensor"
    );
    buffer[start..end].to_vec()
}

pub fn tensor(
    plan: &Plan,
    format: PixelFormat,
    frame: &[u8],
    backend: Backend,
    seed: u64,
) -> Vec<u8> {
    tensor_with(plan, format, backend, seed, |kernel, tensor| {
        kernel.run(Rows::new(frame), tensor).unwrap()
    })
}
