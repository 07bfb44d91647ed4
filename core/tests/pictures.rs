//! Small cases that a reader can check by eye. They pin the arithmetic.

use detprep_core::*;

const GRAY_BYTES: Recipe = Recipe {
    channels: Channels::Gray,
    element: Element::U8 { scale: 1.0, zero_point: 0 },
    ..Recipe::PLAIN
};

fn run<T: Sample>(recipe: &Recipe, format: PixelFormat, size: Size, frame: &[u8]) -> Vec<T> {
    let plan = Plan::new(recipe, size).unwrap();
    let mut scratch = vec![0; plan.scratch_bytes(format)];
    let mut tensor = vec![T::zeroed(); plan.tensor_len()];
    Kernel::new(&plan, format, &mut scratch).unwrap().run(Rows::new(frame), &mut tensor).unwrap();
    tensor
}

fn resize_row<T: Sample>(recipe: Recipe, row: &[u8], width: u32) -> Vec<T> {
    let recipe = Recipe { resize: Resize::Exact(Size::new(width, 1)), ..recipe };
    run(&recipe, PixelFormat::Gray8, Size::new(row.len() as u32, 1), row)
}

#[test]
fn doubling_samples_at_quarters_and_holds_the_edges() {
    let floats = Recipe { element: Element::F32, ..GRAY_BYTES };
    assert_eq!(resize_row::<f32>(floats, &[0, 10], 4), [0.0, 2.5, 7.5, 10.0]);
    for filter in [Filter::BilinearU8, Filter::Antialiased] {
        assert_eq!(resize_row::<u8>(Recipe { filter, ..GRAY_BYTES }, &[0, 10], 4), [0, 3, 8, 10]);
    }
}

#[test]
fn only_the_antialiased_filter_sees_every_pixel() {
    let line = [0, 0, 0, 0, 240, 0, 0, 0, 0, 0, 0, 0];
    let shrink = |filter| resize_row::<u8>(Recipe { filter, ..GRAY_BYTES }, &line, 3);
    assert_eq!(shrink(Filter::BilinearU8), [0, 0, 0]);
    assert_eq!(shrink(Filter::Antialiased), [26, 38, 0]);
}

#[test]
fn a_centred_image_has_its_odd_padding_at_the_bottom_right() {
    let recipe = Recipe {
        canvas: Canvas::Fixed(Size::new(5, 4)),
        anchor: Anchor::Center,
        fill: Fill::Level(9),
        ..GRAY_BYTES
    };
    let tensor = run::<u8>(&recipe, PixelFormat::Gray8, Size::new(2, 1), &[1, 2]);
    #[rustfmt::skip]
    assert_eq!(tensor, [
        9, 9, 9, 9, 9,
        9, 1, 2, 9, 9,
        9, 9, 9, 9, 9,
        9, 9, 9, 9, 9,
    ]);
}

#[test]
fn means_follow_the_tensors_channel_order() {
    let recipe = Recipe {
        channels: Channels::Bgr,
        mean: [1.0, 2.0, 3.0],
        deviation: [1.0, 2.0, 1.0],
        ..Recipe::PLAIN
    };
    let tensor = |layout| {
        run::<f32>(
            &Recipe { layout, ..recipe },
            PixelFormat::Rgb888,
            Size::new(2, 1),
            &[10, 20, 30, 40, 50, 60],
        )
    };
    assert_eq!(tensor(Layout::Nchw), [29.0, 59.0, 9.0, 24.0, 7.0, 37.0]);
    assert_eq!(tensor(Layout::Nhwc), [29.0, 9.0, 7.0, 59.0, 24.0, 37.0]);
}

#[test]
fn quantising_rounds_halves_away_from_zero_and_saturates() {
    let tensor = |scale| {
        let recipe = Recipe {
            mean: [100.0; 3],
            element: Element::I8 { scale, zero_point: 10 },
            ..GRAY_BYTES
        };
        run::<i8>(&recipe, PixelFormat::Gray8, Size::new(6, 1), &[0, 97, 99, 101, 103, 255])
    };
    assert_eq!(tensor(2.0), [-40, 8, 9, 11, 12, 88]);
    assert_eq!(tensor(0.5), [-128, 4, 8, 12, 16, 127]);
}

#[test]
fn a_crop_cuts_boxes_and_loses_those_outside() {
    let crop = Rect { x: 10, y: 0, size: Size::new(20, 50) };
    let plan = Plan::with_view(
        &Recipe::PLAIN,
        Size::new(50, 50),
        View { crop: Some(crop), ..View::WHOLE },
    )
    .unwrap();
    assert_eq!(plan.to_tensor(BBox::new(5.0, 1.0, 40.0, 2.0)), Some([0.0, 1.0, 20.0, 2.0]));
    assert_eq!(plan.to_tensor(BBox::new(30.0, 1.0, 40.0, 2.0)), None);
}

#[test]
fn inclusive_corners_are_never_reversed() {
    let recipe = Recipe { boxes: BoxFormat::InclusiveCorners, ..Recipe::PLAIN };
    let plan = Plan::new(&recipe, Size::new(50, 50)).unwrap();
    assert_eq!(plan.to_tensor(BBox::new(4.0, 8.0, 4.5, 20.0)), Some([4.0, 8.0, 4.0, 19.0]));
}

