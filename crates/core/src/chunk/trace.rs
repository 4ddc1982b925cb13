//! Reads from the edit log what a chain did to each record.

use std::cell::RefCell;

use sareplay_parser::Span;

use super::{Chunk, Fate, Origin, Row, StageId};
use crate::edits::{Edit, Target, Tree, Version};
use crate::{Difference, Kind, Value, compare};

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
    tree: Tree<'t>,
    pub(super) input: u32,
    pub(super) rows: &'a [Row],
    pub(super) baseline: &'a [Row],
    edits: RefCell<[Vec<&'t Edit>; 2]>,
}

impl Chunk {
    /// Visits each record that was read, in order.
    #[inline]
    pub fn trace<'a>(&'a self, mut visit: impl FnMut(&Trace<'_, 'a>)) {
        let log = self.log.borrow();
        let (tree, edits) = (Tree { document: &self.document, log: &log }, RefCell::default());
        let mut trace = Trace { chunk: self, tree, input: 0, rows: &[], baseline: &[], edits };
        let (mut rows, mut baseline) = (&self.rows[..], &self.baseline.rows[..]);
        for input in 0..self.inputs.len() as u32 {
            let split = |rows: &'a [Row]| {
                rows.split_at(rows.iter().take_while(|row| row.input == input).count())
            };
            (trace.rows, rows) = split(rows);
            (trace.baseline, baseline) = split(baseline);
            trace.input = input;
            visit(&trace);
        }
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
    fn unedited(&self) -> Version {
        Version::unedited(self.chunk.inputs[self.input as usize].root)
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
        let root = self.unedited().root;
        let is_inside = |outer: &[&Edit], inner: &[&Edit]| {
            outer
                .iter()
                .any(|outer| inner.iter().any(|inner| outer.slot.written.contains(inner.slot.at)))
        };
        if old.is_some_and(|old| old.root != root)
            || old.is_some_and(|old| self.tree.history(old).count() > old_edits.len())
            || new.root != root
            || !self.are_independent(new_edits)
            || !self.are_independent(old_edits)
            || is_inside(old_edits, new_edits)
            || is_inside(new_edits, old_edits)
        {
            return false;
        }
        let is_object =
            |span| self.tree.value(span).is_some_and(|value| value.kind() == Kind::Object);
        if old_edits.iter().any(|edit| {
            is_object(edit.value) && counterpart(new_edits, edit).is_some_and(is_object)
        }) {
            return false;
        }
        if let Some(old) = old {
            self.changes_of_side((old, old_edits), new_edits, false, report);
        }
        self.changes_of_side((new, new_edits), old_edits, true, report);
        true
    }

    /// A field that both sides change is put down to the new one.
    #[inline(always)]
    fn changes_of_side(
        &self,
        (version, edits): (Version, &[&Edit]),
        others: &[&Edit],
        is_new: bool,
        report: &mut impl FnMut(Change<'_>),
    ) {
        let has_overwritten = self.tree.history(version).nth(edits.len()).is_some();
        for &edit in edits {
            let Target::Member { field, .. } = edit.target else { continue };
            let (input, own) = (self.tree.value(edit.slot.written), self.tree.value(edit.value));
            let rival = counterpart(others, edit).map(|span| self.tree.value(span));
            if own != input && rival.is_none_or(|rival| own != rival && (is_new || rival == input))
            {
                let other = rival.unwrap_or(input);
                let (before, after) = if is_new { (other, own) } else { (own, other) };
                let stage =
                    if has_overwritten { self.first_to_agree(version, edit) } else { edit.stage };
                report(Change {
                    difference: Difference { path: self.tree.path(field), before, after },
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
            let is_object = |span| self.tree.value(span).is_some_and(|v| v.kind() == Kind::Object);
            let is_apart = self.tree.is_input(slot.at) && slot.at >= end;
            end = slot.written.end;
            is_apart && !(is_object(slot.written) && is_object(*value))
        })
    }

    /// The stage since which the slot of `last` has had that value at the end of every stage.
    fn first_to_agree(&self, version: Version, last: &Edit) -> StageId {
        let mut stage = last.stage;
        for edit in self.tree.history(version).filter(|edit| edit.slot == last.slot) {
            if edit.stage != stage && self.tree.value(edit.value) != self.tree.value(last.value) {
                break;
            }
            stage = edit.stage;
        }
        stage
    }

    fn changes_by_value(&self, last: Version, report: &mut dyn FnMut(Change<'_>)) {
        let (chunk, first) = (self.chunk, self.unedited());
        let (before, after) = (Some(chunk.whole(first)), Some(chunk.whole(last)));
        compare(before, after, &mut String::new(), &mut |difference| {
            report(Change {
                difference,
                stage: self.last_to_change(last, difference.path, difference.after),
            });
        });
    }

    /// The stage that gave the field at `path` the `value` that it has in `version`.
    pub(super) fn last_to_change(
        &self,
        version: Version,
        path: &str,
        value: Option<Value<'_>>,
    ) -> StageId {
        let mut stages = self.stages_undone(version);
        let found = stages
            .find(|&(_, given)| !given.is_edited() || self.chunk.whole(given).get(path) != value);
        found.expect("an unedited record has not changed").0
    }

    /// Whether any stage behind `version` was given the field at `path` with this `value`.
    pub(super) fn has_had(&self, version: Version, path: &str, value: Option<Value<'_>>) -> bool {
        self.stages_undone(version).any(|(_, given)| self.chunk.whole(given).get(path) == value)
    }

    /// From the last, each stage that edited the record and the version that it was given.
    fn stages_undone(&self, mut version: Version) -> impl Iterator<Item = (StageId, Version)> {
        let newest_stage = |version| self.tree.history(version).next().map(|edit| edit.stage);
        std::iter::from_fn(move || {
            let stage = newest_stage(version)?;
            while newest_stage(version) == Some(stage) {
                version = self.tree.undo(version, self.unedited().root);
            }
            Some((stage, version))
        })
    }
}

/// What one of `edits` makes of the field that `of` edits.
#[inline(always)]
fn counterpart(edits: &[&Edit], of: &Edit) -> Option<Span> {
    edits.iter().find(|edit| edit.target == of.target).map(|edit| edit.value)
}
