//! What a replay has done.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use sareplay_core::{Counts, StageCounts};
use sareplay_engine::{Chain, Overhead, Summary};
use sareplay_report::changes::Changes;
use sareplay_report::findings::Findings;
use sareplay_report::load::{Load, Traffic};
use sareplay_report::profile::Profile;
use serde::{Deserialize, Serialize};

/// What a [`Replay`](crate::Replay) has done. After a checkpoint it covers the whole run.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Outcome {
    /// The balance of records.
    pub counts: Counts,
    /// What each stage did, with those that the input and the outputs have added.
    pub stages: Vec<StageOutcome>,
    /// The bytes read, after decompression.
    pub bytes: u64,
    /// Whether it stopped at the plan's limit, and so may not have read everything.
    pub is_at_limit: bool,
    /// The NUL bytes that were skipped before records.
    pub skipped_nuls: u64,
    /// The records, if an output is [memory](crate::Output::memory).
    pub records: Vec<String>,
    /// The rejects. If they went to a file, these are only the first hundred, without their whole text.
    pub rejects: Vec<Rejected>,
    /// That file, if there were any.
    pub rejects_file: Option<PathBuf>,
    /// What differs, if the plan asked.
    pub changes: Option<Changes>,
    /// What a server would reject, cut or drop, if the plan asked.
    pub findings: Option<Findings>,
    /// What is in the records, if the plan asked.
    pub profile: Option<Profile>,
    /// The requests that were made to servers, if an output is one.
    pub traffic: Option<Traffic>,
    /// What a load test has measured, if the plan is one.
    pub load: Option<Load>,
    /// How many requests were not taken, by the status that they got.
    pub refused_requests: BTreeMap<u16, u64>,
    /// What else a person should know.
    pub remarks: Vec<String>,
    /// Whether the chain masks, which the rejects are not.
    pub is_masked: bool,
    /// Whether a job's `errorLimit` allows for the rejects.
    pub tolerates_rejects: bool,
    /// The time that went on everything but the stages.
    #[doc(hidden)]
    pub overhead: Overhead,
}

/// What one stage did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StageOutcome {
    /// Its name.
    pub name: String,
    /// What it did to its records.
    pub counts: StageCounts,
    /// The records that it failed on and that went on under `on_error = "original"`.
    pub passed_as_given: u64,
    /// The paths that it reads and that none of its records had.
    pub missing_paths: Vec<String>,
    /// The time that it took in this process, added up over all workers.
    pub elapsed: Duration,
}

/// A record that did not go through.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Rejected {
    /// The input's name.
    pub file: String,
    /// The line on which it starts, from 1.
    pub line: u64,
    /// The stage that rejected it, or `None` if it could not be read.
    pub stage: Option<String>,
    /// Why. If the chain masks, this quotes nothing of the record.
    pub reason: String,
    /// The record as its source had it, unless a file has that or it is over 16 MiB.
    pub raw: Option<Vec<u8>>,
    /// The start of that for a report, unless the chain masks.
    #[serde(default)]
    pub(crate) start: String,
}

impl std::fmt::Display for Rejected {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}:{}: {}", self.file, self.line, self.reason)
    }
}

impl Outcome {
    pub(crate) fn new(summary: &Summary, chain: &Chain) -> Outcome {
        let stages =
            chain.own_stages().iter().zip(&summary.stages).map(|(stage, done)| StageOutcome {
                name: stage.name.clone(),
                counts: done.counts,
                passed_as_given: done.passed_as_given,
                missing_paths: (done.missing.iter().filter(|_| done.counts.given > 0))
                    .filter_map(|&index| Some(stage.reads.get(index)?.to_string()))
                    .collect(),
                elapsed: done.elapsed,
            });
        Outcome {
            counts: summary.counts,
            stages: stages.collect(),
            bytes: summary.bytes,
            skipped_nuls: summary.skipped_nuls,
            is_masked: chain.has_mask(),
            overhead: summary.overhead,
            ..Outcome::default()
        }
    }
}
