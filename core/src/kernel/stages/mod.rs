//! The row stages that serve every recipe: unpack, resample across, resample down, store.
//!
//! This file decides which rows go through them when. The loops themselves are in `loops`.

mod loops;
mod outlet;
mod source;
mod stream;

use core::ops::Range;

use super::backlog::Backlog;
use super::scratch::Arena;
use super::sheet::Sheet;
use super::tone::Tone;
use crate::backend::{LANES, prefetch};
use crate::filter::{Axis, Columns, Method, Resampler, Span, with_resampler};
use crate::rows::Strip;
use crate::{Backend, PixelFormat, Plan};
use loops::FUSES;
use outlet::Outlet;
use source::Source;

/// The rows of a turned plan that are made before they are stored. On its side, a row touches a
/// cache line for each pixel, so a large processor stores squares of this side.
const BAND: usize = LANES;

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
    backlog: Option<Backlog<'a>>,
    source: Source<'a>,
    columns: Columns<'a>,
    vertical: Axis,
    /// The last few source rows, as [`Resampler::down`] takes them.
    ring: &'a mut [u8],
    tone: Tone<'a>,
    /// For a turned plan: where rows go, and the room to make a [`BAND`] in.
    turned: Option<(Sheet<'a>, &'a mut [u8])>,
    /// The output's columns, and those of the resized image before them.
    width: usize,
    skipped: usize,
    /// The output row to make next, its source rows, and a weight for each slot of the ring.
    next: u32,
    span: Span,
    weights: &'a mut [u32],
}

impl<'a> Stages<'a> {
    /// The bytes of each part of the scratch buffer.
    const fn parts(plan: &Plan, format: PixelFormat) -> [usize; 8] {
        let (method, channels) = (Method::of(plan), plan.recipe().channels.count());
        let (needs, width) = (method.needs(plan), plan.made().width as usize);
        let plane = Source::plane_bytes(plan, format, needs.column_weights);
        let ring_columns =
            if method.goes_down_first(plan) { plane } else { width.next_multiple_of(LANES) };
        let turns = plan.is_turned() as usize;
        [
            Backlog::scratch_bytes(plan, format),
            3 * plane,
            Columns::scratch_bytes(plan),
            needs.rows.saturating_mul(channels * ring_columns * needs.partial_bytes),
            4 * needs.rows,
            Tone::scratch_bytes(plan),
            turns * Sheet::SCRATCH_BYTES,
            turns * BAND * width * channels * plan.recipe().element.bytes(),
        ]
    }

    pub const fn scratch_bytes(plan: &Plan, format: PixelFormat) -> usize {
        Arena::total(&Self::parts(plan, format))
    }

