//! The text that the cutter can see.

use std::time::Duration;
use std::{io, mem};

use encoding_rs::Encoding;
use sareplay_core::Feed;

use crate::stream::Stream;

/// The next bytes of a text. They come in at its end, and leave from its start.
pub trait Window: Send {
    /// The bytes that are in it.
    fn text(&self) -> &[u8];

    /// Is lent the buffer of a `feed` that is about to be filled.
    fn borrow_buffer(&mut self, _feed: &mut Feed) {}

    /// Lets more bytes in, up to a length of `room`, and says how many. That is 0 at the end, and
    /// `None` if live input has nothing within `wait`.
    fn grow(&mut self, room: usize, wait: Duration) -> io::Result<Option<usize>>;

    /// Throws its first `len` bytes away.
    fn skip(&mut self, len: usize);

    /// Makes its first `len` bytes the text of `feed`.
    fn hand_over(&mut self, len: usize, feed: &mut Feed);

    /// The encoding of the text.
    fn encoding(&self) -> &'static Encoding;

    /// Whether the last lull came in the middle of compressed data.
    fn is_cut_off(&self) -> bool {
        false
    }
}

/// A window on a stream. It reads into the buffer of the feed, which is in the reading core's cache.
pub struct Buffered {
    stream: Stream,
    /// It is overwritten and never cleared, which spares the zeroing before each read.
    buffer: Vec<u8>,
    len: usize,
    /// Takes what is left after a feed.
    spare: Vec<u8>,
}

impl Buffered {
    pub fn new(stream: Stream) -> Buffered {
        Buffered { stream, buffer: Vec::new(), len: 0, spare: Vec::new() }
    }
}

impl Window for Buffered {
    fn text(&self) -> &[u8] {
        &self.buffer[..self.len]
    }

    fn borrow_buffer(&mut self, feed: &mut Feed) {
        if feed.bytes.capacity() > self.buffer.capacity() {
            let mut lent = mem::take(&mut feed.bytes);
            lent.resize(lent.len().max(self.len), 0);
            lent[..self.len].copy_from_slice(self.text());
            self.spare = mem::replace(&mut self.buffer, lent);
        }
    }

    fn grow(&mut self, room: usize, wait: Duration) -> io::Result<Option<usize>> {
        self.buffer
            .reserve_exact(room.next_multiple_of(16 << 10).saturating_sub(self.buffer.len()));
        self.buffer.resize(room, 0);
        let more = self.stream.read(&mut self.buffer[self.len..], wait)?;
        self.len += more.unwrap_or(0);
        Ok(more)
    }

    fn skip(&mut self, len: usize) {
        self.buffer.copy_within(len..self.len, 0);
        self.len -= len;
    }

    fn hand_over(&mut self, len: usize, feed: &mut Feed) {
        if len == 0 && self.len > 0 {
            return feed.bytes.clear();
        }
        self.spare.clear();
        self.spare.extend_from_slice(&self.buffer[len..self.len]);
        feed.bytes = mem::replace(&mut self.buffer, mem::take(&mut self.spare));
        feed.bytes.truncate(len);
        self.len -= len;
    }

    fn encoding(&self) -> &'static Encoding {
        self.stream.encoding()
    }

    fn is_cut_off(&self) -> bool {
        matches!(self.stream, Stream::Growing { is_cut_off: true, .. })
    }
}
