//! Where one axis of a source lies in the tensor. Pixels, boxes and masks all follow this.

use crate::{Filter, Grid, Plan};

/// A start and an end on one axis.
pub type Span = [f64; 2];

/// One axis of a [`Plan`]: the source is mirrored, scaled, cropped and padded, in that order.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Axis {
    /// The source's length.
    pub source: u32,
    /// Whether the source is mirrored.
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
}

impl Plan {
    /// The horizontal and the vertical axis.
    pub const fn axes(&self) -> [Axis; 2] {
        self.axes_for(self.recipe().filter)
    }

    const fn axes_for(&self, filter: Filter) -> [Axis; 2] {
        [self.axis(filter, true), self.axis(filter, false)]
    }

    const fn axis(&self, filter: Filter, is_across: bool) -> Axis {
        const fn pick<T: Copy>(is_across: bool, x: T, y: T) -> T {
            if is_across { x } else { y }
        }
        let (crop, content, region) = (self.crop(), self.content(), self.region());
        let source = pick(is_across, self.source().width, self.source().height);
        let resized = pick(is_across, self.resized().width, self.resized().height);
        let (at, mirrored) = (!is_across as usize, is_across && self.flipped());
        let [start, end] = pick(is_across, [region.x1, region.x2], [region.y1, region.y2]);
        Axis {
            source,
            mirrored,
            origin: if mirrored { source as f64 - end as f64 } else { start as f64 },
            scale: self.axis_scales()[at],
            resized,
            skipped: pick(is_across, crop.x, crop.y),
            kept: pick(is_across, crop.size.width, crop.size.height),
            margin: pick(is_across, content.x, content.y),
            canvas: pick(is_across, self.canvas().width, self.canvas().height),
            step: match (filter, self.recipe().grid) {
                // Pillow divides once where OpenCV divides twice, and the last bit can differ.
                (Filter::Antialiased, Grid::Sizes) => (end as f64 - start as f64) / resized as f64,
                _ => self.steps()[at],
            },
        }
    }

    /// The source pixel that each kept column and each kept row of a mask takes, as in Pillow.
    pub fn nearest_pixels(&self) -> [impl Iterator<Item = u32> + use<>; 2] {
        self.axes_for(Filter::Antialiased).map(|axis| {
            // Pillow adds the step up, and which way a tie falls depends on that.
            let first = axis.origin + axis.step / 2.0;
            let centers = core::iter::successors(Some(first), move |at| Some(at + axis.step));
            let kept = centers.skip(axis.skipped as usize).take(axis.kept as usize);
            kept.map(move |center| match axis.clamp(center as i32) {
                pixel if axis.mirrored => axis.source - 1 - pixel,
                pixel => pixel,
            })
        })
    }
}

impl Axis {
    /// A span of the source on the mirrored source, or back.
    pub fn mirror(&self, [start, end]: Span) -> Span {
        let length = f64::from(self.source);
        if self.mirrored { [length - end, length - start] } else { [start, end] }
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

    /// Where the centre of kept pixel `index` falls on the mirrored source.
    pub(crate) fn center(&self, index: u32) -> f64 {
        (f64::from(self.skipped + index) + 0.5) * self.step + self.origin
    }

    /// The pixel `index`, or the nearest one that the source has.
    pub(crate) fn clamp(&self, index: i32) -> u32 {
        (index.max(0) as u32).min(self.source - 1)
    }
}
