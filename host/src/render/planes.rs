//! A rectangle of levels, with red, green and blue apart.

use std::ops::Range;

use detprep_core::{Rect, Size};
use fearless_simd::{Level, dispatch};

use crate::scene::Convex;

pub struct Planes {
    /// Where it lies on the canvas that is painted.
    pub rect: Rect,
    /// It may be longer than the three planes.
    pub buffer: Vec<u8>,
}

impl Planes {
    /// Planes with whatever `buffer` holds.
    pub fn new(rect: Rect, mut buffer: Vec<u8>) -> Self {
        buffer.resize(buffer.len().max(3 * rect.size.area() as usize), 0);
        Self { rect, buffer }
    }

    pub fn size(&self) -> Size {
        self.rect.size
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.buffer[..3 * self.rect.size.area() as usize]
    }

    pub fn planes(&self) -> [&[u8]; 3] {
        let area = self.rect.size.area() as usize;
        [0, 1, 2].map(|channel| &self.buffer[channel * area..][..area])
    }

    pub fn planes_mut(&mut self) -> [&mut [u8]; 3] {
        let area = self.rect.size.area() as usize;
        let (red, rest) = self.bytes_mut().split_at_mut(area);
        let (green, blue) = rest.split_at_mut(area);
        [red, green, blue]
    }

    /// Where these columns of the canvas's row `y` are in each plane.
    fn run(&self, y: usize, columns: &Range<usize>) -> Range<usize> {
        let start = (y - self.rect.y as usize) * self.rect.size.width as usize + columns.start
            - self.rect.x as usize;
        start..start + columns.len()
    }

    /// Each row of the canvas that has pixels in both `clip` and `rect`, with their columns.
    fn spans(
        clip: &Convex,
        Rect { x, y, size }: Rect,
    ) -> impl Iterator<Item = (usize, Range<usize>)> {
        let rows = clip.rows(x + size.width);
        let span = move |row: u32| {
            let columns = rows(row as usize);
            (row as usize, columns.start.max(x as usize)..columns.end)
        };
        (y..y + size.height).map(span).filter(|(_, columns)| !columns.is_empty())
    }

    pub fn fill(&mut self, clip: &Convex, colour: [u8; 3]) {
        for (y, columns) in Self::spans(clip, self.rect) {
            let run = self.run(y, &columns);
            self.planes_mut()
                .into_iter()
                .zip(colour)
                .for_each(|(plane, level)| plane[run.clone()].fill(level));
        }
    }

    /// Copies what `clip` takes of `other`, which lies inside these planes.
    pub fn paste(&mut self, other: &Self, clip: &Convex) {
        for (y, columns) in Self::spans(clip, other.rect) {
            let (to, from) = (self.run(y, &columns), other.run(y, &columns));
            for (plane, source) in self.planes_mut().into_iter().zip(other.planes()) {
                plane[to.clone()].copy_from_slice(&source[from.clone()]);
            }
        }
    }

    pub fn turn_over(&mut self) {
        let width = self.rect.size.width as usize;
        for plane in self.planes_mut() {
            let mut rows = plane.chunks_exact_mut(width);
            while let (Some(top), Some(bottom)) = (rows.next(), rows.next_back()) {
                top.swap_with_slice(bottom);
            }
        }
    }

    /// Mixes in `other`, which has the same rectangle. These planes keep the share `weight`.
    pub fn blend(&mut self, other: &Self, weight: f32) {
        let own = (weight * 65536.0).round() as u32;
        let pairs = self.bytes_mut().iter_mut().zip(&other.buffer);
        dispatch!(Level::new(), _simd => for (level, &other) in pairs {
            *level = ((u32::from(*level) * own + u32::from(other) * (65536 - own)) >> 16) as u8;
        });
    }

    /// Replaces `rgb` with the pixels, a colour after another.
    pub fn interleave(&self, rgb: &mut Vec<u8>) {
        let [red, green, blue] = self.planes();
        rgb.resize(3 * red.len(), 0);
        let pixels = rgb.as_chunks_mut().0.iter_mut().zip(red).zip(green).zip(blue);
        dispatch!(Level::new(), _simd => for (((pixel, &red), &green), &blue) in pixels {
            *pixel = [red, green, blue];
        });
    }
}
