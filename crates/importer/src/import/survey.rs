//! The first pass over a file, which sees what is in each column.

use std::sync::{Arc, Mutex, PoisonError};

use sareplay_engine::{Concurrency, Error};
use sareplay_tables::decorations::NULL;
use sareplay_tables::infer::{AMBIGUOUS, NUMBER, PLACEHOLDER, Spelling, TEXT, is_year_last};
use sareplay_tables::{Batch, Cell, Mapper, Reading, Sheet, Skip};

use super::cell::CellReader;
use crate::ReadContext;
use crate::time::TimeReader;

/// How many rows of a chunk are still looked at in a column that is known to be text.
const GLANCE: u64 = 8;

/// A line, and the text of a cell on it.
pub type Example = Option<(u64, String)>;

#[derive(Clone, Default)]
pub struct Seen {
    /// The looks of the cells in the sample, and of all.
    sampled: u8,
    all: u8,
    pub first: Example,
    /// The first cell that can be read in two ways.
    pub ambiguous: Example,
    /// The first that can only be text.
    pub text: Example,
}

impl Seen {
    /// The looks that decide the type. A column that is empty in the sample has all its rows decide.
    pub fn looks(&self) -> u8 {
        let looks = |all: u8| all & !PLACEHOLDER;
        if looks(self.sampled) == 0 { looks(self.all) } else { looks(self.sampled) }
    }
}

#[derive(Default)]
pub struct Findings {
    pub columns: Vec<Seen>,
    rows: u64,
    pub has_time: bool,
    /// The first time that could not be read, and the first of those with its year last.
    pub bad_time: Example,
    pub ambiguous_time: Example,
    pub backslashes: Backslashes,
}

/// The signs that a backslash is an escape in a file.
#[derive(Default)]
pub struct Backslashes {
    has_null: bool,
    has_ragged_row: bool,
    /// The first cell that has what may be an escape.
    within: Example,
    /// The first that ends in a backslash, as if its delimiter or line break were escaped.
    at_end: Example,
    /// The first whose backslashes make sense only as escapes.
    telling: Example,
}

/// Whether `cell` is neither a path nor JSON, and has an escaped delimiter or line break. Between
/// tabs, which is how databases write by default, any escape will do.
fn is_surely_escaped(cell: &str, has_tabs: bool) -> bool {
    let rest = cell.replace(r"\\", "");
    let mut escaped = rest.split('\\').skip(1).map(|after| after.chars().next());
    let is_escape = |next| {
        matches!(next, None | Some('\n' | '\r'))
            || (has_tabs && matches!(next, Some('n' | 'r' | 't')))
    };
    (rest.contains('\\') || (has_tabs && rest != cell))
        && !cell.starts_with(['{', '['])
        && !rest.contains(":\\")
        && escaped.all(is_escape)
}

impl Backslashes {
    /// A cell that would be misread if they are escapes, when the file gives reason to think so.
    pub fn doubt(&self) -> Option<&(u64, String)> {
        let within = self.within.iter().filter(|_| self.has_null);
        let at_end = self.at_end.iter().filter(|_| self.has_null || self.has_ragged_row);
        within.chain(at_end).chain(&self.telling).min()
    }

