//! Reads from the edit log what a chain did to each record.

use std::cell::RefCell;

use sareplay_parser::Span;

use super::blame::Blame;
use super::{Chunk, Fate, Origin, Row, StageId};
use crate::edits::{Edit, NO_EDIT, Tree, Version};
use crate::{Difference, Value, compare};

/// Two sides with more edits than this are compared by value, which takes no search for each edit.
const MAX_PAIRED: usize = 32;

/// One net difference between a record as it was read and as it is written.
#[derive(Clone, Copy, Debug)]
pub struct Change<'a> {
    /// What differs.
    pub difference: Difference<'a>,
    /// The last stage that changed it.
    pub stage: StageId,
}

/// One record that was read, and what became of it.
pub struct Trace<'t, 'a> {
    pub(super) chunk: &'a Chunk,
    pub(super) tree: Tree<'t>,
    pub(super) input: u32,
    pub(super) rows: &'a [Row],
    pub(super) baseline: &'a [Row],
    pub(super) rerun: &'a [Row],
    edits: RefCell<[Vec<&'t Edit>; 2]>,
}

impl Chunk {
    /// Visits each record that was read, in order.
    #[inline]
    pub fn trace<'a>(&'a self, mut visit: impl FnMut(&Trace<'_, 'a>)) {
        let (log, names) = (self.log.borrow(), self.fields.names());
        let (tree, edits) =
            (Tree { document: &self.document, log: &log, names: &names }, RefCell::default());
        let mut trace =
            Trace { chunk: self, tree, input: 0, rows: &[], baseline: &[], rerun: &[], edits };
        let [mut rows, mut baseline, mut rerun] =
            [&self.rows[..], &self.baseline.rows, &self.rerun.rows];
        for input in 0..self.inputs.len() as u32 {
            let split = |rows: &'a [Row]| {
                rows.split_at(rows.iter().take_while(|row| row.input == input).count())
            };
            (trace.rows, rows) = split(rows);
            (trace.baseline, baseline) = split(baseline);
            (trace.rerun, rerun) = split(rerun);
            trace.input = input;
            visit(&trace);
        }
    }
}

/// A clone can be asked for its changes while the original reports its own.
impl Clone for Trace<'_, '_> {
    fn clone(&self) -> Self {
        Trace { edits: RefCell::default(), ..*self }
    }
}

