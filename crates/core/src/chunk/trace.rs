//! Reads from the edit log what a chain did to each record.

use super::{Chunk, Fate, Origin, Row, StageId};
use crate::edits::{Edit, Target, Tree, Version};
use crate::{Difference, Kind, compare};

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
    chunk: &'a Chunk,
    tree: Tree<'t>,
    input: u32,
    rows: &'a [Row],
    edits: Vec<&'t Edit>,
}

impl Chunk {
    /// Visits each record that was read, in order.
    #[inline]
    pub fn trace<'a>(&'a self, mut visit: impl FnMut(&mut Trace<'_, 'a>)) {
        let log = self.log.borrow();
        let tree = Tree { document: &self.document, log: &log };
        let mut trace = Trace { chunk: self, tree, input: 0, rows: &[], edits: Vec::new() };
        let mut rest = &self.rows[..];
        for input in 0..self.inputs.len() as u32 {
            let len = rest.iter().take_while(|row| row.input == input).count();
            (trace.rows, rest) = rest.split_at(len);
            trace.input = input;
            visit(&mut trace);
        }
    }
}

impl<'a> Trace<'_, 'a> {
    /// Where the record was read.
    pub fn origin(&self) -> Origin<'a> {
        self.chunk.origin(self.input)
    }

    /// What became of it.
    #[inline]
    pub fn fate(&self) -> Fate {
        self.chunk.inputs[self.input as usize].fate
    }

    /// Reports how the output differs from the record: each field of its successor, the record as
    /// a whole if it was dropped, and each record derived from it. A reject has no changes.
    #[inline]
    pub fn changes(&mut self, mut report: impl FnMut(Change<'_>)) {
        if let Fate::Dropped(stage) = self.fate() {
            let before = Some(self.chunk.whole(self.as_read()));
            report(Change { difference: Difference { path: "", before, after: None }, stage });
        }
        for row in self.rows {
            if let Some(stage) = row.derived_by {
                let after = Some(self.chunk.whole(row.version));
                report(Change { difference: Difference { path: "", before: None, after }, stage });
            } else if row.version.is_edited() {
                self.tree.live_edits(row.version, &mut self.edits);
                if row.version.root == self.as_read().root && self.are_independent() {
                    self.changes_by_edit(row.version, &mut report);
                } else {
                    self.changes_by_value(row.version, &mut report);
                }
            }
        }
    }

    #[inline]
    fn as_read(&self) -> Version {
        Version::unedited(self.chunk.inputs[self.input as usize].root)
    }

    /// Whether each live edit is one whole change: none is inside a value that another put in or
    /// took out, and none swaps one object for another.
    #[inline]
    fn are_independent(&self) -> bool {
        let mut end = 0;
        self.edits.iter().all(|Edit { slot, value, .. }| {
            let is_object = |span| self.tree.value(span).is_some_and(|v| v.kind() == Kind::Object);
            let is_apart = self.tree.is_input(slot.at) && slot.at >= end;
            end = slot.written.end;
            is_apart && !(is_object(slot.written) && is_object(*value))
        })
    }

    #[inline]
    fn changes_by_edit(&self, version: Version, report: &mut impl FnMut(Change<'_>)) {
        let has_overwritten = self.tree.history(version).nth(self.edits.len()).is_some();
        for &edit in &self.edits {
            let (before, after) = (self.tree.value(edit.slot.written), self.tree.value(edit.value));
            if let Target::Member { field, .. } = edit.target
                && before != after
            {
                let stage =
                    if has_overwritten { self.first_to_agree(version, edit) } else { edit.stage };
                let difference = Difference { path: self.tree.path(field), before, after };
                report(Change { difference, stage });
            }
        }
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
        let (chunk, first) = (self.chunk, self.as_read());
        let (before, after) = (Some(chunk.whole(first)), Some(chunk.whole(last)));
        compare(before, after, &mut String::new(), &mut |difference| {
            report(Change { difference, stage: self.last_to_change(last, difference) });
        });
    }

    /// Undoes one stage after another until the field is no longer as it ends up.
    fn last_to_change(&self, mut version: Version, difference: Difference<'_>) -> StageId {
        let newest_stage = |version| self.tree.history(version).next().map(|edit| edit.stage);
        loop {
            let stage = newest_stage(version).expect("an unedited record has not changed");
            while newest_stage(version) == Some(stage) {
                version = self.tree.undo(version, self.as_read().root);
            }
            if !version.is_edited()
                || self.chunk.whole(version).get(difference.path) != difference.after
            {
                return stage;
            }
        }
    }
}
