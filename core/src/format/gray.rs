//! Gray from colour.

/// OpenCV's weights of red, green and blue, with 15 fraction bits.
pub(crate) const WEIGHTS: [u32; 3] = [9798, 19235, 3735];

/// BT.601 luma.
#[inline(always)]
pub(crate) fn from_rgb(rgb: [u8; 3]) -> u8 {
    let [red, green, blue] = rgb.map(u32::from);
    ((WEIGHTS[0] * red + WEIGHTS[1] * green + WEIGHTS[2] * blue + (1 << 14)) >> 15) as u8
}

/// Replaces a plane of red with the gray of all three.
#[inline(always)]
pub(crate) fn mix(red: &mut [u8], green: &[u8], blue: &[u8]) {
    for ((red, green), blue) in red.iter_mut().zip(green).zip(blue) {
        *red = from_rgb([*red, *green, *blue]);
    }
}
