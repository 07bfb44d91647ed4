//! The core alone: it plans and runs each order of the host, and counts the instructions.
#![no_std]
#![no_main]

mod protocol;

use detprep_core::{Backend, Kernel, Plan, Rows};
use detprep_qemu::count;
use detprep_qemu::files::{File, FileError};
use protocol::{GUARD_BYTES, Order, Report, UNWRITTEN};

/// Room for the tensor, the scratch and one strip.
const MEMORY_WORDS: usize = if cfg!(feature = "m0") { 10 << 10 } else { 4000 << 10 } / 4;
const MESSAGE_BYTES: usize = 192;

#[derive(defmt::Format)]
enum Failure {
    File(FileError),
    Core(detprep_core::Error),
    BadMessage,
    NoSuchBackend,
    TooLargeForTheBoardsMemory,
}

detprep_qemu::main!(run);

fn run() -> Result<(), Failure> {
    let mut orders = File::open(c"orders").map_err(Failure::File)?;
    let mut reports = File::create(c"reports").map_err(Failure::File)?;
    let mut memory = [0_u32; MEMORY_WORDS];
    loop {
        let mut buffer = [0; MESSAGE_BYTES];
        let message = receive(&mut orders, &mut &mut buffer[..])?;
        if message.is_empty() {
            return Ok(());
        }
        let order = postcard::from_bytes(message).map_err(|_| Failure::BadMessage)?;
        let (report, tensor) = fulfil(&order, &mut orders, bytemuck::cast_slice_mut(&mut memory))?;
        defmt::info!(
            "{} to {=usize} bytes in {=u32} instructions",
            order.source,
            tensor.len() - GUARD_BYTES,
            report.frame
        );
        send(
            &mut reports,
            postcard::to_slice(&report, &mut buffer).map_err(|_| Failure::BadMessage)?,
        )?;
        send(&mut reports, tensor)?;
    }
}

fn fulfil<'a>(
    order: &Order<'_>,
    orders: &mut File,
    mut memory: &'a mut [u8],
) -> Result<(Report, &'a [u8]), Failure> {
    let backend = Backend::available().find(|backend| backend.name() == order.backend);
    let backend = backend.ok_or(Failure::NoSuchBackend)?;
    let (plan, planning) = count(|| Plan::with_view(&order.recipe, order.source, order.view));
    let plan = plan.map_err(Failure::Core)?;

    let tensor_skew = if order.recipe.element.bytes() == 1 { order.skew } else { 0 };
    let tensor = take(&mut memory, tensor_skew, plan.tensor_bytes() + GUARD_BYTES)?;
    let scratch_bytes = plan.scratch_bytes(order.format);
    let scratch = take(&mut memory, order.skew, scratch_bytes)?;
    tensor.fill(UNWRITTEN);
    scratch.fill(UNWRITTEN);
    take(&mut memory, order.skew, 0)?;

    let (kernel, filling) = count(|| Kernel::with_backend(&plan, order.format, scratch, backend));
    let mut kernel = kernel.map_err(Failure::Core)?;
    let mut frame = 0;
    for _ in 0..order.strips {
        // Each strip overwrites the last, as a camera's would.
        let mut room = &mut *memory;
        let (pixels, chroma) = (receive(orders, &mut room)?, receive(orders, &mut room)?);
        let rows = Rows::with_chroma(pixels, chroma);
        let rows = order.stride.map_or(rows, |stride| rows.strided(stride));
        let (pushed, instructions) = count(|| kernel.push(rows, tensor));
        pushed.map_err(Failure::Core)?;
        frame += instructions;
    }
    let (finished, instructions) = count(|| kernel.finish());
    finished.map_err(Failure::Core)?;

    let boxes = plan.to_tensor(order.bbox).map(|there| (there, plan.to_source(there)));
    Ok((
        Report { boxes, scratch_bytes, setup: planning + filling, frame: frame + instructions },
        tensor,
    ))
}

/// Splits `len` bytes off `memory`, which start `skew` bytes past a word boundary.
fn take<'a>(memory: &mut &'a mut [u8], skew: usize, len: usize) -> Result<&'a mut [u8], Failure> {
    let start = memory.as_ptr().align_offset(4) + skew;
    let part = memory.split_off_mut(..start + len).ok_or(Failure::TooLargeForTheBoardsMemory)?;
    Ok(&mut part[start..])
}

/// Reads the next message into the start of `room`, and splits it off.
fn receive<'a>(file: &mut File, room: &mut &'a mut [u8]) -> Result<&'a [u8], Failure> {
    let mut len = [0; 4];
    file.read(&mut len).map_err(Failure::File)?;
    let message = room.split_off_mut(..u32::from_le_bytes(len) as usize);
    let message = message.ok_or(Failure::TooLargeForTheBoardsMemory)?;
    file.read(message).map_err(Failure::File)?;
    Ok(message)
}

fn send(file: &mut File, message: &[u8]) -> Result<(), Failure> {
    file.write(&(message.len() as u32).to_le_bytes()).map_err(Failure::File)?;
    file.write(message).map_err(Failure::File)
}
