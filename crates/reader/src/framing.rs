use std::sync::Arc;

use sareplay_core::Feed;
use sareplay_sensors::request::access_log::REQUEST_LINES;

use crate::wrappers::{Wrappers, container};

/// Where the text of an input may be cut.
pub trait Framing: Send + Sync {
    /// The length of the rows that `text` holds whole. It starts with a row.
    fn whole(&self, text: &[u8]) -> usize;

    /// How many lines end in `text`.
    fn count_lines(&self, text: &[u8]) -> u64 {
        bytecount::count(text, b'\n') as u64
    }

    /// Tells `feed` how to read the lines that hold records in another form.
    fn describe(&self, _feed: &mut Feed) {}
}

/// A log. Any of its lines may be from an access log, or a container's.
#[derive(Clone, Default)]
pub struct JsonLines(pub Arc<Wrappers>);

impl Framing for JsonLines {
    fn whole(&self, text: &[u8]) -> usize {
        container::whole(&text[..sareplay_core::framing::whole_units(text)])
    }

    fn describe(&self, feed: &mut Feed) {
        (feed.wrapper, feed.request_lines) = (Some(Arc::clone(&self.0) as _), Some(REQUEST_LINES));
    }
}
