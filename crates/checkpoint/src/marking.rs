//! The source of a run that has a checkpoint.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use sareplay_core::Feed;
use sareplay_engine::{Error, Patience, Source, Translator};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

/// Saving this many bytes of state earns a second of not saving, which keeps its cost near 5%.
const STATE_PER_SECOND: f64 = 20e6;

/// Where a source stands.
#[derive(Default, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Cursor {
    #[default]
    Start,
    /// For input that does not change, and so can be read again up to here.
    Bytes { len: u64, hash: u64 },
    /// In the source's own words.
    Own(String),
}

/// Marks a chunk now and then, and one more at the end.
pub struct Marking {
    source: Box<dyn Source>,
    has_own_cursor: bool,
    len: u64,
    hasher: Xxh3Default,
    /// What seeking has read beyond the checkpoint.
    ahead: Option<Feed>,
    every: Duration,
    state_len: Arc<AtomicU64>,
    /// When the first chunk since the last mark came.
    unmarked_since: Option<Instant>,
    has_ended: bool,
}

impl Marking {
    pub(crate) fn new(source: Box<dyn Source>, every: Duration) -> Marking {
        let (len, hasher, ahead, state_len, unmarked_since, has_ended) = Default::default();
        let has_own_cursor = source.cursor().is_some();
        Marking {
            source,
            has_own_cursor,
            len,
            hasher,
            ahead,
            every,
            state_len,
            unmarked_since,
            has_ended,
        }
    }

    pub(crate) fn state_len(&self) -> Arc<AtomicU64> {
        Arc::clone(&self.state_len)
    }

    /// Says whether the input is the same up to `cursor` and, if it `is_end`, has no more.
    pub(crate) fn seek(&mut self, cursor: &Cursor, is_end: bool) -> Result<bool, Error> {
        let (len, hash) = match cursor {
            Cursor::Start => return Ok(true),
            Cursor::Own(own) => return self.source.seek(own).map(|()| self.has_own_cursor),
            Cursor::Bytes { len, hash } => (*len, *hash),
        };
        let (mut feed, patience) =
            (Feed::default(), Patience { records: 1, timeout: Duration::ZERO });
        while self.len < len || is_end {
            feed = Feed { bytes: feed.bytes, ..Feed::default() };
            if !self.source.fill(&mut feed, patience)? {
                break;
            }
            // A pipe is not cut where it was the last time.
            let wanted = usize::try_from(len.saturating_sub(self.len)).unwrap_or(usize::MAX);
            if !is_end && feed.oversized.is_none() && feed.bytes.len() > wanted {
                let read = Vec::from_iter(feed.bytes.drain(..wanted));
                feed.first_line += read.iter().filter(|&&byte| byte == b'\n').count() as u64;
                self.take(&read);
                self.ahead = Some(feed);
                break;
            }
            self.take_feed(&feed);
        }
        Ok(!self.has_own_cursor && (self.len, self.hasher.digest()) == (len, hash))
    }

    fn take_feed(&mut self, feed: &Feed) {
        self.take(if feed.oversized.is_some() { b"\n" } else { &feed.bytes });
    }

    fn take(&mut self, bytes: &[u8]) {
        if !self.has_own_cursor {
            self.hasher.update(bytes);
            self.len += bytes.len() as u64;
        }
    }

    fn mark(&mut self, feed: &mut Feed) {
        let cursor = self
            .source
            .cursor()
            .map_or(Cursor::Bytes { len: self.len, hash: self.hasher.digest() }, Cursor::Own);
        feed.mark =
            Some(serde_json::to_string(&(cursor, self.has_ended)).expect("a cursor is JSON"));
        self.unmarked_since = None;
    }
}

impl Source for Marking {
    fn fill(&mut self, feed: &mut Feed, patience: Patience) -> Result<bool, Error> {
        if let Some(ahead) = self.ahead.take() {
            *feed = ahead;
        } else if self.has_ended {
            return Ok(false);
        } else if !self.source.fill(feed, patience)? {
            self.has_ended = true;
            feed.bytes.clear();
        }
        self.take_feed(feed);
        if !feed.bytes.is_empty() || feed.oversized.is_some() {
            self.unmarked_since.get_or_insert_with(Instant::now);
        }
        let rest = Duration::from_secs_f64(
            self.state_len.load(Ordering::Relaxed) as f64 / STATE_PER_SECOND,
        );
        if self.has_ended
            || self.unmarked_since.is_some_and(|since| since.elapsed() >= self.every.max(rest))
        {
            self.mark(feed);
        }
        Ok(true)
    }

    fn translator(&self) -> Option<Translator> {
        self.source.translator()
    }
}
