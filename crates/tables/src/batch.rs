//! The rows of one chunk.

use sareplay_core::{Feed, NoRecord, Translation};
use sareplay_engine::Error;

use super::transcode::Transcoded;
use super::{Cell, Mapper, Reading, delimiter};

/// Why a row gives no record.
#[derive(Debug)]
pub enum Skip {
    /// It is no row, and is not counted. From a mapper, this only means that nothing is written.
    Ignored,
    /// It is not wanted, and counts as dropped.
    Filtered,
    /// It is rejected.
    Dirty(String),
    /// The run cannot go on.
    Fatal(String),
}

impl From<String> for Skip {
    fn from(reason: String) -> Skip {
        Skip::Dirty(reason)
    }
}

/// One row, split.
pub struct Row<'r, 'a> {
    /// Its fields.
    pub cells: &'r mut [Cell<'a>],
    /// The row as it was written.
    pub text: &'a str,
    /// The line on which it starts.
    pub line: u64,
}

impl Row<'_, '_> {
    /// Whether `cell`, which is one of its own, was in double quotes.
    #[inline]
    pub fn was_quoted(&self, cell: &str) -> bool {
        let start = cell.as_ptr().addr().wrapping_sub(self.text.as_ptr().addr());
        // Only one with escapes is a copy, and so is not within the row.
        start > self.text.len() || self.text.as_bytes()[..start].ends_with(b"\"")
    }
}

/// The rows of one chunk, not yet split.
pub struct Batch<'a> {
    /// The chunk as it was read.
    pub feed: &'a Feed,
    text: &'a str,
    transcoded: Option<&'a Transcoded>,
    reading: &'a Reading,
    out: &'a mut Translation,
}

pub fn translate(
    feed: &mut Feed,
    reading: &Reading,
    mapper: &dyn Mapper,
    out: &mut Translation,
) -> Result<(), Error> {
    if feed.oversized.is_some() {
        let why = "the row is over the limit of 16 MiB".to_owned();
        if reading.format.spans_lines() {
            return Err(refusal(feed, 0, &(why + "; look for a quote here that is never closed")));
        }
        out.add(0, 0..0, |_| Err(why.into()));
        return Ok(());
    }
    let is_utf8 = feed.encoding == encoding_rs::UTF_8;
    if is_utf8 && let Ok(text) = simdutf8::basic::from_utf8(feed.text()) {
        return mapper.map(Batch { feed, text, transcoded: None, reading, out });
    }
    let transcoded = Transcoded::new(feed.text(), feed.encoding);
    mapper.map(Batch {
        feed,
        text: &transcoded.text,
        transcoded: Some(&transcoded),
        reading,
        out,
    })?;
    feed.text_mut().splice(..0, transcoded.text.into_bytes());
    Ok(())
}

impl<'a> Batch<'a> {
    /// Has `write` append the record of each row.
    #[inline]
    pub fn for_each(
        self,
        mut write: impl FnMut(Row<'_, 'a>, &mut String) -> Result<(), Skip>,
    ) -> Result<(), Error> {
        let Batch { feed, text, transcoded, reading, out } = self;
        let has_mark = feed.first_line == 1 && text.starts_with('\u{FEFF}');
        let (mut start, mut next_line) = (if has_mark { '\u{FEFF}'.len_utf8() } else { 0 }, 0);
        let has_sep_line = reading.allows_sep_line
            && feed.first_line == 1
            && delimiter::of_first_line(text).is_some();
        let header_lines = reading.header_lines + u64::from(has_sep_line);
        let mut cells = Vec::new();
        while start < text.len() {
            cells.clear();
            let split = reading.format.split(&text[start..], &mut cells);
            let row = text[start..start + split.len].trim_end_matches(['\n', '\r']);
            let (mut source, below, mut skip) = (start..start + row.len(), next_line, split.skip);
            let line = feed.first_line + u64::from(below);
            (start, next_line) = (start + split.len, below + split.lines);

            if let Some(bytes) = transcoded.and_then(|it| it.damaged(source.clone())) {
                source = bytes;
                // Damage to a field that is not used harms nothing.
                if skip.is_none() && cells.iter().flatten().any(|cell| cell.contains('\u{FFFD}')) {
                    let why = format!(
                        "the text is not {}; {}",
                        feed.encoding.name(),
                        reading.encoding_cure
                    );
                    skip =
                        Some(if reading.is_strict { Skip::Fatal(why) } else { Skip::Dirty(why) });
                }
            }
            match skip {
                Some(Skip::Ignored) => continue,
                None if reading.header.as_deref() == Some(row.trim_start_matches('\u{FEFF}')) => {
                    continue;
                }
                Some(Skip::Dirty(_)) | None if line <= header_lines => continue,
                _ => {}
            }
            let mut fatal = None;
            out.add(below, source, |json| {
                let row = Row { cells: &mut cells, text: row, line };
                skip.map_or_else(|| write(row, json), Err).map_err(|skip| match skip {
                    Skip::Dirty(reason) => NoRecord::Dirty(reason),
                    Skip::Fatal(reason) => {
                        fatal = Some(reason);
                        NoRecord::Filtered
                    }
                    Skip::Filtered | Skip::Ignored => NoRecord::Filtered,
                })
            });
            if let Some(reason) = fatal {
                return Err(refusal(feed, below, &reason));
            }
        }
        Ok(())
    }
}

fn refusal(feed: &Feed, below: u32, why: &str) -> Error {
    Error::input_at(&feed.file, feed.first_line + u64::from(below), why)
}
