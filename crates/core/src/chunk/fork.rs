//! Runs two chains over one reading of the input, and compares what they make of each record.

use super::blame::Blame;
use super::trace::{Change, Trace};
use super::{Chunk, Fate, Row, StageId};
use crate::edits::Version;
use crate::{Difference, compare};

/// What the first of two chains made of a chunk.
#[derive(Default)]
pub(super) struct Baseline {
    pub rows: Vec<Row>,
    pub fates: Vec<Fate>,
}

impl Chunk {
    /// Keeps what the stages so far have made as the baseline, and starts again from the input.
    pub fn fork(&mut self) {
        std::mem::swap(&mut self.rows, &mut self.baseline.rows);
        self.rows.clear();
        self.baseline.fates.clear();
        self.rejections.retain(|rejection| rejection.stage.is_none());
        for (index, input) in (0..).zip(&mut self.inputs) {
            self.baseline.fates.push(input.fate);
            if !matches!(input.fate, Fate::Rejected(None) | Fate::Filtered | Fate::Skipped) {
                input.fate = Fate::Passed;
                self.rows.push(Row {
                    version: Version::unedited(input.root),
                    input: index,
                    derived_by: None,
                });
            }
        }
        self.fill_grid();
    }
}

/// One output of either chain, and its counterpart in the other if it has one.
pub struct Pairing<'p, 't, 'a> {
    trace: &'p Trace<'t, 'a>,
    old: Option<&'a Row>,
    new: Option<&'a Row>,
}

impl<'t, 'a> Trace<'t, 'a> {
    /// After a [`Chunk::fork`], pairs the record's two successors, and then in order what the two
    /// chains derived from it.
    pub fn pairings(&self) -> impl Iterator<Item = Pairing<'_, 't, 'a>> {
        let successor = |rows: &'a [Row]| rows.iter().find(|row| row.derived_by.is_none());
        let derived = |rows: &'a [Row]| rows.iter().filter(|row| row.derived_by.is_some());
        let (mut old, mut new) = (derived(self.baseline), derived(self.rows));
        let derived = std::iter::repeat_with(move || (old.next(), new.next()));
        let is_any = |(old, new): &(Option<&Row>, Option<&Row>)| old.or(*new).is_some();
        let successors = Some((successor(self.baseline), successor(self.rows))).filter(is_any);
        successors.into_iter().chain(derived.take_while(is_any)).map(|(old, new)| Pairing {
            trace: self,
            old,
            new,
        })
    }
}

impl<'a> Pairing<'_, '_, 'a> {
    /// The old chain's record and the new chain's.
    pub fn records(&self) -> [Option<crate::Value<'a>>; 2] {
        [self.old, self.new].map(|row| row.map(|row| self.trace.chunk.whole(row.version)))
    }

    /// Whether each chain has a record.
    pub fn sides(&self) -> [bool; 2] {
        [self.old.is_some(), self.new.is_some()]
    }

    /// Reports the differences. The stage is the old chain's if that once had the field as the
    /// new one leaves it, and went on to change it. Otherwise it is the new chain's.
    pub fn changes(&self, mut report: impl FnMut(Change<'_>)) {
        if let Some((old, new)) = self.old.zip(self.new)
            && self.trace.changes_between(Some(old.version), new.version, &mut report)
        {
            return;
        }
        let [before, after] = self.records();
        let blame = |row: &Row| Blame::new(self.trace, row.version);
        let blames = self.old.zip(self.new).map(|(old, new)| (blame(old), blame(new)));
        compare(before, after, &mut String::new(), &mut |difference| {
            let Difference { path, before, after } = difference;
            let stage = match &blames {
                Some((old, _)) if old.has_had(path, after) => old.last_to_change(path, before),
                Some((_, new)) => new.last_to_change(path, after),
                None => self.stage_behind_absence(),
            };
            report(Change { difference, stage });
        });
    }

    /// Why only one chain has the record.
    fn stage_behind_absence(&self) -> StageId {
        let Pairing { trace, old, new } = *self;
        let stopped_by = |fate| match fate {
            Fate::Dropped(stage) | Fate::Rejected(Some(stage)) => Some(stage),
            _ => None,
        };
        let stage = match (old, new) {
            (Some(old), _) => stopped_by(trace.fate()).or(old.derived_by),
            (None, _) => {
                let old_fate = trace.chunk.baseline.fates[trace.input as usize];
                new.and_then(|new| new.derived_by).or(stopped_by(old_fate))
            }
        };
        stage.expect("a record is missing only because of a stage")
    }
}
