//! The account of a run, for people and for programs.

use std::collections::BTreeMap;
use std::time::Duration;

use sareplay_core::Counts;
use sareplay_engine::{Chain, Summary};
use sareplay_report::terminal::{size, thousands};
use sareplay_writer::Rejects;
use serde::{Deserialize, Serialize};

use super::notices::Refusals;
use super::say;

/// The summary file, version 1.
#[derive(Deserialize, Serialize)]
pub struct Stored {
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
}

/// Prints the command's own `counts` and the rejects, and then whatever else deserves a line.
pub fn print(
    counts: &[(u64, &str)],
    summary: &Summary,
    (chain, rejects): (&Chain, &Rejects),
    elapsed: Duration,
) {
    let rejected = match summary.counts.rejected {
        0 => "0 rejected".to_owned(),
        count => format!("{} rejected ({})", thousands(count), rejects.target()),
    };
    let counts = String::from_iter(
        counts.iter().map(|&(count, what)| format!("{} {what}   ", thousands(count))),
    );
    let seconds = elapsed.as_secs_f64();
    let decimals = if seconds < 0.1 { 3 } else { 1 };
    say(&format!("{counts}{rejected}   {} in {seconds:.decimals$} s", size(summary.bytes)));

    if let Some(first) = rejects.first() {
        say(&format!("first reject: {first}"));
        if chain.has_mask() {
            say("the rejects are not masked");
        }
    }
    if let nuls @ 1.. = summary.skipped_nuls {
        say(&format!("skipped {} NUL bytes that stood before records", thousands(nuls)));
    }
    for (name, stage) in chain.names().iter().zip(&summary.stages) {
        if let failed @ 1.. = stage.passed_as_given {
            say(&format!("stage `{name}` failed on {} and passed them on", thousands(failed)));
        }
    }
}

pub fn print_refusals(refusals: &Refusals) {
    let counts = refusals.counts();
    if let total @ 1.. = counts.values().sum() {
        let each =
            counts.iter().map(|(status, &count)| format!("{} with {status}", thousands(count)));
        say(&format!(
            "requests refused: {} ({})",
            thousands(total),
            Vec::from_iter(each).join(", ")
        ));
    }
}

pub fn to_json(summary: &Summary, chain: &Chain, rejects: &Rejects, refusals: &Refusals) -> String {
    let Counts { read, added, written, dropped, rejected } = summary.counts;
    let stages = chain.stages.iter().zip(&summary.stages).map(|(named, stage)| StoredStage {
        name: named.name.clone(),
        given: stage.counts.given,
        edited: stage.counts.edited,
        added: stage.counts.added,
        dropped: stage.counts.dropped,
        rejected: stage.counts.rejected,
        passed_as_given: stage.passed_as_given,
    });
    let stored = Stored {
        version: 1,
        read,
        added,
        written,
        dropped,
        rejected,
        rejects_file: (rejected > 0).then(|| rejects.target().to_string()),
        rejects_are_masked: chain.has_mask().then_some(false),
        refused_requests: refusals.counts(),
        bytes: summary.bytes,
        skipped_nul_bytes: summary.skipped_nuls,
        stages: stages.collect(),
    };
    stored.to_json()
}

impl Stored {
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a summary is JSON") + "\n"
    }

    /// Adds the summary of another shard. Their rejects are in several files, so it names none.
    pub fn absorb(&mut self, other: Stored) -> Result<(), &'static str> {
        if !self.stages.iter().map(|it| &it.name).eq(other.stages.iter().map(|it| &it.name)) {
            return Err("it is of another chain than those before it");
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
