//! What must hold for every recipe, size and pixel format.

mod support;

use detprep_core::*;
use proptest::prelude::*;
use proptest::sample::select;
use support::*;

/// Feeds `frame` in strips of the heights in `groups`, with `gap` stray bytes after each row.
fn push_in_groups(
    kernel: &mut Kernel<'_>,
    frame: &[u8],
    groups: &[usize],
    gap: usize,
    tensor: &mut [u8],
) {
    let (format, size) = (kernel.format(), kernel.plan().source());
    let (row_bytes, height) = (format.row_bytes(size.width), size.height as usize);
    let (luma, chroma) = frame.split_at(row_bytes * height);
    let stride = row_bytes + 1 + gap;
    let spread = |bytes: &[u8], row_bytes: usize| -> Vec<u8> {
        bytes
            .chunks(row_bytes)
            .flat_map(|row| [row, &vec![7; stride - row_bytes]].concat())
            .collect()
    };
    let (luma, chroma) = (spread(luma, row_bytes), spread(chroma, row_bytes.next_multiple_of(2)));
    let mut first = 0;
    for group in groups.iter().chain(&[1]).cycle() {
        let end = (first + group).min(height);
        let strip = &luma[first * stride..end * stride];
        let rows = match format {
            PixelFormat::Nv12(_) | PixelFormat::Nv21(_) => {
                Rows::with_chroma(strip, &chroma[first / 2 * stride..end.div_ceil(2) * stride])
            }
            _ => Rows::new(strip),
        };
        kernel.push(rows.strided(stride), tensor).unwrap();
        first = end;
        if first == height {
            return kernel.finish().unwrap();
        }
    }
}

