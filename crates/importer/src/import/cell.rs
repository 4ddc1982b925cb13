//! What a cell holds, for the survey and for the records alike.

use sareplay_tables::Cell;
use sareplay_tables::decorations::{Bare, NULL, bare, is_plain};

use super::table::{Table, Traits};

#[derive(Clone)]
pub struct CellReader {
    pub traits: Traits,
    /// The texts that stand for an empty cell.
    ignored: Vec<String>,
}

impl CellReader {
    pub fn of(table: &Table) -> CellReader {
        CellReader { traits: table.traits, ignored: table.ignored.clone() }
    }

    /// Gives `None` if the cell is empty.
    #[inline(always)]
    pub fn read<'a>(&self, cell: &'a Cell<'_>) -> Option<Bare<'a>> {
        let text = cell.as_deref()?;
        if self.ignored.is_empty() && is_plain(text) {
            return Some(Bare { text, is_text: false });
        }
        self.read_unusual(text)
    }

    #[inline(never)]
    fn read_unusual<'a>(&self, text: &'a str) -> Option<Bare<'a>> {
        if self.is_ignored(text) {
            return None;
        }
        match self.traits {
            Traits::Csv => Some(bare(text))
                .filter(|it| !matches!(it.text, "" | NULL) && !self.is_ignored(it.text)),
            Traits::Log if text.is_empty() => None,
            Traits::Log | Traits::Query { .. } | Traits::Typed => {
                Some(Bare { text, is_text: false })
            }
        }
    }

    #[inline(always)]
    pub fn is_ignored(&self, text: &str) -> bool {
        self.ignored.iter().any(|it| it == text)
    }
}
