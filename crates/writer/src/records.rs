use sareplay_core::Chunk;
use sareplay_engine::{Error, Preparer, Sink};

use crate::compression::{Compression, Compressor};
use crate::{Destination, Target};

/// Writes records one a line, compressed if the file's name ends in `.gz` or `.zst`.
pub struct Records {
    destination: Destination,
    compression: Option<Compression>,
    is_empty: bool,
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
        Ok(Records { destination: Destination::open(target)?, compression, is_empty: true })
    }

    /// Makes the file appear.
    pub fn finish(mut self) -> Result<(), Error> {
        // A file of no bytes is not an archive of no bytes.
        if let Some(how) = self.compression.filter(|_| self.is_empty) {
            let mut nothing = Spliced::default();
            nothing.compress(how)?;
            self.destination.write(&nothing.compressed)?;
        }
        self.destination.finish()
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
        self.is_empty &= part.text.is_empty();
        self.destination.write(match self.compression {
            Some(_) => &part.compressed,
            None => &part.text,
        })
    }
}
