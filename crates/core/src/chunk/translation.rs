//! Records that are made from the rows of another format.

use std::ops::Range;

use sareplay_parser::Span;

use super::{Chunk, Fate, Feed, Input, Row};
use crate::MAX_RECORD_LEN;
use crate::edits::{Node, Version};

/// What it takes to read a row again, away from its file. Each of its rejects carries it.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct Heading {
    /// The names of the columns, as a row.
    pub header: String,
    /// The types of the columns, joined with commas.
    pub types: String,
}

/// Why a row makes no record.
#[derive(Debug)]
pub enum NoRecord {
    /// It is not wanted, and counts as dropped.
    Filtered,
    /// It is rejected for this reason.
    Dirty(String),
}

impl From<String> for NoRecord {
    fn from(reason: String) -> NoRecord {
        NoRecord::Dirty(reason)
    }
}

/// The records that are being made from the rows in a [`Feed`].
#[derive(Default)]
pub struct Translation {
    pub(super) text: String,
    /// Where each row is in the feed's bytes.
    pub(super) sources: Vec<Span>,
    /// The line of each row, and where its record is in the text.
    rows: Vec<(u32, Result<Span, NoRecord>)>,
}

impl Translation {
    /// Adds the row that is at `source` in the feed's bytes, `line` lines below their first.
    /// `write` appends its record: a JSON object on one line.
    #[inline]
    pub fn add(
        &mut self,
        line: u32,
        source: Range<usize>,
        write: impl FnOnce(&mut String) -> Result<(), NoRecord>,
    ) {
        let start = self.text.len();
        let made = write(&mut self.text).and_then(|()| match self.text.len() {
            end if end - start <= MAX_RECORD_LEN => {
                Ok(Span { start: start as u32, end: end as u32 })
            }
            _ => Err(NoRecord::Dirty("its record is over the limit of 16 MiB".to_owned())),
        });
        match made {
            Ok(span) => {
                debug_assert!(sareplay_parser::explain(&self.text[span.range()]).is_none());
                self.text.push('\n');
            }
            Err(_) => self.text.truncate(start),
        }
        self.sources.push(Span { start: source.start as u32, end: source.end as u32 });
        self.rows.push((line, made));
    }
}

impl Chunk {
    /// In place of [`Chunk::parse`], has `translate` make the records. Their fields can be read
    /// either way, but an index pays only if many will be.
    pub fn translate<E>(
        &mut self,
        is_indexed: bool,
        translate: impl FnOnce(&mut Feed, &mut Translation) -> Result<(), E>,
    ) -> Result<(), E> {
        translate(&mut self.feed, &mut self.translation)?;
        match std::mem::take(&mut self.translation.text) {
            text if is_indexed => assert!(self.document.load(text.into()).is_ok()),
            text => self.document.hold(text),
        }
        let mut rows = std::mem::take(&mut self.translation.rows);
        for (line, made) in rows.drain(..) {
            let (input, nothing) = (self.inputs.len() as u32, Span::default());
            let root = self.document.lines().get(self.rows.len()).and_then(|it| it.root);
            match made {
                Ok(_) if let Some(object) = root => self.admit(line, object),
                Ok(span) => {
                    let root = Node { span, container: None };
                    self.rows.push(Row {
                        version: Version::unedited(root),
                        input,
                        derived_by: None,
                    });
                    self.inputs.push(Input { line, outer: span, root, fate: Fate::Passed });
                }
                Err(NoRecord::Dirty(reason)) => self.refuse(line, nothing, reason, None),
                Err(NoRecord::Filtered) => self.filter_out(line),
            }
        }
        self.translation.rows = rows;
        self.fill_grid();
        Ok(())
    }
}
