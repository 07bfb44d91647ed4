//! The firmware's application, which every board shares: capture a frame, prepare its tensor, run
//! a network on it, and map what that finds back to the frame.
//!
//! A board supplies a [`Detector`], memory and a [`Camera`], and calls [`App::run`]. The host runs
//! the same code, which is how the tests know what a board must answer.
#![no_std]

mod camera;
mod detector;
mod event;
pub mod ov7725;

#[cfg(feature = "jpeg")]
use detprep_core::jpeg;
use detprep_core::{Kernel, Rows};
use detprep_engine::{Network, ShortArena};
use detprep_heads::Detection;

pub use camera::{Camera, Encoding};
pub use detector::Detector;
pub use event::{Event, FrameError};

/// A detector, and the memory that it works in.
pub struct App<'a> {
    /// What is done to each frame.
    pub detector: &'a Detector<'a>,
    /// [`Detector::scratch_bytes`] for the core.
    pub scratch: &'a mut [u8],
    /// The model's arena.
    pub arena: &'a mut [i8],
    /// Room for a frame's objects. A frame with more is dropped.
    pub detections: &'a mut [Detection],
}

/// Why an [`App`] cannot start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum SetupError {
    /// The scratch is too small for the camera's format.
    #[error(transparent)]
    Scratch(#[from] detprep_core::Error),
    /// The arena is too small for the model.
    #[error(transparent)]
    Arena(#[from] ShortArena),
}

impl App<'_> {
    /// Processes a frame for each number of `frames`, and tells `observe` how each one fares.
    ///
    /// A bad frame is dropped, and the next is processed.
    pub fn run<C: Camera>(
        &mut self,
        camera: &mut C,
        frames: impl IntoIterator<Item = u32>,
        mut observe: impl FnMut(u32, Event<'_, C::Error>),
    ) -> Result<(), SetupError> {
        let Detector { model, plan, head } = self.detector;
        let mut kernel = Kernel::new(plan, camera.encoding().pixel_format(), self.scratch)?;
        let mut network = Network::new(model, self.arena)?;
        for frame in frames {
            observe(frame, Event::Started);
            let found =
                prepare(camera, &mut kernel, self.detector, network.input()).and_then(|()| {
                    observe(frame, Event::Prepared(network.input()));
                    network.run();
                    observe(frame, Event::Inferred(&network));
                    let Some(head) = head else { return Ok(&[][..]) };
                    Ok(network.decode(head, plan, self.detections)?)
                });
            observe(frame, found.map_or_else(Event::Dropped, Event::Detected));
        }
        Ok(())
    }
}

fn prepare<C: Camera>(
    camera: &mut C,
    kernel: &mut Kernel<'_>,
    #[cfg_attr(not(feature = "jpeg"), expect(unused))] detector: &Detector<'_>,
    tensor: &mut [i8],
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
                    jpeg::run(kernel, bytes, detector.jpeg_heap_bytes(), tensor).map_err(Into::into)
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
