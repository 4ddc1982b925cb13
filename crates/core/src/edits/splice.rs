//! Writes edited text: the untouched bytes as they are, with the edits between them.

use sareplay_parser::{Span, extend_with_first, scan};

use super::{Edit, Tree, Version};
use crate::fields::FieldId;

/// A record's few edits are put in order as they are listed.
const FEW: usize = 16;

impl<'a> Tree<'a> {
    /// Lists the newest edit of each slot of `version`, in the order of the text.
    #[inline(always)]
    pub fn live_edits(self, version: Version, edits: &mut Vec<&'a Edit>) {
        edits.clear();
        let mut has_overrides = false;
        for edit in self.history(version).take_while(|edit| edit.field != FieldId::ROOT) {
            has_overrides |= edit.overrides != super::NO_EDIT;
            let mut at = edits.len();
            edits.push(edit);
            while (1..FEW).contains(&at) && edits[at - 1].slot.order() > edit.slot.order() {
                edits.swap(at - 1, at);
                at -= 1;
            }
        }
        if edits.len() > FEW {
            edits.sort_by_key(|edit| edit.slot.order());
        }
        if has_overrides {
            edits.dedup_by_key(|edit| edit.slot.order());
        }
    }

    /// The text at `span`, with the edits of `version` that fall inside it.
    #[inline(never)]
    pub fn spliced(self, version: Version, span: Span) -> String {
        let (mut edits, mut text) = (Vec::new(), Vec::with_capacity(span.range().len() + 64));
        self.live_edits(version, &mut edits);
        self.splice_inner(span, &edits, &mut text);
        String::from_utf8(text).expect("text is cut only between tokens")
    }

    /// Appends the text at `span` to `out`, with those of the live `edits` that fall inside it.
    #[inline(always)]
    pub fn splice(self, span: Span, edits: &[&Edit], out: &mut Vec<u8>) {
        self.splice_from(0, span, edits, out);
    }

    /// The edits before the `first` are before `span`.
    #[inline(always)]
    fn splice_from(self, first: usize, span: Span, edits: &[&Edit], out: &mut Vec<u8>) {
        let (text, base) = self.region(span.start);
        let from = |offset: u32| &text.as_bytes()[(offset - base) as usize..];
        let mut copied = span.start;
        for edit in &edits[first..] {
            let slot = edit.slot;
            // An edit before `copied` is inside a value that has been replaced or removed.
            if slot.at < copied {
                continue;
            } else if slot.at >= span.end {
                break;
            }
            let is_new = slot.written.is_empty();
            let kept = if is_new || edit.value.is_empty() { slot.at } else { slot.written.start };
            extend_with_first(from(copied), (kept - copied) as usize, out);
            if edit.value.is_empty() {
                copied = if is_new { slot.at } else { self.close_gap(slot.written.end, out) };
                continue;
            }
            if is_new {
                // The label starts with a comma, which the first member of an object does not need.
                let skipped = usize::from(out.trim_ascii_end().ends_with(b"{"));
                self.names[edit.field].label.extend(skipped, out);
            }
            match self.bytes_from(edit.value.start) {
                [b'{', ..] => self.splice_inner(edit.value, edits, out),
                value => extend_with_first(value, edit.value.range().len(), out),
            }
            copied = if is_new { slot.at } else { slot.written.end };
        }
        extend_with_first(from(copied), (span.end - copied) as usize, out);
    }

    #[inline(never)]
    fn splice_inner(self, object: Span, edits: &[&Edit], out: &mut Vec<u8>) {
        let first = edits.partition_point(|edit| edit.slot.at < object.start);
        self.splice_from(first, object, edits, out);
    }

    /// Takes out one comma beside the member that ended at `end`, and says where to go on copying.
    #[inline]
    fn close_gap(self, end: u32, out: &mut Vec<u8>) -> u32 {
        let (text, base) = self.region(end);
        if let Some(next) = scan::next_item(text.as_bytes(), (end - base) as usize) {
            return next as u32 + base;
        }
        let kept = out.trim_ascii_end();
        out.truncate(kept.strip_suffix(b",").unwrap_or(kept).len());
        end
    }
}
