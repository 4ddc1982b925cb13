//! The account of a run, for people and for programs.

use std::time::Duration;

use sareplay_core::Counts;
use sareplay_diff::terminal::{size, thousands};
use sareplay_engine::Summary;
use sareplay_writer::{Rejects, Target};
use serde::Serialize;

use super::say;

/// A finished run.
pub struct Account<'a> {
    pub summary: &'a Summary,
    pub stages: &'a [String],
    pub rejects: (&'a Target, &'a Rejects),
    pub elapsed: Duration,
}

/// The summary file, version 1.
#[derive(Serialize)]
struct Stored<'a> {
    version: u32,
    read: u64,
    added: u64,
    written: u64,
    dropped: u64,
    rejected: u64,
    rejects_file: Option<String>,
    bytes: u64,
    skipped_nul_bytes: u64,
    stages: Vec<StoredStage<'a>>,
}

#[derive(Serialize)]
struct StoredStage<'a> {
    name: &'a str,
    given: u64,
    edited: u64,
    added: u64,
    dropped: u64,
    rejected: u64,
    passed_as_given: u64,
}

impl Account<'_> {
    pub fn print(&self) {
        let Counts { read, added, written, dropped, rejected } = self.summary.counts;
        let count = |count, what| format!("{} {what}   ", thousands(count));
        let mut line = count(read, "read");
        if added > 0 {
            line += &count(added, "added");
        }
        line += &(count(written, "written") + &count(dropped, "dropped"));
        line += &match rejected {
            0 => count(0, "rejected"),
            _ => count(rejected, &format!("rejected ({})", self.rejects.0)),
        };
        let seconds = self.elapsed.as_secs_f64();
        let decimals = if seconds < 0.1 { 3 } else { 1 };
        say(&format!("{line}{} in {seconds:.decimals$} s", size(self.summary.bytes)));
        self.print_notes();
    }

    pub fn print_notes(&self) {
        if let Some(first) = self.rejects.1.first() {
            say(&format!("first reject: {first}"));
        }
        if let nuls @ 1.. = self.summary.skipped_nuls {
            say(&format!("skipped {} NUL bytes that stood before records", thousands(nuls)));
        }
        for (name, stage) in self.stages.iter().zip(&self.summary.stages) {
            if let failed @ 1.. = stage.passed_as_given {
                say(&format!("stage `{name}` failed on {} and passed them on", thousands(failed)));
            }
        }
    }

    pub fn to_json(&self) -> String {
        let Counts { read, added, written, dropped, rejected } = self.summary.counts;
        let stages =
            self.stages.iter().zip(&self.summary.stages).map(|(name, stage)| StoredStage {
                name,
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
            rejects_file: (rejected > 0).then(|| self.rejects.0.to_string()),
            bytes: self.summary.bytes,
            skipped_nul_bytes: self.summary.skipped_nuls,
            stages: stages.collect(),
        };
        serde_json::to_string_pretty(&stored).expect("a summary is JSON") + "\n"
    }
}
