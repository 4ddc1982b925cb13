//! All that a check has found so far. A checkpoint stores it, and so does the report of a shard.

use sareplay_report::findings::{Example, Findings, Records};
use sareplay_sensors::{Limits, Rule};
use serde::{Deserialize, Serialize};

use crate::columns::Columns;
use crate::groups::Groups;
use crate::repeats::{Mark, Repeats, WINDOW};

/// All that a check has found so far.
#[derive(Default, Deserialize, Serialize)]
pub struct Totals {
    pub(crate) limits: Limits,
    pub(crate) records: Records,
    /// How many records a stage has rejected.
    pub(crate) unchecked: u64,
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
        self.unchecked += later.unchecked;
        self.groups.absorb(later.groups);
        self.columns.absorb_all(later.columns);
    }

    pub(crate) fn count_repeat(&mut self, mark: Mark, example: impl FnOnce() -> Example) {
        let seen = self.groups.of(Rule::RepeatedTrackId, "", "_track_id");
        seen.count += 1;
        seen.examples.offer(mark.rank, example);
    }

    /// What it comes to.
    pub fn into_findings(mut self) -> Findings {
        let of_columns = self.columns.into_findings(&self.limits);
        let clashes = of_columns.iter().filter(|finding| finding.rule.effect().is_loss());
        self.records.clashes = clashes.map(|finding| finding.count).sum();
        let findings = self.groups.into_findings().chain(of_columns).collect();
        Findings::new(self.records, findings, self.unchecked, self.limits)
    }
}
