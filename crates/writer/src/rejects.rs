use std::fs::{self, DirBuilder, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use sareplay_core::Chunk;
use sareplay_core::reject::{self, Reject};
use sareplay_engine::{Chain, Error, Sink, State};

use crate::file::SinkFile;
use crate::{Keeping, Target, Unsynced};

/// Where and how rejects are written.
#[derive(Clone)]
pub struct RejectsFile {
    /// The file.
    pub target: Target,
    /// Whether they appear as they happen. That is right when the records do too, since a run that
    /// fails cannot take those back. Otherwise they appear when the run has finished.
    pub is_immediate: bool,
    /// Whether they must be on the disk before they appear.
    pub is_durable: bool,
    /// A folder to make for its owner alone, at the first reject.
    pub private_folder: Option<PathBuf>,
}

impl RejectsFile {
    /// A file that appears when the run has finished.
    pub fn new(target: Target) -> RejectsFile {
        RejectsFile { target, is_immediate: false, is_durable: false, private_folder: None }
    }
}

/// Writes rejects to a file that is made at the first one, and that only its owner can read.
pub struct Rejects {
    file: SinkFile,
    how: RejectsFile,
    stages: Vec<String>,
    has_written: bool,
}

impl Rejects {
    /// The rejects of `chain`.
    pub fn new(
        how: RejectsFile,
        chain: &Chain,
        keeping: Option<Keeping>,
    ) -> Result<Rejects, Error> {
        let is_appended = how.is_immediate && keeping.is_some();
        let target = if is_appended { how.target.clone().appended() } else { how.target.clone() };
        let file = SinkFile::new(target, true, keeping)?;
        Ok(Rejects { file, how, stages: chain.names(), has_written: false })
    }

    /// Notes in `unsynced` each time that the file is written.
    pub fn note_in(&mut self, unsynced: &Unsynced) {
        self.file.note_in(unsynced);
    }

    /// Writes `rejects`, if there are any.
    pub fn write(&mut self, rejects: &mut dyn Iterator<Item = Reject<'_>>) -> Result<(), Error> {
        let mut rejects = rejects.peekable();
        if rejects.peek().is_none() {
            return self.file.idle();
        }
        if let Some(folder) = self.how.private_folder.take() {
            make_private(&folder).map_err(|cause| Error::write(folder.display(), cause))?;
        }
        self.has_written = true;
        self.file.write_with(|file| {
            let mut out = BufWriter::with_capacity(64 << 10, file);
            rejects.try_for_each(|reject| reject.write(&self.stages, &mut out))?;
            out.flush()
        })?;
        if self.how.is_immediate { self.file.publish() } else { Ok(()) }
    }

    /// Where the rejects go.
    pub fn target(&self) -> &Target {
        self.file.target()
    }

    /// If there was no reject, removes the file that an earlier run left.
    pub fn remove_stale(&self) -> Result<(), Error> {
        match self.file.target() {
            Target::File(path) if !self.has_written => Rejects::remove(path),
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

    fn restore(&mut self, state: &[u8]) -> Result<(), Error> {
        self.file.restore(state)?;
        self.how.target = self.file.target().clone();
        self.has_written = self.file.has_content();
        match self.file.target() {
            Target::Appended(path) if path.metadata().is_ok_and(|found| found.len() == 0) => {
                fs::remove_file(path).map_err(|cause| Error::write(path.display(), cause))
            }
            _ => Ok(()),
        }
    }

    fn commit(&mut self, chunk: &Chunk, (): &mut ()) -> Result<(), Error> {
        // Each lap has the same ones.
        if chunk.feed().lap == 0 { self.write(&mut chunk.rejects()) } else { Ok(()) }
    }

    fn set_chain(&mut self, chain: &Chain) {
        self.stages = chain.names();
    }

    fn save(&mut self) -> Result<State, Error> {
        // This one was to be replaced, and is appended to only so that its lines appear at once.
        if let (Target::File(path), Target::Appended(_)) = (&self.how.target, self.file.target()) {
            Rejects::remove(path)?;
            self.how.target = self.file.target().clone();
        }
        self.file.save()
    }

    fn stored(&mut self) -> Result<(), Error> {
        self.file.stored()
    }

    fn seal(&mut self) -> Result<(), Error> {
        self.file.seal(self.how.is_durable)
    }

    fn publish(&mut self) -> Result<(), Error> {
        self.file.publish()
    }
}

fn make_private(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}
