//! Runs one instance of a processor over chunks, in batches, under the failure rule.

use std::ops::Range;
use std::time::Instant;

use sareplay_core::{Chunk, Clock, Fatal, Pass, Processor, Record, StageId};
use sareplay_sensors::arrival;

use crate::reload::Berth;
use crate::watch::Watch;
use crate::work::Work;
use crate::{
    Chain, CheckpointProblem, Concurrency, Error, OnError, Options, Stage, StageSummary, State,
    panic,
};

pub struct Instance<'a> {
    id: StageId,
    stage: &'a Stage,
    options: &'a Options,
    /// Whether it is the first stage that is given a record, and the last.
    is_first: bool,
    is_last: bool,
    /// What a checkpoint has kept for it, until it is restored.
    state: Option<&'a [u8]>,
    /// Whether the chain masks, so that an error must not quote a record.
    hides_data: bool,
    /// Absent until it is needed, and again after a panic has left it in an unknown state.
    processor: Option<Box<dyn Processor + Send>>,
    /// Where the processor is left for the next chain.
    berth: Option<&'a Berth>,
    /// Whether the last error was [`Fatal`].
    is_fatal: bool,
}

impl Drop for Instance<'_> {
    fn drop(&mut self) {
        if let Some(berth) = self.berth {
            berth.replace(self.processor.take());
        }
    }
}