fn assert_all_ways_agree(plan: &Plan, format: PixelFormat, groups: &[usize], seed: u64) {
    let frame = noise(format.frame_bytes(plan.source()), seed);
    let expected = tensor(plan, format, &frame, Backend::SCALAR, 0);
    for backend in Backend::available() {
        assert!(
            tensor(plan, format, &frame, backend, seed) == expected,
            "{} differs",
            backend.name()
        );
        let streamed = tensor_with(plan, format, backend, seed / 16, |kernel, tensor| {
            kernel.run(Rows::new(&noise(frame.len(), 0)), tensor).unwrap();
            push_in_groups(kernel, &frame, groups, seed as usize % 5, tensor);
        });
        assert!(streamed == expected, "{} differs on strips", backend.name());
    }
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn back_ends_and_row_groupings_give_the_same_bytes(
        (plan, format) in with_format(plan()), groups in prop::collection::vec(0..20_usize, 1..5), seed: u64,
    ) {
        assert_all_ways_agree(&plan, format, &groups, seed);
    }

    #[test]
    fn a_flip_equals_a_mirrored_source(recipe in recipe(), source in size(100), seed: u64) {
        let frame = noise(3 * source.area() as usize, seed);
        let rows = frame.chunks(3 * source.width as usize);
        let mirrored: Vec<u8> = rows.flat_map(|row| row.rchunks(3).flatten()).copied().collect();
        let run = |flip, frame| {
            let plan = Plan::with_view(&recipe, source, View { flip, ..View::WHOLE }).unwrap();
            tensor(&plan, PixelFormat::Rgb888, frame, Backend::best(), seed)
        };
        prop_assert!(run(true, &frame) == run(false, &mirrored));
    }

    #[test]
    fn a_turned_plan_is_within_a_level_of_turning_first(plan in plan(), seed: u64) {
        let (turn, source, format) = (plan.recipe().turn, plan.source(), PixelFormat::Rgb888);
        let levels = Recipe { mean: [0.0; 3], deviation: [1.0; 3], element: Element::U8 { scale: 1.0, zero_point: 0 }, ..*plan.recipe() };
        let plan = Plan::with_view(&levels, source, View { flip: plan.flipped(), crop: Some(plan.crop()), canvas: None }).unwrap();
        let (frame, upright) = (noise(format.frame_bytes(source), seed), plan.upright());
        let mut turned = vec![0; frame.len()];
        for (at, pixel) in (0..).zip(frame.chunks(3)) {
            let Rect { x, y, .. } = turn.rect(Rect { x: at % source.width, y: at / source.width, size: Size::new(1, 1) }, source);
            turned[3 * (y * upright.source().width + x) as usize..][..3].copy_from_slice(pixel);
        }
        let [found, expected] = [(plan, frame), (upright, turned)].map(|(plan, frame)| tensor(&plan, format, &frame, Backend::best(), seed));
        prop_assert!(found.iter().zip(expected).all(|(found, expected)| found.abs_diff(expected) <= 1));
    }

    #[test]
    fn a_crop_is_a_window_of_the_whole((plan, format) in with_format(plan()), seed: u64) {
        let recipe = Recipe { layout: Layout::Nhwc, canvas: Canvas::Multiple(1), ..*plan.recipe() };
        let frame = noise(format.frame_bytes(plan.source()), seed);
        let run = |crop| {
            let plan = Plan::with_view(&recipe, plan.source(), View { flip: plan.flipped(), crop, canvas: None });
            tensor(&plan.unwrap(), format, &frame, Backend::best(), seed)
        };
        let (whole, Rect { x, y, size }) = (run(Some(Rect::of(plan.resized()))), plan.crop());
        let pixel = recipe.channels.count() * recipe.element.bytes();
        let rows = whole.chunks(plan.resized().width as usize * pixel).skip(y as usize).take(size.height as usize);
        let window = rows.flat_map(|row| &row[x as usize * pixel..][..size.width as usize * pixel]);
        prop_assert!(window.eq(&run(Some(plan.crop()))));
    }

    #[test]
    fn a_region_on_whole_pixels_is_a_crop(recipe in recipe(), source in size(60), flip: bool, cuts in [0..30_u32, 0..30_u32], seed: u64) {
        let recipe = Recipe { resize: Resize::Exact(Size::new(2 * source.width, 4 * source.height)), canvas: Canvas::Multiple(1), ..recipe };
        let [x, y] = [cuts[0] % source.width, cuts[1] % source.height];
        let size = Size::new(2 * (source.width - x), 4 * (source.height - y));
        let crop = Some(Rect { x: if flip { 0 } else { 2 * x }, y: 4 * y, size });
        let cropped = Plan::with_view(&recipe, source, View { flip, crop, canvas: None }).unwrap();
        let region = BBox::new(x as f32, y as f32, source.width as f32, source.height as f32);
        let shown = Plan::with_view(&Recipe { resize: Resize::Exact(size), ..recipe }, source, View { flip, ..View::WHOLE });
        let shown = shown.unwrap().showing(region).unwrap();
        let frame = noise(3 * source.area() as usize, seed);
        prop_assert!(tensor(&shown, PixelFormat::Rgb888, &frame, Backend::best(), seed) == tensor(&cropped, PixelFormat::Rgb888, &frame, Backend::SCALAR, 0));
        prop_assert_eq!(shown.to_tensor(region), cropped.to_tensor(region));
    }

    #[test]
    fn any_region_gives_the_same_bytes_on_every_back_end(
        (plan, format) in with_format(plan()), corner in [-9.0..90.0_f32, -9.0..90.0_f32], extent in [0.01..200.0_f32, 0.01..200.0_f32], seed: u64,
    ) {
        let region = BBox::new(corner[0], corner[1], corner[0] + extent[0], corner[1] + extent[1]);
        assert_all_ways_agree(&plan.showing(region).unwrap(), format, &[3], seed);
    }

    #[test]
    fn boxes_go_there_and_back(recipe in recipe(), turn in turn(), source in size(3000), flip: bool, shares in [0.0..1.0_f32, 0.0..1.0_f32, 0.0..1.0_f32, 0.0..1.0_f32]) {
        // At least a pixel wide, since inclusive corners cannot hold less.
        let span = |length: u32, start: f32, extent: f32| {
            let start = start * (length - 1) as f32;
            (start, start + 1.0 + extent * ((length - 1) as f32 - start))
        };
        let ((x1, x2), (y1, y2)) = (span(source.width, shares[0], shares[1]), span(source.height, shares[2], shares[3]));
        let recipe = Recipe { turn, ..recipe };
        let crop = matches!(recipe.resize, Resize::Cover(_)).then(|| Rect::of(recipe.resized(source)));
        let Ok(plan) = Plan::with_view(&recipe, source, View { flip, crop, canvas: None }) else { return Ok(()) };
        let back = plan.to_source(plan.to_tensor(BBox::new(x1, y1, x2, y2)).unwrap());
        // An f32 holds 24 bits of a position on the canvas.
        let canvas = f64::from(plan.canvas().width.max(plan.canvas().height));
        let [scale_x, scale_y] = plan.axis_scales();
        let tolerance = (canvas / scale_x.min(scale_y) * 2e-7).max(1e-3) as f32;
        for (found, expected) in [(back.x1, x1), (back.y1, y1), (back.x2, x2), (back.y2, y2)] {
            prop_assert!((found - expected).abs() <= tolerance, "{found} is not {expected}");
        }
    }

    #[test]
    fn wild_sizes_never_panic(recipe in recipe(), format in format(), sides in prop::array::uniform10(
        prop_oneof![0..4_u32, 0..70_000_u32, Just(MAX_SIDE), Just(u32::MAX), any::<u32>()],
    ), turn in turn(), cropped: bool, has_region: bool) {
        let size = |at: usize| Size::new(sides[at], sides[at + 1]);
        let crop = cropped.then_some(Rect { x: sides[2], y: sides[3], size: size(4) });
        let region = has_region.then_some(Rect { x: sides[9], y: sides[2], size: size(3) });
        for resize in [Resize::ShortSide { short: sides[6], max_long: None }, Resize::Fit(size(6)), Resize::Exact(size(6)), Resize::Cover(size(6))] {
            let recipe = Recipe { resize, canvas: Canvas::Multiple(sides[8]), turn, region, ..recipe };
            if let Ok(plan) = Plan::with_view(&recipe, size(0), View { flip: true, crop, canvas: None }) {
                prop_assert!(plan.tensor_bytes() as u64 <= MAX_TENSOR_BYTES);
                let needed = plan.scratch_bytes(format);
                let error = Kernel::new(&plan, format, &mut []).err();
                prop_assert!([Error::ShortScratch { needed }, Error::SmallMosaic(size(0))].map(Some).contains(&error), "{:?}", error);
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(600))]

    /// Rows of many vectors, at steps on both sides of each limit of the shuffles.
    #[test]
    fn wide_rows_give_the_same_bytes(
        recipe in recipe(), format in select(&[PixelFormat::Rgb888, PixelFormat::Bgr888]), flip: bool,
        width in 1..500_u32, step in prop_oneof![0.05..1.2_f64, 1.2..1.5, 1.5..6.0], heights in [1..6_u32, 1..9_u32], seed: u64,
    ) {
        let source = Size::new((f64::from(width) * step).ceil() as u32, heights[0]);
        let recipe = Recipe { resize: Resize::Exact(Size::new(width, heights[1])), ..recipe };
        let plan = Plan::with_view(&recipe, source, View { flip, ..View::WHOLE }).unwrap();
        assert_all_ways_agree(&plan, format, &[2], seed);
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    /// AVX-512 stores such floats past the cache.
    #[test]
    fn large_tensors_give_the_same_bytes(
        recipe in recipe(), source in size(300), width in prop_oneof![1..20_u32, 500..700_u32], group in 1..40_usize, seed: u64,
    ) {
        let pixel = 4 * recipe.channels.count() as u32;
        let height = ((1 << 20) / (width * pixel) + 1).min(60_000);
        let recipe = Recipe { resize: Resize::Exact(Size::new(width, height)), element: Element::F32, ..recipe };
        assert_all_ways_agree(&Plan::new(&recipe, source).unwrap(), PixelFormat::Rgb888, &[group], seed);
    }
}

proptest! {
    #![proptest_config(seeded(1500))]

    /// With `simd`, every other kernel runs the stages, so this sets the two passes side by side.
    #[cfg(feature = "simd")]
    #[test]
    fn a_compact_kernel_gives_the_same_bytes_or_refuses((plan, format) in with_format(plan()), seed: u64) {
        let recipe = plan.recipe();
        let least_width = if matches!(format, PixelFormat::Bayer8(_)) { 4 } else { 2 };
        let is_served = recipe.filter == Filter::BilinearU8 && recipe.element != Element::F32
            && !plan.keeps_size() && plan.source().width >= least_width
            && Size::new(2048, 2048).holds(plan.resized());
        let (mut scratch, mut compact) = (vec![0; plan.scratch_bytes(format)], vec![0_u8; plan.tensor_bytes()]);
        let kernel = Kernel::compact(&plan, format, &mut scratch);
        prop_assert_eq!(kernel.as_ref().err(), (!is_served).then_some(&Error::NotCompact));
        if let Ok(mut kernel) = kernel {
            let frame = noise(format.frame_bytes(plan.source()), seed);
            kernel.run(Rows::new(&frame), &mut compact).unwrap();
            prop_assert!(compact == tensor(&plan, format, &frame, Backend::SCALAR, seed));
        }
    }
}