#[test]
fn bad_buffers_are_errors_and_the_kernel_goes_on() {
    let plan = Plan::new(&GRAY_BYTES, Size::new(4, 2)).unwrap();
    let mut scratch = vec![0; plan.scratch_bytes(PixelFormat::Gray8)];
    let mut kernel = Kernel::new(&plan, PixelFormat::Gray8, &mut scratch).unwrap();
    let (frame, mut tensor) = ([1; 12], [0_u8; 8]);
    let mut run = |rows| kernel.run(rows, &mut tensor);
    assert_eq!(run(Rows::new(&frame[..7])), Err(Error::BadRows { row_bytes: 4 }));
    assert_eq!(run(Rows::new(&frame[..6]).strided(3)), Err(Error::BadRows { row_bytes: 4 }));
    assert_eq!(run(Rows::new(&frame[..8]).strided(0)), Err(Error::BadRows { row_bytes: 4 }));
    assert_eq!(run(Rows::new(&frame[..4])), Err(Error::WrongRowCount { got: 1, expected: 2 }));
    assert_eq!(run(Rows::new(&frame)), Err(Error::WrongRowCount { got: 3, expected: 2 }));
    assert_eq!(run(Rows::new(&frame[..10]).strided(6)), Ok(()));
    let whole = Rows::new(&frame[..8]);
    assert_eq!(kernel.run(whole, &mut [0_u8; 7]), Err(Error::ShortTensor { needed: 8 }));
    assert_eq!(kernel.run(whole, &mut [0_f32; 8]), Err(Error::WrongElement));
    assert_eq!(tensor, [1; 8]);
}

#[test]
fn a_thin_image_with_no_cap_is_refused() {
    let recipe =
        Recipe { resize: Resize::ShortSide { short: 600, max_long: None }, ..Recipe::PLAIN };
    assert_eq!(
        Plan::new(&recipe, Size::new(10_000, 1)),
        Err(Error::TensorTooLarge(Size::new(6_000_000, 600)))
    );
}

#[test]
fn a_vga_frame_streams_in_12_kb() {
    for resize in [Resize::None, Resize::Fit(Size::new(256, 192)), Resize::Fit(Size::new(320, 240))]
    {
        let recipe =
            Recipe { resize, filter: Filter::BilinearU8, channels: Channels::Bgr, ..GRAY_BYTES };
        let plan = Plan::new(&recipe, Size::new(640, 480)).unwrap();
        assert!(plan.scratch_bytes(PixelFormat::Yuyv(YuvRange::Limited)) <= 12_000);
    }
}

#[test]
fn a_turn_is_clockwise_and_the_region_is_in_the_frames_own_pixels() {
    #[rustfmt::skip]
    let frame = [
        0, 1, 2, 3,
        0, 4, 5, 6,
        0, 0, 0, 0,
    ];
    let region = Some(Rect { x: 1, y: 0, size: Size::new(3, 2) });
    let tensor = |turn| {
        run::<u8>(
            &Recipe { turn, region, ..GRAY_BYTES },
            PixelFormat::Gray8,
            Size::new(4, 3),
            &frame,
        )
    };
    assert_eq!(tensor(Turn::None), [1, 2, 3, 4, 5, 6]);
    assert_eq!(tensor(Turn::Cw90), [4, 1, 5, 2, 6, 3]);
    assert_eq!(tensor(Turn::Cw180), [6, 5, 4, 3, 2, 1]);
    assert_eq!(tensor(Turn::Cw270), [3, 6, 2, 5, 1, 4]);
}

#[test]
fn boxes_come_back_as_the_sensor_sees_them_or_upright() {
    let region = Some(Rect { x: 100, y: 40, size: Size::new(60, 80) });
    let resize = Resize::Exact(Size::new(40, 30));
    let recipe = Recipe { region, turn: Turn::Cw90, resize, ..Recipe::PLAIN };
    let plan = Plan::new(&recipe, Size::new(320, 240)).unwrap();
    // The tensor's top left is the region's bottom left.
    let (corner, in_frame) = ([0.0, 0.0, 10.0, 5.0], BBox::new(100.0, 100.0, 110.0, 120.0));
    assert_eq!(plan.to_source(corner), in_frame);
    assert_eq!(plan.to_upright(corner), BBox::new(120.0, 100.0, 140.0, 110.0));
    assert_eq!(plan.upright().to_source(corner), plan.to_upright(corner));
    // The region cuts boxes both ways.
    assert_eq!(plan.to_source([-9.0, -9.0, 10.0, 5.0]), in_frame);
    assert_eq!(plan.to_tensor(BBox::new(0.0, 100.0, 110.0, 240.0)), Some(corner));
    assert_eq!(plan.to_tensor(BBox::new(0.0, 0.0, 100.0, 240.0)), None);
}

#[test]
fn cover_cuts_its_odd_pixel_from_the_right() {
    let recipe = Recipe { resize: Resize::Cover(Size::new(2, 1)), ..GRAY_BYTES };
    assert_eq!(run::<u8>(&recipe, PixelFormat::Gray8, Size::new(5, 1), &[1, 2, 3, 4, 5]), [2, 3]);
}

#[test]
fn a_bayer_pixel_takes_the_means_of_its_neighbours_and_the_edges_repeat() {
    #[rustfmt::skip]
    let frame = [
        10, 50, 20,
        60, 99, 74,
        30, 80, 43,
    ];
    let recipe = Recipe { channels: Channels::Rgb, layout: Layout::Nhwc, ..GRAY_BYTES };
    let pixels = |order| run::<u8>(&recipe, PixelFormat::Bayer8(order), Size::new(3, 3), &frame);
    assert_eq!(pixels(BayerOrder::Rggb), [26, 66, 99].repeat(9));
    assert_eq!(pixels(BayerOrder::Bggr), [99, 66, 26].repeat(9));
    assert_eq!(pixels(BayerOrder::Grbg), [65, 99, 67].repeat(9));
    assert_eq!(pixels(BayerOrder::Gbrg), [67, 99, 65].repeat(9));
}
