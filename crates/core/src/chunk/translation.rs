//! Records that are made from the rows of another format.

use std::ops::Range;

use sareplay_parser::Span;

use super::{Chunk, Fate, Feed, Input};
use crate::MAX_RECORD_LEN;
use crate::edits::Node;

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
    /// The line of each row, and its lack of a record.
    rows: Vec<(u32, Option<NoRecord>)>,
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
        let mut lack = write(&mut self.text).err();
        if lack.is_none() && self.text.len() - start > MAX_RECORD_LEN {
            lack = Some(NoRecord::Dirty("its record is over the limit of 16 MiB".to_owned()));
        }
        match lack {
            None => self.text.push('\n'),
            Some(_) => self.text.truncate(start),
        }
        self.sources.push(Span { start: source.start as u32, end: source.end as u32 });
        self.rows.push((line, lack));
    }
}

impl Chunk {
    /// In place of [`Chunk::parse`], has `translate` make the records.
    pub fn translate<E>(
        &mut self,
        translate: impl FnOnce(&mut Feed, &mut Translation) -> Result<(), E>,
    ) -> Result<(), E> {
        translate(&mut self.feed, &mut self.translation)?;
        let text = std::mem::take(&mut self.translation.text);
        assert!(self.document.load(text.into_bytes()).is_ok(), "a string is UTF-8");
        self.log.get_mut().fields.reset(&self.document);
        let (mut rows, mut made) = (std::mem::take(&mut self.translation.rows), 0);
        for (line, lack) in rows.drain(..) {
            match lack {
                None => {
                    self.admit(line, self.document.lines()[made].root.expect("a record is JSON"));
                    made += 1;
                }
                Some(NoRecord::Dirty(reason)) => self.refuse(line, Span::default(), reason, None),
                Some(NoRecord::Filtered) => {
                    let (outer, root) = (Span::default(), Node::default());
                    self.inputs.push(Input { line, outer, root, fate: Fate::Filtered });
                }
            }
        }
        self.translation.rows = rows;
        Ok(())
    }
}
