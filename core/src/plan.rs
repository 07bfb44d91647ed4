//! A recipe applied to one source.

use crate::recipe::is_valid;
use crate::sizing::{Scaled, scaled};
use crate::{Anchor, BBox, Error, Grid, Recipe, Rect, Size, Turn};

/// The longest side of a source or a tensor, in pixels.
pub const MAX_SIDE: u32 = 65_535;

/// The largest tensor of one image, in bytes.
pub const MAX_TENSOR_BYTES: u64 = 1 << 30;

/// The choices that vary from image to image under one recipe.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct View {
    /// Mirrors the upright image left to right.
    pub flip: bool,
    /// The window of the resized image to keep, in place of what the size rule keeps.
    pub crop: Option<Rect>,
    /// The size to pad to in place of the recipe's, such as a batch's.
    pub canvas: Option<Size>,
}

impl View {
    /// The whole image, unflipped, on the recipe's canvas.
    pub const WHOLE: Self = Self { flip: false, crop: None, canvas: None };
}

/// A recipe applied to one source size and view. It is checked when made, and cannot panic after.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Plan {
    recipe: Recipe,
    source: Size,
    resized: Scaled,
    flip: bool,
    crop: Rect,
    canvas: Size,
    shown: Option<BBox>,
}

impl Plan {
    /// Plans the whole of a source of this size.
    pub const fn new(recipe: &Recipe, source: Size) -> Result<Self, Error> {
        Self::with_view(recipe, source, View::WHOLE)
    }

    /// Plans a flipped, cropped or further padded view of a source of this size.
    pub const fn with_view(recipe: &Recipe, source: Size, view: View) -> Result<Self, Error> {
        if let Err(error) = recipe.check() {
            return Err(error);
        }
        if !is_valid(source) {
            return Err(Error::BadSource(source));
        }
        if !recipe.window(source).is_window_of(source) {
            return Err(Error::BadRegion(source));
        }
        let resized = scaled(recipe, source);
        let crop = match view.crop {
            Some(crop) => crop,
            None => recipe.kept(resized.size),
        };
        if !crop.is_window_of(resized.size) {
            return Err(Error::BadCrop(resized.size));
        }
        let content = crop.size;
        let canvas = match view.canvas {
            Some(canvas) => canvas,
            None => recipe.canvas.around(content),
        };
        if !canvas.holds(content) {
            return Err(Error::CanvasTooSmall { content, canvas });
        }
        let pixel_bytes = (recipe.channels.count() * recipe.element.bytes()) as u64;
        if !is_valid(canvas) || canvas.area() * pixel_bytes > MAX_TENSOR_BYTES {
            return Err(Error::TensorTooLarge(canvas));
        }
        Ok(Self { recipe: *recipe, source, resized, flip: view.flip, crop, canvas, shown: None })
    }

    /// This plan with its resized image showing `region` of the source, and not all of it.
    ///
    /// Unlike [`Recipe::region`], this leaves the sizes as they are, and need not lie on whole
    /// pixels. Past the edge of what is read, the edge pixels go on.
    pub const fn showing(self, region: BBox) -> Result<Self, Error> {
        const REACH: f32 = 2.0 * MAX_SIDE as f32;
        let BBox { x1, y1, x2, y2 } = region;
        if !(-REACH <= x1 && x1 < x2 && x2 <= REACH && -REACH <= y1 && y1 < y2 && y2 <= REACH) {
            return Err(Error::BadCrop(self.source));
        }
        Ok(Self { shown: Some(region), resized: Scaled { scale: None, ..self.resized }, ..self })
    }

    /// The plan with the same sizes and boxes for a source that is already upright.
    pub const fn upright(&self) -> Self {
        let (turn, frame) = (self.recipe.turn, self.source);
        let mut upright = Self { source: turn.size(frame), ..*self };
        upright.recipe.turn = Turn::None;
        if let Some(region) = self.recipe.region {
            upright.recipe.region = Some(turn.rect(region, frame));
        }
        if let Some(shown) = self.shown {
            upright.shown = Some(turn.bbox(shown, frame));
        }
        upright
    }

