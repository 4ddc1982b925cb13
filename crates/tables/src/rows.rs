//! The one way from rows to records: a [`Format`] splits text into cells, and a [`Mapper`] makes
//! a record of them. Both run on the workers.

use std::borrow::Cow;
use std::sync::Arc;

use sareplay_core::Feed;
use sareplay_engine::{BatchWait, Concurrency, Error, Source, Translator};
use sareplay_reader::Framing;

use crate::batch::{self, Batch, Skip};
use crate::table::Table;

/// Records are several times as long as their rows, and should still fit a core's cache.
pub const CHUNK_SIZE: usize = 64 << 10;

/// The text of a field, or `None` for null.
pub type Cell<'a> = Option<Cow<'a, str>>;

/// A way of writing rows as text.
pub trait Format: Framing {
    /// Puts the fields of the first row of `text` in `cells`, which is empty.
    fn split<'a>(&self, text: &'a str, cells: &mut Vec<Cell<'a>>) -> Split;

    /// Whether a row that is too long to hold means that what follows it cannot be trusted.
    fn spans_lines(&self) -> bool {
        false
    }
}

/// What was found at the start of a text.
pub struct Split {
    /// The length of the row, with its line break.
    pub len: usize,
    /// How many lines it takes.
    pub lines: u32,
    /// Why it has no cells to use.
    pub skip: Option<Skip>,
}

/// Makes records of rows.
pub trait Mapper: Send + Sync {
    /// Maps each row of `batch`.
    fn map(&self, batch: Batch<'_>) -> Result<(), Error>;

    /// Whether batches must come in order.
    fn concurrency(&self) -> Concurrency {
        Concurrency::Parallel
    }
}

/// How to read the bytes of a source as rows.
#[derive(Clone)]
pub struct Reading {
    /// How the rows are written.
    pub format: Arc<dyn Format>,
    /// How many lines at the top of each input are not rows.
    pub header_lines: u64,
    /// Whether a line such as `sep=;` may come before those.
    pub allows_sep_line: bool,
    /// A header that is passed over wherever it comes, as in files that were joined.
    pub header: Option<String>,
    /// What to do about text that is not in the encoding.
    pub encoding_cure: &'static str,
    /// Whether such text stops the run, or is only dirty.
    pub is_strict: bool,
}

impl Reading {
    /// For rows that a [`TableWriter`](crate::TableWriter) wrote.
    pub fn of_table() -> Reading {
        let encoding_cure = "cast the column to text or to bytes";
        Reading {
            format: Arc::new(Table),
            header: None,
            header_lines: 0,
            allows_sep_line: false,
            encoding_cure,
            is_strict: false,
        }
    }
}

/// The records that are made from a source of rows.
pub struct Rows {
    /// Their text, cut between rows.
    pub bytes: Box<dyn Source>,
    /// How to split it.
    pub reading: Reading,
    /// What makes the records.
    pub mapper: Arc<dyn Mapper>,
}

impl Source for Rows {
    fn fill(&mut self, feed: &mut Feed, wait: BatchWait) -> Result<bool, Error> {
        self.bytes.fill(feed, wait)
    }

    fn translator(&self) -> Option<Translator> {
        let (reading, mapper) = (self.reading.clone(), Arc::clone(&self.mapper));
        Some(Translator {
            concurrency: mapper.concurrency(),
            make: Box::new(move || {
                let (reading, mapper) = (reading.clone(), Arc::clone(&mapper));
                Box::new(move |feed, out| batch::translate(feed, &reading, &*mapper, out))
            }),
        })
    }
}

/// The length of the lines that `text` holds whole.
pub fn whole_lines(text: &[u8]) -> usize {
    memchr::memrchr(b'\n', text).map_or(0, |end| end + 1)
}
