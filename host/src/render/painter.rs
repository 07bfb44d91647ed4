//! A scene's pixels.
//!
//! One upright photo in its own colours goes through the core's kernel in a single pass. In any
//! other scene, each piece is sampled once from its photo, recoloured, and pasted onto planes of the
//! tensor's own size, which the core then normalises and pads.

use detprep_core::{Filter, Layout, PixelFormat, Recipe, Rect, Rows, Size};

use super::kernel::{Kernels, levels};
use super::planes::Planes;
use super::sample::Failure;
use super::{colour, warp};
use crate::collate::Placement;
use crate::fault::Fault;
use crate::image::Pixels;
use crate::scene::{Affine, Convex, Paint, Photo, Piece, Recolour, Reference, Scene};

/// The size at which a scene is sampled for its mean gray.
const THUMBNAIL: Size = Size::new(96, 96);

/// Where the pixels of a scene's photos come from.
pub trait Photos {
    /// The whole photo. It may be smaller than its record says.
    fn pixels(&mut self, photo: &Photo) -> Result<Pixels<'_>, Fault>;

    /// A class number for each of its pixels.
    fn mask(&self, photo: &Photo) -> Result<Vec<u8>, Fault> {
        photo.record.read_mask()
    }

    /// A camera's frame, which stands in for the photo of a scene that is not augmented.
    fn frame(&self) -> Option<(Rows<'_>, PixelFormat)> {
        None
    }
}

/// The buffers of one thread.
#[derive(Default)]
pub struct Painter {
    kernels: Kernels,
    spare: Vec<Vec<u8>>,
}

/// What a scene is painted on, and how.
#[derive(Clone, Copy)]
struct PaintSettings {
    from_scene: Affine,
    size: Size,
    filter: Filter,
}

impl Painter {
    pub fn paint(
        &mut self,
        scene: &Scene,
        Placement { plan, mounted, .. }: &Placement,
        camera: Option<PixelFormat>,
        photos: &mut dyn Photos,
        out: &mut [u8],
    ) -> Result<(), Failure> {
        if let Some((rows, format)) = photos.frame() {
            return Ok(self.kernels.frame(mounted, format, rows, out)?);
        }
        let Rect { x, y, size } = plan.content();
        let from_scene = Affine::of(plan).then(Affine::shift(-f64::from(x), -f64::from(y)));
        if let Some(photo) = scene.as_one_photo() {
            let (pixels, map) = fetch(photos, photo)?;
            if map == Affine::IDENTITY && pixels.size == plan.source() {
                return Ok(match camera {
                    Some(camera) => self.kernels.filmed(mounted, pixels, camera, out),
                    None => self.kernels.photo(plan, pixels, out),
                }?);
            } else if camera.is_none() {
                let sizes = [size, plan.canvas()];
                return Ok(self.kernels.region(
                    &Recipe { region: None, ..*plan.recipe() },
                    pixels,
                    map.then(from_scene),
                    sizes,
                    out,
                )?);
            }
        }
        let settings = PaintSettings { from_scene, size, filter: plan.recipe().filter };
        let planes = self.layer(&scene.pieces, Rect { x: 0, y: 0, size }, settings, photos)?;
        self.kernels.finish(mounted, &planes, camera, out)?;
        self.spare.push(planes.buffer);
        Ok(())
    }

    fn planes(&mut self, rect: Rect) -> Planes {
        Planes::new(rect, self.spare.pop().unwrap_or_default())
    }

    /// Paints `pieces`, which lie within `rect`, from the bottom up.
    fn layer(
        &mut self,
        pieces: &[Piece],
        rect: Rect,
        settings: PaintSettings,
        photos: &mut dyn Photos,
    ) -> Result<Planes, Failure> {
        let mut layer = self.planes(rect);
        for (at, piece) in pieces.iter().enumerate() {
            // On the nominal grid, the content may be up to half a pixel larger than the scene.
            let is_ground = at == 0 && (pieces.len() == 1 || matches!(piece.paint, Paint::Fill(_)));
            let whole =
                || Convex::of(rect.size).mapped(Affine::shift(rect.x.into(), rect.y.into()));
            let clip = if is_ground { whole() } else { piece.clip.mapped(settings.from_scene) };
            if at == 0 && !is_ground {
                layer.bytes_mut().fill(0);
            }
            let Some(own) = clip.pixels(settings.size).and_then(|own| shared(own, rect)) else {
                continue;
            };
            let mut painted = match &piece.paint {
                Paint::Fill(colour) => {
                    Planes::new(Rect { size: Size::new(1, 1), ..own }, colour.into())
                }
                Paint::Photo(photo) => self.photo(photo, &clip, own, settings, photos)?,
                Paint::Blend(weight, [first, second]) => {
                    let mut mixed = self.layer(first, own, settings, photos)?;
                    let other = self.layer(second, own, settings, photos)?;
                    mixed.blend(&other, *weight);
                    self.spare.push(other.buffer);
                    mixed
                }
            };
            for change in &piece.colours {
                let mean = if let Recolour::Contrast(_, reference) = change {
                    self.mean_gray(reference, photos)?
                } else {
                    0
                };
                colour::apply(change, mean, painted.planes_mut());
            }
            if let Paint::Fill(_) = piece.paint {
                layer.fill(&clip, painted.planes().map(|plane| plane[0]));
                continue;
            } else if is_ground {
                std::mem::swap(&mut layer, &mut painted);
            } else {
                layer.paste(&painted, &clip);
            }
            self.spare.push(painted.buffer);
        }
        Ok(layer)
    }

