//! The pixels under a kernel.

use core::ops::Range;

use crate::format::records;

records! {
    /// How a kernel moves over an input. Each pair is down and across.
    pub struct Window {
        /// Its taps.
        pub size: [u32; 2],
        /// The pixels from one output to the next.
        pub stride: [u32; 2],
        /// The pixels from one tap to the next.
        pub dilation: [u32; 2],
        /// The pixels of padding on the left. Those above are among the input's rows.
        pub left: u32,
        /// The input's pixels in a row.
        pub width: u32,
        /// The input's channels.
        pub channels: u32,
        /// The first output in a row whose taps are clear of the padding, and the one past the last.
        pub inner: [u32; 2],
    }
}

impl Window {
    /// The rows of the padded input from the first that some `rows` of the output read to the last.
    pub fn reach(&self, rows: Range<usize>) -> Range<usize> {
        let [size, stride, dilation] =
            [self.size, self.stride, self.dilation].map(|pair| pair[0] as usize);
        rows.start * stride..(rows.end - 1) * stride + (size - 1) * dilation + 1
    }

    /// The rows of the padded input that row `y` of the output reads.
    pub(crate) fn rows(&self, y: usize) -> impl Iterator<Item = usize> + use<> {
        let (top, step) = (y * self.stride[0] as usize, self.dilation[0] as usize);
        (0..self.size[0] as usize).map(move |tap| top + tap * step)
    }

    /// The input's column under `tap` of output `x`. Padding has those from `width` up.
    #[inline(always)]
    pub(crate) fn column(&self, x: usize, tap: usize) -> usize {
        let padded = x * self.stride[1] as usize + tap * self.dilation[1] as usize;
        padded.wrapping_sub(self.left as usize)
    }

    #[inline(always)]
    pub(crate) fn inner(&self) -> Range<usize> {
        self.inner[0] as usize..self.inner[1] as usize
    }
}
