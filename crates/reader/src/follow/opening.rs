//! Opens a log where it is to go on, unless it is a copy of another.

use std::io::{self, Read};
use std::sync::Arc;

use sareplay_engine::Error;

use super::Follower;
use super::copies::Found;
use super::log::{Content, Log, Progress, Reading};
use super::logs::Key;
use crate::cutter::{CHUNK_SIZE, Cutter};
use crate::decode::Text;
use crate::stream::Stream;
use crate::tail::TextAt;
use crate::window::Buffered;

impl Follower {
    /// Says whether the log can now be read. If it has nothing to read, it leaves the queue.
    pub(super) fn begin_reading(&mut self, key: Key) -> Result<bool, Error> {
        let may_be_copy = matches!(self.logs[key].content, Content::Unknown | Content::Copy(_));
        if may_be_copy && !self.is_new(key)? {
            return Ok(false);
        }
        let (lines, text) = match self.open_at_trail(key) {
            Ok(Some(opened)) => opened,
            // The next listing will say where it is.
            Ok(None) => {
                self.logs.edit(key, Log::leave_unopened);
                return Ok(false);
            }
            // A service must outlive a stray archive among its logs.
            Err(error) if error.kind() == io::ErrorKind::Unsupported => {
                let name = self.logs[key].path.display();
                (self.how.notify)(&format!("{name} is passed over: {error}"));
                self.logs.edit(key, |log| log.progress = Progress::Drained);
                return Ok(false);
            }
            Err(cause) => return Err(self.logs.failure(key, cause)),
        };
        if self.logs[key].trail().is_some_and(|trail| !trail.is_of(&text.samples)) {
            self.replace(key)?;
            return Ok(false);
        }
        let TextAt { rest: Some(Text { bytes, encoding }), samples, is_replaced, .. } = text else {
            // It has too little to tell its kind by.
            self.logs.edit(key, Log::leave_unopened);
            return Ok(false);
        };
        let bytes = Box::new(bytes.take(self.logs[key].end.saturating_sub(samples.offset)));
        let window = Box::new(Buffered::new(Stream::growing(Text { bytes, encoding })));
        let cutter = Cutter::new(window, Arc::new(self.how.lines.clone()), CHUNK_SIZE, lines + 1)
            .with_samples(samples)
            .with_timer(Arc::clone(&self.logs.timer));
        self.logs.edit(key, |log| {
            log.open.as_mut().expect("it is open").reading = Some(Reading { cutter, is_replaced });
        });
        Ok(true)
    }

    /// The text of a log after what has been read of it, and how many lines come before.
    fn open_at_trail(&mut self, key: Key) -> io::Result<Option<(u64, TextAt)>> {
        self.logs.keep_open(key)?;
        let log = &self.logs[key];
        let Some(open) = &log.open else { return Ok(None) };
        let offset = log.trail().map_or(0, |trail| trail.offset);
        let mut text = TextAt::open(&open.file, offset, self.how.encoding)?;
        text.samples.checksum = text.samples.checksum.or(log.trail().and_then(|it| it.checksum));
        let lines = match log.trail().and_then(|trail| trail.lines) {
            Some(lines) => lines,
            None => text.lines(&open.file)?,
        };
        Ok(Some((lines, text)))
    }

    /// Says whether a log that may be a copy is to be read now.
    fn is_new(&mut self, key: Key) -> Result<bool, Error> {
        let (was_copy, started) =
            (matches!(self.logs[key].content, Content::Copy(_)), self.logs.timer.now());
        let original = match self.logs.examine(key)? {
            Found::New | Found::Heir => return Ok(true),
            Found::Empty => {
                self.logs.edit(key, Log::leave_unopened);
                return Ok(false);
            }
            Found::CopyOf(original) => original,
        };
        if !was_copy {
            let original = match original {
                Some(original) => self.logs[original].path.display().to_string(),
                None => "a log that was read".to_owned(),
            };
            let name = self.logs[key].path.display();
            (self.how.notify)(&format!("{name} is a copy of {original}, and is not read again"));
        }
        // A copy that is being compressed is unpacked from its start each time.
        let now = self.logs.timer.now();
        self.logs.edit(key, |log| log.rests_until = Some(now + (now - started) * 10));
        Ok(false)
    }
}
