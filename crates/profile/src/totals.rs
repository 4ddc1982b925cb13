//! All that a profile has found so far, in bounded memory.

use std::borrow::Cow;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use hashbrown::HashTable;
use sareplay_core::Kind;
use serde::{Deserialize, Serialize};

use crate::columns::Label;
use crate::field::FieldTotals;
use crate::sample::Sample;
use crate::spelling::{canonical, kept_text};
use crate::timeline::Times;
use crate::values::Detail;

/// Names that are made from data would make an event or a field of every record.
const MAX_EVENTS: usize = 5_000;
const MAX_FIELDS: usize = 40_000;
/// More than a server allows in a whole project.
const MAX_FIELDS_OF_EVENT: usize = 2_500;
const MAX_NAME_LEN: usize = 200;
/// The bytes for values. The detail is halved whenever they need more.
const BUDGET: usize = 32 << 20;

pub const OTHER_EVENTS: &str = "(other events)";
const OTHER_VALUES: &str = "\"(other values)\"";
pub const OTHER_FIELDS: &str = "(other fields)";

/// An index among the events, or among the fields.
pub type Slot = u32;

/// All that a profile has found so far. A checkpoint stores it, and so does the report of a shard.
/// What is deserialized is only good for [`Totals::absorb`].
#[derive(Deserialize, Serialize)]
pub struct Totals {
    pub(crate) by: Option<String>,
    pub(crate) zone: String,
    pub(crate) detail: Detail,
    pub(crate) events: Vec<EventTotals>,
    pub(crate) fields: Vec<NamedField>,
    pub(crate) sample: Sample,
    pub(crate) timeline: Times,
    pub(crate) is_truncated: bool,
    #[serde(skip)]
    event_slots: HashMap<EventName, Slot>,
    #[serde(skip)]
    field_slots: HashTable<Slot>,
    /// That of all the values.
    #[serde(skip)]
    weight: usize,
}

#[derive(Clone, Default, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
pub struct EventName {
    pub kind: Option<String>,
    pub event: Option<String>,
    pub item_type: Option<String>,
    /// As JSON.
    pub by: Option<String>,
}

#[derive(Deserialize, Serialize)]
pub struct EventTotals {
    pub name: EventName,
    pub count: u64,
    /// The earliest and the latest.
    pub times: Option<(i64, i64)>,
    #[serde(skip)]
    field_count: usize,
}

#[derive(Deserialize, Serialize)]
pub struct NamedField {
    pub event: Slot,
    pub path: Box<str>,
    pub totals: FieldTotals,
}

impl EventName {
    pub fn new(label: Label<'_>) -> EventName {
        let [kind, event, item_type, by] =
            label.map(|value| value.filter(|it| it.kind() != Kind::Null));
        let item_type = item_type.filter(|_| event.is_none());
        let [kind, event, item_type] = [kind, event, item_type].map(|value| {
            value.map(|it| shortened(&it.as_str().unwrap_or_else(|| canonical(it))).into_owned())
        });
        EventName {
            kind,
            event,
            item_type,
            by: by.map(|value| kept_text(&canonical(value)).into_owned()),
        }
    }
}

impl EventTotals {
    pub fn add(&mut self, count: u64, times: Option<(i64, i64)>) {
        self.count += count;
        self.times =
            self.times.into_iter().chain(times).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    }
}

impl Totals {
    pub(crate) fn new(by: Option<String>, zone: String) -> Totals {
        Totals {
            by,
            zone,
            detail: Detail::FULL,
            events: Vec::new(),
            fields: Vec::new(),
            sample: Sample::default(),
            timeline: Times::default(),
            is_truncated: false,
            event_slots: HashMap::default(),
            field_slots: HashTable::new(),
            weight: 0,
        }
    }

    /// Totals of no record, which can absorb these and their like.
    pub fn like(other: &Totals) -> Totals {
        Totals::new(other.by.clone(), other.zone.clone())
    }

