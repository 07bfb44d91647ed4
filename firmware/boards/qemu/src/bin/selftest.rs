//! Shows that the support library works: it does what the file `request` asks.
#![no_std]
#![no_main]
#![allow(unsafe_code)]

use core::arch::asm;

use detprep_qemu::files::{self, FileError};

detprep_qemu::main!(run);

fn run() -> Result<(), FileError> {
    match files::read(c"request", &mut [0; 16])? {
        b"panic" => panic!("as requested"),
        // SAFETY: the handler of an undefined instruction exits.
        b"fault" => unsafe {
            asm!(cfg_select! { target_arch = "arm" => "udf #0", _ => "unimp" }, options(noreturn))
        },
        b"hang" => loop {
            core::hint::spin_loop();
        },
        b"count" => {
            defmt::info!("{=u32}", detprep_qemu::count(five_hundred_nops).1);
            Ok(())
        }
        #[cfg(any(feature = "m4", feature = "m55"))]
        b"count far" => {
            let stopwatch = detprep_qemu::Stopwatch::start();
            // SAFETY: this only counts a register down.
            unsafe {
                asm!("2:", ".rept 98", "nop", ".endr", "subs {0}, #1", "bne 2b", inout(reg) 20_000_000 => _);
            }
            defmt::info!("{=u64}", stopwatch.instructions());
            Ok(())
        }
        other => files::write(c"echo", other),
    }
}

#[inline(never)]
fn five_hundred_nops() {
    // SAFETY: these instructions do nothing.
    unsafe { asm!(".rept 500", "nop", ".endr") }
}
