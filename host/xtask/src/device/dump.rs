//! What a board made of a frame, as files that LiteRT turns into each other.

use std::fs;
use std::path::Path;

use anyhow::Result;
use detprep::model::{Compiled, Port};
use detprep::preset::ElementType;
use npyz::{AutoSerialize, WriteOptions, WriterBuilder};

use super::application::Answer;

pub(super) fn write(folder: &Path, model: &Compiled, frame: &[u8], answer: &Answer) -> Result<()> {
    fs::create_dir_all(folder)?;
    fs::write(folder.join("frame.bin"), frame)?;
    save(&folder.join("input.npy"), &model.input, &model.declared_input(&answer.tensor))?;
    let outputs = model.outputs.iter().zip(model.declared_outputs(&answer.outputs));
    for (number, (port, bytes)) in outputs.enumerate() {
        save(&folder.join(format!("output-{number}.npy")), port, &bytes)?;
    }
    Ok(())
}

fn save(path: &Path, port: &Port, bytes: &[u8]) -> Result<()> {
    match port.element {
        ElementType::F32 => save_as::<f32>(path, &port.shape, bytes),
        ElementType::I8 => save_as::<i8>(path, &port.shape, bytes),
        ElementType::U8 => save_as::<u8>(path, &port.shape, bytes),
    }
}

fn save_as<T: AutoSerialize + bytemuck::Pod>(
    path: &Path,
    shape: &[usize],
    bytes: &[u8],
) -> Result<()> {
    let (shape, mut file): (Vec<_>, _) =
        (shape.iter().map(|&length| length as u64).collect(), Vec::new());
    let mut writer =
        WriteOptions::new().default_dtype().shape(&shape).writer(&mut file).begin_nd()?;
    writer.extend(bytemuck::pod_collect_to_vec::<u8, T>(bytes))?;
    writer.finish()?;
    Ok(fs::write(path, file)?)
}