    pub fn new(plan: &Plan, format: PixelFormat, backend: Backend, mut arena: Arena<'a>) -> Self {
        let [backlog, planes, columns, ring, weights, tone, padding, band] =
            Self::parts(plan, format);
        let (method, [across, vertical]) = (Method::of(plan), plan.sampling());
        let columns = Columns::new(plan, format, backend, arena.take(columns));
        let (tone, channels) = (Tone::new(plan, arena.take(tone)), plan.recipe().channels);
        Self {
            backend,
            method,
            passes: match method {
                Method::Copy => Passes::Neither,
                _ if method.goes_down_first(plan) => Passes::DownFirst,
                _ => Passes::AcrossFirst,
            },
            backlog: match format {
                PixelFormat::Bayer8(order) => Some(Backlog::new(plan, order, arena.take(backlog))),
                _ => None,
            },
            source: Source::new(&across, format, channels, columns.in_place, arena.take(planes)),
            columns,
            vertical,
            ring: arena.take(ring),
            turned: plan
                .is_turned()
                .then(|| (Sheet::new(plan, backend, &tone, arena.take(padding)), arena.take(band))),
            tone,
            width: across.kept as usize,
            skipped: across.skipped as usize,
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
        let whole =
            self.backlog.as_ref().map_or(strip.first..strip.end, |own| own.completed(strip));
        let top = self.vertical.first;
        let mut rows = whole.start.saturating_sub(top)..whole.end.saturating_sub(top);
        match self.turned.take() {
            None => self.write_upright(plan, strip, &mut rows, tensor),
            Some((sheet, band)) => {
                self.write_turned(&sheet, band, strip, &mut rows, tensor);
                self.turned = Some((sheet, band));
            }
        }
        if let Some(backlog) = &mut self.backlog {
            backlog.keep(strip);
        }
    }

    /// Fills the tensor from front to back, padding and all.
    fn write_upright(
        &mut self,
        plan: &Plan,
        strip: &Strip<'_>,
        rows: &mut Range<u32>,
        tensor: &mut [u8],
    ) {
        let mut outlet = Outlet::new(plan, self.backend, tensor, pixels_before(plan, self.next));
        while let Some(begun) = self.gather(strip, rows) {
            if self.next == 0 {
                self.pad(&mut outlet, pixels_to_row(plan, 0));
            }
            let end = pixels_to_row(plan, self.next) + self.width;
            self.write(&mut outlet, begun);
            self.pad(&mut outlet, pixels_before(plan, self.next) - end);
        }
        outlet.finish();
    }

    /// Makes rows in `band`, and spreads them from there.
    fn write_turned(
        &mut self,
        sheet: &Sheet<'_>,
        band: &mut [u8],
        strip: &Strip<'_>,
        rows: &mut Range<u32>,
        tensor: &mut [u8],
    ) {
        let line_bytes = band.len() / BAND;
        let (pixel_bytes, side) =
            (line_bytes / self.width, if BAND > 1 { BAND } else { self.width });
        loop {
            let first = self.next as usize;
            for line in band.chunks_exact_mut(line_bytes) {
                let Some(begun) = self.gather(strip, rows) else { break };
                self.write(&mut Outlet::of_line(line), begun);
            }
            if self.next as usize == first {
                return;
            } else if first == 0 {
                sheet.pad(tensor);
            }
            for x in (0..self.width).step_by(side) {
                for (y, line) in (first..self.next as usize).zip(band.chunks_exact(line_bytes)) {
                    sheet.spread(
                        &line[x * pixel_bytes..],
                        side.min(self.width - x),
                        sheet.start(y),
                        x,
                        tensor,
                    );
                }
            }
        }
    }

    /// Takes those of the strip's `rows` that the next output row needs. If it can then be made,
    /// gives the pixels of a row that is only begun.
    fn gather<'r>(&mut self, strip: &Strip<'r>, rows: &mut Range<u32>) -> Option<Option<&'r [u8]>> {
        if self.next == self.vertical.kept {
            return None;
        }
        let mut begun = None;
        rows.start = rows.start.max(self.span.first);
        while rows.start <= self.span.last {
            begun = self.receive(strip, rows.next()?);
        }
        Some(begun)
    }

    /// Takes row `y` of what is read as far as the ring. Returns its pixels if that is only begun.
    fn receive<'r>(&mut self, strip: &Strip<'r>, y: u32) -> Option<&'r [u8]> {
        let in_frame = self.vertical.first + y;
        let pixels = if let Some(backlog) = &self.backlog {
            self.source.demosaic(self.backend, backlog.around(strip, in_frame));
            &[]
        } else {
            if LANES > 1 && in_frame + 2 < strip.end {
                prefetch(self.source.part(strip.row(in_frame + 2)).pixels);
            }
            let row = self.source.part(strip.row(in_frame));
            self.source.unpack(self.backend, row);
            row.pixels
        };
        let only_begin = FUSES && self.columns.has_windows && y == self.span.last;
        match self.passes {
            Passes::Neither => {}
            Passes::AcrossFirst => self.keep_across(y, pixels, only_begin),
            Passes::DownFirst => self.keep_planes(y),
        }
        only_begin.then_some(pixels)
    }

    /// Writes the next row, and moves on.
    #[inline(never)]
    fn write(&mut self, outlet: &mut Outlet<'_>, begun: Option<&[u8]>) {
        match self.passes {
            Passes::Neither => self.write_copy(outlet),
            Passes::AcrossFirst => self.write_across_first(outlet, begun),
            Passes::DownFirst => self.write_down_first(outlet),
        }
        self.move_to(self.next + 1);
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
