//! One stage's run over a chunk.

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::ops::{AddAssign, Range};

use super::{Chunk, Fate, Rejection, Row, StageId};
use crate::edits::{Editor, Version};
use crate::{Batch, Clock, Origin, Record, redact};

/// What a stage did to the records that it was given.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, serde::Deserialize, serde::Serialize)]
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
    sent: Vec<Cell<Sent>>,
    /// What [`Sent`] has no room for.
    more: RefCell<Vec<(usize, Version)>>,
    rejected: RefCell<Vec<(usize, String)>>,
}

/// The first thing that was sent for a record.
#[derive(Clone, Copy, Eq, PartialEq)]
enum Sent {
    Nothing,
    /// The record itself, with this as its newest edit.
    Itself(u32),
    Replacement,
}

impl Outbox {
    #[inline]
    pub fn has(&self, position: usize) -> bool {
        self.sent[position].get() != Sent::Nothing
    }

    #[inline]
    pub fn send(&self, position: usize, version: Version) {
        if self.has(position) {
            self.send_replacement(position, version);
        } else {
            self.sent[position].set(Sent::Itself(version.newest));
        }
    }

    #[cold]
    pub fn send_replacement(&self, position: usize, version: Version) {
        if !self.has(position) {
            self.sent[position].set(Sent::Replacement);
        }
        self.more.borrow_mut().push((position, version));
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
    pub fn editor<'e>(&'e self, version: &'e mut Version) -> Editor<'e> {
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
        self.outbox.sent.clear();
        self.outbox.sent.resize(self.rows.len(), Cell::new(Sent::Nothing));
        self.outbox.more.get_mut().clear();
        self.outbox.rejected.get_mut().clear();
        Pass { chunk: self, clock, stage }
    }

    /// Has `edit` change each record, in the name of `stage`.
    pub fn edit_each(&mut self, stage: StageId, clock: &Clock, edit: impl Fn(&mut Record<'_>)) {
        let mut pass = self.pass(stage, clock);
        let Ok(()) = pass.run::<Infallible>(pass.positions(), |batch| {
            for mut record in batch {
                edit(&mut record);
                record.send();
            }
            Ok(())
        });
        pass.finish();
    }

    /// Of several records sent for `given`, the one that stands for it: the first of its own type
    /// and event, or else the first of all.
    fn successor(&self, given: Version, sent: &[Version]) -> usize {
        let identity = |version| ["type", "event"].map(|path| self.value(&version, path));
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

    /// `reason` without what it quotes of a record.
    pub fn redact(&self, position: usize, reason: &str) -> String {
        redact::reason(reason, self.chunk.source(self.chunk.rows[position].input as usize))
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
            chunk.outbox.sent[positions].fill(Cell::new(Sent::Nothing));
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
        if self.chunk.may_be_past_limits() {
            self.reject_past_limits();
        }
        let given = self.chunk.rows.len() as u64;
        let mut counts = StageCounts { given, rejected: self.file_rejects(), ..Default::default() };
        let Chunk { rows, outbox, .. } = &mut *self.chunk;
        let is_one_for_one = counts.rejected == 0
            && outbox.more.get_mut().is_empty()
            && !outbox.sent.contains(&Cell::new(Sent::Nothing));
        if !is_one_for_one {
            self.regroup(&mut counts);
            return counts;
        }
        for (row, sent) in rows.iter_mut().zip(&outbox.sent) {
            if let Sent::Itself(newest) = sent.get() {
                counts.edited += u64::from(newest != row.version.newest);
                row.version.newest = newest;
            }
        }
        counts
    }

    #[cold]
    fn reject_past_limits(&self) {
        let Chunk { rows, outbox, .. } = &*self.chunk;
        let judge = |position: usize, version: Version| {
            let given = rows[position];
            if version != given.version
                && let Some(reason) = self.chunk.past_limits(given.input, version)
            {
                outbox.reject(position, reason);
            }
        };
        for (position, sent) in outbox.sent.iter().enumerate() {
            if let Sent::Itself(newest) = sent.get() {
                judge(position, Version { newest, ..rows[position].version });
            }
        }
        outbox.more.borrow().iter().for_each(|&(position, version)| judge(position, version));
    }

    /// Lists the records anew, after drops, rejects or fan-outs.
    fn regroup(&mut self, counts: &mut StageCounts) {
        let (chunk, stage) = (&mut *self.chunk, self.stage);
        let mut more = chunk.outbox.more.take();
        more.sort_by_key(|&(position, _)| position);
        let mut more = more.into_iter().peekable();
        let (mut rows, mut sent) = (Vec::with_capacity(chunk.rows.len()), Vec::new());
        for (position, (&row, first)) in chunk.rows.iter().zip(&chunk.outbox.sent).enumerate() {
            sent.clear();
            if let Sent::Itself(newest) = first.get() {
                sent.push(Version { newest, ..row.version });
            }
            while let Some((_, version)) = more.next_if(|&(of, _)| of == position) {
                sent.push(version);
            }
            let fate = &mut chunk.inputs[row.input as usize].fate;
            if matches!(fate, Fate::Rejected(_)) {
                continue;
            }
            if sent.is_empty() {
                counts.dropped += 1;
                *fate = row.derived_by.map_or(Fate::Dropped(stage), |_| *fate);
                continue;
            }
            let successor = if sent.len() == 1 { 0 } else { chunk.successor(row.version, &sent) };
            counts.edited += u64::from(sent[successor].newest != row.version.newest);
            counts.added += sent.len() as u64 - 1;
            for (index, &version) in sent.iter().enumerate() {
                let derived_by = if index == successor { row.derived_by } else { Some(stage) };
                rows.push(Row { version, derived_by, ..row });
            }
        }
        chunk.rows = rows;
    }

    /// Rejects each input once, for the first of its records that was rejected.
    fn file_rejects(&mut self) -> u64 {
        let Chunk { outbox, rows, inputs, rejections, .. } = &mut *self.chunk;
        let earlier = rejections.len();
        outbox.rejected.get_mut().sort_by_key(|&(position, _)| position);
        for (position, reason) in outbox.rejected.get_mut().drain(..) {
            let input = rows[position].input;
            let fate = &mut inputs[input as usize].fate;
            if !matches!(fate, Fate::Rejected(_)) {
                *fate = Fate::Rejected(Some(self.stage));
                rejections.push(Rejection { input, stage: Some(self.stage), reason, raw: None });
            }
        }
        rejections.sort_by_key(|rejection| rejection.input);
        (rejections.len() - earlier) as u64
    }
}
