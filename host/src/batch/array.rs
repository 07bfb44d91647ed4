//! A batch's arrays, whatever their types, for those who write or wrap all of them.

use bytemuck::{CheckedBitPattern, NoUninit, checked};

use super::{Dtype, Tensor};

pub struct View<'a> {
    pub dtype: Dtype,
    pub shape: Vec<usize>,
    pub bytes: &'a [u8],
}

/// The type of a field of the batch that is an array, if it is there.
pub trait Array: Sized {
    fn view(&self, images: usize) -> Option<View<'_>>;

    /// Moves a large array out, and copies a small one.
    fn into_tensor(self, images: usize) -> Option<Tensor>;

    /// The way back, if `tensor` is of the field's type.
    fn from_tensor(tensor: Option<Tensor>) -> Option<Self>;
}

impl Array for Tensor {
    fn view(&self, _: usize) -> Option<View<'_>> {
        Some(View { dtype: self.dtype(), shape: self.shape().into(), bytes: self.bytes() })
    }

    fn into_tensor(self, _: usize) -> Option<Tensor> {
        Some(self)
    }

    fn from_tensor(tensor: Option<Tensor>) -> Option<Self> {
        tensor
    }
}

impl Array for Option<Tensor> {
    fn view(&self, images: usize) -> Option<View<'_>> {
        self.as_ref()?.view(images)
    }

    fn into_tensor(self, _: usize) -> Option<Tensor> {
        self
    }

    fn from_tensor(tensor: Option<Tensor>) -> Option<Self> {
        Some(tensor)
    }
}

/// What a small array has for each image, or for each box.
pub trait Item: NoUninit + CheckedBitPattern {
    const DTYPE: Dtype;

    /// The array's shape after its first axis, given its items for each image.
    fn axes(items: usize) -> Vec<usize>;
}

macro_rules! items {
    ($($type:ty => $dtype:ident, |$items:pat_param| $axes:expr;)*) => {$(
        impl Item for $type {
            const DTYPE: Dtype = Dtype::$dtype;

            fn axes($items: usize) -> Vec<usize> {
                $axes.into()
            }
        }
    )*};
}

items! {
    bool => Bool, |_| [];
    i64 => I64, |_| [];
    [i64; 2] => I64, |_| [2];
    [f32; 2] => F32, |_| [2];
    [f32; 3] => F32, |_| [3];
    [f32; 5] => F32, |boxes| [boxes, 5];
}

impl<T: Item> Array for Vec<T> {
    fn view(&self, images: usize) -> Option<View<'_>> {
        let shape = [vec![images], T::axes(self.len() / images)].concat();
        Some(View { dtype: T::DTYPE, shape, bytes: bytemuck::cast_slice(self) })
    }

    fn into_tensor(self, images: usize) -> Option<Tensor> {
        self.view(images).map(|view| Tensor::copied(view.dtype, view.shape, view.bytes))
    }

    fn from_tensor(tensor: Option<Tensor>) -> Option<Self> {
        let tensor = tensor.filter(|tensor| tensor.dtype() == T::DTYPE)?;
        tensor
            .bytes()
            .chunks(size_of::<T>())
            .map(|item| checked::try_pod_read_unaligned(item).ok())
            .collect()
    }
}
