use std::fs::{self, DirBuilder, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use sareplay_core::Chunk;
use sareplay_core::reject::{self, Reject};
use sareplay_engine::{Chain, Error, Sink};

use crate::{Destination, Target, Unsynced};

/// Writes rejects to a file that is made at the first one, and that only its owner can read.
pub struct Rejects {
    target: Target,
    stages: Vec<String>,
    hides_data: bool,
    is_immediate: bool,
    /// A folder to make before the file.
    folder: Option<PathBuf>,
    unsynced: Option<Unsynced>,
    destination: Option<Destination>,
    first: Option<String>,
}

impl Rejects {
    /// The rejects of `chain`. They appear, like an output file, when the run has finished.
    pub fn new(target: Target, chain: &Chain) -> Rejects {
        Rejects {
            target,
            stages: chain.names(),
            hides_data: chain.has_mask(),
            is_immediate: false,
            folder: None,
            unsynced: None,
            destination: None,
            first: None,
        }
    }

    /// Makes rejects appear as they happen. That is right when the records do too, since a run
    /// that fails cannot take those back.
    pub fn immediate(self, is_immediate: bool) -> Rejects {
        Rejects { is_immediate, ..self }
    }

    /// Makes `folder`, for its owner alone, at the first reject.
    pub fn in_private(self, folder: Option<PathBuf>) -> Rejects {
        Rejects { folder, ..self }
    }

    /// Writes to `target` and not where it was going to.
    pub fn redirect(&mut self, target: Target) {
        self.target = target;
    }

    /// Notes in `unsynced` each time that the file is written.
    pub fn note_in(&mut self, unsynced: &Unsynced) {
        self.unsynced = Some(unsynced.clone());
    }

    /// Writes `rejects`, if there are any.
    pub fn write(&mut self, rejects: &mut dyn Iterator<Item = Reject<'_>>) -> Result<(), Error> {
        let Some(first) = rejects.next() else { return Ok(()) };
        let destination = match self.destination.take() {
            Some(destination) => destination,
            None => {
                self.first = Some(first.describe(self.hides_data));
                self.open()?
            }
        };
        let destination = self.destination.insert(destination);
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

    fn open(&self) -> Result<Destination, Error> {
        if let Some(folder) = &self.folder {
            make_private(folder).map_err(|cause| Error::write(folder.display(), cause))?;
        }
        let mut destination = Destination::open_private(self.target.clone())?;
        if let Some(unsynced) = &self.unsynced {
            destination.note_in(unsynced)?;
        }
        Ok(destination)
    }

    /// Where the rejects go.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// The place and reason of the first reject, as they may be shown.
    pub fn first(&self) -> Option<&str> {
        self.first.as_deref()
    }

    /// Makes the file appear, if there is one. It is on the disk first if it `is_durable`.
    pub fn finish(&mut self, is_durable: bool) -> Result<(), Error> {
        let Some(destination) = &mut self.destination else { return Ok(()) };
        if is_durable {
            destination.make_durable();
        }
        destination.finish()
    }

    /// If there was no reject, removes the file that an earlier run left.
    pub fn remove_stale(&self) -> Result<(), Error> {
        match (&self.destination, &self.target) {
            (None, Target::File(path)) => Rejects::remove(path),
            _ => Ok(()),
        }
    }

    /// Removes the file at `path` if it holds rejects.
    pub fn remove(path: &Path) -> Result<(), Error> {
        let mut head = [0; reject::SIGNATURE.len()];
        let is_read = File::open(path).and_then(|mut file| file.read_exact(&mut head)).is_ok();
        if is_read && head == reject::SIGNATURE.as_bytes() {
            fs::remove_file(path).map_err(|cause| Error::write(path.display(), cause))?;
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

fn make_private(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}