impl<'a> Trace<'_, 'a> {
    /// Where the record was read.
    pub fn origin(&self) -> Origin<'a> {
        self.chunk.origin(self.input)
    }

    /// A number that is larger for a record that was read later in the run.
    pub fn rank(&self) -> u64 {
        self.chunk.rank(self.input)
    }

    /// The record as it was read, which is `{}` if it could not be.
    pub fn as_read(&self) -> Value<'a> {
        let span = self.unedited().root.span;
        Value::new(if span.is_empty() { "{}" } else { &self.chunk.document.text()[span.range()] })
    }

    /// The same with its envelope.
    pub fn with_envelope(&self) -> &'a str {
        &self.chunk.document.text()[self.chunk.inputs[self.input as usize].outer.range()]
    }

    /// The top-level field `key` of the record as it was read.
    pub fn field_as_read(&self, key: &str) -> Option<Value<'a>> {
        let member = self.chunk.document.find(self.unedited().root.container?, key)?;
        Some(Value::new(&self.chunk.document.text()[member.value.range()]))
    }

    /// The record that stands for it in the output.
    pub fn successor(&self) -> Option<Value<'a>> {
        self.rows
            .iter()
            .find(|row| row.derived_by.is_none())
            .map(|row| self.chunk.whole(row.version))
    }

    /// The field at `path` in that record.
    pub fn new_field(&self, path: &str) -> Option<Value<'a>> {
        let row = self.rows.iter().find(|row| row.derived_by.is_none())?;
        self.value_in(row.version, path)
    }

    /// The value at `path`, which gets no handle, since the names are in use.
    pub(super) fn value_in(&self, version: Version, path: &str) -> Option<Value<'a>> {
        let node = self.tree.resolve_path(version, path)?;
        Some(self.chunk.detach(self.tree, version, node.span))
    }

    /// What became of it.
    #[inline]
    pub fn fate(&self) -> Fate {
        self.chunk.inputs[self.input as usize].fate
    }

    /// Reports how the output differs from the record: each field of its successor, the record as
    /// a whole if it was dropped, and each record derived from it. A reject has no changes.
    #[inline]
    pub fn changes(&self, mut report: impl FnMut(Change<'_>)) {
        if let Fate::Dropped(stage) = self.fate() {
            let before = Some(self.as_read());
            report(Change { difference: Difference { path: "", before, after: None }, stage });
        }
        for row in self.rows {
            if let Some(stage) = row.derived_by {
                let after = Some(self.chunk.whole(row.version));
                report(Change { difference: Difference { path: "", before: None, after }, stage });
            } else if row.version.is_edited()
                && !self.changes_between(None, row.version, &mut report)
            {
                self.changes_by_value(row.version, &mut report);
            }
        }
    }

    #[inline]
    pub(super) fn unedited(&self) -> Version {
        Version::unedited(self.chunk.inputs[self.input as usize].root)
    }

    /// The version that `stage` was given on the way to the `last` one.
    pub(super) fn given_to(&self, stage: StageId, last: Version) -> Version {
        let stages = self.tree.stages(last, self.unedited().root);
        stages.into_iter().find(|&(editor, _)| editor >= stage).map_or(last, |(_, given)| given)
    }

    /// Reads the changes from `old`, or else the input, to `new` off their edits. That takes each edit to be one whole
    /// change, so if one is not, this reports nothing and returns `false`.
    #[inline(always)]
    pub(super) fn changes_between(
        &self,
        old: Option<Version>,
        new: Version,
        report: &mut impl FnMut(Change<'_>),
    ) -> bool {
        let [old_edits, new_edits] = &mut *self.edits.borrow_mut();
        let old_edits: &[&Edit] = match old {
            Some(old) => {
                self.tree.live_edits(old, old_edits);
                old_edits
            }
            None => &[],
        };
        self.tree.live_edits(new, new_edits);
        let is_simple = |version: Version, edits| {
            version.root == self.unedited().root && self.are_independent(edits)
        };
        let can_pair = |old| is_simple(old, old_edits) && self.are_comparable(old_edits, new_edits);
        if !is_simple(new, new_edits) || !old.is_none_or(can_pair) {
            return false;
        }
        self.changes_of_side(old_edits, new_edits, false, report);
        self.changes_of_side(new_edits, old_edits, true, report);
        true
    }

    /// A field that both sides change is put down to the new one.
    #[inline(always)]
    fn changes_of_side(
        &self,
        edits: &[&Edit],
        others: &[&Edit],
        is_new: bool,
        report: &mut impl FnMut(Change<'_>),
    ) {
        for &edit in edits {
            let Some(field) = self.tree.names.get(edit.field) else { continue };
            let (input, own) = (self.tree.value(edit.slot.written), self.tree.value(edit.value));
            let rival = counterpart(others, edit).map(|span| self.tree.value(span));
            if own != input && rival.is_none_or(|rival| own != rival && (is_new || rival == input))
            {
                let other = rival.unwrap_or(input);
                let (before, after) = if is_new { (other, own) } else { (own, other) };
                let stage = self.first_to_agree(edit);
                report(Change {
                    difference: Difference { path: &field.path, before, after },
                    stage,
                });
            }
        }
    }

    /// Whether none of the live `edits` is inside a value that another put in or took out, and none
    /// swaps one object for another.
    #[inline]
    fn are_independent(&self, edits: &[&Edit]) -> bool {
        let mut end = 0;
        edits.iter().all(|Edit { slot, value, .. }| {
            let is_apart = self.tree.is_input(slot.at) && slot.at >= end;
            end = slot.written.end;
            is_apart && !(self.tree.is_object(slot.written) && self.tree.is_object(*value))
        })
    }

    /// Whether each of the edits of two sides can be judged by its counterpart alone.
    #[inline]
    fn are_comparable(&self, old: &[&Edit], new: &[&Edit]) -> bool {
        if old.len().min(new.len()) > MAX_PAIRED {
            return false;
        }
        let is_inside = |outer: &Edit, inner: &Edit| outer.slot.written.contains(inner.slot.at);
        let are_rival_objects = |old: &Edit, new: &Edit| {
            old.field == new.field
                && self.tree.is_object(old.value)
                && self.tree.is_object(new.value)
        };
        let clash =
            |old, new| is_inside(old, new) || is_inside(new, old) || are_rival_objects(old, new);
        // Whom to blame depends on the values that the old side had on the way.
        old.iter().all(|old| old.overrides == NO_EDIT && !new.iter().any(|new| clash(old, new)))
    }

    /// The stage since which the slot of `last` has had that value at the end of every stage.
    #[inline]
    fn first_to_agree(&self, last: &Edit) -> StageId {
        let (mut stage, mut edit) = (last.stage, last);
        while let Some(earlier) = self.tree.log.get(edit.overrides) {
            if earlier.stage != stage
                && self.tree.value(earlier.value) != self.tree.value(last.value)
            {
                break;
            }
            (stage, edit) = (earlier.stage, earlier);
        }
        stage
    }

    fn changes_by_value(&self, last: Version, report: &mut dyn FnMut(Change<'_>)) {
        let (chunk, blame) = (self.chunk, Blame::new(self, last));
        let (before, after) = (Some(chunk.whole(self.unedited())), Some(chunk.whole(last)));
        compare(before, after, &mut String::new(), &mut |difference| {
            report(Change {
                difference,
                stage: blame.last_to_change(difference.path, difference.after),
            });
        });
    }
}

/// What one of `edits` makes of the field that `of` edits.
#[inline(always)]
fn counterpart(edits: &[&Edit], of: &Edit) -> Option<Span> {
    edits.iter().find(|edit| edit.field == of.field).map(|edit| edit.value)
}
