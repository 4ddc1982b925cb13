//! A file that replaces another, in a run with a checkpoint.
//!
//! It grows under a hidden name that belongs to that checkpoint, and stays there if the run stops.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use sareplay_engine::Error;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::cut;
use crate::partial::create_like;
use crate::{Target, behind_links, rename_durably, sync_name};

/// How much of its end tells a file from another of the same name.
const TAIL_LEN: u64 = 4096;

/// What a checkpoint keeps of it.
#[derive(Clone, Deserialize, Serialize)]
pub struct Extent {
    /// The hidden file.
    pub hidden: PathBuf,
    /// The name that it gets when the run has finished.
    pub path: PathBuf,
    /// How long it is.
    pub len: u64,
    /// A hash of its last bytes. Checkpoints of version 1 lack it.
    pub tail: Option<u64>,
}

pub struct Staged {
    extent: Extent,
    is_private: bool,
    stage: Stage,
}

enum Stage {
    Unborn,
    Hidden(File),
    /// An earlier run has finished and given it its name. A higher limit may yet add to it.
    Published,
}

impl Staged {
    /// `tag` tells the checkpoint from any other.
    pub fn new(path: &Path, tag: u64, is_private: bool) -> Result<Staged, Error> {
        let path = behind_links(path).map_err(|cause| Error::write(path.display(), cause))?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let tag = xxh3_64_with_seed(name.as_bytes(), tag) as u32;
        let hidden = path.with_file_name(format!(".partial.{tag:08x}.{name:.50}"));
        let extent = Extent { hidden, path, len: 0, tail: None };
        Ok(Staged { extent, is_private, stage: Stage::Unborn })
    }

    /// Cuts the file back to `extent`. If the run `had_ended`, it may have its name already.
    pub fn restore(extent: Extent, had_ended: bool, is_private: bool) -> Result<Staged, Error> {
        let mut staged = Staged { extent, is_private, stage: Stage::Unborn };
        let Extent { hidden, len, .. } = &staged.extent;
        if hidden.exists() && staged.is_in(hidden) {
            let file = OpenOptions::new().read(true).write(true).open(hidden);
            let cut = file.and_then(|file| cut(&file, *len).map(|()| file));
            staged.stage = Stage::Hidden(cut.map_err(|cause| staged.failure(cause))?);
        } else if had_ended && *len > 0 {
            staged.stage = Stage::Published;
        } else if *len > 0 {
            // A run that stops at a reject publishes its rejects, though it has not ended.
            staged.hide()?;
        }
        Ok(staged)
    }

    pub fn target(&self) -> Target {
        Target::File(self.extent.path.clone())
    }

    pub fn is_empty(&self) -> bool {
        self.extent.len == 0
    }

    pub fn is_published(&self) -> bool {
        matches!(self.stage, Stage::Published)
    }

    /// Removes the hidden file, which has served as a spool.
    pub fn discard(&self) -> Result<(), Error> {
        fs::remove_file(&self.extent.hidden).map_err(|cause| self.failure(cause))
    }

    /// Makes sure that there is a file, hidden or published.
    pub fn open(&mut self) -> Result<(), Error> {
        match self.stage {
            Stage::Unborn => self.hide().map(drop),
            Stage::Published if !self.is_in(&self.extent.path) => Err(self.gone()),
            Stage::Hidden(_) | Stage::Published => Ok(()),
        }
    }

    pub fn write_with(
        &mut self,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Error> {
        let mut file = self.hide()?;
        let len = write(&mut file).and_then(|()| file.stream_position());
        self.extent.len = len.map_err(|cause| self.failure(cause))?;
        Ok(())
    }

    pub fn save(&mut self) -> Result<Extent, Error> {
        if let Stage::Hidden(file) = &self.stage {
            let tail = file.sync_data().and_then(|()| tail_of(file, self.extent.len));
            self.extent.tail = Some(tail.map_err(|cause| self.failure(cause))?);
            if !self.is_in(&self.extent.hidden) {
                return Err(self.gone());
            }
        }
        Ok(self.extent.clone())
    }

    pub fn publish(&mut self) -> Result<(), Error> {
        if let Stage::Hidden(file) = &self.stage {
            let Extent { hidden, path, .. } = &self.extent;
            let published = file.sync_data().and_then(|()| rename_durably(hidden, path));
            published.map_err(|cause| self.failure(cause))?;
            self.stage = Stage::Published;
        }
        Ok(())
    }

    /// The hidden file, with all that has been written so far.
    pub fn hide(&mut self) -> Result<&File, Error> {
        if !matches!(self.stage, Stage::Hidden(_)) {
            if !self.is_empty() && !self.is_in(&self.extent.path) {
                return Err(self.gone());
            }
            self.stage = Stage::Hidden(self.create().map_err(|cause| self.failure(cause))?);
        }
        let Stage::Hidden(file) = &self.stage else { unreachable!("it was just made so") };
        Ok(file)
    }

    fn create(&self) -> io::Result<File> {
        let Extent { hidden, path, len, .. } = &self.extent;
        if hidden.exists() {
            fs::remove_file(hidden)?;
        }
        let create = |options: &OpenOptions| {
            Ok((options.clone().read(true).write(true).create_new(true).open(hidden)?, ()))
        };
        let (mut file, ()) = create_like(path, self.is_private, create)?;
        if *len > 0 {
            io::copy(&mut File::open(path)?.take(*len), &mut file)?;
        }
        sync_name(hidden)?;
        Ok(file)
    }

    /// Whether the file at `path` starts with what was written.
    fn is_in(&self, path: &Path) -> bool {
        let tail = File::open(path).and_then(|file| tail_of(&file, self.extent.len));
        tail.is_ok_and(|tail| self.extent.tail.is_none_or(|own| own == tail))
    }

    fn gone(&self) -> Error {
        super::gone(self.extent.path.display())
    }

    fn failure(&self, cause: io::Error) -> Error {
        Error::write(self.extent.path.display(), cause)
    }
}

/// The hash of the last bytes before `len`, where it leaves the file's cursor.
fn tail_of(mut file: &File, len: u64) -> io::Result<u64> {
    let mut tail = vec![0; len.min(TAIL_LEN) as usize];
    file.seek(SeekFrom::Start(len - tail.len() as u64))?;
    file.read_exact(&mut tail)?;
    Ok(xxh3_64(&tail))
}
