//! The row stages that serve every recipe: unpack, resample across, resample down, store.
//!
//! A source row is unpacked to planes. The other stages work on a vector of columns at a time.

use core::mem::replace;

use bytemuck::{cast_slice, cast_slice_mut};

use super::outlet::Outlet;
use super::scratch::Arena;
use super::source::Source;
use super::tone::Tone;
use crate::backend::{LANES, Lanes, channels, dispatch, prefetch, with_channels};
use crate::filter::antialiased::Antialiased;
use crate::filter::{Axis, Block, Columns, Method, Resampler, Span, with_resampler};
use crate::rows::Strip;
use crate::{Backend, PixelFormat, Plan};

/// Whether the last source row of a span is resampled across in the loop that stores the output
/// row. Stores to memory are what limits a large processor, and arithmetic can hide behind them.
const FUSES: bool = LANES > 1;

/// How many vectors that row is ahead of the output, so that neither waits for the other.
const LEAD: usize = 12;

/// The last few source rows, after resampling across, as [`Resampler::down`] takes them.
struct Ring<'a> {
    bytes: &'a mut [u8],
    slots: usize,
}

impl Ring<'_> {
    /// The slots for each vector, and the one that holds row `y`.
    #[inline(always)]
    fn slot<R: Resampler>(&self, y: u32) -> (usize, usize) {
        let slots = R::ROWS.unwrap_or(self.slots);
        (slots, y as usize % slots)
    }
}

pub(super) struct Stages<'a> {
    backend: Backend,
    method: Method,
    source: Source<'a>,
    columns: Columns<'a>,
    vertical: Axis,
    ring: Ring<'a>,
    /// When resampling goes down first, `ring` holds unpacked rows, and this the finished one.
    finished: Option<Ring<'a>>,
    tone: Tone<'a>,
    /// The output's columns.
    width: usize,
    /// The output row to make next.
    next: u32,
    /// Its source rows and their weights.
    span: Span,
    row_weights: &'a mut [u32],
}

impl<'a> Stages<'a> {
    /// The bytes of each part of the scratch buffer.
    const fn parts(plan: &Plan) -> [usize; 6] {
        let (method, channels) = (Method::of(plan), plan.recipe().channels.count());
        let needs = method.needs(plan);
        let plane = Source::plane_bytes(plan, needs.column_weights);
        let columns = (plan.crop().size.width as usize).next_multiple_of(LANES);
        let (ring_columns, finished) =
            if method.goes_down_first(plan) { (plane, channels * columns) } else { (columns, 0) };
        let ring = needs.rows.saturating_mul(channels * ring_columns * needs.partial_bytes);
        [
            3 * plane,
            Columns::scratch_bytes(plan),
            ring,
            4 * needs.rows,
            finished,
            Tone::scratch_bytes(plan),
        ]
    }

    pub const fn scratch_bytes(plan: &Plan) -> usize {
        Arena::total(&Self::parts(plan))
    }

    pub fn new(plan: &Plan, format: PixelFormat, backend: Backend, mut arena: Arena<'a>) -> Self {
        let [planes, columns, ring, row_weights, finished, tone] = Self::parts(plan);
        let (method, [_, vertical]) = (Method::of(plan), Axis::of(plan));
        let columns = Columns::new(plan, format, backend, arena.take(columns));
        let mut stages = Self {
            backend,
            method,
            source: Source {
                format,
                width: plan.source().width as usize,
                flip: plan.flipped(),
                channels: plan.recipe().channels,
                in_place: columns.in_place,
                planes: arena.take(planes),
            },
            columns,
            vertical,
            ring: Ring { bytes: arena.take(ring), slots: method.needs(plan).rows },
            row_weights: arena.take(row_weights),
            finished: (finished > 0).then(|| Ring { bytes: arena.take(finished), slots: 1 }),
            tone: Tone::new(plan, arena.take(tone)),
            width: plan.crop().size.width as usize,
            next: 0,
            span: Span::default(),
        };
        stages.restart();
        stages
    }

    pub fn restart(&mut self) {
        self.move_to(0);
    }

    fn move_to(&mut self, row: u32) {
        self.next = row;
        self.span =
            with_resampler!(self.method, R => R::row(&self.vertical, row, self.row_weights));
    }

    pub fn push(&mut self, plan: &Plan, strip: &Strip<'_>, tensor: &mut [u8]) {
        let mut outlet = Outlet::new(plan, self.backend, tensor, pixels_before(plan, self.next));
        let mut y = strip.first;
        while self.next < plan.content().size.height {
            let Span { first, last } = self.span;
            let mut begun = None;
            y = y.max(first);
            while y <= last && y < strip.end {
                if LANES > 1 && y + 2 < strip.end {
                    prefetch(strip.row(y + 2).pixels);
                }
                let row = strip.row(y);
                self.source.unpack(self.backend, row);
                if self.finished.is_some() {
                    with_channels!(self.source.channels, N => {
                        dispatch!(self.backend, lanes => self.keep_planes::<_, N>(lanes, y))
                    });
                } else {
                    begun =
                        (FUSES && y == last && self.columns.has_windows).then_some((y, row.pixels));
                    self.take(y, row.pixels, if begun.is_some() { LEAD } else { usize::MAX });
                }
                y += 1;
            }
            if last >= strip.end {
                break;
            }
            if self.next == 0 {
                self.tone.pad(self.backend, &mut outlet, pixels_to_row(plan, 0));
            }
            match self.finished.take() {
                Some(finished) => self.write_down_first(&mut outlet, finished),
                None => self.write(self.method, &mut outlet, begun),
            }
            let end = pixels_to_row(plan, self.next) + self.width;
            self.move_to(self.next + 1);
            self.tone.pad(self.backend, &mut outlet, pixels_before(plan, self.next) - end);
        }
        outlet.finish();
    }

