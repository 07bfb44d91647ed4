//! Boxes from the source to the tensor, and back.

use crate::axis::Span;
use crate::{Axis, BBox, BoxFormat, Plan};

impl Plan {
    /// A box of the source as the network sees it, in the recipe's [`BoxFormat`].
    ///
    /// A crop cuts the box, and gives `None` if it leaves nothing.
    pub fn to_tensor(&self, source: BBox) -> Option<[f32; 4]> {
        let ([x, y], format) = (self.axes(), self.recipe().boxes);
        let [x1, x2] = format.write(&x, x.place([source.x1.into(), source.x2.into()], format)?);
        let [y1, y2] = format.write(&y, y.place([source.y1.into(), source.y2.into()], format)?);
        Some([x1 as f32, y1 as f32, x2 as f32, y2 as f32])
    }

    /// A detection in the recipe's [`BoxFormat`] as a box of the source, clipped to it.
    pub fn to_source(&self, detection: [f32; 4]) -> BBox {
        let format = self.recipe().boxes;
        self.on_each_axis(detection, |axis, numbers| {
            let [start, end] = format.read(axis, numbers).map(|at| axis.from_canvas(at));
            let end = if format == BoxFormat::InclusiveCorners { end + 1.0 } else { end };
            axis.mirror([start, end]).map(|at| at.max(0.0).min(axis.source.into()))
        })
    }

    /// A detection in the recipe's [`BoxFormat`] as corners in the tensor's pixels.
    pub fn to_corners(&self, detection: [f32; 4]) -> BBox {
        self.on_each_axis(detection, |axis, numbers| self.recipe().boxes.read(axis, numbers))
    }

    fn on_each_axis(&self, [a, b, c, d]: [f32; 4], map: impl Fn(&Axis, Span) -> Span) -> BBox {
        let [x, y] = self.axes();
        let ([x1, x2], [y1, y2]) = (map(&x, [a.into(), c.into()]), map(&y, [b.into(), d.into()]));
        BBox::new(x1 as f32, y1 as f32, x2 as f32, y2 as f32)
    }
}

impl Axis {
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
