//! A sample as geometry: which photos lie where, in what colours, with which objects.
//!
//! Augmentation builds a scene without reading a pixel. Pixels and labels are then both made from
//! its maps, so they cannot drift apart.

mod affine;
mod colour;
mod convex;
mod objects;

use detprep_core::Size;

use crate::dataset::roidb::{Object, Record};
pub use affine::Affine;
pub use colour::{Recolour, Reference};
pub use convex::{Convex, centres, crossing};
pub use objects::Placed;

#[derive(Clone)]
pub struct Scene<'a> {
    pub size: Size,
    /// From the bottom up. Together they cover the canvas.
    pub pieces: Vec<Piece<'a>>,
    /// Whether the whole is mirrored before the recipe resizes it.
    pub flipped: bool,
    /// Whether a box that is cut or turned is fitted to its outline.
    pub fits_outlines: bool,
    /// The objects that augmentation has taken out of view.
    pub dropped: usize,
}

#[derive(Clone)]
pub struct Piece<'a> {
    pub paint: Paint<'a>,
    /// The part of the canvas that it covers.
    pub clip: Convex,
    /// In the order in which they apply.
    pub colours: Vec<Recolour<'a>>,
}

#[derive(Clone)]
pub enum Paint<'a> {
    Photo(Photo<'a>),
    Fill([u8; 3]),
    /// Two layers, of which the first has this weight.
    Blend(f32, [Vec<Piece<'a>>; 2]),
}

#[derive(Clone)]
pub struct Photo<'a> {
    /// The record's position in its roidb.
    pub number: usize,
    pub record: &'a Record,
    /// From the photo to the canvas.
    pub map: Affine,
    pub objects: Vec<Placed>,
}

impl<'a> Scene<'a> {
    /// One photo as it is, with the objects that `keeps` takes.
    pub fn of(number: usize, record: &'a Record, keeps: impl Fn(&Object) -> bool) -> Self {
        let kept = record.objects.iter().enumerate().filter(|(_, object)| keeps(object));
        let objects = kept.map(|(index, object)| Placed::new(index, object.bbox)).collect();
        let photo = Photo { number, record, map: Affine::IDENTITY, objects };
        let pieces = vec![Piece::new(Paint::Photo(photo), record.size)];
        Self { size: record.size, pieces, flipped: false, fits_outlines: false, dropped: 0 }
    }

    /// Moves everything by `map` onto a canvas of `size`, which cuts off what lies outside it.
    pub fn moved(mut self, map: Affine, size: Size) -> Self {
        let fits_outlines = self.fits_outlines;
        move_pieces(&mut self.pieces, map, size);
        self.size = size;
        // A fill that no longer shows need not be painted.
        let (top, mut positions) =
            (self.pieces.iter().rposition(|piece| piece.clip.covers(size)), 0..);
        self.pieces
            .retain(|piece| positions.next() >= top || !matches!(piece.paint, Paint::Fill(_)));
        self.keep_objects(|photo, clip, object| {
            object.follow(map, size, photo, clip, fits_outlines)
        });
        self
    }

    /// Stretches the canvas to `size`.
    pub fn resized(self, size: Size) -> Self {
        let map = Affine::stretch(self.size, size);
        if size == self.size { self } else { self.moved(map, size) }
    }

    /// Shows the window of `size` at `corner`, with `fill` where that is outside the canvas.
    pub fn window(self, [x, y]: [i64; 2], size: Size, fill: [u8; 3]) -> Self {
        self.moved(Affine::shift(-x as f64, -y as f64), size).filled(fill)
    }

    /// Puts `colour` under everything.
    pub fn filled(mut self, colour: [u8; 3]) -> Self {
        if !self.pieces.iter().any(|piece| piece.clip.covers(self.size)) {
            self.pieces.insert(0, Piece::new(Paint::Fill(colour), self.size));
        }
        self
    }

    pub fn recoloured(mut self, change: Recolour<'a>) -> Self {
        self.pieces.iter_mut().for_each(|piece| piece.colours.push(change.clone()));
        self
    }

    /// Drops the objects that `keeps` refuses. It may also change them.
    pub fn keep_objects(
        &mut self,
        mut keeps: impl FnMut(&Photo<'a>, &Convex, &mut Placed) -> bool,
    ) {
        let mut pending: Vec<_> = self.pieces.iter_mut().collect();
        while let Some(Piece { paint, clip, .. }) = pending.pop() {
            match paint {
                Paint::Photo(photo) => {
                    let mut objects = std::mem::take(&mut photo.objects);
                    self.dropped += objects.len();
                    objects.retain_mut(|object| keeps(photo, clip, object));
                    self.dropped -= objects.len();
                    photo.objects = objects;
                }
                Paint::Blend(_, layers) => pending.extend(layers.iter_mut().flatten()),
                Paint::Fill(_) => {}
            }
        }
    }

    /// Every photo with its clip. The first is the sample's own, whether or not any of it shows.
    pub fn photos(&self) -> Vec<(&Photo<'a>, &Convex)> {
        let (mut photos, mut pending): (Vec<_>, Vec<_>) =
            (Vec::new(), self.pieces.iter().rev().collect());
        while let Some(piece) = pending.pop() {
            match &piece.paint {
                Paint::Photo(photo) => photos.push((photo, &piece.clip)),
                Paint::Blend(_, layers) => pending.extend(layers.iter().flatten().rev()),
                Paint::Fill(_) => {}
            }
        }
        photos
    }

    /// Width over height.
    pub fn ratio(&self) -> f64 {
        f64::from(self.size.width) / f64::from(self.size.height)
    }

    pub fn own_photo(&self) -> &Photo<'a> {
        self.photos()[0].0
    }

    /// The box of every object, as corners.
    pub fn boxes(&self) -> impl Iterator<Item = [f64; 4]> {
        self.photos().into_iter().flat_map(|(photo, _)| &photo.objects).map(|object| object.bbox)
    }

    /// The photo, if the scene is nothing but one upright photo in its own colours.
    pub fn as_one_photo(&self) -> Option<&Photo<'a>> {
        match &self.pieces[..] {
            [Piece { paint: Paint::Photo(photo), colours, .. }] if colours.is_empty() => {
                Some(photo).filter(|photo| photo.map.is_upright())
            }
            _ => None,
        }
    }
}

impl<'a> Piece<'a> {
    /// A piece that covers a canvas of `size`.
    pub fn new(paint: Paint<'a>, size: Size) -> Self {
        Self { paint, clip: Convex::of(size), colours: Vec::new() }
    }
}

fn move_pieces(pieces: &mut [Piece], map: Affine, size: Size) {
    for piece in pieces {
        piece.clip = piece.clip.mapped(map).within(size);
        match &mut piece.paint {
            Paint::Photo(photo) => photo.map = photo.map.then(map),
            Paint::Blend(_, layers) => {
                layers.iter_mut().for_each(|layer| move_pieces(layer, map, size))
            }
            Paint::Fill(_) => {}
        }
    }
}
