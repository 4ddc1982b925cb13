//! Where each record of a chunk has the fields that have columns.
//!
//! The grid only spares searches: the input and the edit log have the truth. A row describes one
//! version of its record, whose newest edit is in the row's first cell.

use std::cell::Cell;

use sareplay_parser::{Container, Document, Finder};

/// A chunk with more has so many records and columns that it goes without a grid.
const MAX_CELLS: usize = 1 << 21;
/// Set in a cell that has the number of an edit, and not the offset of a value.
const EDITED: u32 = 1 << 31;
/// In a first cell: the row describes no version.
const NO_VERSION: u32 = u32::MAX;

#[derive(Default)]
pub(crate) struct Grid {
    /// Row after row. The first is no record's.
    cells: Vec<Cell<u32>>,
    width: usize,
}

/// The row of one record. The default has no cells, and so knows nothing.
#[derive(Clone, Copy, Default)]
pub(crate) struct GridRow<'a>(&'a [Cell<u32>]);

/// What a cell says of its field.
#[derive(Clone, Copy)]
pub(crate) enum Content {
    Absent,
    /// Its value starts at this offset of the input.
    Written(u32),
    /// This edit has set or removed it.
    Edited(u32),
}

impl Grid {
    pub fn clear(&mut self) {
        self.cells.clear();
        self.width = 0;
    }

    /// Describes the unedited `records`, of which one that is `None` has no index.
    pub fn fill(
        &mut self,
        finder: &mut Finder,
        document: &Document,
        records: impl ExactSizeIterator<Item = Option<Container>> + Clone,
    ) {
        self.clear();
        let len = (records.len() + 1) * finder.width();
        if len > MAX_CELLS || document.has_escaped_keys() || document.lines().is_empty() {
            return;
        }
        self.width = finder.width();
        self.cells.resize(len, Cell::new(0));
        let numbered = (1..).zip(records.clone()).filter_map(|(number, it)| Some((number, it?)));
        let irregular = finder.find(document, numbered, &self.cells);
        for (row, record) in self.cells.chunks_exact(self.width).skip(1).zip(records) {
            row[0].set(if record.is_some() { 0 } else { NO_VERSION });
        }
        for number in irregular {
            self.cells[number as usize * self.width].set(NO_VERSION);
        }
    }

    /// The row of the record at `input`, if it describes the version with this `newest` edit.
    #[inline(always)]
    pub fn row(&self, input: u32, newest: u32) -> GridRow<'_> {
        let start = (input as usize + 1) * self.width;
        match self.cells.get(start..start + self.width) {
            Some(row @ [first, ..]) if first.get() == newest => GridRow(row),
            _ => GridRow::default(),
        }
    }
}

impl GridRow<'_> {
    /// Gives `None` if the field must be searched for.
    #[inline(always)]
    pub fn get(self, column: u32) -> Option<Content> {
        Some(match self.0.get(column as usize)?.get() {
            0 => Content::Absent,
            offset @ ..EDITED => Content::Written(offset),
            edit => Content::Edited(edit ^ EDITED),
        })
    }

    /// Goes on to the version that `edit` makes, which is of the field in `column`, if it has one.
    #[inline(always)]
    pub fn follow(self, edit: u32, column: u32) {
        if let Some(first) = self.0.first() {
            first.set(edit);
        }
        if let Some(cell) = self.0.get(column as usize) {
            cell.set(edit | EDITED);
        }
    }

    /// For after an edit that changes what its cells lie in.
    pub fn give_up(&mut self) {
        self.follow(NO_VERSION, u32::MAX);
        *self = GridRow::default();
    }
}
