use sareplay_core::Feed;
use sareplay_engine::{Error, Patience, Source};

/// A source of logs, any line of which may be from an access log. That gives its records, each
/// with its request.
pub struct WithAccessLogs<S>(pub S);

impl<S: Source> Source for WithAccessLogs<S> {
    fn fill(&mut self, feed: &mut Feed, patience: Patience) -> Result<bool, Error> {
        feed.wrapper = Some(sareplay_sensors::request::access_log::WRAPPER);
        self.0.fill(feed, patience)
    }

    fn cursor(&self) -> Option<String> {
        self.0.cursor()
    }

    fn seek(&mut self, cursor: &str) -> Result<(), Error> {
        self.0.seek(cursor)
    }
}
