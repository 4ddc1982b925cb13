use std::fs::{self, File};
use std::io::{BufWriter, Read, Write};

use sareplay_core::Chunk;
use sareplay_core::reject::{self, Reject};
use sareplay_engine::{Error, Sink};

use crate::{Destination, Target};

/// Writes rejects to a file that is made at the first one, and that only its owner can read.
pub struct Rejects {
    target: Target,
    stages: Vec<String>,
    is_immediate: bool,
    destination: Option<Destination>,
    first: Option<(String, String)>,
}

impl Rejects {
    /// Rejects that appear, like an output file, when the run has finished. `stages` has the name
    /// of each stage.
    pub fn new(target: Target, stages: Vec<String>) -> Rejects {
        Rejects { target, stages, is_immediate: false, destination: None, first: None }
    }

    /// Makes rejects appear as they happen. That is right when the records do too, since a run
    /// that fails cannot take those back.
    pub fn immediate(self, is_immediate: bool) -> Rejects {
        Rejects { is_immediate, ..self }
    }

    /// Writes `rejects`, if there are any.
    pub fn write(&mut self, rejects: &mut dyn Iterator<Item = Reject<'_>>) -> Result<(), Error> {
        let Some(first) = rejects.next() else { return Ok(()) };
        let destination = match &mut self.destination {
            Some(destination) => destination,
            none => {
                self.first = Some((first.origin.to_string(), first.reason.to_owned()));
                none.insert(Destination::open_private(self.target.clone())?)
            }
        };
        destination.write_with(|file| {
            let mut out = BufWriter::with_capacity(64 << 10, file);
            [first]
                .into_iter()
                .chain(rejects)
                .try_for_each(|reject| reject.write(&self.stages, &mut out))?;
            out.flush()
        })?;
        if self.is_immediate { destination.finish() } else { Ok(()) }
    }

    /// Where the rejects go.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// The place and reason of the first reject.
    pub fn first(&self) -> Option<&(String, String)> {
        self.first.as_ref()
    }

    /// Makes the file appear or, if there was no reject, removes the one that an earlier run left.
    pub fn finish(&mut self) -> Result<(), Error> {
        if let Some(destination) = &mut self.destination {
            return destination.finish();
        }
        let Target::File(path) = &self.target else { return Ok(()) };
        let mut head = [0; reject::SIGNATURE.len()];
        let is_read = File::open(path).and_then(|mut file| file.read_exact(&mut head)).is_ok();
        if is_read && head == reject::SIGNATURE.as_bytes() {
            fs::remove_file(path).map_err(|cause| Error::write(&self.target, cause))?;
        }
        Ok(())
    }
}

impl Sink for Rejects {
    type Part = ();

    fn commit(&mut self, chunk: &Chunk, (): &mut ()) -> Result<(), Error> {
        self.write(&mut chunk.rejects())
    }
}
