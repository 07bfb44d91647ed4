//! The application on emulated boards, against the same code on the host.

use detprep_core::{Rect, Size};
use detprep_tests::{can_detect, can_emulate};
use xtask::device::application::{self, Answer, BoardRun, Frame};
use xtask::device::{self, Board, Choice, Format, Photo, QVGA, Setting};

const PORTRAIT: &str = "skimage/data/astronaut.png";
const KIB: u32 = 1024;

/// The instructions that detecting takes on the portrait. Lower a figure when the code improves.
const RECORDED_INSTRUCTIONS: [(Board, u64); 3] =
    [(Board::M4, 27_190_000), (Board::M7, 27_190_000), (Board::M55, 8_180_000)];

fn ready(board: Board) -> bool {
    can_emulate(board) && can_detect()
}

fn on_board(board: Board, format: Format, frames: &[Frame]) -> BoardRun {
    application::on_board(board, &Setting::yunet(format).unwrap(), frames).unwrap()
}

fn on_host(format: Format, frames: &[Frame]) -> Vec<Option<Answer>> {
    application::on_host(&Setting::yunet(format).unwrap(), frames).unwrap()
}

fn frame(photo: &Photo, format: Format) -> Frame {
    Some(photo.frame(format).unwrap())
}

/// The portrait's face, repeated 4×3 times.
fn crowd() -> Photo {
    let head = Rect { x: 140, y: 30, size: Size::new(170, 170) };
    let head = Photo::sample(PORTRAIT).unwrap().crop(head).0;
    Photo(image::RgbImage::from_fn(4 * 170, 3 * 170, |x, y| *head.get_pixel(x % 170, y % 170)))
}

fn assert_equals_host(run: &BoardRun, format: Format, frames: &[Frame]) {
    for (number, (board, host)) in run.answers.iter().zip(on_host(format, frames)).enumerate() {
        assert!(*board == host, "{format:?} frame {number} differs from the host's");
    }
}

fn assert_within_budget(run: &BoardRun, format: Format) {
    let symbol = |name| run.elf.symbol(name).unwrap() as u32;
    let (footprint, stack) = (run.elf.footprint().unwrap(), run.costs.last().unwrap().stack);
    println!("{format:?}: {footprint:?}, {stack} bytes of stack");
    assert!((KIB..=symbol("_stack_budget")).contains(&stack), "{stack} bytes of stack");
    assert!(footprint.flash <= 512 * KIB);
    if format != Format::Jpeg {
        assert_eq!(symbol("_stack_start") - symbol("__sdata"), 256 * KIB);
        assert!(footprint.ram + stack <= 256 * KIB);
    }
}

fn every_format_equals_the_host(board: Board) {
    if !ready(board) {
        return;
    }
    let photos = [
        Photo::sample(PORTRAIT).unwrap(),
        crowd(),
        Photo::sample("skimage/data/gravel.png").unwrap(),
    ];
    for format in Format::ALL {
        let frames = photos.each_ref().map(|photo| frame(photo, format));
        let run = on_board(board, format, &frames);
        let faces = run.answers.iter().map(|answer| answer.as_ref().unwrap().detections.len());
        assert_eq!(faces.collect::<Vec<_>>(), [1, 12, 0], "{format:?}");
        assert_equals_host(&run, format, &frames);
        assert_within_budget(&run, format);
    }
}

#[test]
fn cortex_m4_equals_the_host() {
    every_format_equals_the_host(Board::M4);
}

#[test]
fn cortex_m7_equals_the_host() {
    every_format_equals_the_host(Board::M7);
}

#[test]
fn cortex_m55_equals_the_host() {
    every_format_equals_the_host(Board::M55);
}

#[test]
fn a_jpeg_of_any_usual_subsampling_fits_the_heap() {
    use jpeg_encoder::SamplingFactor::{R_4_2_0, R_4_4_0, R_4_4_4};
    if !ready(Board::M7) {
        return;
    }
    let photo = Photo::sample(PORTRAIT).unwrap().crop(Rect { x: 0, y: 0, size: QVGA });
    let frames = [R_4_2_0, R_4_4_4, R_4_4_0, R_4_2_0].map(|subsampling| {
        let mut bytes = Vec::new();
        let mut encoder = jpeg_encoder::Encoder::new(&mut bytes, 95);
        encoder.set_sampling_factor(subsampling);
        encoder.encode(&photo.0, 320, 240, jpeg_encoder::ColorType::Rgb).unwrap();
        Some(bytes)
    });
    let run = on_board(Board::M7, Format::Jpeg, &frames);
    assert!(run.answers.iter().all(Option::is_some), "{}", run.log);
    assert_equals_host(&run, Format::Jpeg, &frames);
}

