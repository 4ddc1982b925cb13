//! Finds the fields that look wrong.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use sareplay_report::profile::{
    Counted, Event, Field, JsonText, Trouble, TroubleKind, Type, Variant,
};
use sareplay_sensors::is_event;

use crate::totals::{OTHER_EVENTS, OTHER_FIELDS};

/// Which of the server's tables a record goes to. A name has one type in each.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub enum Table<'a> {
    Events,
    Users,
    Items(&'a str),
    Unknown,
}

impl Table<'_> {
    pub fn of(event: &Event) -> Table<'_> {
        match event.kind.as_deref().unwrap_or_default().to_ascii_lowercase() {
            kind if is_event(&kind) => Table::Events,
            kind if kind.starts_with("profile_") => Table::Users,
            kind if kind.starts_with("item_") => {
                event.item_type.as_deref().map_or(Table::Unknown, Table::Items)
            }
            _ => Table::Unknown,
        }
    }

    /// Whether the values of `event` are stored. Those of `profile_unset` only name properties.
    pub fn stores(event: &Event) -> bool {
        let is_unset =
            event.kind.as_deref().is_some_and(|it| it.eq_ignore_ascii_case("profile_unset"));
        !is_unset && event.name() != OTHER_EVENTS
    }
}

pub fn find_trouble(events: &[Event]) -> Vec<Trouble> {
    let mut namesakes = BTreeMap::<_, Vec<_>>::new();
    for event in events.iter().filter(|event| Table::stores(event)) {
        for field in event.fields.iter().filter(|field| field.path != OTHER_FIELDS) {
            let name = (Table::of(event), field.path.to_ascii_lowercase());
            namesakes.entry(name).or_default().push((event, field));
        }
    }
    let mut all = Vec::from_iter(namesakes.values().filter_map(|uses| trouble(uses)));
    all.sort_by_key(|it| {
        (it.kind, Reverse(it.variants.iter().skip(1).map(|it| it.count).sum::<u64>()))
    });
    all
}

fn trouble(uses: &[(&Event, &Field)]) -> Option<Trouble> {
    let forms =
        uses.iter().flat_map(|(_, field)| field.types.keys().map(|&kind| (&*field.path, kind)));
    let (nulls, forms): (BTreeSet<_>, BTreeSet<_>) =
        forms.partition(|&(_, kind)| kind == Type::Null);
    let (kind, forms) = match forms.first() {
        None => (TroubleKind::OnlyNull, nulls),
        Some(first) if forms.iter().any(|form| form.0 != first.0) => {
            (TroubleKind::MixedCase, forms)
        }
        Some(_) if forms.len() > 1 => (TroubleKind::MixedTypes, forms),
        Some(_) => return None,
    };
    let mut by_form = BTreeMap::<_, Vec<_>>::new();
    for &(event, field) in uses {
        for form in
            field.types.keys().map(|&kind| (&*field.path, kind)).filter(|it| forms.contains(it))
        {
            by_form.entry(form).or_default().push((event, field));
        }
    }
    let mut variants = Vec::from_iter(by_form.iter().map(|(&(_, kind), uses)| variant(kind, uses)));
    variants.sort_by_key(|variant| Reverse(variant.count));
    Some(Trouble { kind, variants })
}

/// All these `uses` have the type.
fn variant(kind: Type, uses: &[(&Event, &Field)]) -> Variant {
    let counts = || uses.iter().map(|&(event, field)| (event, field.types[&kind]));
    let by = counts().filter_map(|(event, count)| Some((event.by.as_ref()?.as_str(), count)));
    let (_, first) = uses[0];
    Variant {
        path: first.path.clone(),
        kind,
        count: counts().map(|(_, count)| count).sum(),
        events: summed(counts().map(|(event, count)| (event.name(), count)), str::to_owned),
        by: summed(by, JsonText::new),
        example: first.examples.iter().find(|it| it.kind == kind).expect("it has the type").clone(),
    }
}

/// From the commonest.
fn summed<'a, T>(
    counts: impl Iterator<Item = (&'a str, u64)>,
    make: fn(&str) -> T,
) -> Vec<Counted<T>> {
    let mut sums = BTreeMap::<_, u64>::new();
    counts.for_each(|(name, count)| *sums.entry(name).or_default() += count);
    let mut sums =
        Vec::from_iter(sums.into_iter().map(|(name, count)| Counted { value: make(name), count }));
    sums.sort_by_key(|sum| Reverse(sum.count));
    sums
}
