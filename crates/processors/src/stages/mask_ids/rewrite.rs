//! Puts hashes in the places of IDs, and leaves every other byte alone.

use std::cmp::Reverse;
use std::ops::Range;

use sareplay_core::{Record, Result, Value, path};
use sareplay_parser::{Span, scan, string};

/// An object with more changed members than this is replaced as one.
const MAX_EDITED_MEMBERS: usize = 16;

/// Text for a part of a record's text: of a string, or a whole string or number.
pub struct Replacement {
    pub range: Range<usize>,
    pub text: String,
}

impl Replacement {
    /// The replacements for `parts` of the text that the string `json` at `start` stands for.
    pub fn within_string(
        json: &str,
        start: usize,
        parts: Vec<(Range<usize>, String)>,
    ) -> impl Iterator<Item = Replacement> + use<> {
        let offsets = (!parts.is_empty() && json.contains('\\')).then(|| offsets(json));
        let place = move |at: usize| start + offsets.as_ref().map_or(at + 1, |offsets| offsets[at]);
        parts.into_iter().map(move |(part, text)| Replacement {
            range: place(part.start)..place(part.end),
            text,
        })
    }

    /// Of two that overlap, the earlier or else the longer is kept, and the other has what is left.
    pub fn without_overlaps(mut all: Vec<Replacement>) -> Vec<Replacement> {
        // The text settles a tie, so that the result does not depend on the order of a hash table.
        all.sort_by(|a, b| a.order().cmp(&b.order()));
        let mut covered = 0;
        all.retain_mut(|Replacement { range, .. }| {
            range.start = range.start.max(covered);
            covered = covered.max(range.end);
            range.start < range.end
        });
        all
    }

    fn order(&self) -> impl Ord {
        (self.range.start, Reverse(self.range.end), &self.text)
    }
}

/// For each byte of the text that the string `json` stands for, and for its end, where that is in
/// `json`.
fn offsets(json: &str) -> Vec<usize> {
    let (mut offsets, mut at) = (Vec::with_capacity(json.len()), 1);
    for character in string::chars(json) {
        offsets.extend(std::iter::repeat_n(at, character.len_utf8()));
        at += match json.as_bytes()[at..] {
            [b'\\', b'u', ..] => r"\u0000".len() * character.len_utf16(),
            [b'\\', ..] => 2,
            _ => character.len_utf8(),
        };
    }
    offsets.push(at);
    offsets
}

/// Sends `record`, whose whole `text` this is, with the `replacements` made.
pub fn send(mut record: Record<'_>, text: &str, replacements: &[Replacement]) -> Result {
    let whole = Span::new(0, text.len());
    if replacements.is_empty() || set_members(&mut record, "", text, whole, replacements)? {
        record.send();
        return Ok(());
    }
    Ok(record.send_json(&spliced(text, whole, replacements))?)
}

/// Sets the members of `object` that change, one by one, so that reports can name them. Does
/// nothing and says so if that is not possible, since a path would not reach one of them.
fn set_members(
    record: &mut Record<'_>,
    object_path: &str,
    text: &str,
    object: Span,
    mut replacements: &[Replacement],
) -> Result<bool> {
    let name_of = |key: Span| string::decode(&text[key.range()]);
    let members = Vec::from_iter(scan::members(text, object.start));
    let mut edited = Vec::new();
    for &(key, value) in &members {
        let count = replacements.partition_point(|it| it.range.start < value.end as usize);
        let Some(own @ [first, ..]) = replacements.split_off(..count) else { continue };
        let name = name_of(key);
        let is_in_key = first.range.start < value.start as usize;
        let is_repeated = members.iter().filter(|&&(other, _)| name_of(other) == name).count() > 1;
        if is_in_key || is_repeated || name.is_empty() || edited.len() == MAX_EDITED_MEMBERS {
            return Ok(false);
        }
        edited.push((name, value, own));
    }
    for (name, value, own) in edited {
        let mut path = object_path.to_owned();
        path::push(&mut path, &name);
        let is_object = text.as_bytes()[value.start as usize] == b'{';
        if !(is_object && set_members(record, &path, text, value, own)?) {
            record.set(&path, Value::from_valid(&spliced(text, value, own)))?;
        }
    }
    Ok(true)
}

fn spliced(text: &str, value: Span, replacements: &[Replacement]) -> String {
    let (mut out, mut copied) = (String::new(), value.start as usize);
    for replacement in replacements {
        out.extend([&text[copied..replacement.range.start], &replacement.text]);
        copied = replacement.range.end;
    }
    out + &text[copied..value.end as usize]
}
