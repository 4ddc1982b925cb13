//! One stage's run over a chunk.

use std::cell::{Cell, RefCell};
use std::ops::{AddAssign, Range};

use super::{Chunk, Fate, Rejection, Row, StageId};
use crate::edits::{Editor, Version};
use crate::{Batch, Clock, Origin};

/// What a stage did to the records that it was given.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub struct StageCounts {
    /// Records given.
    pub given: u64,
    /// Records sent on with an edit.
    pub edited: u64,
    /// Records sent beyond one for each given.
    pub added: u64,
    /// Records not sent.
    pub dropped: u64,
    /// Records rejected.
    pub rejected: u64,
}

impl AddAssign for StageCounts {
    fn add_assign(&mut self, other: StageCounts) {
        self.given += other.given;
        self.edited += other.edited;
        self.added += other.added;
        self.dropped += other.dropped;
        self.rejected += other.rejected;
    }
}

/// What a stage has sent and rejected, by the position of the record that it was given.
#[derive(Default)]
pub(crate) struct Outbox {
    first: Vec<Cell<Option<Version>>>,
    more: RefCell<Vec<(usize, Version)>>,
    rejected: RefCell<Vec<(usize, String)>>,
    spare_rows: Vec<Row>,
}

impl Outbox {
    #[inline]
    pub fn has(&self, position: usize) -> bool {
        self.first[position].get().is_some()
    }

    #[inline]
    pub fn send(&self, position: usize, version: Version) {
        if self.has(position) {
            self.more.borrow_mut().push((position, version));
        } else {
            self.first[position].set(Some(version));
        }
    }

    pub fn reject(&self, position: usize, reason: String) {
        self.rejected.borrow_mut().push((position, reason));
    }
}

/// What the records of a batch share.
pub(crate) struct Context<'a> {
    pub chunk: &'a Chunk,
    pub clock: &'a Clock,
    stage: StageId,
}

impl<'a> Context<'a> {
    #[inline]
    pub fn row(&self, position: usize) -> &'a Row {
        &self.chunk.rows[position]
    }

    #[inline]
    pub fn outbox(&self) -> &'a Outbox {
        &self.chunk.outbox
    }

    #[inline]
    pub fn editor(&self, version: Version) -> Editor<'a> {
        let Chunk { document, log, .. } = self.chunk;
        Editor { document, log: log.borrow_mut(), stage: self.stage, version }
    }
}

/// One stage's run over a chunk. Records are named by their position among those it is given.
pub struct Pass<'a> {
    chunk: &'a mut Chunk,
    clock: &'a Clock,
    stage: StageId,
}

impl Chunk {
    /// Starts a stage. Its work takes effect at [`Pass::finish`].
    pub fn pass<'a>(&'a mut self, stage: StageId, clock: &'a Clock) -> Pass<'a> {
        self.outbox.first.clear();
        self.outbox.first.resize(self.rows.len(), Cell::new(None));
        self.outbox.more.get_mut().clear();
        self.outbox.rejected.get_mut().clear();
        Pass { chunk: self, clock, stage }
    }

    /// Of several records sent for `given`, the one that stands for it: the first of its own type
    /// and event, or else the first of all.
    fn successor(&self, given: Version, sent: &[Version]) -> usize {
        let identity = |version| ["type", "event"].map(|path| self.value(version, path));
        let wanted = identity(given);
        sent.iter().position(|&version| identity(version) == wanted).unwrap_or(0)
    }
}

impl Pass<'_> {
    /// The positions of all the records.
    pub fn positions(&self) -> Range<usize> {
        0..self.chunk.rows.len()
    }

    /// Where a record was read.
    pub fn origin(&self, position: usize) -> Origin<'_> {
        self.chunk.origin(self.chunk.rows[position].input)
    }

    /// Gives some records to `process` as a batch. If that fails, all that it did is undone.
    pub fn run<E>(
        &mut self,
        positions: Range<usize>,
        process: impl FnOnce(Batch<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let chunk = &mut *self.chunk;
        chunk.scratch.reset();
        let mark = chunk.log.get_mut().mark();
        let more = chunk.outbox.more.get_mut().len();
        let rejected = chunk.outbox.rejected.get_mut().len();
        let context = Context { chunk, clock: self.clock, stage: self.stage };
        process(Batch::new(&context, positions.clone())).inspect_err(|_| {
            chunk.log.get_mut().roll_back(mark);
            chunk.outbox.first[positions].fill(Cell::new(None));
            chunk.outbox.more.get_mut().truncate(more);
            chunk.outbox.rejected.get_mut().truncate(rejected);
        })
    }

    /// Passes a record on as it was given.
    pub fn keep(&mut self, position: usize) {
        self.chunk.outbox.send(position, self.chunk.rows[position].version);
    }

    /// Rejects a record.
    pub fn reject(&mut self, position: usize, reason: String) {
        self.chunk.outbox.reject(position, reason);
    }

    /// Makes what was sent the chunk's records.
    pub fn finish(mut self) -> StageCounts {
        let given = self.chunk.rows.len() as u64;
        let mut counts = StageCounts { given, rejected: self.file_rejects(), ..Default::default() };
        let (chunk, stage) = (self.chunk, self.stage);
        let mut more = chunk.outbox.more.take();
        more.sort_by_key(|&(position, _)| position);
        let mut more = more.into_iter().peekable();
        let (mut rows, mut sent) = (std::mem::take(&mut chunk.outbox.spare_rows), Vec::new());
        rows.clear();

        for (position, (&row, first)) in chunk.rows.iter().zip(&chunk.outbox.first).enumerate() {
            let is_fanned_out = more.peek().is_some_and(|&(of, _)| of == position);
            if is_fanned_out {
                sent.clear();
                sent.extend(first.get());
                while let Some((_, version)) = more.next_if(|&(of, _)| of == position) {
                    sent.push(version);
                }
            }
            let input = row.input as usize;
            match first.get() {
                _ if counts.rejected > 0 && chunk.inputs[input].fate == Fate::Rejected => {}
                Some(version) if !is_fanned_out => {
                    counts.edited += u64::from(version != row.version);
                    rows.push(Row { version, ..row });
                }
                Some(_) => {
                    let successor = chunk.successor(row.version, &sent);
                    counts.edited += u64::from(sent[successor] != row.version);
                    counts.added += sent.len() as u64 - 1;
                    rows.extend(sent.iter().enumerate().map(|(index, &version)| {
                        let derived_by =
                            if index == successor { row.derived_by } else { Some(stage) };
                        Row { version, derived_by, ..row }
                    }));
                }
                None => {
                    counts.dropped += 1;
                    if row.derived_by.is_none() {
                        chunk.inputs[input].fate = Fate::Dropped(stage);
                    }
                }
            }
        }
        chunk.outbox.spare_rows = std::mem::replace(&mut chunk.rows, rows);
        counts
    }

    /// Rejects each input once, for the first of its records that was rejected.
    fn file_rejects(&mut self) -> u64 {
        let Chunk { outbox, rows, inputs, rejections, .. } = &mut *self.chunk;
        let earlier = rejections.len();
        outbox.rejected.get_mut().sort_by_key(|&(position, _)| position);
        for (position, reason) in outbox.rejected.get_mut().drain(..) {
            let input = rows[position].input;
            if std::mem::replace(&mut inputs[input as usize].fate, Fate::Rejected) != Fate::Rejected
            {
                rejections.push(Rejection { input, stage: Some(self.stage), reason, raw: None });
            }
        }
        rejections.sort_by_key(|rejection| rejection.input);
        (rejections.len() - earlier) as u64
    }
}
