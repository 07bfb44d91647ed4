//! A model's output, read as it is.

use core::iter;

use crate::Error;

/// The numbers of an [`Output`], with the last dimension varying fastest.
#[derive(Clone, Copy, Debug)]
pub enum Values<'a> {
    /// Quantised, signed.
    I8(&'a [i8]),
    /// Quantised, unsigned.
    U8(&'a [u8]),
    /// Real. The scale and zero point are ignored.
    F32(&'a [f32]),
}

/// One output tensor of a model. A quantised value stands for `(value - zero_point) * scale`.
#[derive(Clone, Copy, Debug)]
pub struct Output<'a> {
    /// The numbers.
    pub values: Values<'a>,
    /// The dimensions, with the batch's 1 first.
    pub shape: &'a [usize],
    /// The step from one quantised value to the next.
    pub scale: f32,
    /// The quantised value of 0.
    pub zero_point: i32,
}

impl<'a> Output<'a> {
    /// An output of signed bytes.
    pub const fn i8(values: &'a [i8], shape: &'a [usize], scale: f32, zero_point: i32) -> Self {
        Self { values: Values::I8(values), shape, scale, zero_point }
    }

    /// An output of unsigned bytes.
    pub const fn u8(values: &'a [u8], shape: &'a [usize], scale: f32, zero_point: i32) -> Self {
        Self { values: Values::U8(values), shape, scale, zero_point }
    }

    /// An output of floats.
    pub const fn f32(values: &'a [f32], shape: &'a [usize]) -> Self {
        Self { values: Values::F32(values), shape, scale: 1.0, zero_point: 0 }
    }

    /// After this, every index within the shape has a value. `output` is for the error.
    pub(crate) fn check(&self, output: usize, max_scale: f32) -> Result<(), Error> {
        let (len, is_quantised) = match self.values {
            Values::I8(values) => (values.len(), true),
            Values::U8(values) => (values.len(), true),
            Values::F32(values) => (values.len(), false),
        };
        if self.shape.iter().try_fold(1, |all: usize, &side| all.checked_mul(side)) != Some(len) {
            return Err(Error::WrongLength { output });
        }
        if is_quantised && !(self.scale > 0.0 && self.scale <= max_scale) {
            return Err(Error::BadScale { output });
        }
        Ok(())
    }

    /// The real number at `index`.
    pub(crate) fn get(&self, index: usize) -> f32 {
        match self.values {
            Values::I8(values) => self.real(values[index].into()),
            Values::U8(values) => self.real(values[index].into()),
            Values::F32(values) => values[index],
        }
    }

    fn real(&self, quantised: i32) -> f32 {
        (quantised as f32 - self.zero_point as f32) * self.scale
    }

    /// Those of the indices `start`, `start + step` and so on whose number is not under `least`.
    ///
    /// Nearly all of a head's time is spent here, so quantised values are compared as they are.
    pub(crate) fn reaching(
        &self,
        least: f32,
        mut start: usize,
        step: usize,
    ) -> impl Iterator<Item = usize> {
        let level = self.first_level(least);
        iter::from_fn(move || {
            let found = match self.values {
                Values::I8(values) => skip(values, start, step, |own| i32::from(own) < level),
                Values::U8(values) => skip(values, start, step, |own| i32::from(own) < level),
                Values::F32(values) => skip(values, start, step, |own| own < least),
            }?;
            start = found + step;
            Some(found)
        })
    }

    /// The first quantised value that reaches `least`. A division could round the other way.
    fn first_level(&self, least: f32) -> i32 {
        let (mut low, mut high) = (i32::from(i8::MIN), i32::from(u8::MAX) + 1);
        while low < high {
            let middle = (low + high) >> 1;
            if self.real(middle) < least { low = middle + 1 } else { high = middle }
        }
        low
    }
}

fn skip<T: Copy>(
    values: &[T],
    mut index: usize,
    step: usize,
    is_low: impl Fn(T) -> bool,
) -> Option<usize> {
    while is_low(*values.get(index)?) {
        index += step;
    }
    Some(index)
}
