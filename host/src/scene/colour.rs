//! Changes of colour, as data. Each takes 8-bit levels to 8-bit levels.

use std::sync::{Arc, OnceLock};

use super::Scene;

#[derive(Clone)]
pub enum Recolour<'a> {
    /// Turns the hue by whole steps, of which a circle has `hues`, and scales the other two.
    Hsv { hues: i32, shift: i32, saturation: f64, value: f64 },
    /// Scales each level's distance from black.
    Brightness(f32),
    /// Scales its distance from the pixel's gray.
    Saturation(f32),
    /// Scales its distance from the mean gray of a scene.
    Contrast(f32, Arc<Reference<'a>>),
    /// The channel that red, green and blue each take.
    Channels([usize; 3]),
}

/// A scene as it was at some step, and its mean gray once that is known.
pub struct Reference<'a> {
    pub scene: Scene<'a>,
    pub mean: OnceLock<u8>,
}

impl<'a> Recolour<'a> {
    pub fn contrast(factor: f32, scene: &Scene<'a>) -> Self {
        Self::Contrast(factor, Arc::new(Reference { scene: scene.clone(), mean: OnceLock::new() }))
    }
}