    /// The part of the source that the resized image shows.
    pub const fn region(&self) -> BBox {
        let Rect { x, y, size } = self.window();
        match self.shown {
            Some(shown) => shown,
            None => {
                BBox::new(x as f32, y as f32, (x + size.width) as f32, (y + size.height) as f32)
            }
        }
    }

    /// The part of the source that is read.
    pub(crate) const fn window(&self) -> Rect {
        self.recipe.window(self.source)
    }

    /// Whether the resized image shows just that.
    pub(crate) const fn shows_all(&self) -> bool {
        self.shown.is_none()
    }

    pub(crate) const fn is_turned(&self) -> bool {
        !matches!(self.recipe.turn, Turn::None)
    }

    /// Whether the tensor's x and y each run against the source.
    pub(crate) const fn mirrors(&self) -> [bool; 2] {
        let [x, y] = self.recipe.turn.reverses();
        [x != self.flip, y]
    }

    /// The content's size as the source lies: a kernel makes it so, and turns it as it stores it.
    pub(crate) const fn made(&self) -> Size {
        self.recipe.turn.size(self.crop.size)
    }

    /// The recipe.
    pub const fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    /// The source's size, as its rows arrive.
    pub const fn source(&self) -> Size {
        self.source
    }

    /// The size after resizing, before the crop.
    pub const fn resized(&self) -> Size {
        self.resized.size
    }

    /// Whether the upright image is mirrored.
    pub const fn flipped(&self) -> bool {
        self.flip
    }

    /// The window of the resized image that is kept.
    pub const fn crop(&self) -> Rect {
        self.crop
    }

    /// The tensor's width and height, padding included.
    pub const fn canvas(&self) -> Size {
        self.canvas
    }

    /// Where the image lies on the canvas.
    pub const fn content(&self) -> Rect {
        match self.recipe.anchor {
            Anchor::TopLeft => Rect::of(self.crop.size),
            Anchor::Center => Rect::centered(self.crop.size, self.canvas),
        }
    }

    /// The size rule's scale before rounding. For an exact size, it is the ratio of the widths.
    pub const fn scale(&self) -> f64 {
        match self.resized.scale {
            Some(scale) => scale,
            None => self.axis_scales()[0],
        }
    }

    /// The scales of the tensor's x and y on the recipe's [`Grid`].
    pub const fn axis_scales(&self) -> [f64; 2] {
        match self.nominal_scale() {
            Some(scale) => [scale; 2],
            None => {
                let BBox { x1, y1, x2, y2 } = self.region();
                let [x, y] = self.recipe.turn.pair([x2 as f64 - x1 as f64, y2 as f64 - y1 as f64]);
                [self.resized.size.width as f64 / x, self.resized.size.height as f64 / y]
            }
        }
    }

    /// The size rule's scale, if the grid follows that.
    pub(crate) const fn nominal_scale(&self) -> Option<f64> {
        if matches!(self.recipe.grid, Grid::Scale) { self.resized.scale } else { None }
    }

    /// The source pixels from one resized pixel to the next, on x and y.
    pub const fn steps(&self) -> [f64; 2] {
        let [x, y] = self.axis_scales();
        if self.keeps_size() { [1.0; 2] } else { [1.0 / x, 1.0 / y] }
    }

    /// Whether the pixels are copied and not resampled, whatever the scale.
    pub const fn keeps_size(&self) -> bool {
        let (before, after) = (self.recipe.turn.size(self.window().size), self.resized.size);
        self.shows_all() && before.holds(after) && after.holds(before)
    }

    /// The number of elements in the tensor.
    pub const fn tensor_len(&self) -> usize {
        self.canvas.area() as usize * self.recipe.channels.count()
    }

    /// The number of bytes in the tensor.
    pub const fn tensor_bytes(&self) -> usize {
        self.tensor_len() * self.recipe.element.bytes()
    }
}
