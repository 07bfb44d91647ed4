//! A batch as a safetensors file.

use std::io::{self, Write};

use serde_json::json;

use super::Batch;

impl Batch {
    /// Writes the batch in the safetensors format, with `classes` in its metadata.
    ///
    /// The `safetensors` crate orders the metadata at random, and equal batches must be equal files.
    pub fn write(&self, classes: &[String], to: &mut impl Write) -> io::Result<()> {
        let mut arrays = self.arrays();
        // With the widest elements first, every array is aligned.
        arrays.sort_by_key(|(_, array)| std::cmp::Reverse(array.dtype.bytes()));

        let paths: Vec<_> = self.paths.iter().map(|path| path.to_string_lossy()).collect();
        let mut header = json!({ "__metadata__": {
            "format_version": "1",
            "paths": json!(paths).to_string(),
            "image_ids": json!(self.image_ids).to_string(),
            "classes": json!(classes).to_string(),
        }});
        let mut offset = 0;
        for (name, super::array::View { dtype, shape, bytes }) in &arrays {
            header[name] = json!({ "dtype": dtype, "shape": shape, "data_offsets": [offset, offset + bytes.len()] });
            offset += bytes.len();
        }
        let mut header = header.to_string().into_bytes();
        header.resize(header.len().next_multiple_of(8), b' ');
        to.write_all(&[&(header.len() as u64).to_le_bytes(), &header[..]].concat())?;
        arrays.iter().try_for_each(|(_, array)| to.write_all(array.bytes))
    }
}
