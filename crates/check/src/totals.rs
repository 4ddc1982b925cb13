//! All that a check has found so far. A checkpoint stores it, and so does the report of a shard.

use sareplay_sensors::{Limits, Rule};
use serde::{Deserialize, Serialize};

use crate::columns::Columns;
use crate::groups::{Example, Groups};
use crate::repeats::{Mark, Repeats, WINDOW};
use crate::report::{Finding, Records, Report};

/// All that a check has found so far.
#[derive(Default, Deserialize, Serialize)]
pub struct Totals {
    pub(crate) limits: Limits,
    pub(crate) records: Records,
    pub(crate) groups: Groups,
    pub(crate) columns: Columns,
    pub(crate) repeats: Repeats,
    /// In a shard, its first records with a `_track_id`, which may repeat those of the shard before.
    /// One that repeats a record of its own shard has been counted, and has no example here.
    pub(crate) firsts: Option<Vec<(Mark, Option<Example>)>>,
}

impl Totals {
    /// Adds what was found in the records that follow.
    pub fn absorb(&mut self, later: Totals) {
        let firsts = later.firsts.unwrap_or_default();
        let is_all = (1..WINDOW).contains(&firsts.len());
        for (mark, example) in firsts {
            if self.repeats.is_repeat(mark)
                && let Some(example) = example
            {
                self.count_repeat(mark, || example);
            }
        }
        if !is_all {
            self.repeats.absorb(later.repeats);
        }
        self.limits = later.limits;
        self.records += later.records;
        self.groups.absorb(later.groups);
        self.columns.absorb_all(later.columns);
    }

    pub(crate) fn count_repeat(&mut self, mark: Mark, example: impl FnOnce() -> Example) {
        let seen = self.groups.of(Rule::RepeatedTrackId, "_track_id");
        seen.count += 1;
        seen.examples.offer(mark.rank, example);
    }

    /// The report.
    pub fn into_report(self) -> Report {
        let single = self.groups.into_list();
        let single = single.map(|(rule, field, seen)| Finding::new(rule, field, None, seen));
        let findings = single.chain(self.columns.into_findings(&self.limits)).collect();
        Report::new(self.records, findings, self.limits)
    }
}
