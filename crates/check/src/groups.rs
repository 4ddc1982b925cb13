//! Findings, counted by rule and field.

use std::collections::BTreeMap;

use sareplay_core::{Json, Origin, Value};
use sareplay_report::{Earliest, Place, bounded};
use sareplay_sensors::Rule;
use serde::{Deserialize, Serialize};

/// Names that are made from data would make a group for every record.
const MAX_FIELDS: usize = 1000;
const OTHER_FIELDS: &str = "(other fields)";

/// One record that meets a rule.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Example {
    /// Where it was read.
    pub place: Place,
    /// The value of the field, if it has one.
    #[serde(with = "sareplay_report::as_text")]
    pub value: Option<Json>,
}

/// How often something was met, and where first.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Sightings {
    pub count: u64,
    pub examples: Earliest<Example>,
}

impl Sightings {
    #[inline]
    pub fn add<'a>(
        &mut self,
        rank: u64,
        origin: impl FnOnce() -> Origin<'a>,
        value: Option<Value<'_>>,
    ) {
        self.count += 1;
        self.examples.offer(rank, || Example { place: origin().into(), value: value.map(bounded) });
    }

    pub fn absorb(&mut self, part: &mut Sightings) {
        self.count += std::mem::take(&mut part.count);
        self.examples.absorb(&mut part.examples);
    }
}

#[derive(Default, Deserialize, Serialize)]
pub struct Groups(BTreeMap<Rule, BTreeMap<String, Sightings>>);

impl Groups {
    pub fn of(&mut self, rule: Rule, field: &str) -> &mut Sightings {
        let fields = self.0.entry(rule).or_default();
        let is_known = fields.contains_key(field);
        let field = if is_known || fields.len() < MAX_FIELDS { field } else { OTHER_FIELDS };
        if !is_known {
            fields.entry(field.to_owned()).or_default();
        }
        fields.get_mut(field).expect("it was just added")
    }

    pub fn absorb(&mut self, part: Groups) {
        for (rule, field, mut sightings) in part.into_list() {
            self.of(rule, &field).absorb(&mut sightings);
        }
    }

    pub fn into_list(self) -> impl Iterator<Item = (Rule, String, Sightings)> {
        self.0.into_iter().flat_map(|(rule, fields)| {
            fields.into_iter().map(move |(field, seen)| (rule, field, seen))
        })
    }
}