impl<'a> Instance<'a> {
    pub fn new(id: StageId, chain: &'a Chain, options: &'a Options) -> Instance<'a> {
        let index = id.index();
        Instance {
            id,
            stage: &chain.stages[index],
            options,
            is_first: chain.is_boundary(index),
            is_last: chain.is_boundary(index + 1),
            state: None,
            berth: None,
            hides_data: chain.has_mask(),
            processor: None,
            is_fatal: false,
        }
    }

    /// Has an ordered stage go on with the processor in `berth`, or from a checkpoint's `state`.
    pub fn inherit(&mut self, berth: &'a Berth, state: Option<&'a [u8]>) {
        (self.processor, self.berth, self.state) = (berth.replace(None), Some(berth), state);
    }

    /// Does what must come before the stage, and needs none of its state.
    pub fn prepare(&self, work: &mut Work, watch: &Watch<'_>) {
        let (chunk, started) = (&mut work.chunk, Instant::now());
        if self.is_first {
            // The server hands its preprocessors the sender's address. This fails only if the record
            // has no room for it.
            self.edit_if_ip_is_known(chunk, |record| _ = arrival::lend_ip(record));
        }
        if let Some(digest) = &self.stage.digest {
            let mut text = String::new();
            chunk.take_digests(self.id, &self.options.clock, |record| digest(record, &mut text));
        }
        let (missing, elapsed) = (watch.missing(chunk), started.elapsed());
        work.summary.stages.push(StageSummary { missing, elapsed, ..StageSummary::default() });
    }

    pub fn run(&mut self, work: &mut Work) -> Result<(), Error> {
        if let Some(state) = self.state.take() {
            self.restore(state)?;
        }
        let (chunk, is_ordered) = (&mut work.chunk, self.stage.concurrency == Concurrency::Ordered);
        let clock = work.clock.as_ref().unwrap_or(&self.options.clock);
        let summary = if is_ordered && chunk.feed().is_dry_run() {
            self.twin()?.process(chunk, clock)?
        } else {
            self.process(chunk, clock)?
        };
        if self.is_last {
            self.edit_if_ip_is_known(chunk, arrival::take_back_ip);
        }
        if is_ordered {
            work.summary.overhead.ordered += summary.elapsed;
        }
        let own = work.summary.stages.last_mut().expect("it has been prepared");
        (own.counts, own.passed_as_given) = (summary.counts, summary.passed_as_given);
        own.elapsed += summary.elapsed;
        if let Some(states) = &mut work.mark {
            states.push(if is_ordered { self.save() } else { None });
        }
        Ok(())
    }

    fn edit_if_ip_is_known(&self, chunk: &mut Chunk, edit: fn(&mut Record<'_>)) {
        if chunk.feed().requests.iter().any(|(_, request)| request.ip.is_some()) {
            chunk.edit_each(self.id, &self.options.clock, edit);
        }
    }

    /// Another instance in the same state, if that can be saved.
    fn twin(&mut self) -> Result<Instance<'a>, Error> {
        let mut twin = Instance { processor: None, berth: None, is_fatal: false, ..*self };
        if let Some(state) = self.save() {
            twin.restore(&state)?;
        }
        Ok(twin)
    }

    fn save(&mut self) -> Option<State> {
        self.processor.get_or_insert_with(|| (self.stage.make)()).save()
    }

    fn restore(&mut self, state: &[u8]) -> Result<(), Error> {
        self.processor.insert((self.stage.make)()).restore(state).map_err(|why| {
            let (stage, reason) = (self.stage.name.clone(), why.to_string());
            CheckpointProblem::State { stage, reason }.into()
        })
    }

    fn process(&mut self, chunk: &mut Chunk, clock: &Clock) -> Result<StageSummary, Error> {
        let started = Instant::now();
        let mut pass = chunk.pass(self.id, clock);
        let (positions, size) = (pass.positions(), self.stage.batch_size.get());
        let mut passed_as_given = 0;
        for start in positions.clone().step_by(size) {
            let batch = start..start.saturating_add(size).min(positions.end);
            self.options.check_stop()?;
            if let Err(reason) = self.attempt(&mut pass, batch.clone()) {
                passed_as_given += self.recover(&mut pass, batch, reason)?;
            }
        }
        let (counts, elapsed) = (pass.finish(), started.elapsed());
        Ok(StageSummary { counts, passed_as_given, elapsed, missing: Vec::new() })
    }

    #[inline]
    fn attempt(&mut self, pass: &mut Pass<'_>, batch: Range<usize>) -> Result<(), String> {
        pass.run(batch, |batch| {
            let mut processor = self.processor.take().unwrap_or_else(|| (self.stage.make)());
            let result = panic::catch(|| processor.process(batch))?;
            self.processor = Some(processor);
            result.map_err(|error| {
                self.is_fatal = error.is::<Fatal>();
                describe(&*error)
            })
        })
    }

    /// Tries the records of a failed batch one at a time. Returns how many failed but were kept.
    #[cold]
    fn recover(
        &mut self,
        pass: &mut Pass<'_>,
        batch: Range<usize>,
        reason: String,
    ) -> Result<u64, Error> {
        // What a stop cut short is no fault of the stage or its records.
        self.options.check_stop()?;
        if self.is_fatal {
            return Err(self.stop(pass, batch.start, reason, "on the batch that starts here"));
        }
        if self.stage.concurrency == Concurrency::Ordered {
            let why_final = "on the batch that starts here; an ordered stage is never retried";
            return Err(self.stop(pass, batch.start, reason, why_final));
        }
        let (mut failed_alone, mut kept) = ((batch.len() == 1).then_some(reason), 0);
        for position in batch {
            let retry = || self.attempt(pass, position..position + 1).err();
            let Some(reason) = failed_alone.take().or_else(retry) else { continue };
            match self.stage.on_error {
                _ if self.is_fatal => {
                    return Err(self.stop(pass, position, reason, "on this record"));
                }
                OnError::Reject => pass.reject(position, reason),
                OnError::Original => {
                    pass.keep(position);
                    kept += 1;
                }
                OnError::Stop => {
                    return Err(self.stop(pass, position, reason, "its on_error is \"stop\""));
                }
            }
        }
        Ok(kept)
    }

    fn stop(&self, pass: &Pass<'_>, at: usize, reason: String, why_final: &'static str) -> Error {
        let reason = if self.hides_data { pass.redact(at, &reason) } else { reason };
        let (stage, origin) = (self.stage.name.clone(), pass.origin(at));
        Error::Stage { stage, file: origin.file.to_owned(), line: origin.line, reason, why_final }
    }
}

fn describe(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