    fn photo(
        &mut self,
        photo: &Photo,
        clip: &Convex,
        rect: Rect,
        settings: PaintSettings,
        photos: &mut dyn Photos,
    ) -> Result<Planes, Failure> {
        let (mut planes, (pixels, map)) = (self.planes(rect), fetch(photos, photo)?);
        let map = map.then(settings.from_scene);
        if !map.keeps_axes() {
            self.turned(pixels, map, clip, settings.filter, &mut planes)?;
            return Ok(planes);
        }
        let mut map = map.then(Affine::shift(-f64::from(rect.x), -f64::from(rect.y)));
        let is_upright = map.is_upright();
        if !is_upright {
            map = map.then(Affine([[1.0, 0.0, 0.0], [0.0, -1.0, rect.size.height.into()]]));
        }
        self.kernels.region(
            &levels(settings.filter, Layout::Nchw),
            pixels,
            map,
            [rect.size; 2],
            planes.bytes_mut(),
        )?;
        if !is_upright {
            planes.turn_over();
        }
        Ok(planes)
    }

    /// A warp has two taps on each axis, so a filter that widens must shrink the photo first.
    fn turned(
        &mut self,
        pixels: Pixels<'_>,
        map: Affine,
        clip: &Convex,
        filter: Filter,
        out: &mut Planes,
    ) -> Result<(), Failure> {
        let scale = map.determinant().abs().sqrt();
        if filter != Filter::Antialiased || scale >= 0.75 {
            warp::warp(pixels, map, clip, out);
            return Ok(());
        }
        let side = |length: u32| (f64::from(length) * scale).ceil() as u32;
        let size = Size::new(side(pixels.size.width), side(pixels.size.height));
        let bytes = &self.kernels.resized(pixels, size, filter)?;
        warp::warp(
            Pixels { size, bytes, ..pixels },
            Affine::stretch(size, pixels.size).then(map),
            clip,
            out,
        );
        Ok(())
    }

    fn mean_gray(
        &mut self,
        Reference { scene, mean }: &Reference,
        photos: &mut dyn Photos,
    ) -> Result<u8, Failure> {
        if let Some(&known) = mean.get() {
            return Ok(known);
        }
        let settings = PaintSettings {
            from_scene: Affine::stretch(scene.size, THUMBNAIL),
            size: THUMBNAIL,
            filter: Filter::BilinearU8,
        };
        let planes =
            self.layer(&scene.pieces, Rect { x: 0, y: 0, size: THUMBNAIL }, settings, photos)?;
        let gray = colour::mean_gray(planes.planes());
        self.spare.push(planes.buffer);
        Ok(*mean.get_or_init(|| gray))
    }
}

/// The photo's pixels, and their map to the scene.
fn fetch<'a>(photos: &'a mut dyn Photos, photo: &Photo) -> Result<(Pixels<'a>, Affine), Failure> {
    let pixels = photos.pixels(photo).map_err(|fault| Failure::Image(photo.number, fault))?;
    Ok((pixels, Affine::stretch(pixels.size, photo.record.size).then(photo.map)))
}

fn shared(a: Rect, b: Rect) -> Option<Rect> {
    let (x, y) = (a.x.max(b.x), a.y.max(b.y));
    let width = (a.x + a.size.width).min(b.x + b.size.width).checked_sub(x)?;
    let height = (a.y + a.size.height).min(b.y + b.size.height).checked_sub(y)?;
    (width > 0 && height > 0).then_some(Rect { x, y, size: Size::new(width, height) })
}
