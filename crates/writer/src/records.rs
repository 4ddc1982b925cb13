use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use sareplay_core::{Chunk, Clock};
use sareplay_engine::{Error, Preparer, Sink};

use crate::compression::{Compression, Compressor};
use crate::{Destination, Target, Unsynced};

/// Writes records one a line, compressed if the file's name ends in `.gz` or `.zst`.
pub struct Records {
    destination: Destination,
    compression: Option<Compression>,
    is_empty: bool,
    /// The prefix of a file that is named for the day.
    daily: Option<(PathBuf, Clock)>,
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
        (self.compressor.compress(how, &self.text, &mut self.compressed))
            .map_err(|cause| Error::write("compressed output", cause))
    }
}

impl Records {
    /// Opens `target`.
    pub fn open(target: Target) -> Result<Records, Error> {
        let compression = target.path().and_then(Compression::of);
        let is_mid_line = matches!(&target, Target::Appended(path) if ends_mid_line(path));
        let is_empty = !matches!(&target, Target::Appended(path) if path.metadata().is_ok_and(|it| it.len() > 0));
        let mut destination = Destination::open(target)?;
        if is_mid_line && compression.is_none() {
            destination.write(b"\n")?;
        }
        Ok(Records { destination, compression, is_empty, daily: None })
    }

    /// Appends to `PREFIX.yyyy-MM-dd`, by the date at each write.
    pub fn daily(prefix: PathBuf, clock: Clock) -> Result<Records, Error> {
        let today = Records::open(Records::of_today(&prefix, &clock))?;
        Ok(Records { daily: Some((prefix, clock)), ..today })
    }

    /// The file that [`Records::daily`] would write to now.
    pub fn of_today(prefix: &Path, clock: &Clock) -> Target {
        let mut name = prefix.as_os_str().to_owned();
        name.push(format!(".{}", clock.now().date()));
        Target::Appended(name.into())
    }

    /// Notes in `unsynced` each time that the file is written.
    pub fn note_in(&mut self, unsynced: &Unsynced) -> Result<(), Error> {
        self.destination.note_in(unsynced)
    }

    /// Ends the file, so that only [`Destination::finish`] is left.
    pub fn seal(mut self) -> Result<Destination, Error> {
        // A file of no bytes is not an archive of no bytes.
        if let Some(how) = self.compression.filter(|_| self.is_empty) {
            let mut nothing = Spliced::default();
            nothing.compress(how)?;
            self.destination.write(&nothing.compressed)?;
        }
        self.destination.seal()?;
        Ok(self.destination)
    }
}

impl Sink for Records {
    type Part = Spliced;

    fn preparer(&self) -> Preparer<Spliced> {
        let compression = self.compression;
        Box::new(move |chunk, part| {
            part.text.clear();
            part.compressed.clear();
            chunk.write(&mut part.text);
            compression.filter(|_| !part.text.is_empty()).map_or(Ok(()), |how| part.compress(how))
        })
    }

    fn commit(&mut self, _: &Chunk, part: &mut Spliced) -> Result<(), Error> {
        if let Some((prefix, clock)) = &self.daily
            && Records::of_today(prefix, clock) != *self.destination.target()
        {
            *self = Records::daily(prefix.clone(), clock.clone())?;
        }
        if part.text.is_empty() {
            return Ok(());
        }
        self.is_empty = false;
        self.destination.write(match self.compression {
            Some(_) => &part.compressed,
            None => &part.text,
        })
    }
}

fn ends_mid_line(path: &Path) -> bool {
    let mut last = [0];
    let read = File::open(path).and_then(|mut file| {
        file.seek(SeekFrom::End(-1))?;
        file.read_exact(&mut last)
    });
    read.is_ok() && last != *b"\n"
}