    /// Adds what was found in the records that follow.
    pub fn absorb(&mut self, later: Totals) -> Result<(), &'static str> {
        if self.by != later.by {
            return Err("it is split by another field than those before it");
        }
        self.reduce_to(self.detail.min(later.detail));
        self.is_truncated |= later.is_truncated;
        self.timeline.absorb(later.timeline);
        let mut slots = Vec::new();
        for EventTotals { name, count, times, .. } in later.events {
            let slot = self.event_slot(name);
            self.events[slot as usize].add(count, times);
            slots.push(slot);
        }
        let mut field_slots = Vec::new();
        for NamedField { event, path, totals } in later.fields {
            let slot = self.field_slot(*slots.get(event as usize).ok_or("it is damaged")?, &path);
            self.update(slot, |field, detail| field.absorb(&totals, detail));
            self.fit();
            field_slots.push(slot);
        }
        self.sample.absorb(later.sample, &field_slots);
        Ok(())
    }

    pub(crate) fn event_slot(&mut self, mut name: EventName) -> Slot {
        // The values that split events get half of the room, so that every event is still seen.
        let has = |share: usize| {
            self.events.len() * share >= MAX_EVENTS || self.fields.len() * share >= MAX_FIELDS
        };
        let (is_half_full, is_full) = (has(2), has(1));
        if is_half_full && name.by.is_some() && !self.event_slots.contains_key(&name) {
            name.by = Some(OTHER_VALUES.into());
            self.is_truncated = true;
        }
        if is_full && !self.event_slots.contains_key(&name) {
            name = EventName { event: Some(OTHER_EVENTS.into()), ..EventName::default() };
            self.is_truncated = true;
        }
        *self.event_slots.entry(name).or_insert_with_key(|name| {
            self.events.push(EventTotals {
                name: name.clone(),
                count: 0,
                times: None,
                field_count: 0,
            });
            self.events.len() as Slot - 1
        })
    }

    pub(crate) fn field_slot(&mut self, event: Slot, path: &str) -> Slot {
        let Totals { events, fields, field_slots, .. } = self;
        let hash = |key: (Slot, &str)| FixedState::default().hash_one(key);
        let key_at = |&slot: &Slot| (fields[slot as usize].event, &*fields[slot as usize].path);
        if let Some(&slot) =
            field_slots.find(hash((event, path)), |slot| key_at(slot) == (event, path))
        {
            return slot;
        }
        let count = &mut events[event as usize].field_count;
        if (*count >= MAX_FIELDS_OF_EVENT || fields.len() >= MAX_FIELDS) && path != OTHER_FIELDS {
            self.is_truncated = true;
            return self.field_slot(event, OTHER_FIELDS);
        }
        let slot = fields.len() as Slot;
        field_slots.insert_unique(hash((event, path)), slot, |slot| hash(key_at(slot)));
        fields.push(NamedField { event, path: path.into(), totals: FieldTotals::default() });
        *count += 1;
        slot
    }

    /// Has `change` add to a field. Call [`Totals::fit`] before long.
    #[inline]
    pub(crate) fn update<T>(
        &mut self,
        slot: Slot,
        change: impl FnOnce(&mut FieldTotals, Detail) -> T,
    ) -> T {
        let NamedField { path, totals: field, .. } = &mut self.fields[slot as usize];
        let detail = self.detail.for_field(path);
        self.weight -= field.values.weight(detail);
        let result = change(field, detail);
        self.weight += field.values.weight(detail);
        result
    }

    /// Weight only grows with more records, so the detail in the end is the same in any order.
    pub(crate) fn fit(&mut self) {
        while let Some(less) = self.detail.halved().filter(|_| self.weight > BUDGET) {
            self.reduce_to(less);
        }
    }

    fn reduce_to(&mut self, detail: Detail) {
        (self.detail, self.weight) = (detail, 0);
        for field in &mut self.fields {
            let detail = detail.for_field(&field.path);
            field.totals.values.reduce_to(detail);
            self.weight += field.totals.values.weight(detail);
        }
    }
}

/// `name`, or its start if it is absurdly long.
pub fn shortened(name: &str) -> Cow<'_, str> {
    match name.len() {
        ..=MAX_NAME_LEN => name.into(),
        _ => format!("{}…", &name[..name.floor_char_boundary(MAX_NAME_LEN - 3)]).into(),
    }
}
