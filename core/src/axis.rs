//! Where one axis of a source lies in the tensor. Pixels, boxes and masks all follow this.

use crate::{Filter, Grid, Plan};

/// A start and an end on one axis.
pub type Span = [f64; 2];

/// One axis of a [`Plan`]: the source is mirrored, scaled, cropped and padded, in that order.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Axis {
    /// The first pixel of the source that is read.
    pub first: u32,
    /// The length of what is read.
    pub source: u32,
    /// Whether that is mirrored in its place, by a flip or a turn.
    pub mirrored: bool,
    /// Where the resized image starts on the mirrored source.
    pub origin: f64,
    /// The resized pixels for each one of the source.
    pub scale: f64,
    /// The resized length.
    pub resized: u32,
    /// The resized pixels that the crop skips.
    pub skipped: u32,
    /// The resized pixels that it keeps.
    pub kept: u32,
    /// The padding before those.
    pub margin: u32,
    /// The tensor's length.
    pub canvas: u32,
    /// The inverse of `scale`, rounded as the filter's own library rounds it.
    pub(crate) step: f64,
    /// `origin` less `first`. Filters count from there, as they would on a copy of the region.
    offset: f64,
}

impl Plan {
    /// The tensor's horizontal and vertical axis. After a quarter turn, they lie along the
    /// source's y and x.
    pub const fn axes(&self) -> [Axis; 2] {
        self.axes_for(self.recipe().filter)
    }

    const fn axes_for(&self, filter: Filter) -> [Axis; 2] {
        let (scales, steps) = (self.axis_scales(), self.steps());
        [self.axis(filter, 0, scales[0], steps[0]), self.axis(filter, 1, scales[1], steps[1])]
    }

    const fn axis(&self, filter: Filter, at: usize, scale: f64, step: f64) -> Axis {
        let (turn, window, shown) = (self.recipe().turn, self.window(), self.region());
        let (crop, content) = (self.crop(), self.content());
        let first = turn.pair([window.x, window.y])[at];
        let source = turn.pair([window.size.width, window.size.height])[at];
        let [start, end] = turn.pair([[shown.x1, shown.x2], [shown.y1, shown.y2]])[at];
        let resized = [self.resized().width, self.resized().height][at];
        let mirrored = self.mirrors()[at];
        let origin = if mirrored { (2 * first + source) as f64 - end as f64 } else { start as f64 };
        Axis {
            first,
            source,
            mirrored,
            origin,
            scale,
            resized,
            skipped: [crop.x, crop.y][at],
            kept: [crop.size.width, crop.size.height][at],
            margin: [content.x, content.y][at],
            canvas: [self.canvas().width, self.canvas().height][at],
            step: match (filter, self.recipe().grid) {
                // Pillow divides once where OpenCV divides twice, and the last bit can differ.
                (Filter::Antialiased, Grid::Sizes) => (end as f64 - start as f64) / resized as f64,
                _ => step,
            },
            offset: origin - first as f64,
        }
    }

    /// The axes along the source's x and y, as a kernel samples them.
    ///
    /// Rows can only be taken as they come, so a turned plan mirrors nothing here. Its pixels fall
    /// on the same places, counted from the other end.
    pub(crate) const fn sampling(&self) -> [Axis; 2] {
        let [x, y] = self.axes();
        if !self.is_turned() {
            return [x, y];
        }
        self.recipe().turn.pair([self.unmirrored(x, 0), self.unmirrored(y, 1)])
    }

    const fn unmirrored(&self, axis: Axis, at: usize) -> Axis {
        if !axis.mirrored {
            return axis;
        }
        let shown = self.region();
        let offset = match self.nominal_scale() {
            Some(_) => axis.source as f64 - axis.resized as f64 * axis.step,
            None => self.recipe().turn.pair([shown.x1, shown.y1])[at] as f64 - axis.first as f64,
        };
        let skipped = axis.resized - axis.skipped - axis.kept;
        Axis { mirrored: false, origin: axis.first as f64 + offset, offset, skipped, ..axis }
    }

    /// The source pixel that each kept column and each kept row of a mask takes, as in Pillow.
    pub fn nearest_pixels(&self) -> [impl Iterator<Item = u32> + use<>; 2] {
        self.axes_for(Filter::Antialiased).map(|axis| {
            // Pillow adds the step up, and which way a tie falls depends on that.
            let first = axis.offset + axis.step / 2.0;
            let centers = core::iter::successors(Some(first), move |at| Some(at + axis.step));
            let kept = centers.skip(axis.skipped as usize).take(axis.kept as usize);
            kept.map(move |center| match axis.clamp(center as i32) {
                pixel if axis.mirrored => axis.first + axis.source - 1 - pixel,
                pixel => axis.first + pixel,
            })
        })
    }
}

impl Axis {
    /// A span of the source on the mirrored source, or back.
    pub fn mirror(&self, [start, end]: Span) -> Span {
        let edges = f64::from(2 * self.first + self.source);
        if self.mirrored { [edges - end, edges - start] } else { [start, end] }
    }

    /// A position on the mirrored source as one on the resized image.
    pub fn to_resized(&self, at: f64) -> f64 {
        (at - self.origin) * self.scale
    }

    /// A position on the resized image as one on the canvas.
    pub fn to_canvas(&self, resized: f64) -> f64 {
        resized - f64::from(self.skipped) + f64::from(self.margin)
    }

    /// A position on the canvas as one on the mirrored source.
    pub fn from_canvas(&self, at: f64) -> f64 {
        (at - f64::from(self.margin) + f64::from(self.skipped)) / self.scale + self.origin
    }

    /// Where the centre of kept pixel `index` falls on the mirrored source, from `first`.
    pub(crate) fn center(&self, index: u32) -> f64 {
        (f64::from(self.skipped + index) + 0.5) * self.step + self.offset
    }

    /// The pixel `index`, or the nearest one that the source has.
    pub(crate) fn clamp(&self, index: i32) -> u32 {
        (index.max(0) as u32).min(self.source - 1)
    }
}
