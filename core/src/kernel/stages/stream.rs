//! Fills one part of a tensor from front to back.
//!
//! A store that bypasses the cache must be aligned, and rows rarely start so. Each vector is
//! therefore rotated in its register: its start completes the line that is pending, and its end
//! begins the next.

use bytemuck::{bytes_of, cast_slice, cast_slice_mut, pod_align_to_mut};

use crate::backend::{LANES, Lanes, Narrow, channels, fence, prefetch_after};

pub(super) struct Stream<'a> {
    /// The room for what is pending, and for all that is yet to come.
    rest: &'a mut [u8],
    /// The bytes in a line, or 1 for plain stores.
    alignment: usize,
    pending: [u32; LANES],
    /// The lane of `pending` that the next element takes.
    lane: usize,
}

impl<'a> Stream<'a> {
    pub fn new(part: &'a mut [u8], alignment: usize) -> Self {
        let alignment = if part.is_empty() { 1 } else { alignment };
        let lane = part.as_ptr().addr() % alignment / 4;
        Self { rest: part, alignment, pending: [0; LANES], lane }
    }

    /// Whether a [`Run`] can start here. It cannot in a line that starts before the part.
    #[inline(always)]
    pub fn can_run(&self) -> bool {
        self.foreign_bytes() == 0
    }

    /// Appends whole vectors, which must all be put in the result.
    #[inline(always)]
    pub fn run<S: Lanes, T: Narrow>(
        &mut self,
        lanes: S,
        vectors: usize,
        bypass: bool,
    ) -> Run<'_, S, T> {
        let room = self.take(vectors * size_of::<S::Array<T>>());
        let room = if bypass {
            Room::Lines(&mut pod_align_to_mut(room).1[..vectors])
        } else {
            Room::Plain(cast_slice_mut(room))
        };
        let home = &mut cast_slice_mut(&mut self.pending)[0];
        Run { lanes, room, pending: lanes.widen(home), lane: self.lane, home }
    }

    /// Appends the first `count` lanes of `words`.
    #[inline(always)]
    pub fn put<S: Lanes, T: Narrow>(
        &mut self,
        lanes: S,
        words: S::Words,
        count: usize,
        bypass: bool,
    ) {
        if !bypass {
            let elements = lanes.narrow::<T>(words);
            let bytes = cast_slice(&elements.as_ref()[..count]);
            return self.take(bytes.len()).copy_from_slice(bytes);
        }
        let is_full = self.lane + count >= S::LEN;
        if is_full && self.can_run() {
            let mut run = self.run::<S, T>(lanes, 1, true);
            run.put(0, [words]);
            run.end();
        } else {
            let pending = &mut cast_slice_mut::<_, S::Array<u32>>(&mut self.pending)[0];
            let [line, next] = lanes.join(lanes.widen(pending), self.lane, words);
            *pending = lanes.narrow(line);
            if is_full {
                self.store_pending(S::LEN);
                cast_slice_mut(&mut self.pending)[0] = lanes.narrow::<u32>(next);
            }
        }
        self.lane = (self.lane + count) % S::LEN;
    }

    /// Stores what is still pending.
    pub fn finish(mut self) {
        self.store_pending(self.lane);
    }

    #[cold]
    fn store_pending(&mut self, lanes: usize) {
        let (start, pending) = (self.foreign_bytes(), self.pending);
        self.take(4 * lanes - start).copy_from_slice(&bytes_of(&pending)[start..4 * lanes]);
    }

    /// The bytes of the pending line that lie before the part.
    #[inline(always)]
    fn foreign_bytes(&self) -> usize {
        self.rest.as_ptr().addr() & (self.alignment - 1)
    }

    #[inline(always)]
    fn take(&mut self, bytes: usize) -> &'a mut [u8] {
        self.rest.split_off_mut(..bytes).expect("the plan fits the tensor")
    }
}

