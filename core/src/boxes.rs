//! Boxes from the source to the tensor, and back.

use crate::axis::Span;
use crate::{Axis, BBox, BoxFormat, Plan, Recipe};

impl Plan {
    /// A box of the source, as its rows arrive, in the recipe's [`BoxFormat`] on the tensor.
    ///
    /// A region or a crop cuts the box, and gives `None` if it leaves nothing.
    pub fn to_tensor(&self, BBox { x1, y1, x2, y2 }: BBox) -> Option<[f32; 4]> {
        let Recipe { region, turn, boxes: format, .. } = *self.recipe();
        let place = |axis: &Axis, [start, end]: [f32; 2]| {
            let span = [start.into(), end.into()];
            let span = if region.is_some() { axis.cut(span)? } else { span };
            Some(format.write(axis, axis.place(span, format)?))
        };
        let ([x, y], [across, down]) = (self.axes(), turn.pair([[x1, x2], [y1, y2]]));
        let ([x1, x2], [y1, y2]) = (place(&x, across)?, place(&y, down)?);
        Some([x1 as f32, y1 as f32, x2 as f32, y2 as f32])
    }

    /// A detection in the recipe's [`BoxFormat`] as a box of the source, as its rows arrive.
    ///
    /// It is clipped to the source, or to the recipe's region of it.
    pub fn to_source(&self, detection: [f32; 4]) -> BBox {
        let Recipe { turn, boxes: format, .. } = *self.recipe();
        corners(turn.pair(self.on_each_axis(detection, |axis, numbers| {
            let [start, end] = format.read(axis, numbers).map(|at| axis.from_canvas(at));
            let end = if format == BoxFormat::InclusiveCorners { end + 1.0 } else { end };
            axis.clip(axis.mirror([start, end]))
        })))
    }

    /// Like [`to_source`](Self::to_source), on the whole source after the recipe's turn.
    pub fn to_upright(&self, detection: [f32; 4]) -> BBox {
        self.recipe().turn.bbox(self.to_source(detection), self.source())
    }

    /// A detection in the recipe's [`BoxFormat`] as corners in the tensor's pixels.
    pub fn to_corners(&self, detection: [f32; 4]) -> BBox {
        let format = self.recipe().boxes;
        corners(self.on_each_axis(detection, |axis, numbers| format.read(axis, numbers)))
    }

    fn on_each_axis(&self, [a, b, c, d]: [f32; 4], map: impl Fn(&Axis, Span) -> Span) -> [Span; 2] {
        let [x, y] = self.axes();
        [map(&x, [a.into(), c.into()]), map(&y, [b.into(), d.into()])]
    }
}

fn corners([[x1, x2], [y1, y2]]: [Span; 2]) -> BBox {
    BBox::new(x1 as f32, y1 as f32, x2 as f32, y2 as f32)
}

impl Axis {
    /// A span of the source, clipped to what is read.
    fn clip(&self, span: Span) -> Span {
        span.map(|at| at.max(self.first.into()).min((self.first + self.source).into()))
    }

    /// The same, if any of it is left.
    fn cut(&self, span @ [start, end]: Span) -> Option<Span> {
        let meets = end > self.first.into() && start < (self.first + self.source).into();
        meets.then(|| self.clip(span))
    }

    /// Where a box that spans this much of the source starts and ends on the resized image.
    pub fn box_on_resized(&self, span: Span, format: BoxFormat) -> Span {
        let [start, end] = self.mirror(span);
        let end = if format == BoxFormat::InclusiveCorners { (end - 1.0).max(start) } else { end };
        [self.to_resized(start), self.to_resized(end)]
    }

    /// The same on the canvas, if the crop leaves any of it.
    fn place(&self, span: Span, format: BoxFormat) -> Option<Span> {
        // Only a side that the crop moved cuts boxes: rounding the size must not lose any.
        let last = self.skipped + self.kept;
        let low = if self.skipped > 0 { self.skipped.into() } else { f64::NEG_INFINITY };
        let high = if last < self.resized { last.into() } else { f64::INFINITY };
        let [start, end] = self.box_on_resized(span, BoxFormat::Corners);
        let cut = |at: f64| self.to_canvas(at.max(low).min(high));
        (end > low && start < high).then(|| self.box_on_resized(span, format).map(cut))
    }
}

impl BoxFormat {
    /// The start and length of what the format's fractions are of, if it has fractions.
    fn whole(self, axis: &Axis) -> Option<[f64; 2]> {
        match self {
            Self::Corners | Self::InclusiveCorners => None,
            Self::NormalizedCenter => Some([0.0, axis.canvas.into()]),
            Self::ContentCenter => Some([axis.margin.into(), axis.kept.into()]),
        }
    }

    fn write(self, axis: &Axis, [start, end]: Span) -> Span {
        let Some([first, length]) = self.whole(axis) else { return [start, end] };
        [((start + end) / 2.0 - first) / length, (end - start) / length]
    }

    fn read(self, axis: &Axis, [center, size]: Span) -> Span {
        let Some([first, length]) = self.whole(axis) else { return [center, size] };
        [center - size / 2.0, center + size / 2.0].map(|at| at * length + first)
    }
}
