//! Building firmware and running it in QEMU or on a board.

pub mod application;
mod board;
pub mod capi;
pub mod count;
mod dump;
mod elf;
mod firmware;
mod flash;
pub mod kernel;
pub mod litert;
mod neon;
pub mod network;
pub mod own_project;
mod photo;
mod process;
mod qemu;
mod run;
mod setting;
mod toolchain;
pub mod wheels;
pub mod yunet;

pub use board::Board;
pub use elf::{Elf, Footprint};
pub use firmware::{build, build_stm32h743, lint};
pub use flash::{Flash, link_and_report};
pub use neon::test_neon;
pub use photo::{Format, Photo, QVGA};
pub use qemu::{Outcome, emulate};
pub use run::Run;
pub use setting::{Choice, HeadName, Setting};
