//! The counts of a run, for programs.

use std::collections::BTreeMap;

use sareplay_core::Counts;
use sareplay_report::ShardLabel;
use sareplay_report::load::{Load, Traffic};
use serde::{Deserialize, Serialize};

use crate::Outcome;

/// The summary file, version 1.
#[derive(Deserialize, Serialize)]
pub struct SummaryFile {
    #[serde(flatten, skip_deserializing)]
    shard: Option<ShardLabel>,
    version: u32,
    read: u64,
    added: u64,
    written: u64,
    dropped: u64,
    rejected: u64,
    rejects_file: Option<String>,
    /// Only there if the chain masks.
    #[serde(skip_serializing_if = "Option::is_none")]
    rejects_are_masked: Option<bool>,
    /// How many requests a receiver did not take, by the status that they got.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    refused_requests: BTreeMap<u16, u64>,
    bytes: u64,
    skipped_nul_bytes: u64,
    stages: Vec<StoredStage>,
    #[serde(flatten)]
    sent: Option<Sent>,
}

/// The figures of a load test begin with those of a delivery.
#[derive(Deserialize, Serialize)]
#[serde(untagged)]
enum Sent {
    Load(Box<Load>),
    Delivery(Traffic),
}

#[derive(Deserialize, Serialize)]
struct StoredStage {
    name: String,
    given: u64,
    edited: u64,
    added: u64,
    dropped: u64,
    rejected: u64,
    passed_as_given: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    missing_paths: Vec<String>,
}

impl SummaryFile {
    pub fn of(outcome: &Outcome, shard: Option<ShardLabel>) -> SummaryFile {
        let Counts { read, added, written, dropped, rejected } = outcome.counts;
        let stages = outcome.stages.iter().map(|stage| StoredStage {
            name: stage.name.clone(),
            given: stage.counts.given,
            edited: stage.counts.edited,
            added: stage.counts.added,
            dropped: stage.counts.dropped,
            rejected: stage.counts.rejected,
            passed_as_given: stage.passed_as_given,
            missing_paths: stage.missing_paths.clone(),
        });
        SummaryFile {
            shard,
            version: 1,
            read,
            added,
            written,
            dropped,
            rejected,
            rejects_file: outcome.rejects_file.as_ref().map(|path| path.display().to_string()),
            rejects_are_masked: outcome.is_masked.then_some(false),
            refused_requests: outcome.refused_requests.clone(),
            bytes: outcome.bytes,
            skipped_nul_bytes: outcome.skipped_nuls,
            stages: stages.collect(),
            sent: match (&outcome.load, &outcome.traffic) {
                (Some(load), _) => Some(Sent::Load(Box::new(load.clone()))),
                (None, traffic) => traffic.clone().map(Sent::Delivery),
            },
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a summary is JSON") + "\n"
    }

    /// Adds the summary of another shard. Their rejects are in several files, so it names none.
    pub fn absorb(&mut self, other: SummaryFile) -> Result<(), &'static str> {
        if !self.stages.iter().map(|it| &it.name).eq(other.stages.iter().map(|it| &it.name)) {
            return Err("it is of another chain than those before it");
        }
        match (&mut self.sent, other.sent) {
            (Some(Sent::Load(own)), Some(Sent::Load(other))) => own.absorb(*other),
            (Some(Sent::Delivery(own)), Some(Sent::Delivery(other))) => own.absorb(other),
            (own, _) => *own = None,
        }
        self.read += other.read;
        self.added += other.added;
        self.written += other.written;
        self.dropped += other.dropped;
        self.rejected += other.rejected;
        self.bytes += other.bytes;
        self.skipped_nul_bytes += other.skipped_nul_bytes;
        self.rejects_file = None;
        for (status, count) in other.refused_requests {
            *self.refused_requests.entry(status).or_default() += count;
        }
        for (total, stage) in self.stages.iter_mut().zip(other.stages) {
            if total.given == 0 {
                total.missing_paths = stage.missing_paths;
            } else if stage.given > 0 {
                total.missing_paths.retain(|path| stage.missing_paths.contains(path));
            }
            total.given += stage.given;
            total.edited += stage.edited;
            total.added += stage.added;
            total.dropped += stage.dropped;
            total.rejected += stage.rejected;
            total.passed_as_given += stage.passed_as_given;
        }
        Ok(())
    }
}
