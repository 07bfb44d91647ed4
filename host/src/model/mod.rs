//! `.tflite` models: the recipe that one asks for, and the constant that runs it on a board.
//!
//! | File | Its job |
//! |---|---|
//! | `tflite` | the file's tensors and operators |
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
mod recipe;
mod schedule;
mod tflite;

use std::path::{Path, PathBuf};

use crate::fault::printable;
use crate::preset::{Change, presets};
use crate::{Error, Preset};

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
        let read = crate::file::read(file, crate::limits::MODEL_BYTES, &mut model.bytes);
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

    /// The input once it is quantised, whose range shows what the model was calibrated on.
    fn calibrated(&self) -> Option<Port> {
        let graph = tflite::Graph::new(&self.bytes).ok()?;
        let entry = lower::Entry::find(&graph, &graph.operators().ok()?).ok()?;
        graph.tensor(entry.tensor).and_then(Port::new).ok()
    }

    /// Refuses a `mean` and `deviation` whose values the model's input was not calibrated for.
    pub fn check_range(&self, preset: &Preset) -> Result<(), ModelError> {
        let checked = self.calibrated().map(|input| recipe::check_range(&input, &preset.recipe()));
        checked.unwrap_or(Ok(())).map_err(|why| self.error(why))
    }

    /// The image that its input is.
    pub fn image(&self) -> Result<Image, ModelError> {
        recipe::image(&self.input()?).map_err(|why| self.error(why))
    }

    /// A recipe with the input's size, layout, type and quantisation.
    ///
    /// The rest comes from `base`, a preset's name or a file, with `changes`. It is an error for a
    /// file or a change to contradict the model. With no base, RGB is stretched to the input.
    pub fn recipe(&self, base: Option<&Path>, changes: &[Change]) -> Result<Preset, Error> {
        let input = self.input()?;
        let mut stated: Vec<_> = changes.iter().map(|(key, _)| key.clone()).collect();
        let preset = match base {
            Some(base) => {
                if presets().all(|(name, _)| base.as_os_str() != name) {
                    stated.extend(recipe::stated_in(base));
                }
                Preset::load(base)?
            }
            None => {
                recipe::plain(self.image()?, self.calibrated()).map_err(|why| self.error(why))?
            }
        };
        let preset = preset.with(changes.iter().cloned())?;
        self.check_range(&preset)?;
        Ok(recipe::fit(&input, preset, &stated).map_err(|why| self.error(why))?)
    }

    /// Compiles a full-int8 model for the engine.
    pub fn compile(&self) -> Result<Compiled, ModelError> {
        tflite::Graph::new(&self.bytes)
            .and_then(|graph| Compiled::new(&graph))
            .map_err(|why| self.error(why))
    }
}
