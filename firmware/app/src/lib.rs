//! The firmware's application, which every board shares: capture a frame, prepare its tensor,
//! detect faces, and map them back to the frame.
//!
//! A board supplies a [`Camera`] and calls [`App::run`]. The host runs the same code, which is how
//! the tests know what a board must answer.
#![no_std]

mod camera;
mod event;
pub mod ov7725;
// The output of `detprep recipe yunet --rust`, which a test keeps current.
mod recipe;

#[cfg(feature = "jpeg")]
use detprep_core::jpeg;
use detprep_core::{Kernel, Plan, Rows};
use detprep_detector::{Detector, Faces, Input, Model};

pub use camera::{Camera, Encoding, FRAME_SIZE};
pub use event::{Event, FrameError};

/// The heap that a board with a JPEG camera must provide. It suits any usual subsampling.
#[cfg(feature = "jpeg")]
pub const JPEG_HEAP_BYTES: usize = jpeg::heap_bytes(FRAME_SIZE.width, jpeg::Subsampling::Vertical);

/// How a frame becomes the detector's input.
pub const PLAN: Plan = match Plan::new(&recipe::RECIPE, FRAME_SIZE) {
    Ok(plan) => plan,
    Err(_) => panic!("the recipe does not fit the camera"),
};

/// Enough for the core in any pixel format.
const SCRATCH_BYTES: usize = 12 * 1024;

/// All of the application's memory. A new one is all zeros, so a static costs no flash.
pub struct App {
    scratch: [u8; SCRATCH_BYTES],
    tensor: [i8; PLAN.tensor_len()],
    detector: Detector,
}

impl App {
    /// An application that is ready to run.
    pub const fn new() -> Self {
        Self { scratch: [0; _], tensor: [0; _], detector: Detector::new() }
    }

    /// Processes a frame for each number of `frames`, and tells `observe` how each one fares.
    ///
    /// A bad frame is dropped, and the next is processed. The only error is a pixel format that
    /// needs more scratch than there is.
    pub fn run<C: Camera>(
        &mut self,
        camera: &mut C,
        model: &Model,
        frames: impl IntoIterator<Item = u32>,
        mut observe: impl FnMut(u32, Event<'_, C::Error>),
    ) -> Result<(), detprep_core::Error> {
        let mut kernel = Kernel::new(&PLAN, camera.encoding().pixel_format(), &mut self.scratch)?;
        for frame in frames {
            observe(frame, Event::Started);
            let faces = prepare(camera, &mut kernel, &mut self.tensor).and_then(|()| {
                observe(frame, Event::Prepared(&self.tensor));
                let faces = self.detector.detect(model, &self.tensor)?;
                Ok(faces.iter().filter_map(|face| face.to_source(&PLAN)).collect::<Faces>())
            });
            match faces {
                Ok(faces) => observe(frame, Event::Detected(&faces)),
                Err(error) => observe(frame, Event::Dropped(error)),
            }
        }
        Ok(())
    }
}

impl Default for App {
    fn default() -> Self {
        Self::new()
    }
}

fn prepare<C: Camera>(
    camera: &mut C,
    kernel: &mut Kernel<'_>,
    tensor: &mut Input,
) -> Result<(), FrameError<C::Error>> {
    let encoding = camera.encoding();
    let mut outcome = Err(FrameError::Empty);
    kernel.restart();
    let deliver = |bytes: &[u8]| {
        if let Ok(()) | Err(FrameError::Empty) = outcome {
            outcome = match encoding {
                Encoding::Raw(_) => kernel.push(Rows::new(bytes), tensor).map_err(Into::into),
                #[cfg(feature = "jpeg")]
                Encoding::Jpeg => {
                    jpeg::run(kernel, bytes, JPEG_HEAP_BYTES, tensor).map_err(Into::into)
                }
            };
        }
    };
    camera.capture(deliver).map_err(FrameError::Camera)?;
    outcome?;
    if matches!(encoding, Encoding::Raw(_)) {
        kernel.finish()?;
    }
    Ok(())
}
