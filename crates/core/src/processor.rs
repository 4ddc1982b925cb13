use std::ops::Range;

use crate::chunk::Context;
use crate::{Clock, Record};

/// Any error. `?` converts into it, and so does `"a message".into()`.
pub type Error = Box<dyn std::error::Error + Send + Sync>;

/// An error that stops the run whatever the stage's `on_error` says, because no record is at fault.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Fatal(pub String);

/// What processors return.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// One stage of a chain: the counterpart of Sensors Data's `BatchProcessor`.
pub trait Processor {
    /// Handles a batch. A record goes on once for each time that it is sent, so one that is never
    /// sent is dropped. Output is in the order of the input, whatever the order of the calls.
    ///
    /// If this returns an error or panics, all that it did to the batch is undone. A *parallel*
    /// stage is then given the records one at a time, and one that fails alone follows the stage's
    /// `on_error`; after a panic, the processor is first replaced by a new one. An *ordered* stage
    /// stops the run, since a retry would count records twice; it should [`Record::reject`] them.
    fn process(&mut self, batch: Batch<'_>) -> Result;

    /// All that an ordered stage remembers, for a checkpoint. One that gives `None`, as it does by
    /// default, is given the earlier records again when a run goes on. So it can have no checkpoint
    /// on live input, and meets each dry run with a fresh state.
    fn save(&self) -> Option<Vec<u8>> {
        None
    }

    /// Takes back what [`Processor::save`] gave, before any batch.
    fn restore(&mut self, _state: &[u8]) -> Result {
        Err("it has no `restore` to go with its `save`".into())
    }
}

/// Up to `batch_size` records, in input order. Collect them to work on several at once.
pub struct Batch<'a> {
    context: &'a Context<'a>,
    positions: Range<usize>,
    len: usize,
}

impl<'a> Batch<'a> {
    pub(crate) fn new(context: &'a Context<'a>, positions: Range<usize>) -> Batch<'a> {
        Batch { context, len: positions.len(), positions }
    }

    /// The run's time and zone.
    pub fn clock(&self) -> &'a Clock {
        self.context.clock
    }

    /// The [digests](Record::digest) of its records, and maybe of others between them.
    #[doc(hidden)]
    #[inline]
    pub fn digests(&self) -> &'a [crate::Digest] {
        &self.context.digests()[self.positions.clone()]
    }

    /// Keeps the records that are `wanted`, and sends the others on as they are.
    #[inline]
    pub fn only(mut self, mut wanted: impl FnMut(&Record<'a>) -> bool) -> Batch<'a> {
        for record in (Batch { positions: self.positions.clone(), ..self }) {
            if !wanted(&record) {
                record.send();
                self.len -= 1;
            }
        }
        self
    }
}

impl<'a> Iterator for Batch<'a> {
    type Item = Record<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Record<'a>> {
        let position = self.positions.find(|&position| !self.context.outbox().has(position))?;
        self.len -= 1;
        Some(Record::new(self.context, position))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.len, Some(self.len))
    }
}

impl ExactSizeIterator for Batch<'_> {}
