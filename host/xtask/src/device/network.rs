//! Runs compiled models on an emulated board, with no camera and no head.

use std::fs;
use std::time::Duration;

use anyhow::Result;
use detprep::model::Compiled;

use super::Board;

/// What a model gave.
pub struct Inference {
    /// The engine's outputs, one after the other.
    pub outputs: Vec<i8>,
    /// The instructions from the input to them.
    pub instructions: u32,
}

/// Runs each model on its input.
pub fn on_board(board: Board, cases: &[(&Compiled, &[i8])]) -> Result<Vec<Inference>> {
    let (elf, folder) = (super::build(board, "network", &["engine"])?, tempfile::tempdir()?);
    let file = |kind, case| folder.path().join(format!("{kind}-{case}"));
    for (case, (model, input)) in cases.iter().enumerate() {
        fs::write(file("model", case), bytemuck::cast_slice(model.words()))?;
        fs::write(file("input", case), bytemuck::cast_slice(input))?;
    }
    super::emulate(board, &elf, folder.path(), Duration::from_secs(600))?.success()?;
    let inference = |case| {
        let outputs = bytemuck::cast_vec(fs::read(file("outputs", case))?);
        let instructions = bytemuck::pod_read_unaligned(&fs::read(file("count", case))?);
        Ok(Inference { outputs, instructions })
    };
    (0..cases.len()).map(inference).collect()
}
