//! Gives frames to the firmware's application, on an emulated board or on the host.

use std::fs;
use std::time::Duration;

use anyhow::Result;
use detprep_app::{App, Camera, Encoding, Event};
use detprep_core::BBox;
use detprep_heads::Detection;

use super::setting::Room;
use super::{Board, Elf, Format, Setting};

/// The boards that can hold the application.
pub const BOARDS: [Board; 3] = [Board::M4, Board::M7, Board::M55];

/// A frame's bytes, or `None` for one that never arrives.
pub type Frame = Option<Vec<u8>>;

/// What the application made of a frame.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Answer {
    /// The engine's input.
    pub tensor: Vec<i8>,
    /// Its outputs, one after the other.
    pub outputs: Vec<i8>,
    /// The objects, in the frame's pixels.
    pub detections: Vec<Detection>,
}

/// What a frame cost on a board.
#[derive(Clone, Copy, Debug)]
pub struct Costs {
    /// Instructions from the camera's bytes to the tensor.
    pub prepare: u64,
    /// Instructions from the tensor to the outputs.
    pub network: u64,
    /// Instructions from the tensor to the boxes.
    pub detect: u64,
    /// The most bytes of stack in use since the board started.
    pub stack: u32,
}

/// What came of running the application on a board.
pub struct BoardRun {
    /// One for each frame, which is `None` if it was dropped.
    pub answers: Vec<Option<Answer>>,
    /// One for each frame that was not dropped.
    pub costs: Vec<Costs>,
    /// The board's log.
    pub log: String,
    /// The firmware.
    pub elf: Elf,
}

/// Builds the application for `board`, and runs it in QEMU.
pub fn on_board(board: Board, setting: &Setting, frames: &[Frame]) -> Result<BoardRun> {
    check_room(board, setting)?;
    let elf = super::firmware::build_application(board, setting)?;
    let folder = tempfile::tempdir()?;
    let file = |kind, frame| folder.path().join(format!("{kind}-{frame}"));
    fs::write(folder.path().join("frames"), u32::try_from(frames.len())?.to_le_bytes())?;
    for (number, frame) in frames.iter().enumerate() {
        if let Some(bytes) = frame {
            fs::write(file("frame", number), bytes)?;
        }
    }

    let seconds_a_frame = 5 + setting.compiled.multiply_adds / 4_000_000;
    let limit = Duration::from_secs(60 + seconds_a_frame * frames.len() as u64);
    let log = super::emulate(board, &elf, folder.path(), limit)?.success()?;

    let mut run = BoardRun { answers: vec![None; frames.len()], costs: Vec::new(), log, elf };
    for number in (0..frames.len()).filter(|&number| file("boxes", number).exists()) {
        let read = |kind| fs::read(file(kind, number));
        let detection = |[x1, y1, x2, y2, score, class]: [f32; 6]| Detection {
            bbox: BBox::new(x1, y1, x2, y2),
            score,
            class: class.to_bits(),
        };
        run.answers[number] = Some(Answer {
            tensor: bytemuck::cast_vec(read("tensor")?),
            outputs: bytemuck::cast_vec(read("outputs")?),
            detections: bytemuck::pod_collect_to_vec(&read("boxes")?)
                .into_iter()
                .map(detection)
                .collect(),
        });
        let [prepare, network, decode, stack]: [u64; 4] =
            bytemuck::pod_read_unaligned(&read("costs")?);
        run.costs.push(Costs { prepare, network, detect: network + decode, stack: stack as u32 });
    }
    Ok(run)
}

/// The memory maps are in `firmware/boards/qemu/memory`.
fn check_room(board: Board, setting: &Setting) -> Result<()> {
    let (pixels, heap) = (setting.frame.area() as usize, setting.detector().jpeg_heap_bytes());
    let (code, camera) = match setting.format {
        Format::Jpeg => (384 << 10, pixels + heap),
        _ => (128 << 10, 32 * setting.frame.width as usize),
    };
    let flash = if board == Board::M55 { 8 << 20 } else { (4 << 20) - code };
    let room = Room { flash, ram: (4 << 20) - (72 << 10) };
    setting.check_room(&format!("emulated {board}"), room, camera)
}

/// Runs the application here, with the engine's scalar loops. A dropped frame gives `None`.
pub fn on_host(setting: &Setting, frames: &[Frame]) -> Result<Vec<Option<Answer>>> {
    let (detector, encoding) = (setting.detector(), setting.format.encoding());
    let (mut answers, mut answer) = (Vec::new(), Answer::default());
    let observe = |_, event: Event<'_, Missing>| match event {
        Event::Started => {}
        Event::Prepared(tensor) => answer.tensor = tensor.to_vec(),
        Event::Inferred(network) => {
            answer.outputs = network.outputs().flat_map(|output| output.values).copied().collect();
        }
        Event::Detected(found) => {
            answers.push(Some(Answer { detections: found.to_vec(), ..answer.clone() }))
        }
        Event::Dropped(_) => answers.push(None),
    };
    let mut app = App {
        detector: &detector,
        scratch: &mut vec![0; detector.scratch_bytes(encoding)],
        arena: &mut vec![0; detector.arena_bytes()],
        detections: &mut vec![Detection::EMPTY; setting.max_boxes],
    };
    app.run(&mut Playback { encoding, frames: frames.iter() }, 0..frames.len() as u32, observe)?;
    Ok(answers)
}

struct Playback<'a> {
    encoding: Encoding,
    frames: std::slice::Iter<'a, Frame>,
}

struct Missing;

impl Camera for Playback<'_> {
    type Error = Missing;

    fn encoding(&self) -> Encoding {
        self.encoding
    }

    fn capture(&mut self, deliver: impl FnMut(&[u8])) -> Result<(), Missing> {
        self.frames.next().and_then(Option::as_deref).map(deliver).ok_or(Missing)
    }
}
