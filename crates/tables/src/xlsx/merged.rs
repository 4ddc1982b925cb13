//! Cells that are merged over several rows. Each of those rows shows the value, and only the first has it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use calamine::Dimensions;

use super::Row;
use crate::Kind;

pub struct Merged<'a> {
    /// The last row of each range, by its first row and column.
    ranges: BTreeMap<(u32, u32), u32>,
    /// By column, the last row and the value of the range that has been entered.
    open: BTreeMap<usize, (u32, (Cow<'a, str>, Kind))>,
}

impl<'a> Merged<'a> {
    pub fn new(ranges: Vec<Dimensions>) -> Merged<'a> {
        let ranges = ranges.into_iter().map(|range| (range.start, range.end.0)).collect();
        Merged { ranges, open: BTreeMap::new() }
    }

    /// Gives `row` the values that reach it from above. Rows come in order.
    pub fn fill(&mut self, row: &mut Row<'a>) {
        self.open.retain(|_, (last, _)| row.index <= *last);
        for (&column, (_, value)) in &self.open {
            row.cells.resize(row.cells.len().max(column + 1), None);
            row.cells[column] = Some(value.clone());
        }
        for (&(_, column), &last) in self.ranges.range((row.index, 0)..=(row.index, u32::MAX)) {
            if let Some(Some(value)) = row.cells.get(column as usize) {
                self.open.insert(column as usize, (last, value.clone()));
            }
        }
    }
}
