//! Sets up OmniVision's OV7725 sensor for 320×240 RGB565 frames.
//!
//! Registers have the names and meanings that Linux's `ov772x` driver gives them. The tuning
//! values are those that OpenMV's driver credits to OmniVision's application note.

use detprep_core::{PixelFormat, Size};
use embedded_hal::delay::DelayNs;
use embedded_hal::i2c::I2c;

/// The size of its frames.
pub const FRAME_SIZE: Size = Size::new(320, 240);

/// What the sensor delivers after [`configure`].
pub const FORMAT: PixelFormat = PixelFormat::Rgb565Be;

const ADDRESS: u8 = 0x21;
const PRODUCT_ID: u16 = 0x7721;

const PID: u8 = 0x0a;
const VER: u8 = 0x0b;
const COM7: u8 = 0x12;
const COM7_RESET: u8 = 0x80;
const COM7_QVGA_RGB565: u8 = 0x46;

const RESET_MILLISECONDS: u32 = 10;
/// Exposure and white balance need some frames to settle.
const SETTLE_MILLISECONDS: u32 = 300;

const WIDTH_BY_4: u8 = (FRAME_SIZE.width / 4) as u8;
const HEIGHT_BY_2: u8 = (FRAME_SIZE.height / 2) as u8;

/// Registers and their values, in the order of writing.
const SETTINGS: [(u8, u8); 25] = [
    // The pixel clock is the input clock times 4, over 2 × (1 + 1): 37 frames a second at 12 MHz.
    (0x0d, 0x41), // COM4
    (0x11, 0x81), // CLKRC
    // The format.
    (COM7, COM7_QVGA_RGB565),
    (0x0c, 0x00), // COM3: no flip, and the high byte first
    (0x66, 0x00), // DSP_CTRL3: no test pattern
    (0x67, 0x00), // DSP_CTRL4: not raw
    // The window on the sensor, and the output's size.
    (0x17, 0x3f),        // HSTART
    (0x18, WIDTH_BY_4),  // HSIZE
    (0x19, 0x03),        // VSTART
    (0x1a, HEIGHT_BY_2), // VSIZE
    (0x32, 0x00),        // HREF: their low bits
    (0x29, WIDTH_BY_4),  // HOUTSIZE
    (0x2c, HEIGHT_BY_2), // VOUTSIZE
    (0x2a, 0x00),        // EXHCH: their low bits
    // Tuning.
    (0x3d, 0x03), // COM12
    (0x42, 0x7f), // TGT_B: the black level
    (0x4d, 0x09), // FIXGAIN
    (0x63, 0xe0), // AWB_CTRL0
    (0x64, 0xff), // DSP_CTRL1: gamma, colour matrix and defect correction
    (0x22, 0x7f), // BDBASE: the banding filter's shortest exposure
    (0x23, 0x03), // BDSTEP: and its steps
    (0x24, 0x40), // AEW: the exposure's upper target
    (0x25, 0x30), // AEB: its lower target
    (0x26, 0xa1), // VPT: the range past which it moves fast
    (0x13, 0xff), // COM8: automatic gain, exposure and white balance, and the banding filter
];

/// Tables in consecutive registers, each with its first.
const TABLES: [(u8, &[u8]); 2] = [
    // GAM1 to GAM15, and SLOP: the gamma curve.
    (0x7e, &[12, 22, 42, 78, 97, 111, 123, 134, 142, 151, 164, 175, 197, 215, 232, 32]),
    // MTX1 to MTX6, and MTX_CTRL: the colour matrix and its signs.
    (0x94, &[0xb0, 0x9d, 0x13, 0x16, 0x7b, 0x91, 0x1e]),
];

/// Why the sensor could not be set up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Error<BusError> {
    /// A transfer failed. If it is the first, check the sensor's wiring, power and clock.
    Bus {
        /// The register that was being read or written.
        register: u8,
        /// The bus's own error.
        error: BusError,
    },
    /// A sensor with this product id answered.
    WrongSensor(u16),
    /// The sensor acknowledged its format, and then reported this one.
    WrongFormat(u8),
}

/// Identifies, resets and configures the sensor, whose input clock must be running.
pub fn configure<B: I2c>(bus: &mut B, delay: &mut impl DelayNs) -> Result<(), Error<B::Error>> {
    let id = u16::from_be_bytes([read(bus, PID)?, read(bus, VER)?]);
    if id != PRODUCT_ID {
        return Err(Error::WrongSensor(id));
    }
    write(bus, COM7, COM7_RESET)?;
    delay.delay_ms(RESET_MILLISECONDS);
    let tables =
        TABLES.into_iter().flat_map(|(first, values)| (first..).zip(values.iter().copied()));
    for (register, value) in SETTINGS.into_iter().chain(tables) {
        write(bus, register, value)?;
    }
    let format = read(bus, COM7)?;
    if format != COM7_QVGA_RGB565 {
        return Err(Error::WrongFormat(format));
    }
    delay.delay_ms(SETTLE_MILLISECONDS);
    Ok(())
}

fn write<B: I2c>(bus: &mut B, register: u8, value: u8) -> Result<(), Error<B::Error>> {
    bus.write(ADDRESS, &[register, value]).map_err(|error| Error::Bus { register, error })
}

/// Two transfers, because the sensor's bus, SCCB, is I²C without the repeated start.
fn read<B: I2c>(bus: &mut B, register: u8) -> Result<u8, Error<B::Error>> {
    let mut value = [0];
    bus.write(ADDRESS, &[register])
        .and_then(|()| bus.read(ADDRESS, &mut value))
        .map_err(|error| Error::Bus { register, error })?;
    Ok(value[0])
}
