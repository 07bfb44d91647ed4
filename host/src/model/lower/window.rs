//! Where a kernel falls on its input.

use detprep_engine::format::{Kind, Window};

use super::{Lowering, OperatorContext};
use crate::model::program::{Layer, Reads, Value};
use crate::model::{Refusal, require};

/// The largest stride, and the most pixels that a kernel spans.
const MAX_STEP: i32 = 1 << 10;

/// An image with zeros around it. Each pair is down and across.
#[derive(Clone)]
pub(super) struct Padded {
    pub image: Value,
    /// Its shape with them.
    pub shape: Vec<usize>,
    pub before: [usize; 2],
}

/// A window, and the rows that it reads.
pub(super) struct Placed {
    pub window: Window,
    /// What the padding holds.
    pub padding: i32,
    is_padded: bool,
    reads: Reads,
}

impl Padded {
    pub fn none(image: Value) -> Self {
        Self { shape: image.shape.clone(), image, before: [0, 0] }
    }
}

impl OperatorContext<'_> {
    /// The options across and down from `field` on, as down and across.
    pub(super) fn pair(&self, field: usize, default: i32) -> Result<[usize; 2], Refusal> {
        let pair = [self.option(field + 1, default)?, self.option(field, default)?];
        let is_valid = pair.iter().all(|step| (1..=MAX_STEP).contains(step));
        require(is_valid, format!("{pair:?} is no stride, dilation or size"))?;
        Ok(pair.map(|step| step as usize))
    }
}

impl Lowering<'_> {
    /// `input`, or what it pads with zeros. A convolution pads for nothing.
    pub(super) fn unpadded(&self, input: Value) -> Padded {
        let is_same = |padded: &&Padded| {
            padded.shape == input.shape && padded.image.quantisation == input.quantisation
        };
        self.paddings
            .get(&input.node)
            .filter(is_same)
            .cloned()
            .unwrap_or_else(|| Padded::none(input))
    }

    /// Places the kernel of an operator whose first options are its padding and strides.
    pub(super) fn place(
        &mut self,
        site: &OperatorContext<'_>,
        input: &Padded,
        size: [usize; 2],
        dilation: [usize; 2],
        outputs: usize,
    ) -> Result<Placed, Refusal> {
        let (&[1, height, width, channels], &[_, full_height, full_width, _]) =
            (&input.image.shape[..], &input.shape[..])
        else {
            return Err(format!("its input is {:?}, not one image", input.shape));
        };
        let (is_same, stride) = (site.option(0, 0_i8)? == 0, site.pair(1, 0)?);
        let reaches = [0, 1].map(|axis| (size[axis] - 1) * dilation[axis] + 1);
        let is_small = reaches.iter().all(|&reach| reach <= MAX_STEP as usize);
        require(
            is_small,
            format!("a kernel that spans {reaches:?} is past the limit of {MAX_STEP}"),
        )?;
        // On each axis: the outputs, the padded length that they read, and the padding before.
        let [(rows, padded_rows, top), (columns, _, left)] = [0, 1].map(|axis| {
            let (length, reach) = ([full_height, full_width][axis], reaches[axis]);
            let places = if is_same { length } else { (length + 1).saturating_sub(reach) };
            let count = places.div_ceil(stride[axis]);
            let needed = count.saturating_sub(1) * stride[axis] + reach;
            (count, needed, input.before[axis] + needed.saturating_sub(length) / 2)
        });
        site.expect_shape(&[1, rows, columns, outputs])?;
        self.spend(0, padded_rows * size_of::<Option<usize>>())?;

        let end = (left + width + 1).saturating_sub(reaches[1]).div_ceil(stride[1]).min(columns);
        let narrow = |pair: [usize; 2]| pair.map(|number| number as u32);
        let window = Window {
            size: narrow(size),
            stride: narrow(stride),
            dilation: narrow(dilation),
            left: left as u32,
            width: width as u32,
            channels: channels as u32,
            inner: narrow([left.div_ceil(stride[1]).min(end), end]),
        };
        let bytes = width * channels;
        let offset =
            |row: usize| row.checked_sub(top).filter(|&row| row < height).map(|row| row * bytes);
        let reads = Reads {
            node: input.image.node,
            offsets: (0..padded_rows).map(offset).collect(),
            bytes,
        };
        Ok(Placed {
            window,
            padding: input.image.quantisation.zero_point,
            is_padded: input.shape != input.image.shape,
            reads,
        })
    }
}

impl Placed {
    /// Whether each output reads the pixel in its own place, and no other.
    pub fn is_pointwise(&self) -> bool {
        [self.window.size, self.window.stride] == [[1, 1]; 2] && !self.is_padded
    }

    pub fn layer(self, kind: Kind, details: Vec<u32>, scratch_bytes: usize) -> Layer {
        Layer {
            window: Some(self.window),
            scratch_bytes,
            ..Layer::new(kind, details, vec![self.reads])
        }
    }
}
