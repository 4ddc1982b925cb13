//! Gives the rows of an import to its mapping.

use sareplay_core::Clock;
use sareplay_engine::Error;
use sareplay_parser::string;
use sareplay_tables::{Batch, Cell, Mapper};

use super::cell::CellReader;
use crate::mapping::{Content, EMPTY, Row, RowMapping};

pub const LIB_VERSION: &str = "1.13.12";

pub struct ImportMapper {
    pub mapping: RowMapping,
    pub reader: CellReader,
    pub clock: Clock,
}

impl Mapper for ImportMapper {
    fn map(&self, batch: Batch<'_>) -> Result<(), Error> {
        let (now, wanted) = (self.clock.millisecond(), self.mapping.columns.len());
        batch.for_each(|row, out| {
            let found = row.cells.len();
            if found != wanted {
                let cure = "look for a stray or missing delimiter";
                return Err(
                    format!("the row has {found} fields, and the header {wanted}; {cure}").into()
                );
            }
            Ok(self.mapping.write(&Cells { cells: row.cells, reader: &self.reader }, now, out)?)
        })
    }
}

struct Cells<'a> {
    cells: &'a [Cell<'a>],
    reader: &'a CellReader,
}

impl Row for Cells<'_> {
    #[inline(always)]
    fn content(&self, column: usize) -> Option<Content<'_>> {
        Some(Content::Text(self.reader.read(&self.cells[column])?.text))
    }

    fn lack(&self, column: usize) -> &'static str {
        match self.cells[column].as_deref() {
            Some(text) if !text.is_empty() && self.reader.is_ignored(text) => {
                "it is an --ignore_value, and the record needs it"
            }
            _ => EMPTY,
        }
    }
}

/// The `lib` of every record. The server picks its time window by the name.
pub fn lib_block(detail: &str) -> String {
    let detail = format!("{detail:.100}");
    let detail = string::escape(&detail);
    format!(
        r#"{{"$lib":"FormatImporter","$lib_version":"{LIB_VERSION}","$lib_method":"tools","$lib_detail":"{detail}"}}"#
    )
}
