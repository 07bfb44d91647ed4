//! Turns levels into elements, and lays them out in the tensor, each run of pixels after the last.

use core::array::from_fn;

use super::stream::Stream;
use crate::backend::{LANES, Lanes, Narrow, channels};
use crate::kernel::tone::Tone;
use crate::{Backend, Element, Layout, MAX_TENSOR_BYTES, Plan};

/// A smaller tensor stays in the cache, where its reader wants it.
const LEAST_BYTES_TO_BYPASS: usize = 1 << 20;

pub(super) struct Outlet<'a> {
    /// Whether the channels share the first stream, rather than have one each.
    interleaved: bool,
    /// Whether floats are stored past the cache.
    bypass: bool,
    streams: [Stream<'a>; 3],
}

impl<'a> Outlet<'a> {
    /// An outlet that starts after the first `skipped` pixels of the canvas.
    pub fn new(plan: &Plan, backend: Backend, mut tensor: &'a mut [u8], skipped: usize) -> Self {
        let (channels, element) = (plan.recipe().channels.count(), plan.recipe().element);
        let interleaved = plan.recipe().layout == Layout::Nhwc;
        let (planes, elements) = if interleaved { (1, channels) } else { (channels, 1) };
        let start = skipped * elements * element.bytes();
        let plane_bytes = tensor.len() / planes;
        let bypass = backend.lane_sizes().streams
            && element == Element::F32
            && plan.tensor_bytes() >= LEAST_BYTES_TO_BYPASS;
        let alignment = if bypass { 4 * backend.lane_sizes().len } else { 1 };
        let streams = from_fn(|_| {
            let part = match tensor.split_off_mut(..plane_bytes) {
                Some(plane) => &mut plane[start..],
                None => tensor.split_off_mut(..0).unwrap_or_default(),
            };
            Stream::new(part, alignment)
        });
        Self { interleaved, bypass, streams }
    }

    /// An outlet for one row with its channels together, outside the tensor.
    pub fn of_line(line: &'a mut [u8]) -> Self {
        // The streams that stay empty must be aligned too.
        let (none, line) = line.split_at_mut(0);
        let (second, third) = none.split_at_mut(0);
        let streams = [line, second, third].map(|part| Stream::new(part, 1));
        Self { interleaved: true, bypass: false, streams }
    }

    /// Appends `pixels` pixels in `tone`. `levels` gives each vector of them in turn, as whole
    /// numbers or else as the bits of floats.
    #[inline(always)]
    pub fn store<S: Lanes, const N: usize>(
        &mut self,
        lanes: S,
        tone: &Tone<'_>,
        is_whole: bool,
        pixels: usize,
        mut levels: impl FnMut(usize) -> [S::Words; N],
    ) {
        let normalisers = tone.normalisers;
        if let Some(offset) = tone.offset.filter(|_| S::LEN > 1 && is_whole) {
            // Most networks take the levels themselves, or those less 128.
            self.write::<S, u8, N>(
                lanes,
                pixels,
                #[inline(always)]
                |at| {
                    let levels = levels(at);
                    channels!(N, c => levels[c] + u32::from(offset))
                },
            );
        } else if let Some(quantiser) = tone.quantiser {
            let tables = &tone.tables[..N];
            self.write::<S, u8, N>(
                lanes,
                pixels,
                #[inline(always)]
                |at| {
                    let levels = levels(at);
                    channels!(N, c => match lanes.look_up(&tables[c], levels[c]) {
                        Some(elements) if is_whole => elements,
                        _ => {
                            let levels = floats(lanes, is_whole, levels[c]);
                            quantiser.apply(lanes, normalisers[c].apply(lanes, levels))
                        }
                    })
                },
            );
        } else if S::LEN > 1 && normalisers.iter().all(|normaliser| normaliser.deviation == 1.0) {
            // Dividing by 1 changes nothing, and is the slowest step of the pass.
            self.write::<S, u32, N>(
                lanes,
                pixels,
                #[inline(always)]
                |at| {
                    let levels = levels(at);
                    channels!(N, c => {
                        lanes.to_bits(floats(lanes, is_whole, levels[c]) - normalisers[c].mean)
                    })
                },
            );
        } else {
            self.write::<S, u32, N>(
                lanes,
                pixels,
                #[inline(always)]
                |at| {
                    let levels = levels(at);
                    channels!(N, c => {
                        let levels = floats(lanes, is_whole, levels[c]);
                        lanes.to_bits(normalisers[c].apply(lanes, levels))
                    })
                },
            );
        }
    }

