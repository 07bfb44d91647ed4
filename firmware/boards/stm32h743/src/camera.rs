//! The sensor's frames, through the DCMI peripheral and DMA.

use detprep_app::{Camera, Encoding, ov7725};
use embassy_futures::block_on;
use embassy_stm32::dcmi::{self, Dcmi};
use embassy_stm32::{pac, peripherals};
use embassy_time::{Duration, TimeoutError, with_timeout};

/// One frame. The driver takes a snapshot into a buffer of exactly its size.
pub type Frame = [u32; ov7725::FORMAT.frame_bytes(ov7725::FRAME_SIZE) / 4];

/// A frame takes 27 ms, and may have only just started.
const TIMEOUT: Duration = Duration::from_millis(500);

pub struct DcmiCamera {
    pub dcmi: Dcmi<'static, peripherals::DCMI>,
    pub frame: &'static mut Frame,
}

#[derive(defmt::Format)]
pub enum CaptureError {
    Dcmi(dcmi::Error),
    /// No frame came, or a short one, after which the driver would wait for ever.
    Timeout,
}

impl Camera for DcmiCamera {
    type Error = CaptureError;

    fn encoding(&self) -> Encoding {
        Encoding::Raw(ov7725::FORMAT)
    }

    fn capture(&mut self, mut deliver: impl FnMut(&[u8])) -> Result<(), CaptureError> {
        match block_on(with_timeout(TIMEOUT, self.dcmi.capture(self.frame))) {
            Ok(captured) => captured.map_err(CaptureError::Dcmi)?,
            Err(TimeoutError) => {
                // An overrun ends a snapshot, and the driver then waits for the rest of the DMA
                // transfer. Its interrupt handler has left a trace: it turns off what has fired.
                let has_overrun = !pac::DCMI.ier().read().ovr_ie();
                // An abandoned capture leaves the peripheral on, and the next must start afresh.
                pac::DCMI.cr().modify(|control| {
                    control.set_capture(false);
                    control.set_enable(false);
                });
                return Err(if has_overrun {
                    CaptureError::Dcmi(dcmi::Error::Overrun)
                } else {
                    CaptureError::Timeout
                });
            }
        }
        deliver(bytemuck::cast_slice(self.frame));
        Ok(())
    }
}
