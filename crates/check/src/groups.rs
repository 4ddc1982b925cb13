//! Findings, counted by rule and field.

use std::collections::BTreeMap;

use sareplay_core::{Origin, Value};
use sareplay_report::findings::{Example, Finding};
use sareplay_report::{Earliest, bounded};
use sareplay_sensors::{PropertyType, Rule};
use serde::{Deserialize, Serialize};

/// Names that are made from data would make a group for every record.
const MAX_FIELDS: usize = 1000;
const OTHER_FIELDS: &str = "(other fields)";

/// How often something was met, and where first.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Sightings {
    pub count: u64,
    pub examples: Earliest<Example>,
    /// The type that a tracking plan has, where these have another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub planned: Option<PropertyType>,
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
        self.planned = self.planned.or(part.planned);
    }

    pub fn into_finding(self, rule: Rule, path: String, detail: Option<String>) -> Finding {
        let detail = detail.or(self.planned.map(|kind| format!("the plan has {kind}")));
        Finding {
            rule,
            path,
            event: None,
            detail,
            count: self.count,
            examples: self.examples.into_vec(),
        }
    }
}

/// By rule, event and field. Only the rules of a tracking plan tell events apart.
#[derive(Default, Deserialize, Serialize)]
pub struct Groups(BTreeMap<Rule, OfRule>);

#[derive(Default, Deserialize, Serialize)]
struct OfRule {
    len: usize,
    events: BTreeMap<String, BTreeMap<String, Sightings>>,
}

impl Groups {
    pub fn of<'a>(&mut self, rule: Rule, mut event: &'a str, mut field: &'a str) -> &mut Sightings {
        let OfRule { len, events } = self.0.entry(rule).or_default();
        if !events.get(event).is_some_and(|fields| fields.contains_key(field)) {
            if *len >= MAX_FIELDS {
                (event, field) = ("", OTHER_FIELDS);
            } else {
                *len += 1;
            }
            events.entry(event.to_owned()).or_default().entry(field.to_owned()).or_default();
        }
        events.get_mut(event).and_then(|fields| fields.get_mut(field)).expect("it was just added")
    }

    pub fn absorb(&mut self, part: Groups) {
        for (rule, event, field, mut sightings) in part.into_list() {
            self.of(rule, &event, &field).absorb(&mut sightings);
        }
    }

    pub fn into_findings(self) -> impl Iterator<Item = Finding> {
        self.into_list().map(|(rule, event, field, seen)| Finding {
            event: Some(event).filter(|name| !name.is_empty()),
            ..seen.into_finding(rule, field, None)
        })
    }

    fn into_list(self) -> impl Iterator<Item = (Rule, String, String, Sightings)> {
        self.0.into_iter().flat_map(|(rule, of_rule)| {
            of_rule.events.into_iter().flat_map(move |(event, fields)| {
                fields.into_iter().map(move |(field, seen)| (rule, event.clone(), field, seen))
            })
        })
    }
}
