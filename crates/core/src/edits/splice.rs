//! Writes edited text: the untouched bytes as they are, with the edits between them.

use sareplay_parser::{Span, scan};

use super::{Edit, Target, Tree, Version};

impl<'a> Tree<'a> {
    /// Lists the newest edit of each slot of `version`, in the order of the text.
    #[inline]
    pub fn live_edits(self, version: Version, edits: &mut Vec<&'a Edit>) {
        edits.clear();
        edits.extend(self.history(version).take_while(|edit| edit.target != Target::Root));
        if edits.len() > 1 {
            edits.sort_by_key(|edit| (edit.slot.at, edit.slot.rank));
            edits.dedup_by_key(|edit| edit.slot);
        }
    }

    /// The text at `span`, with the edits of `version` that fall inside it.
    #[cold]
    pub fn spliced(self, version: Version, span: Span) -> String {
        let (mut edits, mut text) = (Vec::new(), Vec::with_capacity(span.range().len() + 64));
        self.live_edits(version, &mut edits);
        self.splice(span, &edits, &mut text);
        String::from_utf8(text).expect("text is cut only between tokens")
    }

    /// Appends the text at `span` to `out`, with those of the live `edits` that fall inside it.
    pub fn splice(self, span: Span, edits: &[&Edit], out: &mut Vec<u8>) {
        let mut copied = span.start;
        for edit in edits {
            let slot = edit.slot;
            // An edit before `copied` is inside a value that has been replaced or removed.
            if !(Span { start: copied, ..span }).contains(slot.at) {
                continue;
            }
            let is_new = slot.written.is_empty();
            let kept = if is_new || edit.value.is_empty() { slot.at } else { slot.written.start };
            out.extend_from_slice(self.bytes(Span { start: copied, end: kept }));
            copied = match (is_new, edit.value.is_empty(), edit.target) {
                (true, false, Target::Member { field, .. }) => {
                    open_member(&self.log.fields[field].label, out);
                    self.write_value(edit.value, edits, out);
                    slot.at
                }
                (true, ..) => slot.at,
                (false, false, _) => {
                    self.write_value(edit.value, edits, out);
                    slot.written.end
                }
                (false, true, _) => self.close_gap(slot.written.end, out),
            };
        }
        out.extend_from_slice(self.bytes(Span { start: copied, ..span }));
    }

    #[inline(always)]
    fn write_value(self, value: Span, edits: &[&Edit], out: &mut Vec<u8>) {
        if self.is_object(value) {
            self.splice(value, edits, out);
        } else {
            out.extend_from_slice(self.bytes(value));
        }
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

/// `label` starts with a comma, which the first member of an object does not need.
#[inline(always)]
fn open_member(label: &str, out: &mut Vec<u8>) {
    let is_first = out.trim_ascii_end().ends_with(b"{");
    out.extend_from_slice(&label.as_bytes()[usize::from(is_first)..]);
}
