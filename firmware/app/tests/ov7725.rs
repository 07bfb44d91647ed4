//! The sensor's driver against a model of the sensor on a mock bus.

use std::cell::RefCell;

use detprep_app::ov7725::{Error, configure};
use embedded_hal::delay::DelayNs;
use embedded_hal::i2c::{ErrorKind, ErrorType, I2c, NoAcknowledgeSource, Operation};

const NO_ANSWER: ErrorKind = ErrorKind::NoAcknowledge(NoAcknowledgeSource::Address);

/// What an OV7725 does on its bus. It does not answer for a millisecond after a reset.
struct Sensor {
    registers: [u8; 256],
    selected: usize,
    busy_nanoseconds: u32,
    transfers: usize,
    failing_transfer: Option<usize>,
    ignores_writes: bool,
}

impl Sensor {
    fn new() -> Self {
        Self {
            registers: Self::after_reset(),
            selected: 0,
            busy_nanoseconds: 0,
            transfers: 0,
            failing_transfer: None,
            ignores_writes: false,
        }
    }

    /// The product id, and elsewhere a value that no setting has.
    fn after_reset() -> [u8; 256] {
        let mut registers = [0xaa; 256];
        registers[0x0a..=0x0b].copy_from_slice(&[0x77, 0x21]);
        registers
    }

    fn configure(self) -> (Result<(), Error<ErrorKind>>, Self) {
        let sensor = RefCell::new(self);
        (configure(&mut Wires(&sensor), &mut Wires(&sensor)), sensor.into_inner())
    }
}

struct Wires<'a>(&'a RefCell<Sensor>);

impl ErrorType for Wires<'_> {
    type Error = ErrorKind;
}

impl I2c for Wires<'_> {
    fn transaction(&mut self, address: u8, operations: &mut [Operation]) -> Result<(), ErrorKind> {
        let sensor = &mut *self.0.borrow_mut();
        let fails = sensor.failing_transfer == Some(sensor.transfers);
        sensor.transfers += 1;
        if fails || address != 0x21 || sensor.busy_nanoseconds > 0 {
            return Err(NO_ANSWER);
        }
        match operations {
            [Operation::Read([value])] => *value = sensor.registers[sensor.selected],
            [Operation::Write([register])] => sensor.selected = usize::from(*register),
            [Operation::Write([_, _])] if sensor.ignores_writes => {}
            [Operation::Write([0x12, 0x80..=0xff])] => {
                sensor.registers = Sensor::after_reset();
                sensor.busy_nanoseconds = 1_000_000;
            }
            [Operation::Write([register, value])] => sensor.registers[*register as usize] = *value,
            other => panic!("SCCB has no such transfer: {other:?}"),
        }
        Ok(())
    }
}

impl DelayNs for Wires<'_> {
    fn delay_ns(&mut self, nanoseconds: u32) {
        let busy = &mut self.0.borrow_mut().busy_nanoseconds;
        *busy = busy.saturating_sub(nanoseconds);
    }
}

#[test]
fn the_sensor_ends_up_in_qvga_rgb565_whatever_its_state() {
    let mut sensor = Sensor::new();
    sensor.registers[0xa6] = 0x40; // A special effect, left on by an earlier program.
    let (result, sensor) = sensor.configure();
    assert_eq!(result, Ok(()));

    let register = |address: usize| u32::from(sensor.registers[address]);
    assert_eq!(register(0xa6), 0xaa, "it was reset");
    assert_eq!(register(0x12), 0x40 | 0x04 | 0x02, "QVGA, 565, RGB");
    assert_eq!(register(0x0c) & 0xe9, 0, "no flip, swap or test pattern");
    let multiplier = [1, 4, 6, 8][register(0x0d) as usize >> 6];
    assert_eq!(multiplier, 2 * ((register(0x11) & 0x3f) + 1), "the pixel clock is the input's");
    assert_eq!(register(0x13) & 0x27, 0x27, "banding filter, gain, white balance and exposure");
    assert!(register(0x25) < register(0x24), "the exposure's targets");
    assert!((0x7e..0x8c).all(|point| register(point) < register(point + 1)), "gamma rises");
    assert_eq!(register(0x8d), (256 - register(0x8c)) * 4 / 3, "its last slope ends at white");
    assert!((0x94..=0x9a).all(|entry| register(entry) != 0xaa), "the colour matrix");
    for (width, height, low_bits) in [(0x18, 0x1a, 0x32), (0x29, 0x2c, 0x2a)] {
        assert_eq!(register(width) << 2 | register(low_bits) & 3, 320);
        assert_eq!(register(height) << 1 | register(low_bits) >> 2 & 1, 240);
    }
}

#[test]
fn a_failure_of_any_transfer_is_reported_and_ends_the_set_up() {
    let transfers = Sensor::new().configure().1.transfers;
    assert!(transfers > 20);
    for failing in 0..transfers {
        let (result, sensor) =
            Sensor { failing_transfer: Some(failing), ..Sensor::new() }.configure();
        assert!(matches!(result, Err(Error::Bus { error: NO_ANSWER, .. })), "{result:?}");
        assert_eq!(sensor.transfers, failing + 1);
    }
}

#[test]
fn another_sensor_is_refused_before_anything_is_written() {
    let mut ov7670 = Sensor::new();
    ov7670.registers[0x0a..=0x0b].copy_from_slice(&[0x76, 0x73]);
    let before = ov7670.registers;
    let (result, ov7670) = ov7670.configure();
    assert_eq!(result, Err(Error::WrongSensor(0x7673)));
    assert_eq!(ov7670.registers, before);
}

#[test]
fn a_sensor_that_ignores_its_settings_is_noticed() {
    let (result, _) = Sensor { ignores_writes: true, ..Sensor::new() }.configure();
    assert_eq!(result, Err(Error::WrongFormat(0xaa)));
}
