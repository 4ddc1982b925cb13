//! Finds how a log differs from an older one, by more than chance would explain.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use sareplay_report::profile::{Drift, DriftKind, Example, Older, Presence, Profile, Type};

/// Something has come or gone if, were both logs alike, one would lack it less often than this.
const MAX_CHANCE: f64 = 0.01;
/// A share has changed if it has moved by so much, and by so many standard errors.
const MIN_SHIFT: f64 = 0.1;
const MIN_ERRORS: f64 = 4.0;
/// A type that so many older values all lack is new, however rare it is.
const ENOUGH_VALUES: u64 = 100;

const REJECTS: &str = "(rejects)";

type Wholes<'a> = BTreeMap<(Option<&'a str>, &'a str), Whole<'a>>;

/// One event of one log, whatever field its profile is split by.
#[derive(Default)]
struct Whole<'a> {
    count: u64,
    fields: BTreeMap<&'a str, Usage<'a>>,
}

#[derive(Default)]
struct Usage<'a> {
    /// Without `null`.
    types: BTreeMap<Type, u64>,
    datetimes: u64,
    examples: BTreeMap<Type, &'a Example>,
}

/// Gives `new` its drift since `old`, whose input has this `name`.
pub fn find_drift(name: String, old: &Profile, new: &mut Profile) {
    let (mut drift, mut doubtful) = (Vec::new(), Vec::new());
    let mut add = |found: Drift, is_sure: bool| {
        // What a log seems to lack may be among the names that it had no room for.
        let may_be_hidden = match found.kind {
            DriftKind::Added => old.truncated,
            DriftKind::Removed => new.truncated,
            _ => false,
        };
        if is_sure && !may_be_hidden { drift.push(found) } else { doubtful.push(found) }
    };
    let (sides, none) = ([wholes(old), wholes(new)], Whole::default());
    let widespread = widespread(&sides);
    for name @ &(_, event) in BTreeSet::from_iter(sides.iter().flat_map(BTreeMap::keys)) {
        let [before, after] = sides.each_ref().map(|side| side.get(name).unwrap_or(&none));
        if before.count > 0 && after.count > 0 {
            compare_fields(event, [before, after], &widespread, &mut add);
            continue;
        }
        let [before, after] = [share(before.count, old.records), share(after.count, new.records)];
        let is_sure = old.records.min(new.records) == 0 || is_unlikely(&before, &after);
        add(came_or_went(event, "", [before, after], None), is_sure);
    }
    let [before, after] = [old, new].map(|it| share(it.rejected, it.records + it.rejected));
    if has_shifted(&before, &after) {
        let (event, path) = (REJECTS.to_owned(), String::new());
        add(Drift { event, path, kind: DriftKind::Presence, before, after, example: None }, true);
    }
    for list in [&mut drift, &mut doubtful] {
        list.sort_by_key(|it| {
            (
                it.event != REJECTS,
                !it.path.is_empty(),
                it.kind,
                Reverse(it.before.count + it.after.count),
            )
        });
    }
    new.older = Some(Older { name, records: old.records, rejected: old.rejected });
    (new.drift, new.doubtful) = (Some(drift), doubtful);
}

fn wholes(profile: &Profile) -> Wholes<'_> {
    let mut wholes = BTreeMap::<_, Whole<'_>>::new();
    for event in &profile.events {
        let whole = wholes.entry((event.kind.as_deref(), event.name())).or_default();
        whole.count += event.count;
        for field in &event.fields {
            let usage = whole.fields.entry(&field.path).or_default();
            for (&kind, count) in field.types.iter().filter(|&(&kind, _)| kind != Type::Null) {
                *usage.types.entry(kind).or_default() += count;
            }
            usage.datetimes += field.datetimes;
            for example in &field.examples {
                usage.examples.entry(example.kind).or_insert(example);
            }
        }
    }
    wholes
}

