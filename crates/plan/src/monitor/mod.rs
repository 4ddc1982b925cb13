//! What a run has done so far, for those who watch it.

#[cfg_attr(not(feature = "serve"), path = "absent.rs")]
mod metrics;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use sareplay_core::{Chunk, Counts, StageCounts};
use sareplay_engine::{Chain, Error, Sink, Summary};
use sareplay_reader::Backlog;
use sareplay_writer::TrafficMeter;

/// Clones share it. As a sink, it counts the records.
#[derive(Clone, Default)]
pub struct Monitor {
    #[cfg_attr(not(any(feature = "deliver", feature = "serve")), expect(dead_code))]
    pub traffic: TrafficMeter,
    watched: Arc<Mutex<Watched>>,
}

#[derive(Clone, Default)]
#[cfg_attr(not(feature = "serve"), expect(dead_code))]
struct Watched {
    /// The requests that were received, by the status that they got.
    answers: BTreeMap<u16, u64>,
    counts: Counts,
    /// The names of the stages that are running.
    stages: Vec<String>,
    stage_counts: BTreeMap<String, StageCounts>,
    /// That of the run itself, or that of each server which it forwards to.
    backlogs: BTreeMap<usize, Backlog>,
    reloads: u64,
    failed_reloads: u64,
}

impl Monitor {
    pub fn watch(&self, index: usize, backlog: Backlog) {
        self.watched().backlogs.insert(index, backlog);
    }

    /// The most bytes that any output lacks, and the most seconds.
    #[cfg_attr(not(any(feature = "deliver", feature = "serve")), expect(dead_code))]
    pub fn behind(&self) -> (u64, f64) {
        let backlogs = self.watched().backlogs.clone();
        let each = backlogs.values().map(Backlog::measure);
        each.fold((0, 0.0), |most, (bytes, time)| {
            (bytes.max(most.0), time.as_secs_f64().max(most.1))
        })
    }

    pub fn count_reload(&self, has_succeeded: bool) {
        let watched = &mut *self.watched();
        *if has_succeeded { &mut watched.reloads } else { &mut watched.failed_reloads } += 1;
    }

    fn watched(&self) -> MutexGuard<'_, Watched> {
        self.watched.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Sink for Monitor {
    type Part = ();

    fn commit(&mut self, _: &Chunk, (): &mut ()) -> Result<(), Error> {
        Ok(())
    }

    fn count(&mut self, summary: &Summary) {
        let Watched { counts, stages, stage_counts, .. } = &mut *self.watched();
        *counts += summary.counts;
        for (name, stage) in stages.iter().zip(&summary.stages) {
            *stage_counts.get_mut(name).expect("each stage has counts") += stage.counts;
        }
    }

    fn set_chain(&mut self, chain: &Chain) {
        let Watched { stages, stage_counts, .. } = &mut *self.watched();
        *stages = chain.names();
        stages.iter().for_each(|name| _ = stage_counts.entry(name.clone()).or_default());
    }
}
