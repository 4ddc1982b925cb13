//! Takes the snapshots of a run.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use crate::work::Work;
use crate::{Ending, Error, Position, Sinks, Snapshot, Summary};

/// Storing this many bytes earns a second of not storing, which keeps the cost near 5%.
const BYTES_A_SECOND: f64 = 20e6;
/// A bookmark costs as much as this many bytes of state.
const BOOKMARK_WEIGHT: usize = 500;

/// Says which chunks a snapshot follows.
pub struct Marker<'a> {
    every: Duration,
    /// The weight of the last snapshot.
    weight: &'a AtomicU64,
    is_first: bool,
    /// When the first chunk with news came, since the last mark.
    news_since: Option<Instant>,
    marked_at: Instant,
}

impl<'a> Marker<'a> {
    pub fn new(every: Duration, weight: &'a AtomicU64) -> Marker<'a> {
        Marker { every, weight, is_first: true, news_since: None, marked_at: Instant::now() }
    }

    /// Has the next chunk marked, whatever it holds.
    pub fn restart(&mut self) {
        self.is_first = true;
    }

    pub fn mark(&mut self, work: &mut Work) {
        if work.chunk.feed().is_dry_run() {
            return;
        }
        let has_new_records = (0..work.chunk.places() as usize).any(|place| !work.is_done(place));
        let feed = work.chunk.feed();
        if has_new_records || feed.has_senders || !feed.bookmarks.is_empty() {
            self.news_since.get_or_insert_with(Instant::now);
        }
        let weight = self.weight.load(Ordering::Relaxed) as f64;
        let has_rested = self.marked_at.elapsed().as_secs_f64() >= weight / BYTES_A_SECOND;
        let is_due =
            has_rested && self.news_since.is_some_and(|since| since.elapsed() >= self.every);
        if is_due || self.is_first || work.ending.is_some() {
            (self.is_first, self.news_since, self.marked_at) = (false, None, Instant::now());
            work.mark = Some(Vec::new());
        }
    }
}

/// Follows the position of the chunks that the sinks have, and stores a snapshot at each mark.
pub struct Snapshotter<'a> {
    snapshot: Snapshot,
    /// Whether the position has bookmarks to keep.
    has_bookmarks: bool,
    /// The remembered records that the next whole feed takes a bookmark past.
    parts: Vec<u64>,
    weight: &'a AtomicU64,
    store: &'a mut (dyn FnMut(&Snapshot) -> Result<(), Error> + Send),
}

impl<'a> Snapshotter<'a> {
    pub fn new(
        position: Position,
        has_bookmarks: bool,
        weight: &'a AtomicU64,
        store: &'a mut (dyn FnMut(&Snapshot) -> Result<(), Error> + Send),
    ) -> Snapshotter<'a> {
        let snapshot = Snapshot { position, ..Snapshot::default() };
        Snapshotter { snapshot, has_bookmarks, parts: Vec::new(), weight, store }
    }

    /// Is called once `sinks` have the chunk, and `summary` counts it.
    pub fn pass(
        &mut self,
        work: &mut Work,
        summary: &Summary,
        sinks: &mut Sinks<'_>,
    ) -> Result<(), Error> {
        // The empty chunk at the end does not complete a feed whose parts a stop has cut short.
        if work.ending != Some(Ending::EndOfInput) {
            self.advance(work);
        }
        let Some(stages) = work.mark.take() else { return Ok(()) };
        let snapshot = &mut self.snapshot;
        (snapshot.stages, snapshot.sinks) = (stages, sinks.save()?);
        (snapshot.summary, snapshot.ending) = (summary.clone(), work.ending);
        (self.store)(snapshot)?;

        let stages = std::mem::take(&mut snapshot.stages).into_iter().flatten();
        let states = stages.chain(snapshot.sinks.drain(..).map(|(_, state)| state));
        let weight = states.map(|state| state.len()).sum::<usize>()
            + snapshot.position.bookmarks().len() * BOOKMARK_WEIGHT;
        self.weight.store(weight as u64, Ordering::Relaxed);
        sinks.stored()
    }

    /// Adds the records of a chunk to the position.
    ///
    /// A bookmark can move only past a whole feed, and a limit or pacing may give a part of one. The
    /// records of such a part are remembered one by one, until a bookmark has passed them.
    fn advance(&mut self, work: &Work) {
        let (chunk, position) = (&work.chunk, &mut self.snapshot.position);
        let is_part = self.has_bookmarks && chunk.cut_at().is_some();
        let fingerprints = if chunk.feed().is_dry_run() { &[] } else { chunk.fingerprints() };
        for (place, &fingerprint) in fingerprints.iter().enumerate() {
            if work.is_done(place) {
                // An earlier run has remembered it.
                self.parts.extend(self.has_bookmarks.then_some(fingerprint));
                continue;
            }
            position.add(&[fingerprint]);
            if is_part {
                position.past_bookmarks_mut().insert(fingerprint);
                self.parts.push(fingerprint);
            }
        }
        if !is_part {
            position.move_bookmarks(&chunk.feed().bookmarks);
            for fingerprint in self.parts.drain(..) {
                position.past_bookmarks_mut().take(fingerprint);
            }
        }
    }
}
