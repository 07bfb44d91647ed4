//! Runs compiled models that it reads from the host, so that a test can try many in one run.
//!
//! | File | Holds |
//! |---|---|
//! | `model-N`, `input-N` | case N, from 0 until there is none |
//! | `outputs-N` | written: the outputs, one after the other |
//! | `count-N` | written: the instructions, as a `u32` |
#![no_std]
#![no_main]

use detprep_engine::{Arena, Model, Network};
use detprep_qemu::files::{self, File, FileError, numbered};
use static_cell::ConstStaticCell;

static WORDS: ConstStaticCell<[u32; 3200 << 8]> = ConstStaticCell::new([0; _]);
static ARENA: ConstStaticCell<Arena<{ 800 << 10 }>> = ConstStaticCell::new(Arena::new());

detprep_qemu::main!(run);

fn run() -> Result<(), FileError> {
    let (words, arena) = (WORDS.take(), ARENA.take());
    for case in 0.. {
        let length = match files::read(&numbered("model", case), bytemuck::cast_slice_mut(words)) {
            Err(FileError::Open) => break,
            bytes => bytes?.len() / 4,
        };
        let mut network = defmt::unwrap!(Network::new(&Model::new(&words[..length]), &mut arena.0));
        File::open(&numbered("input", case))?.read(bytemuck::cast_slice_mut(network.input()))?;
        let ((), instructions) = detprep_qemu::count(|| network.run());
        let mut file = File::create(&numbered("outputs", case))?;
        network.outputs().try_for_each(|output| file.write(bytemuck::cast_slice(output.values)))?;
        files::write(&numbered("count", case), &instructions.to_le_bytes())?;
    }
    Ok(())
}
