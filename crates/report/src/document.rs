//! The blocks of which a report for people is made. All text in them is plain: only the code that
//! draws them knows of markup, and it escapes everything.

use crate::text::{clipped, thousands};

/// Where a report is shown. A layout gives more where there is more room.
#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Medium {
    Terminal,
    Markdown,
    Page,
}

impl Medium {
    /// The start of `text`, at most `width` columns wide where lines do not wrap.
    pub fn clip(self, text: &str, width: usize) -> String {
        clipped(text, if self == Medium::Page { 300 } else { width })
    }
}

/// The name of a colour in `html/style.css`. It is also the word for it in a key.
pub type Tone = &'static str;

/// The name of a filter, and a value of it.
pub type Tag = (&'static str, String);

/// Only a page shows those from `Key` on.
pub enum Block {
    Heading(String),
    Note(String),
    /// Something without which the rest would mislead.
    Warning(String),
    /// A few large figures, each with what it counts.
    Tiles(Vec<(Tone, u64, &'static str)>),
    Table(Table),
    /// What the colours of the bars below mean.
    Key(Vec<Tone>),
    Chart(Chart),
    /// Blocks that open under a label.
    Fold(String, Vec<Block>),
    /// Blocks that show only if the filters agree with these tags.
    Tagged(Vec<Tag>, Vec<Block>),
    /// A table with a filter for each name among the tags of its rows.
    Filtered(Table),
}

pub struct Table {
    /// If there are none, the rows explain themselves.
    pub headings: Vec<&'static str>,
    pub rows: Vec<Row>,
}

#[derive(Default)]
pub struct Row {
    pub cells: Vec<Cell>,
    /// What opens under it on a page.
    pub details: Vec<Block>,
    /// Whether it stands out. One with details is then open from the start.
    pub is_main: bool,
    /// The parts of its count, for the filters.
    pub shares: Vec<(Vec<Tag>, u64)>,
}

pub enum Cell {
    /// Our own words.
    Text(String),
    /// Anything from a log or a chain.
    Code(String),
    /// The same, if it is what the row is about.
    Name(String),
    /// It is aligned to the right.
    Figure(String),
    Badge(Tone, &'static str),
    /// Counts side by side, and what would fill the bar.
    Bar(Vec<(Tone, u64)>, u64),
    /// A small histogram.
    Sparkline(Vec<u64>),
    /// One of two values, in three parts of which the second is where they differ.
    Marked(Tone, [String; 3]),
}

/// Counts as columns from left to right.
pub struct Chart {
    /// What one column is.
    pub caption: String,
    /// Each with where it starts.
    pub columns: Vec<(String, u64)>,
    /// Where the last one ends.
    pub end: String,
}

impl Table {
    pub fn new(headings: &[&'static str], rows: impl IntoIterator<Item = Row>) -> Table {
        Table { headings: headings.to_vec(), rows: rows.into_iter().collect() }
    }

    /// The indexes of the columns in which any row has something.
    pub fn used_columns(&self) -> Vec<usize> {
        let len = self.rows.first().map_or(0, |row| row.cells.len());
        (0..len).filter(|&at| self.rows.iter().any(|row| !row.cells[at].is_empty())).collect()
    }

    pub fn has_text(&self, column: usize) -> bool {
        self.rows.iter().any(|row| !row.cells[column].text().is_empty())
    }

    pub fn is_numeric(&self, column: usize) -> bool {
        self.rows.iter().any(|row| matches!(row.cells[column], Cell::Figure(_)))
    }
}

impl From<Vec<Cell>> for Row {
    fn from(cells: Vec<Cell>) -> Row {
        Row { cells, ..Row::default() }
    }
}

impl Cell {
    pub const EMPTY: Cell = Cell::Text(String::new());

    pub fn count(count: u64) -> Cell {
        Cell::Figure(thousands(count))
    }

    /// What it shows where there are no pictures.
    pub fn text(&self) -> String {
        match self {
            Cell::Text(text) | Cell::Code(text) | Cell::Name(text) | Cell::Figure(text) => {
                text.clone()
            }
            Cell::Badge(_, text) => (*text).to_owned(),
            Cell::Marked(_, parts) => parts.concat(),
            Cell::Bar(..) | Cell::Sparkline(_) => String::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        match self {
            Cell::Bar(..) => false,
            Cell::Sparkline(counts) => counts.is_empty(),
            other => other.text().is_empty(),
        }
    }
}

/// A table of the first `limit` of `rows`, and a note that counts the rest as `what`.
pub fn first_rows(
    headings: &[&'static str],
    rows: impl ExactSizeIterator<Item = Row>,
    limit: usize,
    what: &str,
) -> Vec<Block> {
    let more = rows.len().saturating_sub(limit);
    let mut blocks = vec![Block::Table(Table::new(headings, rows.take(limit)))];
    if more > 0 {
        blocks.push(Block::Note(format!("and {} more {what}", thousands(more as u64))));
    }
    blocks
}
