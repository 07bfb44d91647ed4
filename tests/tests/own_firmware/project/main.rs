//! The rest of a user's firmware, around the `detector.rs` of the docs. It is built only as part of
//! the project that the test generates.
//!
//! It reads the files `frame` and `graphs` from the host, and writes a file for each result.
#![no_std]
#![no_main]

mod detector;
mod jobs;

use detprep_engine::{Model, Network};
use detprep_heads::Detection;
use semihosting::fs::File;
use semihosting::io::{Read, Write};
use semihosting::println;
use semihosting::process::exit;
use static_cell::ConstStaticCell;

static FRAME: ConstStaticCell<[u8; 320 * 240 * 2]> = ConstStaticCell::new([0; _]);
static WORDS: ConstStaticCell<[u32; 1 << 18]> = ConstStaticCell::new([0; _]);
static MEMORY: ConstStaticCell<[u8; 1 << 20]> = ConstStaticCell::new([0; _]);

#[cortex_m_rt::entry]
fn main() -> ! {
    detect();
    println!("{}", stack_bytes());

    let memory = MEMORY.take();
    let mut tensors = File::create(c"tensors").unwrap();
    jobs::run_all(memory, |tensor| tensors.write_all(tensor).unwrap());
    run_graphs(bytemuck::cast_slice_mut(memory));
    exit(0)
}

#[inline(never)]
fn detect() {
    let (frame, mut room) = (FRAME.take(), [Detection::EMPTY; 32]);
    File::open(c"frame").unwrap().read_exact(frame).unwrap();
    let mut detector = detector::Detector::take().unwrap();
    let mut file = File::create(c"boxes").unwrap();
    for Detection { bbox, score, .. } in detector.detect(frame, &mut room).unwrap() {
        let numbers = [bbox.x1, bbox.y1, bbox.x2, bbox.y2, *score];
        file.write_all(bytemuck::cast_slice(&numbers)).unwrap();
    }
    write_outputs(&detector.network, &mut File::create(c"outputs").unwrap());
}

/// `graphs` has a model's length in words, the model and its input, over and over, and then a 0.
fn run_graphs(arena: &mut [i8]) {
    let (words, mut graphs) = (WORDS.take(), File::open(c"graphs").unwrap());
    let mut answers = File::create(c"answers").unwrap();
    loop {
        let mut length = [0; 4];
        graphs.read_exact(&mut length).unwrap();
        let words = &mut words[..usize::from_le_bytes(length)];
        if words.is_empty() {
            return;
        }
        graphs.read_exact(bytemuck::cast_slice_mut(words)).unwrap();
        let mut network = Network::new(&Model::new(words), arena).unwrap();
        graphs.read_exact(bytemuck::cast_slice_mut(network.input())).unwrap();
        network.run();
        write_outputs(&network, &mut answers);
    }
}

fn write_outputs(network: &Network<'_>, file: &mut File) {
    for output in network.outputs() {
        file.write_all(bytemuck::cast_slice(output.values)).unwrap();
    }
}

/// The most stack that has been in use, found from the paint that start-up put on it.
fn stack_bytes() -> usize {
    unsafe extern "C" {
        static _stack_end: u32;
        static _stack_start: u32;
    }
    let (mut word, top) = (&raw const _stack_end, &raw const _stack_start);
    // SAFETY: the linker script puts aligned RAM between the two symbols.
    while word < top && unsafe { word.read_volatile() } == cortex_m_rt::STACK_PAINT_VALUE {
        word = word.wrapping_add(1);
    }
    top.addr() - word.addr()
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo<'_>) -> ! {
    println!("{info}");
    exit(1)
}

#[cortex_m_rt::exception]
unsafe fn HardFault(frame: &cortex_m_rt::ExceptionFrame) -> ! {
    println!("hard fault at {:#010x}", frame.pc());
    exit(1)
}
