//! Runs one instance of a processor over chunks, in batches, under the failure rule.

use std::ops::Range;
use std::time::Instant;

use sareplay_core::{Chunk, Fatal, Pass, Processor, Record, StageId};
use sareplay_sensors::arrival;

use crate::{Chain, Concurrency, Error, OnError, Options, Stage, StageSummary, panic};

pub struct Instance<'a> {
    id: StageId,
    stage: &'a Stage,
    options: &'a Options,
    /// Whether the chain masks, so that an error must not quote a record.
    hides_data: bool,
    /// Absent until it is needed, and again after a panic has left it in an unknown state.
    processor: Option<Box<dyn Processor + Send>>,
    /// Whether the last error was [`Fatal`].
    is_fatal: bool,
}

impl<'a> Instance<'a> {
    pub fn new(id: StageId, chain: &'a Chain, options: &'a Options) -> Instance<'a> {
        let (stage, hides_data) = (&chain.stages[id.index()], chain.has_mask());
        Instance { id, stage, options, hides_data, processor: None, is_fatal: false }
    }

    pub fn run(&mut self, chunk: &mut Chunk) -> Result<StageSummary, Error> {
        if self.stage.concurrency == Concurrency::Parallel {
            return self.process(chunk);
        }
        if chunk.feed().is_dry_run() {
            return self.twin()?.process(chunk);
        }
        let summary = self.process(chunk)?;
        if chunk.feed().mark.is_some() {
            chunk.add_state(self.save().ok_or_else(|| self.refusal("cannot save its state"))?);
        }
        Ok(summary)
    }

    /// Before the first stage: the server hands its preprocessors the sender's address.
    pub fn lend_ip(&self, chunk: &mut Chunk) {
        // It fails only if the record has no room for it.
        self.edit_if_ip_is_known(chunk, |record| _ = arrival::lend_ip(record));
    }

    /// After the last stage.
    pub fn take_back_ip(&self, chunk: &mut Chunk) {
        self.edit_if_ip_is_known(chunk, arrival::take_back_ip);
    }

    fn edit_if_ip_is_known(&self, chunk: &mut Chunk, edit: fn(&mut Record<'_>)) {
        if chunk.feed().requests.iter().any(|(_, request)| request.ip.is_some()) {
            chunk.edit_each(self.id, &self.options.clock, edit);
        }
    }

    /// Another instance in the same state, if that can be saved.
    fn twin(&mut self) -> Result<Instance<'a>, Error> {
        let (state, mut processor) = (self.save(), (self.stage.make)());
        (state.map(|state| processor.restore(&state)).transpose())
            .map_err(|why| self.refusal(&format!("cannot take its state back: {why}")))?;
        Ok(Instance { processor: Some(processor), is_fatal: false, ..*self })
    }

    fn save(&mut self) -> Option<Vec<u8>> {
        self.processor.get_or_insert_with(|| (self.stage.make)()).save()
    }

    fn refusal(&self, why: &str) -> Error {
        Error::Refused(format!("stage `{}` {why}", self.stage.name))
    }

    fn process(&mut self, chunk: &mut Chunk) -> Result<StageSummary, Error> {
        let started = Instant::now();
        let mut pass = chunk.pass(self.id, &self.options.clock);
        let (positions, size) = (pass.positions(), self.stage.batch_size.get());
        let mut passed_as_given = 0;
        for start in positions.clone().step_by(size) {
            let batch = start..start.saturating_add(size).min(positions.end);
            self.options.check_stop()?;
            if let Err(reason) = self.attempt(&mut pass, batch.clone()) {
                passed_as_given += self.recover(&mut pass, batch, reason)?;
            }
        }
        Ok(StageSummary { counts: pass.finish(), passed_as_given, elapsed: started.elapsed() })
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
