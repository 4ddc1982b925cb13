//! Runs a source on a thread of its own, so that no worker waits while another fills a feed.

use std::{io, thread};

use crossbeam_channel::{Receiver, bounded};
use sareplay_core::Feed;
use sareplay_engine::{BatchWait, Error, Source};

const FEEDS_AHEAD: usize = 4;

/// The thread ends when this is dropped.
pub struct Ahead {
    /// Each, with what `fill` gave.
    feeds: Receiver<(Feed, Result<bool, Error>)>,
}

impl Ahead {
    pub fn spawn(mut source: impl Source + 'static) -> io::Result<Ahead> {
        let (sender, feeds) = bounded(FEEDS_AHEAD);
        thread::Builder::new().name("decode".to_owned()).spawn(move || {
            let mut has_more = true;
            while has_more {
                let mut feed = Feed::default();
                let filled = source.fill(&mut feed, BatchWait::NONE);
                has_more = matches!(filled, Ok(true));
                has_more &= sender.send((feed, filled)).is_ok();
            }
        })?;
        Ok(Ahead { feeds })
    }
}

impl Source for Ahead {
    fn fill(&mut self, feed: &mut Feed, _: BatchWait) -> Result<bool, Error> {
        let (next, filled) = self.feeds.recv().expect("the thread sends its end");
        (feed.bytes, feed.file) = (next.bytes, next.file);
        (feed.first_line, feed.lines) = (next.first_line, next.lines);
        filled
    }
}
