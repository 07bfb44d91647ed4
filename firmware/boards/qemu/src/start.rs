//! How a program starts and ends.
#![allow(unsafe_code)]

#[cfg(target_arch = "arm")]
use cortex_m as _; // The logger needs its critical section.
use defmt_semihosting as _;
use semihosting::process::exit;

#[cfg(target_arch = "arm")]
pub use cortex_m_rt::entry;
#[cfg(target_arch = "riscv32")]
pub use riscv_rt::entry;

/// Makes a `fn() -> Result<(), impl defmt::Format>` the program.
#[macro_export]
macro_rules! main {
    ($program:path) => {
        #[$crate::entry]
        fn main() -> ! {
            $crate::run($program)
        }
    };
}

/// The JPEG decoder's heap, which [`heap!`] fills.
#[cfg(feature = "jpeg")]
#[global_allocator]
pub static HEAP: embedded_alloc::LlffHeap = embedded_alloc::LlffHeap::empty();

/// Gives the program a heap of this many bytes. It must come before anything allocates.
#[macro_export]
macro_rules! heap {
    ($bytes:expr) => {
        use $crate::HEAP;
        #[allow(unsafe_code)]
        // SAFETY: nothing has allocated yet, and the macro refuses to run twice.
        unsafe {
            embedded_alloc::init!(HEAP, $bytes);
        }
    };
}

/// Runs `program` and leaves QEMU with its outcome. [`main!`] calls this.
pub fn run<E: defmt::Format>(program: fn() -> Result<(), E>) -> ! {
    crate::counter::start();
    match program() {
        Ok(()) => exit(0),
        Err(error) => fail(error),
    }
}

fn fail(reason: impl defmt::Format) -> ! {
    defmt::error!("{}", reason);
    exit(1)
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo<'_>) -> ! {
    fail(defmt::Display2Format(info))
}

#[cfg(target_arch = "arm")]
#[cortex_m_rt::exception]
unsafe fn HardFault(frame: &cortex_m_rt::ExceptionFrame) -> ! {
    defmt::error!("hard fault at {=u32:#010x}", frame.pc());
    exit(1)
}

#[cfg(target_arch = "riscv32")]
#[unsafe(export_name = "ExceptionHandler")]
extern "C" fn exception(_: &riscv_rt::TrapFrame) -> ! {
    defmt::error!("hard fault at {=usize:#010x}", riscv::register::mepc::read());
    exit(1)
}

/// The most bytes of stack that have been in use, found from the paint that start-up put on it.
#[cfg(target_arch = "arm")]
pub fn stack_high_water() -> u32 {
    unsafe extern "C" {
        static _stack_end: u32;
        static _stack_start: u32;
    }
    let (mut word, top) = (&raw const _stack_end, &raw const _stack_start);
    // SAFETY: the linker script puts aligned RAM between the two symbols.
    while word < top && unsafe { word.read_volatile() } == cortex_m_rt::STACK_PAINT_VALUE {
        word = word.wrapping_add(1);
    }
    (top.addr() - word.addr()) as u32
}
