//! Steps as a recipe writes them: tables with a name, a probability, epochs and keys of their own.

use std::fmt::Debug;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer};
use toml::{Table, Value};

use super::{ACTIONS, Draw};
use crate::scene::Scene;

/// The most photos in one sample, and the most steps in a list.
const MOST_PHOTOS: usize = 64;
const MOST_STEPS: usize = 64;

/// What a step does.
pub trait Action: Debug + Send + Sync {
    fn apply<'a>(&self, scene: Scene<'a>, draw: &mut Draw<'a, '_>) -> Scene<'a>;

    /// Refuses values that make no sense.
    fn check(&self) -> Result<(), Wrong> {
        Ok(())
    }

    fn traits(&self) -> Traits {
        Traits::default()
    }
}

/// What the loader must know of steps before it runs them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traits {
    pub mirrors: bool,
    /// Whether it works at the recipe's `size`.
    pub uses_size: bool,
    /// Whether it starts by fitting the photo into that size.
    pub fits_first: bool,
    /// The other samples that it takes for each one, and from how many of the latest.
    pub partners: usize,
    pub window: usize,
}

/// What is wrong with a value, and the keys and positions that lead to it.
#[derive(Debug)]
pub struct Wrong {
    pub path: Vec<String>,
    pub message: String,
}

impl Wrong {
    pub fn new(message: impl ToString) -> Self {
        Self { path: Vec::new(), message: message.to_string() }
    }

    pub fn at(mut self, key: impl ToString) -> Self {
        self.path.insert(0, key.to_string());
        self
    }
}

/// One step of augmentation.
#[derive(Clone, Debug)]
pub struct Step {
    /// With every key, the defaults too.
    table: Table,
    pub(super) action: Arc<dyn Action>,
    pub(super) probability: f64,
    /// The first epoch and the one after the last. A negative one counts from the run's end.
    epochs: Option<[i64; 2]>,
}

/// A list of steps, which the key `augment` gives.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Steps(pub(super) Vec<Step>);

pub type Parse = fn(Table) -> Result<(Arc<dyn Action>, Table), Wrong>;

pub trait FromKeys: Sized {
    fn from_keys(keys: Table) -> Result<Self, Wrong>;
}

impl<T: DeserializeOwned> FromKeys for T {
    fn from_keys(keys: Table) -> Result<Self, Wrong> {
        // Every key has a default, so each can be tried alone to learn which is wrong.
        for (key, value) in &keys {
            let alone = Table::from_iter([(key.clone(), value.clone())]).try_into::<T>();
            alone.map_err(|error| Wrong::new(error.message().replace("field", "key")).at(key))?;
        }
        keys.try_into().map_err(|error| Wrong::new(error.message()))
    }
}

/// The action with these keys, and all of its keys.
pub fn parse<T: Action + Serialize + FromKeys + 'static>(
    keys: Table,
) -> Result<(Arc<dyn Action>, Table), Wrong> {
    let action = T::from_keys(keys)?;
    action.check()?;
    let all = Table::try_from(&action).expect("a step's keys are TOML values");
    Ok((Arc::new(action), all))
}

impl Step {
    fn parse(value: Value) -> Result<Self, Wrong> {
        let names = || ACTIONS.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
        let Value::Table(mut keys) = value else {
            return Err(Wrong::new(r#"expected a table such as { step = "flip" }"#));
        };
        let name = keys
            .remove("step")
            .ok_or_else(|| Wrong::new(format!("it lacks `step`, which is one of {}", names())))?;
        let known = ACTIONS.iter().find(|(known, _)| name.as_str() == Some(known));
        let (name, parse) =
            known.ok_or_else(|| Wrong::new(format!("{name} is none of {}", names())).at("step"))?;

        let [probability, epochs] = ["probability", "epochs"].map(|key| keys.remove(key));
        let (action, keys) = parse(keys)?;
        // A mirror that always ran would be no augmentation.
        let usual = if *name == "flip" { 0.5 } else { 1.0 };
        let probability = probability.map(Value::try_into).transpose().ok();
        let probability = probability.map(|given| given.unwrap_or(usual));
        let probability = probability.filter(|share| (0.0..=1.0).contains(share));
        let probability =
            probability.ok_or_else(|| Wrong::new("expected 0 to 1").at("probability"))?;
        let epochs = epochs.map(|epochs| {
            let range = epochs
                .try_into::<[i64; 2]>()
                .ok()
                .filter(|&[first, end]| first < end || (first < 0) != (end < 0));
            range.ok_or_else(|| {
                Wrong::new("expected the first epoch and the one after the last").at("epochs")
            })
        });
        let epochs = epochs.transpose()?;

        let mut table = Table::from_iter([
            ("step".into(), (*name).into()),
            ("probability".into(), probability.into()),
        ]);
        table.extend(epochs.map(|epochs| ("epochs".into(), Vec::from(epochs).into())));
        table.extend(keys);
        Ok(Self { table, action, probability, epochs })
    }

    /// Whether it runs in `epoch`. A run of unknown length never comes near its end.
    pub(super) fn is_on(&self, epoch: u64, total: Option<u32>) -> bool {
        let Some(range) = self.epochs else { return true };
        let from_end = |back: i64| {
            total.map_or(u64::MAX, |total| u64::from(total).saturating_add_signed(back))
        };
        let [first, end] = range.map(|at| u64::try_from(at).unwrap_or_else(|_| from_end(at)));
        (first..end).contains(&epoch)
    }
}

impl PartialEq for Step {
    fn eq(&self, other: &Self) -> bool {
        self.table == other.table
    }
}

impl Serialize for Step {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.table.serialize(to)
    }
}

impl Steps {
    pub(crate) fn from_value(value: Value) -> Result<Self, Wrong> {
        let Value::Array(values) = value else {
            return Err(Wrong::new("expected a list of steps, or a preset's name"));
        };
        if values.len() > MOST_STEPS {
            return Err(Wrong::new(format!("it is past the limit of {MOST_STEPS} steps")));
        }
        let step = |(at, value)| Step::parse(value).map_err(|wrong| wrong.at(at));
        let steps = Self(values.into_iter().enumerate().map(step).collect::<Result<_, _>>()?);
        if steps.traits().partners >= MOST_PHOTOS {
            return Err(Wrong::new(format!(
                "it mixes past the limit of {MOST_PHOTOS} photos in a sample"
            )));
        }
        Ok(steps)
    }

    /// Whether there are no steps.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Those of all the steps together.
    pub(crate) fn traits(&self) -> Traits {
        let live = self.0.iter().filter(|step| step.probability > 0.0);
        let all =
            live.map(|step| step.action.traits()).fold(Traits::default(), |all, next| Traits {
                // Each partner goes through the steps before, with partners of its own.
                partners: (all.partners + 1).saturating_mul(next.partners + 1).min(MOST_PHOTOS + 1)
                    - 1,
                ..all.or(next)
            });
        let is_sure = |first: &Step| first.probability == 1.0 && first.epochs.is_none();
        Traits {
            fits_first: self
                .0
                .first()
                .is_some_and(|first| is_sure(first) && first.action.traits().fits_first),
            ..all
        }
    }
}

impl Traits {
    /// Those of doing one or the other.
    pub fn or(self, other: Self) -> Self {
        Self {
            mirrors: self.mirrors || other.mirrors,
            uses_size: self.uses_size || other.uses_size,
            fits_first: false,
            partners: self.partners.max(other.partners),
            window: self.window.max(other.window),
        }
    }
}
