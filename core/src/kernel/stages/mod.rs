//! The row stages that serve every recipe: unpack, resample across, resample down, store.
//!
//! This file decides which rows go through them when. The loops themselves are in `loops`.

mod loops;
mod outlet;
mod source;
mod stream;

use super::scratch::Arena;
use super::tone::Tone;
use crate::backend::{LANES, prefetch};
use crate::filter::{Axis, Columns, Method, Resampler, Span, with_resampler};
use crate::rows::{Row, Strip};
use crate::{Backend, PixelFormat, Plan};
use loops::FUSES;
use outlet::Outlet;
use source::Source;

/// The directions in which a plan resamples, in their order.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Passes {
    /// The size stays the same, and each source row goes straight out.
    Neither,
    /// The ring holds rows that are resampled across.
    AcrossFirst,
    /// The ring holds rows that are only unpacked.
    DownFirst,
}

pub(super) struct Stages<'a> {
    backend: Backend,
    method: Method,
    passes: Passes,
    source: Source<'a>,
    columns: Columns<'a>,
    vertical: Axis,
    /// The last few source rows, as [`Resampler::down`] takes them.
    ring: &'a mut [u8],
    tone: Tone<'a>,
    /// The output's columns.
    width: usize,
    /// The output row to make next, its source rows, and a weight for each slot of the ring.
    next: u32,
    span: Span,
    weights: &'a mut [u32],
}

impl<'a> Stages<'a> {
    /// The bytes of each part of the scratch buffer.
    const fn parts(plan: &Plan) -> [usize; 5] {
        let (method, channels) = (Method::of(plan), plan.recipe().channels.count());
        let needs = method.needs(plan);
        let plane = Source::plane_bytes(plan, needs.column_weights);
        let columns = (plan.crop().size.width as usize).next_multiple_of(LANES);
        let ring_columns = if method.goes_down_first(plan) { plane } else { columns };
        let ring = needs.rows.saturating_mul(channels * ring_columns * needs.partial_bytes);
        [3 * plane, Columns::scratch_bytes(plan), ring, 4 * needs.rows, Tone::scratch_bytes(plan)]
    }

    pub const fn scratch_bytes(plan: &Plan) -> usize {
        Arena::total(&Self::parts(plan))
    }

    pub fn new(plan: &Plan, format: PixelFormat, backend: Backend, mut arena: Arena<'a>) -> Self {
        let [planes, columns, ring, weights, tone] = Self::parts(plan);
        let (method, [_, vertical]) = (Method::of(plan), plan.axes());
        let columns = Columns::new(plan, format, backend, arena.take(columns));
        Self {
            backend,
            method,
            passes: match method {
                Method::Copy => Passes::Neither,
                _ if method.goes_down_first(plan) => Passes::DownFirst,
                _ => Passes::AcrossFirst,
            },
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
            ring: arena.take(ring),
            tone: Tone::new(plan, arena.take(tone)),
            width: plan.crop().size.width as usize,
            next: 0,
            span: Span::default(),
            weights: arena.take(weights),
        }
    }

    fn move_to(&mut self, row: u32) {
        let same = self.vertical.skipped + row;
        self.next = row;
        self.span = with_resampler!(self.method, R => R::row(&self.vertical, row, self.weights),
            else Span { first: same, last: same });
    }

    pub fn push(&mut self, plan: &Plan, strip: &Strip<'_>, tensor: &mut [u8]) {
        if strip.first == 0 {
            self.move_to(0);
        }
        let mut outlet = Outlet::new(plan, self.backend, tensor, pixels_before(plan, self.next));
        let mut y = strip.first;
        while self.next < plan.content().size.height {
            let mut begun = None;
            y = y.max(self.span.first);
            while y <= self.span.last && y < strip.end {
                if LANES > 1 && y + 2 < strip.end {
                    prefetch(strip.row(y + 2).pixels);
                }
                begun = self.receive(y, strip.row(y));
                y += 1;
            }
            if self.span.last >= strip.end {
                break;
            }
            if self.next == 0 {
                self.pad(&mut outlet, pixels_to_row(plan, 0));
            }
            match self.passes {
                Passes::Neither => self.write_copy(&mut outlet, plan.crop().x as usize),
                Passes::AcrossFirst => self.write_across_first(&mut outlet, begun),
                Passes::DownFirst => self.write_down_first(&mut outlet),
            }
            let end = pixels_to_row(plan, self.next) + self.width;
            self.move_to(self.next + 1);
            self.pad(&mut outlet, pixels_before(plan, self.next) - end);
        }
        outlet.finish();
    }

    /// Takes source row `y` as far as the ring. Returns its pixels if that is only begun.
    fn receive<'r>(&mut self, y: u32, row: Row<'r>) -> Option<&'r [u8]> {
        self.source.unpack(self.backend, row);
        let only_begin = FUSES && self.columns.has_windows && y == self.span.last;
        match self.passes {
            Passes::Neither => {}
            Passes::AcrossFirst => self.keep_across(y, row.pixels, only_begin),
            Passes::DownFirst => self.keep_planes(y),
        }
        only_begin.then_some(row.pixels)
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
