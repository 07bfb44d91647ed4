//! The application on an STM32H743 with an OV7725, wired as on the OpenMV Cam H7.
//!
//! It links, and has not run on hardware.
#![no_std]
#![no_main]

mod camera;

use camera::{DcmiCamera, Frame};
use defmt_rtt as _;
use detprep_app::{App, ov7725};
use detprep_engine::Arena;
use detprep_heads::Detection;
use embassy_stm32::dcmi::{self, Dcmi};
use embassy_stm32::gpio::{Level, Output, Speed};
use embassy_stm32::i2c::I2c;
use embassy_stm32::{bind_interrupts, dma, peripherals, rcc};
use embassy_time::{Delay, Duration, block_for};
use panic_probe as _;
use static_cell::ConstStaticCell;

// `DETECTOR`, `ENCODING` and `MAX_BOXES`, which the xtask writes.
include!(env!("DETPREP_DETECTOR"));

static SCRATCH: ConstStaticCell<[u8; DETECTOR.scratch_bytes(ENCODING)]> =
    ConstStaticCell::new([0; _]);
static ARENA: ConstStaticCell<Arena<{ DETECTOR.arena_bytes() }>> =
    ConstStaticCell::new(Arena::new());
static BOXES: ConstStaticCell<[Detection; MAX_BOXES]> = ConstStaticCell::new([Detection::EMPTY; _]);
static FRAME: ConstStaticCell<Frame> = ConstStaticCell::new([0; _]);

bind_interrupts!(struct Interrupts {
    DCMI => dcmi::InterruptHandler<peripherals::DCMI>;
    DMA1_STREAM0 => dma::InterruptHandler<peripherals::DMA1_CH0>;
});

// On revision Y, reads from AXI SRAM can be corrupt unless it takes them one at a time (ES0392,
// 2.2.9). The stack and the statics are there, so this runs before any of them is touched.
#[allow(unsafe_code)]
mod erratum {
    core::arch::global_asm!(
        ".section .text.__pre_init",
        ".global __pre_init",
        ".type __pre_init, %function",
        ".thumb_func",
        "__pre_init:",
        "ldr r0, ={AXI_TARG7_FN_MOD}",
        "movs r1, #1",
        "str r1, [r0]",
        "dsb",
        "bx lr",
        ".ltorg",
        AXI_TARG7_FN_MOD = const 0x5100_8108_u32,
    );
}

#[cortex_m_rt::entry]
fn main() -> ! {
    // The data cache stays off: DMA writes the frame behind it, and the probe reads the log there.
    defmt::unwrap!(cortex_m::Peripherals::take()).SCB.enable_icache();
    let p = embassy_stm32::init(clocks());

    let mut twelve_megahertz = rcc::McoConfig::default();
    twelve_megahertz.prescaler = rcc::McoPrescaler::DIV4;
    let _sensor_clock = rcc::Mco::new(p.MCO1, p.PA8, rcc::Mco1Source::HSI48, twelve_megahertz);
    let _power_down = Output::new(p.PD7, Level::Low, Speed::Low);
    let mut not_reset = Output::new(p.PA10, Level::Low, Speed::Low);
    block_for(Duration::from_millis(10));
    not_reset.set_high();
    block_for(Duration::from_millis(10));

    let mut bus = I2c::new_blocking(p.I2C1, p.PB8, p.PB9, Default::default());
    while let Err(error) = ov7725::configure(&mut bus, &mut Delay) {
        defmt::error!("cannot set up the sensor: {}", error);
        block_for(Duration::from_secs(1));
    }

    // The default polarities are the sensor's: VSYNC high between frames, HREF low between rows.
    #[rustfmt::skip]
    let dcmi = Dcmi::new_8bit(
        p.DCMI, p.DMA1_CH0, Interrupts,
        p.PC6, p.PC7, p.PE0, p.PE1, p.PE4, p.PB6, p.PE5, p.PE6, // D0 to D7
        p.PB7, p.PA4, p.PA6, // VSYNC, HREF, PCLK
        dcmi::Config::default(),
    );
    let mut camera = DcmiCamera { dcmi, frame: FRAME.take() };
    let (scratch, arena, detections) = (SCRATCH.take(), &mut ARENA.take().0, BOXES.take());
    let mut app = App { detector: &DETECTOR, scratch, arena, detections };
    loop {
        defmt::unwrap!(app.run(&mut camera, 0..u32::MAX, |frame, event| event.log(frame)));
    }
}

/// 400 MHz from the internal oscillator, which needs no crystal and suits every chip revision.
fn clocks() -> embassy_stm32::Config {
    let mut config = embassy_stm32::Config::default();
    let clocks = &mut config.rcc;
    clocks.hsi = Some(rcc::HSIPrescaler::DIV1);
    clocks.hsi48 = Some(Default::default());
    clocks.pll1 = Some(rcc::Pll {
        source: rcc::PllSource::HSI,
        prediv: rcc::PllPreDiv::DIV4,
        mul: rcc::PllMul::MUL50,
        fracn: None,
        divp: Some(rcc::PllDiv::DIV2),
        divq: None,
        divr: None,
    });
    clocks.sys = rcc::Sysclk::PLL1_P;
    clocks.voltage_scale = rcc::VoltageScale::Scale1;
    clocks.ahb_pre = rcc::AHBPrescaler::DIV2;
    clocks.apb1_pre = rcc::APBPrescaler::DIV2;
    clocks.apb2_pre = rcc::APBPrescaler::DIV2;
    clocks.apb3_pre = rcc::APBPrescaler::DIV2;
    clocks.apb4_pre = rcc::APBPrescaler::DIV2;
    config
}
