//! Puts hashes in the places of IDs, and leaves every other byte alone.

use std::cmp::Reverse;
use std::ops::Range;

use sareplay_core::{Record, Result, Value, path};
use sareplay_parser::{Container, Document, Span, string};

use super::ids::Hash;

/// An object with more changed members than this is replaced as one.
const MAX_EDITED_MEMBERS: usize = 16;

/// A hash for a part of a record's text.
pub struct Replacement {
    pub range: Range<usize>,
    pub hash: Hash,
    /// Whether the part is a whole string or number, and not some of a string.
    pub is_whole: bool,
}

impl Replacement {
    /// The replacements for `parts` of the text that the string `json` at `start` stands for.
    pub fn within_string(
        json: &str,
        start: usize,
        parts: Vec<(Range<usize>, Hash)>,
    ) -> impl Iterator<Item = Replacement> + use<> {
        let offsets = (!parts.is_empty() && json.contains('\\')).then(|| offsets(json));
        let place = move |at: usize| start + offsets.as_ref().map_or(at + 1, |offsets| offsets[at]);
        parts.into_iter().map(move |(part, hash)| Replacement {
            range: place(part.start)..place(part.end),
            hash,
            is_whole: false,
        })
    }

    /// Of two that overlap, the earlier or else the longer is kept, and the other has what is left.
    pub fn settle_overlaps(all: &mut Vec<Replacement>) {
        all.sort_by(|a, b| a.order().cmp(&b.order()));
        let mut covered = 0;
        all.retain_mut(|Replacement { range, .. }| {
            range.start = range.start.max(covered);
            covered = covered.max(range.end);
            range.start < range.end
        });
    }

    fn order(&self) -> impl Ord {
        (self.range.start, Reverse(self.range.end), &self.hash)
    }

    fn text(&self) -> &str {
        if self.is_whole { self.hash.json() } else { self.hash.as_str() }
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

/// Room to work in.
#[derive(Default)]
pub struct Rewriter {
    path: String,
    value: String,
}

impl Rewriter {
    /// Sends `record`, which is `root` in `document`, with the `replacements` made.
    pub fn send(
        &mut self,
        mut record: Record<'_>,
        document: &Document,
        root: Container,
        replacements: &[Replacement],
    ) -> Result {
        self.path.clear();
        if self.set_members(&mut record, document, root, replacements)? {
            record.send();
            return Ok(());
        }
        Ok(record.send_json(spliced(
            document,
            document.span(root),
            replacements,
            &mut self.value,
        ))?)
    }

    /// Sets the members of `object` that change, one by one, so that reports can name them. Gives
    /// up and says so if a path would not reach one of them.
    fn set_members(
        &mut self,
        record: &mut Record<'_>,
        document: &Document,
        object: Container,
        mut replacements: &[Replacement],
    ) -> Result<bool> {
        let path_len = self.path.len();
        for _ in 0..MAX_EDITED_MEMBERS {
            let Some(first) = replacements.first() else { break };
            let (key, member) =
                document.member_at(document.member_around(object, first.range.start as u32));
            if first.range.start < member.value.start as usize || key.is_empty() {
                return Ok(false);
            }
            self.path.truncate(path_len);
            path::push(&mut self.path, &document.name_of(key, member));
            if record.repeats(&self.path) {
                return Ok(false);
            }
            let count = replacements
                .iter()
                .take_while(|it| it.range.start < member.value.end as usize)
                .count();
            let (own, len) =
                (replacements.split_off(..count).expect("they were counted"), self.path.len());
            if let Some(inner) = member.container.filter(|&it| document.is_object(it))
                && self.set_members(record, document, inner, own)?
            {
                continue;
            }
            let value = match own {
                [only] if only.range == member.value.range() => only.text(),
                _ => spliced(document, member.value, own, &mut self.value),
            };
            record.set(&self.path[..len], Value::from_valid(value))?;
        }
        Ok(replacements.is_empty())
    }
}

fn spliced<'a>(
    document: &Document,
    value: Span,
    replacements: &[Replacement],
    out: &'a mut String,
) -> &'a str {
    let (text, mut copied) = (document.text(), value.start as usize);
    out.clear();
    for replacement in replacements {
        out.extend([&text[copied..replacement.range.start], replacement.text()]);
        copied = replacement.range.end;
    }
    out.push_str(&text[copied..value.end as usize]);
    out
}
