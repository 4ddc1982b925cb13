//! What a run has done.

use std::time::Duration;

use sareplay_core::{Counts, StageCounts};
use serde::{Deserialize, Serialize};

/// What a run has done. Checkpoints store it, apart from the times.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The balance of records.
    pub counts: Counts,
    /// The records that [`Options::skip`](crate::Options::skip) left out.
    pub skipped: u64,
    /// Those of them that had been rejected by then.
    pub skipped_rejects: u64,
    /// The bytes read, after decompression.
    pub bytes: u64,
    /// The NUL bytes that were skipped before records.
    pub skipped_nuls: u64,
    /// The records that a paced run met out of order.
    pub late: u64,
    /// How many chunks there were.
    pub chunks: u32,
    /// One for each stage.
    pub stages: Vec<StageSummary>,
    /// The time that went on everything but the stages.
    #[serde(skip)]
    pub overhead: Overhead,
}

/// Times, each added up over all workers.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Overhead {
    /// In the source.
    pub reading: Duration,
    /// In checking and indexing the text, and in making records of rows.
    pub indexing: Duration,
    /// In preparing chunks for the sinks.
    pub preparing: Duration,
    /// In committing them.
    pub committing: Duration,
    /// In ordered stages, and in making records of rows if that must be done in order. It is
    /// counted for those steps too.
    pub ordered: Duration,
}

/// What one stage did.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[non_exhaustive]
pub struct StageSummary {
    /// What it did to its records.
    pub counts: StageCounts,
    /// The records that it failed on and that went on under `on_error = "original"`.
    pub passed_as_given: u64,
    /// The indexes of its [`reads`](crate::Stage::reads) that none of its records had.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<usize>,
    /// The time that it took, added up over all workers.
    #[serde(skip)]
    pub elapsed: Duration,
}

impl Summary {
    /// Adds the summary of one chunk.
    pub(crate) fn add(&mut self, chunk: &Summary) {
        self.counts += chunk.counts;
        self.skipped += chunk.skipped;
        self.skipped_rejects += chunk.skipped_rejects;
        self.bytes += chunk.bytes;
        self.skipped_nuls += chunk.skipped_nuls;
        self.late += chunk.late;
        self.chunks = self.chunks.wrapping_add(1);
        self.overhead.reading += chunk.overhead.reading;
        self.overhead.indexing += chunk.overhead.indexing;
        self.overhead.preparing += chunk.overhead.preparing;
        self.overhead.committing += chunk.overhead.committing;
        self.overhead.ordered += chunk.overhead.ordered;
        for (total, stage) in self.stages.iter_mut().zip(&chunk.stages) {
            if total.counts.given == 0 {
                total.missing.clone_from(&stage.missing);
            } else {
                total.missing.retain(|index| stage.missing.binary_search(index).is_ok());
            }
            total.counts += stage.counts;
            total.passed_as_given += stage.passed_as_given;
            total.elapsed += stage.elapsed;
        }
    }
}
