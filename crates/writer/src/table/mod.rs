//! Writes records as one flat table, in CSV or Parquet.
//!
//! The last record may add a column, or change a column's type. So the records wait as JSON lines in
//! a hidden file, the *spool*, and the table is made of that when the run has finished.

mod csv;
mod fields;
mod format;
#[cfg_attr(not(feature = "parquet"), path = "parquet/absent.rs")]
mod parquet;
mod spool;

use std::fs::File;
use std::io::Write;
use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use sareplay_core::Chunk;
use sareplay_engine::{Error, Preparer, Sink, State, from_state, to_state};

pub use self::format::{TableFormat, refuse_unwritten};
use self::spool::Spool;
use crate::bulk::Bulk;
use crate::file::Staged;
use crate::{Destination, Keeping, Target};

/// Each worker takes up to 18 MB.
const MAX_THREADS: NonZero<usize> = NonZero::new(5).unwrap();

/// How the tables of a run are made.
#[derive(Clone)]
pub struct Tabulation {
    /// How many workers the run has.
    pub threads: NonZero<usize>,
    /// Ends the work early, as interrupted.
    pub stop: Arc<AtomicBool>,
}

impl Tabulation {
    /// Writes to `out` the table of the records in `lines`, for the file `target`.
    pub(crate) fn write(
        &self,
        format: TableFormat,
        lines: File,
        target: &Target,
        out: &mut Destination,
    ) -> Result<(), Error> {
        let spool = Spool::new(lines, target, self.threads.min(MAX_THREADS), &self.stop)?;
        match format {
            TableFormat::Csv(compression) => csv::write(&spool, compression, out),
            TableFormat::Parquet => parquet::write(&spool, out),
        }
    }
}

/// The sink of one table.
pub struct Table {
    target: Target,
    format: TableFormat,
    tabulation: Tabulation,
    lines: Lines,
    keeping: Option<Keeping>,
    sealed: Option<Destination>,
}

/// The spool, while it is written.
enum Lines {
    Nameless(File, Bulk),
    /// It outlasts a crash, for a checkpoint.
    Kept(Staged),
    /// An earlier run with this checkpoint has made the table.
    Gone(State),
}

impl Table {
    /// Makes the spool, so that a wrong name does not waste the run.
    pub fn open(
        target: Target,
        format: TableFormat,
        tabulation: Tabulation,
        keeping: Option<Keeping>,
    ) -> Result<Table, Error> {
        let path = target.path().expect("a table is known by its name");
        let lines = match &keeping {
            Some(keeping) => Lines::Kept(Staged::new(path, keeping.tag, true)?),
            None => {
                let file = spool::file_beside(&target).map_err(|it| Error::write(&target, it))?;
                Lines::Nameless(file, Bulk::new(false))
            }
        };
        Ok(Table { target, format, tabulation, lines, keeping, sealed: None })
    }

    fn failure(&self, cause: std::io::Error) -> Error {
        Error::write(&self.target, cause)
    }
}

impl Sink for Table {
    type Part = Vec<u8>;

    fn restore(&mut self, state: &[u8]) -> Result<(), Error> {
        let had_ended = self.keeping.as_ref().is_some_and(|keeping| keeping.had_ended);
        let staged = Staged::restore(from_state(state)?, had_ended, true)?;
        self.lines =
            if staged.is_published() { Lines::Gone(state.to_vec()) } else { Lines::Kept(staged) };
        Ok(())
    }

    fn preparer(&self) -> Preparer<Vec<u8>> {
        Box::new(|chunk, text| {
            text.clear();
            chunk.write(text);
            Ok(())
        })
    }

    fn commit(&mut self, _: &Chunk, text: &mut Vec<u8>) -> Result<(), Error> {
        match &mut self.lines {
            Lines::Nameless(file, bulk) => {
                let written = bulk.to(file).write_all(text);
                written.map_err(|cause| self.failure(cause))
            }
            Lines::Kept(staged) => staged.write_with(|out| out.write_all(text)),
            Lines::Gone(_) if text.is_empty() => Ok(()),
            Lines::Gone(_) => Err(crate::file::gone(&self.target)),
        }
    }

    fn save(&mut self) -> Result<State, Error> {
        match &mut self.lines {
            Lines::Nameless(..) => Ok(State::new()),
            Lines::Kept(staged) => Ok(to_state(&staged.save()?)),
            Lines::Gone(state) => Ok(state.clone()),
        }
    }

    fn seal(&mut self) -> Result<(), Error> {
        let lines = match &mut self.lines {
            Lines::Nameless(file, bulk) => bulk.flush(file).and_then(|()| file.try_clone()),
            Lines::Kept(staged) => staged.hide()?.try_clone(),
            Lines::Gone(_) if self.target.path().is_some_and(|path| path.exists()) => return Ok(()),
            Lines::Gone(_) => return Err(crate::file::gone(&self.target)),
        };
        let lines = lines.map_err(|cause| self.failure(cause))?;
        let mut out = Destination::open(self.target.clone())?;
        if self.keeping.is_some() {
            out.make_durable();
        }
        self.tabulation.write(self.format, lines, &self.target, &mut out)?;
        self.sealed.insert(out).seal()
    }

    fn publish(&mut self) -> Result<(), Error> {
        self.sealed.iter_mut().try_for_each(Destination::finish)?;
        match (&self.lines, &self.keeping) {
            (Lines::Kept(staged), Some(keeping)) if !keeping.has_limit => staged.discard(),
            _ => Ok(()),
        }
    }
}
