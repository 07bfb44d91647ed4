//! The application, with a camera that reads its frames from the host.
//!
//! | File | Holds |
//! |---|---|
//! | `frames` | how many there are, as a `u32` |
//! | `frame-N` | frame N, as the camera would deliver it |
//! | `tensor-N`, `outputs-N` | written: the network's input, and its outputs one after the other |
//! | `boxes-N` | written: `x1, y1, x2, y2, score` as `f32` and the class as `u32`, for each |
//! | `costs-N` | written: instructions to prepare, infer and decode, and bytes of stack, as `u64` |
#![no_std]
#![no_main]

use detprep_app::{App, Camera, Encoding, Event, SetupError};
use detprep_engine::Arena;
use detprep_heads::Detection;
use detprep_qemu::files::{self, File, FileError, numbered};
use detprep_qemu::{Stopwatch, stack_high_water};
use static_cell::ConstStaticCell;

// `DETECTOR`, `ENCODING` and `MAX_BOXES`, which the xtask writes.
include!(env!("DETPREP_DETECTOR"));

/// Frames pass through in strips of 16 rows. A JPEG is held whole, in a little over a byte a pixel.
const BUFFER_BYTES: usize = match ENCODING {
    Encoding::Raw(format) => 16 * format.row_bytes(DETECTOR.frame().width),
    #[cfg(feature = "jpeg")]
    Encoding::Jpeg => DETECTOR.frame().area() as usize + 5 * 1024,
};

static SCRATCH: ConstStaticCell<[u8; DETECTOR.scratch_bytes(ENCODING)]> =
    ConstStaticCell::new([0; _]);
static ARENA: ConstStaticCell<Arena<{ DETECTOR.arena_bytes() }>> =
    ConstStaticCell::new(Arena::new());
static BOXES: ConstStaticCell<[Detection; MAX_BOXES]> = ConstStaticCell::new([Detection::EMPTY; _]);
static BUFFER: ConstStaticCell<[u8; BUFFER_BYTES]> = ConstStaticCell::new([0; _]);

detprep_qemu::main!(run);

fn run() -> Result<(), SetupError> {
    #[cfg(feature = "jpeg")]
    detprep_qemu::heap!(DETECTOR.jpeg_heap_bytes());
    let mut frames = [0; 4];
    files::read(c"frames", &mut frames).expect("the host says how many frames there are");
    let mut camera = HostCamera { next_frame: 0, buffer: BUFFER.take() };
    let mut recorder = Recorder { stopwatch: Stopwatch::start(), prepare: 0, infer: 0 };
    let (scratch, arena, detections) = (SCRATCH.take(), &mut ARENA.take().0, BOXES.take());
    let mut app = App { detector: &DETECTOR, scratch, arena, detections };
    app.run(&mut camera, 0..u32::from_le_bytes(frames), |frame, event| {
        recorder.record(frame, &event).expect("the host takes the results");
    })
}

struct HostCamera {
    next_frame: u32,
    buffer: &'static mut [u8],
}

impl Camera for HostCamera {
    type Error = FileError;

    fn encoding(&self) -> Encoding {
        ENCODING
    }

    fn capture(&mut self, mut deliver: impl FnMut(&[u8])) -> Result<(), FileError> {
        let name = numbered("frame", self.next_frame);
        self.next_frame += 1;
        if !matches!(ENCODING, Encoding::Raw(_)) {
            return files::read(&name, self.buffer).map(deliver);
        }
        let mut file = File::open(&name)?;
        let size = file.size()?;
        for start in (0..size).step_by(BUFFER_BYTES) {
            let strip = &mut self.buffer[..BUFFER_BYTES.min(size - start)];
            file.read(strip)?;
            deliver(strip);
        }
        Ok(())
    }
}

/// Logs each frame, and writes its results and costs to the host.
struct Recorder {
    stopwatch: Stopwatch,
    prepare: u64,
    infer: u64,
}

impl Recorder {
    fn record(&mut self, frame: u32, event: &Event<'_, FileError>) -> Result<(), FileError> {
        let instructions = self.stopwatch.instructions();
        let create = |kind| File::create(&numbered(kind, frame));
        event.log(frame);
        match event {
            Event::Started | Event::Dropped(_) => {}
            Event::Prepared(tensor) => {
                self.prepare = instructions;
                create("tensor")?.write(bytemuck::cast_slice(tensor))?;
            }
            Event::Inferred(network) => {
                self.infer = instructions;
                let mut file = create("outputs")?;
                network
                    .outputs()
                    .try_for_each(|output| file.write(bytemuck::cast_slice(output.values)))?;
            }
            Event::Detected(detections) => {
                let mut file = create("boxes")?;
                for &Detection { bbox, score, class } in *detections {
                    file.write(bytemuck::bytes_of(&[bbox.x1, bbox.y1, bbox.x2, bbox.y2, score]))?;
                    file.write(&class.to_le_bytes())?;
                }
                let costs = [self.prepare, self.infer, instructions, stack_high_water().into()];
                create("costs")?.write(bytemuck::bytes_of(&costs))?;
            }
        }
        self.stopwatch = Stopwatch::start();
        Ok(())
    }
}
