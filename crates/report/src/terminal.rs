//! Draws blocks for a terminal.

use std::fmt::Write;

use unicode_width::UnicodeWidthStr;

use crate::document::{Block, Table};
use crate::text::printable;

/// The command has printed the counts already, so tiles are left out.
pub(crate) fn draw(blocks: &[Block]) -> String {
    let (mut out, mut indent) = (String::new(), "");
    for block in blocks {
        match block {
            Block::Heading(text) => {
                out += if out.is_empty() { "" } else { "\n" };
                out += &(printable(text) + "\n");
                indent = "  ";
            }
            Block::Note(text) => out += &format!("{indent}{}\n", printable(text)),
            Block::Warning(text) => out += &(printable(text) + "\n"),
            Block::Table(table) | Block::Filtered(table) => out += &draw_table(table),
            _ => {}
        }
    }
    out
}

fn draw_table(from: &Table) -> String {
    let mut columns = from.used_columns();
    columns.retain(|&at| from.has_text(at));
    let mut rows = Vec::new();
    if !from.headings.is_empty() {
        rows.push(Vec::from_iter(columns.iter().map(|&at| from.headings[at].to_owned())));
    }
    for row in &from.rows {
        rows.push(columns.iter().map(|&at| row.cells[at].text()).collect());
    }
    table(&rows, &Vec::from_iter((0..columns.len()).filter(|&at| from.is_numeric(columns[at]))))
}

/// Lines `rows` up in columns, by the width that their text has on a screen. The columns listed
/// in `numeric` are aligned to the right, and one that is empty throughout is left out.
pub fn table(rows: &[impl AsRef<[String]>], numeric: &[usize]) -> String {
    let shown = |row: &[String]| Vec::from_iter(row.iter().map(|cell| printable(cell)));
    let rows = Vec::from_iter(rows.iter().map(|row| shown(row.as_ref())));
    let width = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
    let widths = Vec::from_iter((0..rows.first().map_or(0, Vec::len)).map(width));
    let mut table = String::new();
    for row in &rows {
        for (column, cell) in row.iter().enumerate().filter(|&(column, _)| widths[column] > 0) {
            let gap = widths[column] - cell.width();
            let (left, right) = if numeric.contains(&column) { (gap, 0) } else { (0, gap) };
            write!(table, "  {:left$}{cell}{:right$}", "", "").expect("a string takes any text");
        }
        table.truncate(table.trim_end_matches(' ').len());
        table.push('\n');
    }
    table
}