    #[cold]
    fn see(&mut self, line: u64, cells: &[Cell<'_>], has_tabs: bool) {
        for cell in cells.iter().flatten() {
            let example = || (line, String::from(&**cell));
            if is_surely_escaped(cell, has_tabs) {
                self.telling.get_or_insert_with(example);
            }
            if cell == NULL {
                self.has_null = true;
            } else if cell.ends_with('\\') {
                self.at_end.get_or_insert_with(example);
            } else if [r"\\", "\\\"", r"\n", r"\r", r"\t", r"\0", "\\\n"]
                .iter()
                .any(|it| cell.contains(it))
            {
                self.within.get_or_insert_with(example);
            }
        }
    }
}

pub struct Survey {
    pub width: usize,
    /// The columns to look at.
    pub wanted: Vec<usize>,
    pub time: Option<(usize, TimeReader)>,
    pub cells: CellReader,
    pub watches_backslashes: bool,
    pub sample: Option<u64>,
    pub spelling: Arc<Spelling>,
}

struct Surveyor(Survey, Mutex<Findings>);

impl Survey {
    pub fn run(
        self,
        sheets: &[Sheet],
        reading: &Reading,
        context: ReadContext<'_>,
    ) -> Result<Findings, Error> {
        let findings =
            Findings { columns: vec![Seen::default(); self.width], ..Findings::default() };
        let surveyor = Arc::new(Surveyor(self, Mutex::new(findings)));
        context.look_at(sheets, reading, Arc::clone(&surveyor) as _)?;
        Ok(std::mem::take(&mut surveyor.1.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

impl Mapper for Surveyor {
    fn map(&self, batch: Batch<'_>) -> Result<(), Error> {
        let (survey, total) = (&self.0, || self.1.lock().unwrap_or_else(PoisonError::into_inner));
        let mut found =
            Findings { columns: vec![Seen::default(); survey.width], ..Findings::default() };
        let sample_left = survey.sample.map_or(0, |rows| rows.saturating_sub(total().rows));
        let has_backslashes =
            survey.watches_backslashes && memchr::memchr(b'\\', batch.feed.text()).is_some();
        batch.for_each(|row, _| {
            found.rows += 1;
            if has_backslashes && row.text.contains('\\') {
                found.backslashes.see(row.line, row.cells, row.text.contains('\t'));
            }
            if row.cells.len() != survey.width {
                found.backslashes.has_ragged_row = true;
                return Err(Skip::Ignored);
            }
            for &index in &survey.wanted {
                let (seen, is_sampled) = (&mut found.columns[index], found.rows <= sample_left);
                let is_no_news = |text| {
                    seen.all & NUMBER != 0 && !is_sampled && survey.spelling.is_plain_number(text)
                };
                if (seen.all & TEXT != 0 && found.rows > GLANCE)
                    || row.cells[index].as_deref().is_some_and(is_no_news)
                {
                    continue;
                }
                let Some(cell) = survey.cells.read(&row.cells[index]) else { continue };
                let look = survey.spelling.look(cell);
                if seen.all & look == 0 {
                    let example = || (row.line, cell.text.to_owned());
                    seen.first.get_or_insert_with(example);
                    seen.text = seen.text.take().or((look == TEXT).then(example));
                    seen.ambiguous =
                        seen.ambiguous.take().or((look & AMBIGUOUS != 0).then(example));
                }
                seen.all |= look;
                seen.sampled |= if is_sampled { look } else { 0 };
            }
            if let Some((index, reader)) = &survey.time
                && let Some(cell) = survey.cells.read(&row.cells[*index])
            {
                found.see_time((row.line, cell.text), reader, &survey.spelling);
            }
            Err(Skip::Ignored)
        })?;
        total().absorb(found);
        Ok(())
    }

    fn concurrency(&self) -> Concurrency {
        if self.0.sample.is_some() { Concurrency::Ordered } else { Concurrency::Parallel }
    }
}

impl Findings {
    #[inline]
    fn see_time(&mut self, (line, cell): (u64, &str), reader: &TimeReader, spelling: &Spelling) {
        let may_end_in_year = !cell.bytes().take(4).all(|byte| byte.is_ascii_digit());
        if !self.has_time {
            self.has_time = reader.read(cell, &spelling.zone).is_some();
            self.bad_time.get_or_insert_with(|| (line, cell.to_owned()));
        }
        if matches!(reader, TimeReader::Usual(_))
            && may_end_in_year
            && self.ambiguous_time.is_none()
            && is_year_last(cell)
        {
            self.ambiguous_time = Some((line, cell.to_owned()));
        }
    }

    fn absorb(&mut self, other: Findings) {
        let earlier =
            |own: &mut Example, other: Example| *own = own.take().into_iter().chain(other).min();
        for (own, other) in self.columns.iter_mut().zip(other.columns) {
            (own.sampled, own.all) = (own.sampled | other.sampled, own.all | other.all);
            earlier(&mut own.first, other.first);
            earlier(&mut own.text, other.text);
            earlier(&mut own.ambiguous, other.ambiguous);
        }
        (self.rows, self.has_time) = (self.rows + other.rows, self.has_time || other.has_time);
        self.backslashes.has_null |= other.backslashes.has_null;
        self.backslashes.has_ragged_row |= other.backslashes.has_ragged_row;
        earlier(&mut self.backslashes.within, other.backslashes.within);
        earlier(&mut self.backslashes.telling, other.backslashes.telling);
        earlier(&mut self.backslashes.at_end, other.backslashes.at_end);
        earlier(&mut self.bad_time, other.bad_time);
        earlier(&mut self.ambiguous_time, other.ambiguous_time);
    }
}