#[test]
fn one_changed_byte_of_a_frame_is_noticed() {
    if !ready(Board::M4) {
        return;
    }
    let mut frames = [frame(&Photo::sample(PORTRAIT).unwrap(), Format::Rgb565)];
    let run = on_board(Board::M4, Format::Rgb565, &frames);
    frames[0].as_mut().unwrap()[100_001] ^= 0x80;
    assert!(run.answers != on_host(Format::Rgb565, &frames));
}

#[test]
fn detecting_takes_at_most_3_percent_more_instructions_than_recorded() {
    for (board, recorded) in RECORDED_INSTRUCTIONS.into_iter().filter(|&(board, _)| ready(board)) {
        let frames = [frame(&Photo::sample(PORTRAIT).unwrap(), Format::Rgb565)];
        let counted = on_board(board, Format::Rgb565, &frames).costs[0].detect;
        assert!(counted <= recorded / 100 * 103, "{board}: {counted}, up from {recorded}");
        assert!(counted >= recorded / 100 * 90, "{board}: record the new count, {counted}");
    }
}

/// One of seven ways in which a frame goes wrong.
fn damage(mut bytes: Vec<u8>, format: Format, way: usize) -> Frame {
    let length = bytes.len();
    match (way % 7, format) {
        (0, _) => return None,
        (1, _) => bytes.clear(),
        (2, _) => bytes.truncate(length / 2),
        (3, _) => bytes.truncate(length - 101),
        (4, Format::Jpeg) if way.is_multiple_of(2) => {
            // A colour profile in two parts, which would fill the heap.
            for part in [2, 1] {
                let mut segment = [b"\xff\xe2\x75\x32ICC_PROFILE\0", &[part, 2][..]].concat();
                segment.resize(2 + 0x7532, 0);
                bytes.splice(2..2, segment);
            }
        }
        (4, _) => bytes = vec![0x55; 200_000],
        (5, _) => drop(bytes.drain(..640)),
        (_, Format::Jpeg) => {
            let header = bytes.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
            bytes[header + 7] = 0x7f; // The width's high byte.
        }
        (_, _) => bytes.push(0),
    }
    Some(bytes)
}

fn a_hundred_frames_with_damaged_ones(board: Board, format: Format) {
    if !ready(board) {
        return;
    }
    let sound: Vec<_> = crowd().windows(1.5, 3).map(|photo| photo.frame(format).unwrap()).collect();
    let is_damaged = |number: usize| [0, 3, 4].contains(&(number % 10));
    let frames: Vec<_> = (0..100)
        .zip(sound.into_iter().cycle())
        .map(
            |(number, bytes)| {
                if is_damaged(number) { damage(bytes, format, number) } else { Some(bytes) }
            },
        )
        .collect();

    let run = on_board(board, format, &frames);
    for (number, answer) in run.answers.iter().enumerate() {
        let found_faces = answer.as_ref().map(|answer| !answer.detections.is_empty());
        assert_eq!(found_faces, (!is_damaged(number)).then_some(true), "frame {number}");
        assert_eq!(run.log.contains(&format!("frame {number}: dropped")), is_damaged(number));
    }
    assert_equals_host(&run, format, &frames);
    assert_within_budget(&run, format);
}

#[test]
fn damaged_raw_frames_are_dropped_and_every_sound_one_is_processed() {
    a_hundred_frames_with_damaged_ones(Board::M4, Format::Rgb565);
}

#[test]
fn damaged_jpeg_frames_are_dropped_and_every_sound_one_is_processed() {
    a_hundred_frames_with_damaged_ones(Board::M7, Format::Jpeg);
}

#[test]
fn the_stm32h743_firmware_links_with_room_for_its_stack() {
    if !ready(Board::M7) {
        return;
    }
    let footprint = device::build_stm32h743(&Choice::default()).unwrap().footprint().unwrap();
    assert!(footprint.ram + 32 * KIB <= 512 * KIB, "{footprint:?}");
    assert!(footprint.flash <= 512 * KIB, "{footprint:?}");
}
