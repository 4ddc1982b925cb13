//! One stage's run over a chunk.

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::ops::{AddAssign, Range};

use super::{Chunk, Fate, Rejection, Row, StageId};
use crate::edits::{Editor, Node, Version};
use crate::fields::{GridRow, Handle};
use crate::{AsPath, Batch, Clock, Origin, Record, redact};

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

/// What an ordered stage needs to know of a record. It is worked out before the stage, on any core.
#[derive(Clone, Copy, Default)]
pub struct Digest {
    /// A hash of the record's key, or 0 if it has none.
    pub key: u128,
    /// Anything else.
    pub mark: u64,
}

/// What a stage has sent and rejected, by the position of the record that it was given.
#[derive(Default)]
pub(crate) struct Outbox {
    sent: Vec<Cell<Sent>>,
    /// What [`Sent`] has no room for.
    more: RefCell<Vec<(usize, Version)>>,
    rejected: RefCell<Vec<(usize, String)>>,
    spare_rows: Vec<Row>,
}

/// The first thing that was sent for a record: the newest edit of the record itself, or else one of
/// the two constants.
type Sent = u32;

const NOTHING: Sent = u32::MAX;
const REPLACEMENT: Sent = u32::MAX - 1;

impl Outbox {
    #[inline(always)]
    pub fn has(&self, position: usize) -> bool {
        self.sent[position].get() != NOTHING
    }

    #[inline(always)]
    pub fn send(&self, position: usize, root: &Node, newest: u32) {
        if self.has(position) {
            self.send_replacement(position, Version { root: *root, newest });
        } else {
            self.sent[position].set(newest);
        }
    }

    #[cold]
    pub fn send_replacement(&self, position: usize, version: Version) {
        if !self.has(position) {
            self.sent[position].set(REPLACEMENT);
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
    pub fn digests(&self) -> &'a [Digest] {
        &self.chunk.digests
    }

    #[inline]
    pub fn outbox(&self) -> &'a Outbox {
        &self.chunk.outbox
    }

    /// Has `edit` make the next version of a record, and moves `newest` and `cells` on to that.
    #[inline(always)]
    pub fn edit<T>(
        &self,
        (root, newest): (&Node, &mut u32),
        cells: &mut GridRow<'a>,
        edit: impl FnOnce(&mut Editor<'_, 'a>) -> T,
    ) -> T {
        let Chunk { document, log, fields, .. } = self.chunk;
        let (log, names, stage) = (&mut *log.borrow_mut(), &*fields.names(), self.stage);
        let mut editor =
            Editor { document, log, names, stage, root, newest: *newest, cells: *cells };
        let result = edit(&mut editor);
        (*newest, *cells) = (editor.newest, editor.cells);
        result
    }

    #[inline(always)]
    pub fn handle(&self, path: &(impl AsPath + ?Sized)) -> Handle {
        self.chunk.fields.handle(path)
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
        self.outbox.sent.resize(self.rows.len(), Cell::new(NOTHING));
        self.outbox.more.get_mut().clear();
        self.outbox.rejected.get_mut().clear();
        Pass { chunk: self, clock, stage }
    }

    /// Takes the [digest](Record::digest) of each record for the next stage, which is `stage`.
    pub fn take_digests(
        &mut self,
        stage: StageId,
        clock: &Clock,
        mut digest: impl FnMut(&Record<'_>) -> Digest,
    ) {
        let mut digests = std::mem::take(&mut self.digests);
        let context = Context { chunk: self, clock, stage };
        digests.clear();
        digests
            .extend((0..self.rows.len()).map(|position| digest(&Record::new(&context, position))));
        self.digests = digests;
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

    /// Gives some records to `process` as a batch. If that fails, nothing that it sent counts.
    pub fn run<E>(
        &mut self,
        positions: Range<usize>,
        process: impl FnOnce(Batch<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let chunk = &mut *self.chunk;
        chunk.scratch.reset();
        let more = chunk.outbox.more.get_mut().len();
        let rejected = chunk.outbox.rejected.get_mut().len();
        let context = Context { chunk, clock: self.clock, stage: self.stage };
        process(Batch::new(&context, positions.clone())).inspect_err(|_| {
            chunk.outbox.sent[positions].fill(Cell::new(NOTHING));
            chunk.outbox.more.get_mut().truncate(more);
            chunk.outbox.rejected.get_mut().truncate(rejected);
        })
    }

    /// Passes a record on as it was given.
    pub fn keep(&mut self, position: usize) {
        let Version { root, newest } = &self.chunk.rows[position].version;
        self.chunk.outbox.send(position, root, *newest);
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
            && !outbox.sent.iter().fold(false, |any, sent| any | (sent.get() == NOTHING));
        if !is_one_for_one {
            self.regroup(&mut counts);
            return counts;
        }
        for (row, sent) in rows.iter_mut().zip(&outbox.sent) {
            counts.edited += u64::from(sent.get() != row.version.newest);
            row.version.newest = sent.get();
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
            if let newest @ ..REPLACEMENT = sent.get() {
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
        let (mut rows, mut sent) = (std::mem::take(&mut chunk.outbox.spare_rows), Vec::new());
        rows.clear();
        for (position, (&row, first)) in chunk.rows.iter().zip(&chunk.outbox.sent).enumerate() {
            sent.clear();
            if let newest @ ..REPLACEMENT = first.get() {
                sent.push(Version { newest, ..row.version });
            }
            while let Some((_, version)) = more.next_if(|&(of, _)| of == position) {
                sent.push(version);
            }
            let fate = &mut chunk.inputs[row.input as usize].fate;
            let is_rejected = matches!(fate, Fate::Rejected(_));
            if (is_rejected || sent.is_empty()) && row.derived_by.is_none() {
                chunk.stopped.push((row.input, row.version));
            }
            if is_rejected {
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
        chunk.outbox.spare_rows = std::mem::replace(&mut chunk.rows, rows);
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
