//! SSD's crop, which must overlap an object.

use detprep_core::Size;
use rand::seq::IndexedRandom;

use super::values::{SCALES, SHARES, Uniform, corner, keys, scaled};
use super::{Action, Draw, Wrong};
use crate::scene::{Affine, Scene};

/// The overlaps that are drawn before a sample stays as it is.
const ROUNDS: usize = 100;

keys! {
    /// Tries windows until one has the centre of an object, and enough overlap with it. Objects
    /// whose centre is outside go.
    IouCrop {
        /// The least intersection over union, of which one is drawn. 1 means no crop.
        overlaps: Vec<f64> = vec![0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0],
        /// Each side, as a share of the canvas's.
        scale: Uniform = Uniform::between(0.3, 1.0),
        /// The limits on its width over its height.
        aspect: Uniform = Uniform::between(0.5, 2.0),
        position: Uniform = Uniform::between(0.0, 1.0),
        /// The windows that are tried before another overlap is drawn.
        trials: u8 = 40,
    }
}

impl IouCrop {
    fn window(&self, canvas: Size, draw: &mut Draw) -> Option<([f64; 4], Size)> {
        let size = scaled(canvas, [(); 2].map(|()| self.scale.draw(&mut draw.random)));
        let [width, height] = [size.width, size.height].map(f64::from);
        let [least, most] = self.aspect.ends();
        let at = corner(canvas, size, [(); 2].map(|()| self.position.draw(&mut draw.random)));
        let [x, y] = at.map(|at| at as f64);
        (least..=most).contains(&(width / height)).then_some(([x, y, x + width, y + height], size))
    }
}

fn has_centre([left, top, right, bottom]: [f64; 4], [x1, y1, x2, y2]: [f64; 4]) -> bool {
    let (x, y) = (x1.midpoint(x2), y1.midpoint(y2));
    left < x && x < right && top < y && y < bottom
}

fn overlap(a: [f64; 4], b: [f64; 4]) -> f64 {
    let area = |[x1, y1, x2, y2]: [f64; 4]| (x2 - x1) * (y2 - y1);
    let shared = area([a[0].max(b[0]), a[1].max(b[1]), a[2].min(b[2]), a[3].min(b[3])]);
    shared / (area(a) + area(b) - shared)
}

impl Action for IouCrop {
    fn apply<'a>(&self, mut scene: Scene<'a>, draw: &mut Draw<'a, '_>) -> Scene<'a> {
        let boxes: Vec<_> = scene.boxes().collect();
        for _ in 0..ROUNDS {
            let least = *self.overlaps.choose(&mut draw.random).expect("the list was checked");
            if least >= 1.0 || boxes.is_empty() {
                break;
            }
            let suits = |window, own| has_centre(window, own) && overlap(window, own) >= least;
            let mut windows = (0..self.trials).filter_map(|_| self.window(scene.size, draw));
            if let Some((window, size)) =
                windows.find(|&(window, _)| boxes.iter().any(|&own| suits(window, own)))
            {
                scene.keep_objects(|_, _, object| has_centre(window, object.bbox));
                return scene.moved(Affine::shift(-window[0], -window[1]), size);
            }
        }
        scene
    }

    fn check(&self) -> Result<(), Wrong> {
        if self.overlaps.is_empty() {
            return Err(Wrong::new("the list is empty").at("overlaps"));
        }
        self.overlaps
            .iter()
            .try_for_each(|&least| Uniform::Fixed(least).check("overlaps", SHARES))?;
        self.scale.check("scale", 0.01..=1.0)?;
        self.aspect.check("aspect", SCALES).and(self.position.check("position", SHARES))
    }
}