impl Drop for Stream<'_> {
    fn drop(&mut self) {
        if LANES > 1 && self.alignment > 1 {
            fence();
        }
    }
}

/// Whole vectors of a stream, with all of their state in registers.
pub(super) struct Run<'a, S: Lanes, T: Narrow> {
    lanes: S,
    room: Room<'a, S, T>,
    pending: S::Words,
    lane: usize,
    home: &'a mut S::Array<u32>,
}

enum Room<'a, S: Lanes, T: Narrow> {
    Plain(&'a mut [S::Array<T>]),
    Lines(&'a mut [S::Line]),
}

impl<S: Lanes, T: Narrow> Run<'_, S, T> {
    /// Stores group `at` of `K` vectors, which is the one after the last.
    #[inline(always)]
    pub fn put<const K: usize>(&mut self, at: usize, vectors: [S::Words; K]) {
        match &mut self.room {
            Room::Plain(arrays) => {
                let group = &mut arrays.as_chunks_mut().0[at];
                if S::LEN > 1 && size_of::<T>() == 4 {
                    prefetch_after(group);
                }
                *group = channels!(K, k => self.lanes.narrow(vectors[k]));
            }
            Room::Lines(lines) => {
                for (to, words) in lines.as_chunks_mut::<K>().0[at].iter_mut().zip(vectors) {
                    let [line, pending] = self.lanes.join(self.pending, self.lane, words);
                    self.pending = pending;
                    // SAFETY: the stream has taken this line for good, and it holds the only borrow
                    // of the part until it is dropped, which fences.
                    #[allow(unsafe_code)]
                    unsafe {
                        self.lanes.stream(line, to)
                    };
                }
            }
        }
    }

    /// Follows the last vector. As `Drop`, it would keep the run in memory for unwinding.
    #[inline(always)]
    pub fn end(self) {
        if let Room::Lines(_) = self.room {
            *self.home = self.lanes.narrow(self.pending);
        }
    }
}

#[cfg(all(test, feature = "simd"))]
mod tests {
    use super::*;
    use crate::Backend;
    use crate::backend::dispatch;

    const UNTOUCHED: u32 = u32::MAX;

    /// Appends 0, 1, 2 and so on as rows of `width`, in runs wherever it can.
    #[inline(always)]
    fn count_up<S: Lanes>(lanes: S, part: &mut [u32], width: usize) {
        let vector = |first: usize| {
            let words: [u32; LANES] = core::array::from_fn(|lane| (first + lane) as u32);
            lanes.widen::<u32>(&cast_slice(&words)[0])
        };
        let rows = (0..part.len()).step_by(width);
        let mut stream = Stream::new(cast_slice_mut(part), 4 * S::LEN);
        for row in rows {
            let whole = if stream.can_run() { width / S::LEN } else { 0 };
            let mut run = stream.run::<S, u32>(lanes, whole, true);
            (0..whole).for_each(|at| run.put(at, [vector(row + at * S::LEN)]));
            run.end();
            for x in (whole * S::LEN..width).step_by(S::LEN) {
                stream.put::<S, u32>(lanes, vector(row + x), S::LEN.min(width - x), true);
            }
        }
        stream.finish();
    }

    /// Kernels bypass the cache only with AVX-512, which not every test machine has.
    #[test]
    fn rotated_vectors_land_in_order_at_any_alignment() {
        for backend in Backend::available().skip(1) {
            for (start, width) in (0..LANES).flat_map(|start| (1..40).map(move |w| (start, w))) {
                let (mut words, len) = ([UNTOUCHED; 160], 3 * width);
                dispatch!(backend, lanes => count_up(lanes, &mut words[start..][..len], width));
                let expected: [u32; 160] = core::array::from_fn(|at| match at.checked_sub(start) {
                    Some(index) if index < len => index as u32,
                    _ => UNTOUCHED,
                });
                assert_eq!(words, expected, "{} from {start}, {width} wide", backend.name());
            }
        }
    }
}
