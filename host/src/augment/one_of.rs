//! A choice between lists of steps.

use rand::seq::IndexedRandom;
use serde::Serialize;
use toml::{Table, Value};

use super::step::{FromKeys, Traits};
use super::{Action, Draw, Steps, Wrong};
use crate::scene::Scene;

/// Runs one of its lists, each as likely as the others.
#[derive(Debug, Serialize)]
pub struct OneOf {
    lists: Vec<Steps>,
}

impl FromKeys for OneOf {
    fn from_keys(mut keys: Table) -> Result<Self, Wrong> {
        let lists = keys.remove("lists");
        if let Some(other) = keys.keys().next() {
            return Err(Wrong::new("unknown key, expected `lists`").at(other));
        }
        let Some(Value::Array(lists)) =
            lists.filter(|lists| lists.as_array().is_some_and(|all| !all.is_empty()))
        else {
            return Err(Wrong::new("expected lists of steps").at("lists"));
        };
        let steps = |(at, list)| Steps::from_value(list).map_err(|wrong| wrong.at(at).at("lists"));
        Ok(Self { lists: lists.into_iter().enumerate().map(steps).collect::<Result<_, _>>()? })
    }
}

impl Action for OneOf {
    fn apply<'a>(&self, scene: Scene<'a>, draw: &mut Draw<'a, '_>) -> Scene<'a> {
        let steps = self.lists.choose(&mut draw.random).expect("the list was checked");
        draw.through(scene, steps)
    }

    fn traits(&self) -> Traits {
        self.lists.iter().map(Steps::traits).fold(Traits::default(), Traits::or)
    }
}
