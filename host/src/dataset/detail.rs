//! What an object may have besides its box, and whether to read it.

use serde::{Deserialize, Serialize};

use super::outline::Outline;

/// A kind of label that an object has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Target {
    /// Its box and class.
    Boxes,
    /// Its outline, which a batch has as a mask.
    Masks,
    /// Its keypoints.
    Keypoints,
}

/// An object's outline and keypoints, in its upright image.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Detail {
    /// Its shape.
    pub outline: Option<Outline>,
    /// x, y and COCO's visibility: 0 if not labelled, 1 if hidden and 2 if visible. It is empty,
    /// or as long as the [`Skeleton`].
    pub keypoints: Vec<[f32; 3]>,
    /// The area that a COCO file states, which sorts objects into small, medium and large.
    pub area: Option<f64>,
}

/// The keypoints that each object of a dataset has.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Skeleton {
    /// Their names, or their numbers where they have none.
    pub names: Vec<String>,
    /// For each, the one that takes its place in a mirror, if that is known.
    pub mirror: Option<Vec<usize>>,
}

impl Skeleton {
    /// Keypoints with no names.
    pub(crate) fn numbered(count: usize) -> Self {
        Self { names: (0..count).map(|number| number.to_string()).collect(), mirror: None }
    }

    /// Pairs the names that differ only in their side, such as `left_eye` and `right_eye`.
    pub fn named(names: Vec<String>) -> Self {
        let lower: Vec<_> = names.iter().map(|name| name.to_lowercase()).collect();
        let positions: foldhash::HashMap<_, _> = lower.iter().zip(0..).collect();
        let partner = |(own, name): (usize, &String)| {
            other_side(name).map_or(Some(own), |other| positions.get(&other).copied())
        };
        let mirror: Option<Vec<_>> = lower.iter().enumerate().map(partner).collect();
        // Names with no sides at all say nothing about a mirror.
        let mirror = mirror
            .filter(|mirror| is_a_mirror(mirror) && (mirror.len() == 1 || !mirror.is_sorted()));
        Self { names, mirror }
    }

    /// The same with the `mirror` that the dataset declares, which must swap its keypoints in pairs.
    pub fn mirrored(self, mirror: Option<Vec<usize>>) -> Result<Self, String> {
        match mirror {
            Some(mirror) if mirror.len() != self.names.len() || !is_a_mirror(&mirror) => {
                Err(format!("flip_idx does not swap the {} keypoints in pairs", self.names.len()))
            }
            mirror => Ok(Self { mirror: mirror.or(self.mirror), ..self }),
        }
    }
}

fn is_a_mirror(mirror: &[usize]) -> bool {
    mirror.iter().enumerate().all(|(own, &other)| mirror.get(other) == Some(&own))
}

fn other_side(name: &str) -> Option<String> {
    let by_word = |[own, other]: [&str; 2]| name.contains(own).then(|| name.replace(own, other));
    let by_letter = |[own, other]: [&str; 2]| {
        let is_apart = |letter: char| !letter.is_alphanumeric();
        let before = name.strip_prefix(own).filter(|rest| rest.starts_with(is_apart));
        let after = name.strip_suffix(own).filter(|rest| rest.ends_with(is_apart));
        before.map(|rest| format!("{other}{rest}")).or(after.map(|rest| format!("{rest}{other}")))
    };
    by_word(["left", "right"])
        .or(by_word(["right", "left"]))
        .or(by_letter(["l", "r"]))
        .or(by_letter(["r", "l"]))
}

/// Which details to read, and which the user cannot do without.
#[derive(Clone, Copy, Default)]
pub struct Wanted {
    pub outlines: Need,
    pub keypoints: Need,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Need {
    #[default]
    None,
    /// A bad one is left out and named.
    IfSound,
    /// A bad one is a fault.
    Required,
}

impl Wanted {
    pub fn new(targets: &[Target], all_details: bool) -> Self {
        let need = |target| match (targets.contains(&target), all_details) {
            (true, _) => Need::Required,
            (_, true) => Need::IfSound,
            _ => Need::None,
        };
        Self { outlines: need(Target::Masks), keypoints: need(Target::Keypoints) }
    }

    pub fn has_outlines(self) -> bool {
        self.outlines != Need::None
    }

    pub fn has_keypoints(self) -> bool {
        self.keypoints != Need::None
    }

    pub fn any(self) -> bool {
        self.has_outlines() || self.has_keypoints()
    }
}