    /// Resamples the unpacked source row `y` across, into the ring, but stops after `most` vectors.
    fn take(&mut self, y: u32, row: &[u8], most: usize) {
        with_resampler!(self.method, R => with_channels!(self.source.channels, N => {
            dispatch!(self.backend, lanes => self.take_with::<R, _, N>(lanes, y, row, most))
        }));
    }

    #[inline(always)]
    fn take_with<R: Resampler, S: Lanes, const N: usize>(
        &mut self,
        lanes: S,
        y: u32,
        row: &[u8],
        most: usize,
    ) {
        let (planes, columns) = (self.source.planes(row), self.columns.as_vectors::<S>());
        let (slots, slot) = self.ring.slot::<R>(y);
        let vectors = cast_slice_mut(self.ring.bytes).chunks_exact_mut(slots);
        for (at, blocks) in vectors.enumerate().take(self.width.div_ceil(S::LEN).min(most)) {
            blocks[slot] = R::across::<S, N>(lanes, planes, columns, at);
        }
    }

    /// Blends the ring into the next output row, and normalises and stores it, all in one loop.
    /// That loop also takes the rest of a source row that is only `begun`.
    fn write(&mut self, method: Method, outlet: &mut Outlet<'_>, begun: Option<(u32, &[u8])>) {
        with_resampler!(method, R => with_channels!(self.source.channels, N => {
            dispatch!(self.backend, lanes => self.write_with::<R, _, N>(lanes, outlet, begun))
        }));
    }

    #[inline(always)]
    fn write_with<R: Resampler, S: Lanes, const N: usize>(
        &mut self,
        lanes: S,
        outlet: &mut Outlet<'_>,
        begun: Option<(u32, &[u8])>,
    ) {
        let vectors = self.width.div_ceil(S::LEN);
        let (planes, y, len) = match begun {
            Some((y, row)) if FUSES => (self.source.planes(row), y, vectors),
            _ => ([&[][..]; N], 0, 0),
        };
        // As a constant, it keeps the other way to gather out of the loop.
        let columns = Columns { has_windows: true, ..self.columns.as_vectors::<S>() };
        let (slots, slot) = self.ring.slot::<R>(y);
        let ring: &mut [Block<S, R::Partial, N>] = cast_slice_mut(self.ring.bytes);
        let down = R::down::<S, N>(lanes, self.span, self.row_weights);
        self.tone.store::<R, S, N>(
            lanes,
            outlet,
            self.width,
            #[inline(always)]
            |at| {
                if FUSES && at + LEAD < len {
                    let to = &mut ring[(at + LEAD) * slots + slot];
                    let block = R::across::<S, N>(lanes, planes, columns, at + LEAD);
                    // Copied whole, a block of bytes would take a detour through the stack.
                    channels!(N, c => to[c] = block[c]);
                }
                down(ring, at)
            },
        );
    }

    /// Puts the unpacked source row `y` in the ring as it is, any `N` vectors of it to a block.
    #[inline(always)]
    fn keep_planes<S: Lanes, const N: usize>(&mut self, _: S, y: u32) {
        let (slots, slot) = self.ring.slot::<Antialiased>(y);
        let planes = self.source.blocks::<S, N>().iter();
        for (blocks, block) in cast_slice_mut(self.ring.bytes).chunks_exact_mut(slots).zip(planes) {
            blocks[slot] = *block;
        }
    }

    fn write_down_first(&mut self, outlet: &mut Outlet<'_>, finished: Ring<'a>) {
        with_channels!(self.source.channels, N => {
            dispatch!(self.backend, lanes => self.blend_planes::<_, N>(lanes))
        });
        // The rest is a pass of one row, with `finished` as its ring.
        let unpacked = replace(&mut self.ring, finished);
        self.take(0, &[], usize::MAX);
        self.write(Method::Copy, outlet, None);
        self.finished = Some(replace(&mut self.ring, unpacked));
    }

    /// Blends a ring of unpacked rows back into the source's planes.
    #[inline(always)]
    fn blend_planes<S: Lanes, const N: usize>(&mut self, lanes: S) {
        let down = Antialiased::down::<S, N>(lanes, self.span, self.row_weights);
        for (at, block) in self.source.blocks::<S, N>().iter_mut().enumerate() {
            let levels = down(cast_slice(self.ring.bytes), at);
            channels!(N, c => block[c] = lanes.narrow(levels[c]));
        }
    }
}

/// The pixels of the canvas before row `index` of the content.
fn pixels_to_row(plan: &Plan, index: u32) -> usize {
    let content = plan.content();
    (content.y + index) as usize * plan.canvas().width as usize + content.x as usize
}

/// The pixels of the canvas that are written once `rows` rows of the content are.
fn pixels_before(plan: &Plan, rows: u32) -> usize {
    match rows {
        0 => 0,
        _ if rows == plan.content().size.height => plan.canvas().area() as usize,
        _ => pixels_to_row(plan, rows),
    }
}
