//! What the loop tells the board about each frame.

use detprep_engine::Network;
use detprep_heads::Detection;

/// A step in the life of a frame. Each frame ends with `Detected` or `Dropped`.
pub enum Event<'a, CameraError> {
    /// The capture is about to start.
    Started,
    /// The frame has become this tensor.
    Prepared(&'a [i8]),
    /// The network has its outputs.
    Inferred(&'a Network<'a>),
    /// The frame has these objects, best first, in its own pixels.
    Detected(&'a [Detection]),
    /// The frame was given up.
    Dropped(FrameError<CameraError>),
}

/// Why a frame was dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum FrameError<CameraError> {
    /// The camera failed.
    #[error("the camera failed: {0:?}")]
    Camera(CameraError),
    /// The camera delivered nothing.
    #[error("the frame is empty")]
    Empty,
    /// The bytes are not a whole frame.
    #[error(transparent)]
    Pixels(#[from] detprep_core::Error),
    /// The JPEG could not be decoded.
    #[cfg(feature = "jpeg")]
    #[error(transparent)]
    Jpeg(#[from] detprep_core::jpeg::JpegError),
    /// The outputs do not suit the head, or have more objects than there is room for.
    #[error(transparent)]
    Head(#[from] detprep_heads::Error),
}

#[cfg(feature = "defmt")]
impl<CameraError: defmt::Format> Event<'_, CameraError> {
    /// Logs how `frame` ended.
    pub fn log(&self, frame: u32) {
        match self {
            Self::Started | Self::Prepared(_) | Self::Inferred(_) => {}
            Self::Detected(detections) => {
                defmt::info!("frame {=u32}: objects: {=usize}", frame, detections.len());
                for found in *detections {
                    defmt::info!(
                        "  class {=u32}: {} at {=f32}",
                        found.class,
                        found.bbox,
                        found.score
                    );
                }
            }
            Self::Dropped(error) => defmt::warn!("frame {=u32}: dropped: {}", frame, error),
        }
    }
}
