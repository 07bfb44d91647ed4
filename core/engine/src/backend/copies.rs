//! Copying short runs of bytes, which is most of gathering patches.

/// Where some runs lie: the first, and the bytes from each to the next.
#[derive(Clone, Copy)]
pub struct Places {
    pub start: usize,
    pub step: isize,
}

impl Places {
    #[inline(always)]
    pub fn nth(self, index: usize) -> usize {
        self.start.wrapping_add_signed(self.step.wrapping_mul(index as isize))
    }

    /// The start, once the first and the last of `count` runs are known to end within `bytes`.
    #[cfg(dsp)]
    #[inline(always)]
    fn checked(self, bytes: usize, length: usize, count: usize) -> usize {
        let last = self.start as i64 + self.step as i64 * (count as i64 - 1);
        let starts = 0..=bytes as i64 - length as i64;
        assert!(starts.contains(&(self.start as i64)) && starts.contains(&last));
        self.start
    }
}

/// Copies `count` runs of `length` bytes, of which there is at least one.
#[inline(always)]
pub fn copy_runs(
    output: &mut [i8],
    to: Places,
    source: &[i8],
    from: Places,
    length: usize,
    count: usize,
) {
    #[cfg(not(dsp))]
    for index in 0..count {
        output[to.nth(index)..][..length].copy_from_slice(&source[from.nth(index)..][..length]);
    }
    #[cfg(dsp)]
    #[allow(unsafe_code)]
    {
        let mut output = output.as_mut_ptr().wrapping_add(to.checked(output.len(), length, count));
        let mut source = source.as_ptr().wrapping_add(from.checked(source.len(), length, count));
        for _ in 0..count {
            // SAFETY: the first and the last run are inside the slices, and so are those between.
            unsafe { super::copy(output, source, length) }
            (output, source) = (output.wrapping_offset(to.step), source.wrapping_offset(from.step));
        }
    }
}
