//! What events, properties and the like may be called.

use super::{Limits, Rule, presets};

const RESERVED: [&str; 13] = [
    "date",
    "datetime",
    "distinct_id",
    "event",
    "events",
    "first_id",
    "id",
    "original_id",
    "properties",
    "second_id",
    "time",
    "user_id",
    "users",
];

static IS_IN_NAME: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0_u8);
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$';
        byte += 1;
    }
    table
};

/// Whether `name` has the letters and the length of a name, which is all that a project needs.
#[inline]
pub fn is_well_formed(name: &str, limits: &Limits) -> bool {
    name.len() <= limits.name_length && has_the_letters(name)
}

/// Whether `name` has no fault but its length.
pub fn is_only_too_long(name: &str, limits: &Limits) -> bool {
    name.len() > limits.name_length && has_the_letters(name)
}

#[inline]
fn has_the_letters(name: &str) -> bool {
    name.bytes().next().is_some_and(|first| !first.is_ascii_digit())
        && name.bytes().all(|byte| IS_IN_NAME[usize::from(byte)])
}

/// Whether an event, a property or a type of item may have this name.
#[inline]
pub fn is_usable(name: &str, limits: &Limits) -> bool {
    is_well_formed(name, limits) && !is_reserved(name)
}

#[inline]
fn is_reserved(name: &str) -> bool {
    RESERVED.iter().any(|reserved| reserved.eq_ignore_ascii_case(name))
}

/// Whether `name` starts as those of the server's segments and tags do.
#[inline]
pub fn has_reserved_prefix(name: &str) -> bool {
    ["user_group", "user_tag"].iter().any(|prefix| {
        let start = name.as_bytes().get(..prefix.len());
        start.is_some_and(|it| it.eq_ignore_ascii_case(prefix.as_bytes()))
    })
}

/// The manual reserves these, and LogAgent lets them pass.
#[inline]
fn is_maybe_reserved(name: &str) -> bool {
    has_reserved_prefix(name)
        || name.eq_ignore_ascii_case("event_id")
        || name.eq_ignore_ascii_case("device_id")
}

/// The rule that an event meets by its name alone.
#[inline]
pub fn judge_event(name: &str, limits: &Limits) -> Option<Rule> {
    if !is_usable(name, limits) {
        Some(if is_only_too_long(name, limits) { Rule::LongEventName } else { Rule::BadEventName })
    } else if name.starts_with('$') {
        let is_known = presets::is_event(name) || limits.presets.iter().any(|it| it == name);
        (!is_known).then_some(Rule::UnknownPresetEvent)
    } else {
        is_maybe_reserved(name).then_some(Rule::MaybeReserved)
    }
}

/// The rule that a type of item meets by its name alone.
pub fn judge_item_type(name: &str, limits: &Limits) -> Option<Rule> {
    if !is_usable(name, limits) {
        Some(if is_only_too_long(name, limits) { Rule::LongItemType } else { Rule::BadItemType })
    } else {
        is_maybe_reserved(name).then_some(Rule::MaybeReserved)
    }
}

/// The rule that a property meets by its name alone.
pub fn judge_property(name: &str, limits: &Limits) -> Option<Rule> {
    let is_preset =
        || presets::property(name).is_some() || limits.presets.iter().any(|it| it == name);
    match name {
        _ if is_only_too_long(name, limits) => Some(Rule::LongPropertyName),
        _ if !is_well_formed(name, limits) => Some(Rule::BadPropertyName),
        _ if is_reserved(name) => Some(Rule::ReservedName),
        "event_duration" => Some(Rule::EventDuration),
        _ if is_maybe_reserved(name) => Some(Rule::MaybeReserved),
        _ => (name.starts_with('$') && !is_preset()).then_some(Rule::UnknownPreset),
    }
}
