//! A model's input and outputs, as its file declares them.

use std::fmt;

use detprep_core::{Layout, Size};

use super::tflite::Tensor;
use super::{Quantisation, Refusal};
use crate::preset::ElementType;

/// An input or an output of a model.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Port {
    /// Its name, in quotes.
    pub name: String,
    /// The lengths of its axes.
    pub shape: Vec<usize>,
    /// The axes, besides the batch's, whose length is chosen when the model runs. `shape` has a
    /// placeholder for each.
    pub open_axes: Vec<usize>,
    /// Its type.
    pub element: ElementType,
    /// What its integers stand for, unless it holds floats.
    pub quantisation: Option<Quantisation>,
}

/// The image that an input is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    /// Its width and height.
    pub size: Size,
    /// 1 or 3.
    pub channels: usize,
    /// The order of its axes.
    pub layout: Layout,
}

impl Port {
    pub(super) fn new(tensor: Tensor<'_>) -> Result<Self, Refusal> {
        let element = match tensor.element {
            "float32" => ElementType::F32,
            "int8" => ElementType::I8,
            "uint8" => ElementType::U8,
            other => return Err(format!("{} is {other}, not int8, uint8 or float32", tensor.name)),
        };
        let quantisation =
            (element != ElementType::F32).then(|| tensor.quantisation()).transpose()?;
        let Tensor { name, shape, open_axes, .. } = tensor;
        Ok(Self { name, shape, open_axes, element, quantisation })
    }

    /// The image that it is, if it has the shape of one. Where both layouts fit, it is NHWC.
    pub fn image(&self) -> Option<Image> {
        let is_fixed = |axis| !self.open_axes.contains(&axis);
        let (height, width, channels, layout) = match self.shape[..] {
            [1, height, width, channels @ (1 | 3)] if is_fixed(3) => {
                (height, width, channels, Layout::Nhwc)
            }
            [1, channels @ (1 | 3), height, width] if is_fixed(1) => {
                (height, width, channels, Layout::Nchw)
            }
            _ => return None,
        };
        Some(Image { size: Size::new(width as u32, height as u32), channels, layout })
    }

    /// The image that it is when it is given one of `size`. Only its open axes follow that.
    pub(super) fn image_for(&self, size: Size) -> Option<Image> {
        let image = self.image()?;
        let [down, across] = if image.layout == Layout::Nhwc { [1, 2] } else { [2, 3] };
        let from = |axis| if self.open_axes.contains(&axis) { size } else { image.size };
        Some(Image { size: Size::new(from(across).width, from(down).height), ..image })
    }

    /// The engine's `values`, which `quantisation` explains, as bytes of the declared type.
    pub(super) fn declared(
        &self,
        values: impl Iterator<Item = i8>,
        quantisation: Quantisation,
    ) -> Vec<u8> {
        match self.element {
            ElementType::F32 => {
                values.flat_map(|value| quantisation.real(value).to_le_bytes()).collect()
            }
            ElementType::I8 => values.map(i8::cast_unsigned).collect(),
            ElementType::U8 => values.map(|value| value.abs_diff(i8::MIN)).collect(),
        }
    }

    /// The inverse of [`declared`](Self::declared).
    pub(super) fn values(&self, bytes: &[u8], quantisation: Quantisation) -> Vec<i8> {
        match self.element {
            ElementType::F32 => {
                super::flatbuffer::numbers(bytes).map(|real| quantisation.quantise(real)).collect()
            }
            ElementType::I8 => bytemuck::cast_slice(bytes).to_vec(),
            ElementType::U8 => {
                bytes.iter().map(|&byte| i8::MIN.wrapping_add_unsigned(byte)).collect()
            }
        }
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |(axis, length): (usize, &usize)| {
            if self.open_axes.contains(&axis) { "?".into() } else { length.to_string() }
        };
        let shape: Vec<_> = self.shape.iter().enumerate().map(text).collect();
        write!(f, "{} {}", shape.join("x"), format!("{:?}", self.element).to_lowercase())?;
        if let Some(Quantisation { scale, zero_point }) = self.quantisation {
            write!(f, ", scale {scale}, zero point {zero_point}")?;
        }
        write!(f, ", {}", crate::fault::printable(&self.name))
    }
}
