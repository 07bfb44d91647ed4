//! `.tflite` models: the recipe that one asks for, and the constant that runs it on a board.
//!
//! | File | Its job |
//! |---|---|
//! | `tflite` | the file's tensors and operators |
//! | `recipe`, `range` | a recipe completed from the input, and held against the values that it holds |
//! | `lower` | operators to the engine's layers, with packed weights, factors and tables |
//! | `schedule` | the order in which rows are made |
//! | `arena` | an address for each row |
//! | `link` | all of that as the words of [`detprep_engine::format`] |

mod arena;
mod compiled;
mod flatbuffer;
mod link;
mod lower;
mod names;
mod port;
mod program;
mod range;
mod recipe;
mod schedule;
mod tflite;

use std::path::{Path, PathBuf};

use crate::fault::printable;
use crate::preset::Change;
use crate::{Error, Preset};
use range::Range;

pub use compiled::Compiled;
pub use lower::operators;
pub use port::{Image, Port};
pub use tflite::Quantisation;

/// Why a model cannot be used, without its file's name.
type Refusal = String;

fn require(holds: bool, refusal: impl Into<Refusal>) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(refusal.into()) }
}

/// Why a model cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", printable(&format!("{}: {message}", file.display())))]
#[non_exhaustive]
pub struct ModelError {
    /// The model's file.
    pub file: PathBuf,
    /// The cause.
    pub message: String,
}

/// A `.tflite` file.
pub struct Tflite {
    file: PathBuf,
    bytes: Vec<u8>,
}

impl Tflite {
    /// Reads a file.
    pub fn read(file: &Path) -> Result<Self, ModelError> {
        let mut model = Self::from_bytes(file, Vec::new());
        let read =
            crate::store::Blob::default().read(file, crate::limits::MODEL_BYTES, &mut model.bytes);
        read.map_err(|fault| model.error(fault.message)).map(|()| model)
    }

    /// A model in memory, which errors call `name`.
    pub fn from_bytes(name: impl Into<PathBuf>, bytes: Vec<u8>) -> Self {
        Self { file: name.into(), bytes }
    }

    fn error(&self, message: Refusal) -> ModelError {
        ModelError { file: self.file.clone(), message }
    }

    /// Its input. This asks nothing of the operators, so it serves any engine.
    pub fn input(&self) -> Result<Port, ModelError> {
        let graph = tflite::Graph::new(&self.bytes);
        graph
            .and_then(|graph| Port::new(graph.tensor(graph.input()?)?))
            .map_err(|why| self.error(why))
    }

    /// The values that the input holds once it is quantised. A float model has no such range.
    fn range(&self) -> Option<Range> {
        let graph = tflite::Graph::new(&self.bytes).ok()?;
        let entry = lower::Entry::find(&graph, &graph.operators().ok()?).ok()?;
        Range::of(&graph.tensor(entry.tensor).and_then(Port::new).ok()?)
    }

    /// The image that its input is.
    pub fn image(&self) -> Result<Image, ModelError> {
        let input = self.input()?;
        let refusal = || format!("its input is {input}, which is not an image of 1 or 3 channels");
        input.image().ok_or_else(|| self.error(refusal()))
    }

    /// A recipe with the input's size, layout, type and quantisation.
    ///
    /// The rest comes from `base`, a preset's name or a file, with `changes`. It is an error for a
    /// file or a change to contradict the model. With no base, RGB is stretched to the input, and
    /// the input must hold a usual range such as 0 to 1, unless `changes` has `mean` and `deviation`.
    pub fn recipe(&self, base: Option<&Path>, changes: &[Change]) -> Result<Preset, Error> {
        Ok(self.recipe_with_notes(base, changes)?.0)
    }

    /// The [`recipe`](Self::recipe), and sentences for the user on what it assumes or clips.
    pub fn recipe_with_notes(
        &self,
        base: Option<&Path>,
        changes: &[Change],
    ) -> Result<(Preset, Vec<String>), Error> {
        recipe::complete(self, base, changes)
    }

    /// Compiles a full-int8 model for the engine.
    pub fn compile(&self) -> Result<Compiled, ModelError> {
        tflite::Graph::new(&self.bytes)
            .and_then(|graph| Compiled::new(&graph))
            .map_err(|why| self.error(why))
    }
}
