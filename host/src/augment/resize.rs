//! A choice of sizes.

use rand::seq::IndexedRandom;

use super::values::{SIDES, Uniform, keys, scaled};
use super::{Action, Draw, Wrong};
use crate::scene::Scene;

keys! {
    /// Brings the short side to one of a list, as DETR rounds it.
    Resize {
        short_side: Vec<u32> = vec![800],
        max_side: Option<u32> = None,
    }
}

impl Action for Resize {
    fn apply<'a>(&self, scene: Scene<'a>, draw: &mut Draw<'a, '_>) -> Scene<'a> {
        let short = *self.short_side.choose(&mut draw.random).expect("the list was checked");
        let resize = detprep_core::Resize::ShortSide { short, max_long: self.max_side };
        let rule = detprep_core::Recipe {
            resize,
            rounding: detprep_core::Rounding::ShortFirst,
            ..detprep_core::Recipe::PLAIN
        };
        let size = scaled(rule.resized(scene.size), [1.0; 2]);
        scene.resized(size)
    }

    fn check(&self) -> Result<(), Wrong> {
        if self.short_side.is_empty() {
            return Err(Wrong::new("the list is empty").at("short_side"));
        }
        let sides = self.short_side.iter().map(|side| ("short_side", side));
        let mut sides = sides.chain(self.max_side.iter().map(|side| ("max_side", side)));
        sides.try_for_each(|(key, &side)| Uniform::Fixed(side.into()).check(key, SIDES))
    }
}
