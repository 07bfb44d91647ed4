//! A class for each pixel, by nearest neighbour.

use detprep_core::Plan;

use super::Photos;
use super::sample::{Failure, content_of};
use crate::image::IGNORED;
use crate::scene::{Affine, Paint, Photo, Piece, Scene};

/// Fills one image's part of `labels`. Where no photo shows, it is ignored.
pub fn draw(
    scene: &Scene,
    plan: &Plan,
    photos: &dyn Photos,
    out: &mut [u8],
) -> Result<(), Failure> {
    out.fill(IGNORED);
    let is_as_it_was =
        |photo: &&Photo| photo.map == Affine::IDENTITY && photo.record.size == scene.size;
    match &scene.photos()[..] {
        [(photo, clip)] if is_as_it_was(photo) && clip.covers(scene.size) => {
            resize(photo, plan, photos, out)
        }
        _ => sample(&scene.pieces, plan, photos, out),
    }
}

fn read(photo: &Photo, photos: &dyn Photos) -> Result<Vec<u8>, Failure> {
    photos.mask(photo).map_err(|fault| Failure::Image(photo.number, fault))
}

/// Takes the pixels that Pillow takes.
fn resize(photo: &Photo, plan: &Plan, photos: &dyn Photos, out: &mut [u8]) -> Result<(), Failure> {
    let (mask, width, content) =
        (read(photo, photos)?, plan.source().width as usize, plan.content());
    let [columns, rows] = plan.nearest_pixels();
    let columns: Vec<_> = columns.collect();
    for (out, y) in
        out.chunks_exact_mut(plan.canvas().width as usize).skip(content.y as usize).zip(rows)
    {
        let row = &mask[y as usize * width..][..width];
        for (out, &x) in out[content.x as usize..].iter_mut().zip(&columns) {
            *out = row[x as usize];
        }
    }
    Ok(())
}

fn sample(
    pieces: &[Piece],
    plan: &Plan,
    photos: &dyn Photos,
    out: &mut [u8],
) -> Result<(), Failure> {
    let (to_tensor, content, canvas) = (Affine::of(plan), content_of(plan), plan.canvas());
    for piece in pieces {
        let clip = piece.clip.mapped(to_tensor);
        let photo = match &piece.paint {
            Paint::Photo(photo) if clip.pixels(canvas).is_some() => photo,
            // A pixel has one class, so that of the stronger layer.
            Paint::Blend(weight, layers) => {
                sample(&layers[usize::from(*weight < 0.5)], plan, photos, out)?;
                continue;
            }
            _ => continue,
        };
        let (mask, size, to_photo) =
            (read(photo, photos)?, photo.record.size, photo.map.then(to_tensor).inverse());
        let views = [&clip, &content].map(|view| view.rows(canvas.width));
        for (y, out) in out.chunks_exact_mut(canvas.width as usize).enumerate() {
            let [own, shown] = views.each_ref().map(|rows| rows(y));
            for (x, out) in out
                .iter_mut()
                .enumerate()
                .take(own.end.min(shown.end))
                .skip(own.start.max(shown.start))
            {
                let [x, y] = to_photo.apply([x as f64 + 0.5, y as f64 + 0.5]);
                let [x, y] = [(x as u32).min(size.width - 1), (y as u32).min(size.height - 1)];
                *out = mask[y as usize * size.width as usize + x as usize];
            }
        }
    }
    Ok(())
}