    /// [`store`](Self::store) in one copy for all `levels`, where flash counts for more than a call.
    #[inline(never)]
    pub fn store_shared<S: Lanes, const N: usize>(
        &mut self,
        lanes: S,
        tone: &Tone<'_>,
        pixels: usize,
        levels: &mut dyn FnMut(usize) -> [S::Words; N],
    ) {
        self.store(lanes, tone, true, pixels, levels);
    }

    /// Appends `pixels` pixels as elements of type `T`. `make` gives each vector of them in turn.
    #[inline(always)]
    pub fn write<S: Lanes, T: Narrow, const N: usize>(
        &mut self,
        lanes: S,
        pixels: usize,
        mut make: impl FnMut(usize) -> [S::Words; N],
    ) {
        let interleaved = N == 3 && self.interleaved;
        let bypass = S::STREAMS && size_of::<T>() == 4 && self.bypass;
        let vectors = pixels.div_ceil(S::LEN);
        let can_run = !bypass || self.streams.iter().all(Stream::can_run);
        // The `min`s show the compiler that `make` and the streams stay in bounds.
        let whole =
            if can_run { vectors.min(pixels / S::LEN).min(MAX_TENSOR_BYTES as usize) } else { 0 };
        // The cases that count most get loops without these branches.
        match (bypass, interleaved) {
            (true, false) => self.run::<S, T, N>(lanes, whole, &mut make, true, false),
            (true, true) => self.run::<S, T, N>(lanes, whole, &mut make, true, true),
            (false, _) => self.run::<S, T, N>(lanes, whole, &mut make, false, interleaved),
        }
        if S::LEN == 1 {
            return;
        }
        for at in whole..vectors {
            let (planes, count) = (make(at), S::LEN.min(pixels - at * S::LEN));
            if interleaved {
                let parts = lanes.to_pixels([planes[0], planes[1], planes[2]]);
                for (part, start) in parts.into_iter().zip((0..3 * count).step_by(S::LEN)) {
                    self.streams[0].put::<S, T>(lanes, part, S::LEN.min(3 * count - start), bypass);
                }
            } else {
                for (stream, plane) in self.streams.iter_mut().zip(planes) {
                    stream.put::<S, T>(lanes, plane, count, bypass);
                }
            }
        }
    }

    /// Appends the first `whole` vectors of pixels.
    #[inline(always)]
    fn run<S: Lanes, T: Narrow, const N: usize>(
        &mut self,
        lanes: S,
        whole: usize,
        make: &mut impl FnMut(usize) -> [S::Words; N],
        bypass: bool,
        interleaved: bool,
    ) {
        let [a, b, c] = &mut self.streams;
        let (first, others) = if interleaved { (3 * whole, 0) } else { (whole, whole * (N / 3)) };
        let mut a = a.run::<S, T>(lanes, first, bypass);
        let mut b = b.run::<S, T>(lanes, others, bypass);
        let mut c = c.run::<S, T>(lanes, others, bypass);
        for at in 0..whole {
            let planes = make(at);
            if interleaved {
                a.put(at, lanes.to_pixels([planes[0], planes[1], planes[2]]));
            } else {
                a.put(at, [planes[0]]);
                if N == 3 {
                    b.put(at, [planes[1]]);
                    c.put(at, [planes[2]]);
                }
            }
        }
        a.end();
        b.end();
        c.end();
    }

    /// Stores what is still pending.
    pub fn finish(self) {
        if LANES > 1 && self.bypass {
            self.streams.into_iter().for_each(Stream::finish);
        }
    }
}

#[inline(always)]
fn floats<S: Lanes>(lanes: S, is_whole: bool, levels: S::Words) -> S::Floats {
    if is_whole { lanes.to_floats(levels) } else { lanes.with_bits(levels) }
}
