use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use sareplay_core::{Chunk, Clock};
use sareplay_engine::{Error, Preparer, Sink, State};

use crate::compression::{Compression, Compressor};
use crate::file::SinkFile;
use crate::{Keeping, Taken, Target, Unsynced};

/// Writes records one a line, compressed if the file's name ends in `.gz` or `.zst`.
pub struct Records {
    file: SinkFile,
    compression: Option<Compression>,
    is_open: bool,
    is_empty: bool,
    /// Whether the file ends in the middle of a line, which the first record must not join.
    owes_newline: bool,
    /// The prefix of a file that is named for the day.
    daily: Option<(PathBuf, Clock)>,
    taken: Taken,
}

/// The output of one chunk.
#[derive(Default)]
pub struct Spliced {
    text: Vec<u8>,
    compressed: Vec<u8>,
    compressor: Compressor,
}

impl Spliced {
    fn compress(&mut self, how: Compression) -> Result<(), Error> {
        self.compressor.compress(how, &self.text, &mut self.compressed)
    }
}

impl Records {
    /// Nothing is opened yet.
    pub fn new(target: Target, keeping: Option<Keeping>) -> Result<Records, Error> {
        Ok(Records {
            compression: target.path().and_then(Compression::of),
            file: SinkFile::new(target, false, keeping)?,
            is_open: false,
            is_empty: true,
            owes_newline: false,
            daily: None,
            taken: Taken::default(),
        })
    }

    /// Appends to `PREFIX.yyyy-MM-dd`, by the date at each write.
    pub fn daily(
        prefix: PathBuf,
        clock: Clock,
        keeping: Option<Keeping>,
    ) -> Result<Records, Error> {
        let today = Records::new(Records::of_today(&prefix, &clock), keeping)?;
        Ok(Records { daily: Some((prefix, clock)), ..today })
    }

    /// The file that [`Records::daily`] would write to now.
    pub fn of_today(prefix: &Path, clock: &Clock) -> Target {
        let mut name = prefix.as_os_str().to_owned();
        name.push(format!(".{}", clock.now().date()));
        Target::Appended(name.into())
    }

    /// Notes in `unsynced` each time that the file is written.
    pub fn note_in(&mut self, unsynced: &Unsynced) {
        self.file.note_in(unsynced);
    }

    /// Where the records go now.
    pub fn target(&self) -> &Target {
        self.file.target()
    }

    /// What the file has gained, if it is appended to.
    pub fn taken(&self) -> Option<&Taken> {
        matches!(self.file.target(), Target::Appended(_)).then_some(&self.taken)
    }

    /// Opens the file now, so that a wrong name does not waste the run.
    pub fn open(&mut self) -> Result<(), Error> {
        if std::mem::replace(&mut self.is_open, true) {
            return Ok(());
        }
        let target = self.file.target();
        let is_mid_line = matches!(target, Target::Appended(path) if ends_mid_line(path));
        self.is_empty = !self.file.has_content();
        self.file.open()?;
        self.owes_newline = is_mid_line && self.compression.is_none();
        Ok(())
    }

    /// Says whether it has gone on to the file of a new day.
    fn turn_day(&mut self) -> Result<bool, Error> {
        let Some((prefix, clock)) = &self.daily else { return Ok(false) };
        let today = Records::of_today(prefix, clock);
        if today == *self.file.target() {
            return Ok(false);
        }
        (self.file, self.is_open) = (self.file.moved_to(today)?, false);
        self.open().map(|()| true)
    }
}

impl Sink for Records {
    type Part = Spliced;

    fn restore(&mut self, state: &[u8]) -> Result<(), Error> {
        self.file.restore(state)
    }

    fn preparer(&self) -> Preparer<Spliced> {
        let compression = self.compression;
        Box::new(move |chunk, part| {
            part.text.clear();
            part.compressed.clear();
            chunk.write(&mut part.text);
            compression.filter(|_| !part.text.is_empty()).map_or(Ok(()), |how| part.compress(how))
        })
    }

    fn commit(&mut self, chunk: &Chunk, part: &mut Spliced) -> Result<(), Error> {
        self.open()?;
        // A checkpoint knows one file, so with one the day turns only as that is stored.
        if !self.file.has_checkpoint() {
            self.turn_day()?;
        }
        if part.text.is_empty() {
            self.file.idle()?;
        } else {
            let bytes = if self.compression.is_some() { &part.compressed } else { &part.text };
            let newline = if std::mem::take(&mut self.owes_newline) { "\n" } else { "" };
            self.file.write_with(|out| {
                out.write_all(newline.as_bytes())?;
                out.write_all(bytes)
            })?;
            self.is_empty = false;
        }
        if self.taken().is_some() {
            self.taken.add(chunk);
        }
        Ok(())
    }

    fn save(&mut self) -> Result<State, Error> {
        let state = self.file.save()?;
        if self.turn_day()? { self.file.save() } else { Ok(state) }
    }

    fn stored(&mut self) -> Result<(), Error> {
        self.file.stored()
    }

    fn seal(&mut self) -> Result<(), Error> {
        self.open()?;
        // A file of no bytes is not an archive of no bytes.
        if let Some(how) = self.compression.filter(|_| self.is_empty) {
            let mut nothing = Spliced::default();
            nothing.compress(how)?;
            self.file.write_with(|out| out.write_all(&nothing.compressed))?;
        }
        self.file.seal(false)
    }

    fn publish(&mut self) -> Result<(), Error> {
        self.file.publish()
    }
}

pub(crate) fn ends_mid_line(path: &Path) -> bool {
    let mut last = [0];
    let read = File::open(path).and_then(|mut file| {
        file.seek(SeekFrom::End(-1))?;
        file.read_exact(&mut last)
    });
    read.is_ok() && last != *b"\n"
}
