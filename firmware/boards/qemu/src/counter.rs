//! Counts instructions. QEMU is told that each takes 128 ns, so a timer counts them exactly.
#![allow(unsafe_code)]

use core::hint::black_box;

const NANOSECONDS_PER_INSTRUCTION: u64 = 128;

/// Counts the instructions from its start. On the M0, that is up to two billion.
#[derive(Clone, Copy)]
pub struct Stopwatch {
    start: timer::Ticks,
}

impl Stopwatch {
    /// Starts counting.
    pub fn start() -> Self {
        Self { start: timer::ticks() }
    }

    /// The instructions since the start.
    pub fn instructions(self) -> u64 {
        let ticks = timer::between(self.start, timer::ticks());
        ticks * 1000 / (timer::MEGAHERTZ * NANOSECONDS_PER_INSTRUCTION)
    }
}

/// The result of `work`, and the instructions that it took.
pub fn count<T>(work: impl FnOnce() -> T) -> (T, u32) {
    let stopwatch = Stopwatch::start();
    let result = black_box(black_box(work)());
    (result, stopwatch.instructions().try_into().expect("the work is short"))
}

pub(crate) use timer::start;

/// The prescaled counter of the MPS2 and MPS3 FPGA, which runs from reset.
#[cfg(any(feature = "m4", feature = "m7", feature = "m55"))]
mod timer {
    /// That counter, and the one of seconds two words before it.
    pub type Ticks = [u32; 2];
    pub const MEGAHERTZ: u64 = if cfg!(feature = "m55") { 20 } else { 25 };
    const COUNTER: *const u32 = if cfg!(feature = "m55") { 0x4930_2018 } else { 0x4002_8018 } as _;

    pub fn start() {}

    pub fn ticks() -> Ticks {
        // SAFETY: the board has these registers, and reading them changes nothing.
        unsafe { [COUNTER.read_volatile(), COUNTER.wrapping_sub(2).read_volatile()] }
    }

    /// A large network wraps the counter, and the seconds tell how often.
    pub fn between(start: Ticks, end: Ticks) -> u64 {
        let [ticks, seconds] = [0, 1].map(|at| u64::from(end[at].wrapping_sub(start[at])));
        let roughly = seconds * MEGAHERTZ * 1_000_000;
        ticks + ((roughly + (1 << 31)).saturating_sub(ticks) >> 32 << 32)
    }
}

/// The nRF51's TIMER0.
#[cfg(feature = "m0")]
mod timer {
    pub type Ticks = u32;
    pub const MEGAHERTZ: u64 = 16;
    const TASKS_START: *mut u32 = 0x4000_8000 as _;
    const TASKS_CAPTURE: *mut u32 = 0x4000_8040 as _;
    const BITMODE: *mut u32 = 0x4000_8508 as _;
    const PRESCALER: *mut u32 = 0x4000_8510 as _;
    const CAPTURED: *const u32 = 0x4000_8540 as _;
    const BITMODE_32: u32 = 3;

    pub fn start() {
        // SAFETY: the board has these registers, and only this module uses the timer.
        unsafe {
            BITMODE.write_volatile(BITMODE_32);
            PRESCALER.write_volatile(0);
            TASKS_START.write_volatile(1);
        }
    }

    pub fn ticks() -> Ticks {
        // SAFETY: as in `start`.
        unsafe {
            TASKS_CAPTURE.write_volatile(1);
            CAPTURED.read_volatile()
        }
    }

    pub fn between(start: Ticks, end: Ticks) -> u64 {
        end.wrapping_sub(start).into()
    }
}

/// `minstret`, which QEMU gives in nanoseconds.
#[cfg(feature = "rv32")]
mod timer {
    pub type Ticks = u64;
    pub const MEGAHERTZ: u64 = 1000;

    pub fn start() {}

    pub fn ticks() -> Ticks {
        riscv::register::minstret::read64()
    }

    pub fn between(start: Ticks, end: Ticks) -> u64 {
        end - start
    }
}