/// The fields that have come or gone in all the events of both logs together, as those of an SDK do,
/// even if no one event has enough of them to tell.
fn widespread<'a>([old, new]: &[Wholes<'a>; 2]) -> BTreeSet<&'a str> {
    let (mut counts, mut records) = (BTreeMap::<_, [u64; 2]>::new(), [0; 2]);
    for sides in old.iter().filter_map(|(name, before)| Some([before, new.get(name)?])) {
        for (side, whole) in sides.into_iter().enumerate() {
            records[side] += whole.count;
            for (&path, usage) in &whole.fields {
                counts.entry(path).or_default()[side] += usage.types.values().sum::<u64>();
            }
        }
    }
    counts.retain(|_, [before, after]| {
        is_unlikely(&share(*before, records[0]), &share(*after, records[1]))
    });
    counts.into_keys().collect()
}

fn compare_fields(
    event: &str,
    sides: [&Whole<'_>; 2],
    widespread: &BTreeSet<&str>,
    add: &mut impl FnMut(Drift, bool),
) {
    let none = Usage::default();
    for &path in BTreeSet::from_iter(sides.iter().flat_map(|side| side.fields.keys())) {
        let usages = sides.map(|side| side.fields.get(path).unwrap_or(&none));
        let [before, after] = [0, 1].map(|side| Presence {
            count: usages[side].types.values().sum::<u64>().min(sides[side].count),
            of: sides[side].count,
            types: usages[side].types.clone(),
            datetimes: usages[side].datetimes,
        });
        let new_type = after.types.keys().find(|kind| !before.types.contains_key(kind));
        let example = new_type.and_then(|kind| usages[1].examples.get(kind)).map(|&it| it.clone());
        let found = |kind, example| Drift {
            event: event.to_owned(),
            path: path.to_owned(),
            kind,
            before: before.clone(),
            after: after.clone(),
            example,
        };
        if before.count == 0 || after.count == 0 {
            if before.count + after.count > 0 {
                let is_sure = is_unlikely(&before, &after) || widespread.contains(path);
                add(came_or_went(event, path, [before, after], example), is_sure);
            }
            continue;
        }
        if !before.types.keys().eq(after.types.keys()) {
            add(found(DriftKind::Retyped, example), is_retyped(&before, &after));
        } else if has_shifted(
            &share(before.datetimes, before.count),
            &share(after.datetimes, after.count),
        ) {
            add(found(DriftKind::Retyped, None), true);
        }
        if has_shifted(&before, &after) {
            add(found(DriftKind::Presence, None), true);
        }
    }
}

fn came_or_went(
    event: &str,
    path: &str,
    [before, after]: [Presence; 2],
    example: Option<Example>,
) -> Drift {
    let kind = if before.count == 0 { DriftKind::Added } else { DriftKind::Removed };
    Drift { event: event.to_owned(), path: path.to_owned(), kind, before, after, example }
}

fn share(count: u64, of: u64) -> Presence {
    Presence { count, of, ..Presence::default() }
}

fn is_retyped(before: &Presence, after: &Presence) -> bool {
    let mut kinds = before.types.keys().chain(after.types.keys());
    let has_none_in_common = before.types.keys().all(|kind| !after.types.contains_key(kind));
    has_none_in_common
        || kinds.any(|kind| {
            let [old, new] =
                [before, after].map(|it| share(it.types.get(kind).copied().unwrap_or(0), it.count));
            (old.count == 0 && old.of >= ENOUGH_VALUES) || is_unlikely(&old, &new)
        })
}

/// Whether one side has none, and chance would seldom put all on the other: Fisher's exact test.
fn is_unlikely(before: &Presence, after: &Presence) -> bool {
    let only = match (before.count, after.count) {
        (0, _) => after,
        (_, 0) => before,
        _ => return false,
    };
    let mut chance = 1.0;
    (0..only.count.min(only.of)).any(|drawn| {
        chance *= (only.of - drawn) as f64 / (before.of + after.of - drawn) as f64;
        chance < MAX_CHANCE
    })
}

/// A z-test of two proportions.
fn has_shifted(before: &Presence, after: &Presence) -> bool {
    let [(a, m), (b, n)] = [before, after].map(|it| (it.count as f64, it.of as f64));
    let (shift, pooled) = ((a / m - b / n).abs(), (a + b) / (m + n));
    let error = (pooled * (1.0 - pooled) * (1.0 / m + 1.0 / n)).sqrt();
    // The half records correct for counts being whole, which matters in a small log.
    shift >= MIN_SHIFT - 1e-9 && shift - (0.5 / m + 0.5 / n) >= MIN_ERRORS * error
}
