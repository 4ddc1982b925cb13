//! Files that appear together when the run has finished.
//!
//! They grow in one hidden folder, each under its number. With a checkpoint that folder stays if the
//! run stops.

use std::collections::BTreeSet;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use sareplay_engine::Error;

use super::MAX_OPEN;
use crate::bulk::{BLOCK, Reservation, write_both};
use crate::file::gone;
use crate::partial::{HiddenFolder, private_folder};
use crate::{Destination, TableFormat, Tabulation, Target, sync_name};

pub struct Staging {
    folder: PathBuf,
    /// Removes the folder, unless a checkpoint has it.
    _owner: Option<HiddenFolder>,
    files: Vec<Staged>,
    open: HashMap<usize, File>,
    /// Whether the files must be on the disk before they appear.
    is_durable: bool,
    /// Set if the files are the spools of tables.
    pub tables: Option<Tables>,
}

pub struct Tables {
    pub format: TableFormat,
    pub tabulation: Tabulation,
    /// Whether the spools stay, for a run that goes on from the checkpoint with a higher limit.
    pub keeps_spools: bool,
}

struct Staged {
    path: PathBuf,
    len: u64,
    reservation: Reservation,
    is_synced: bool,
    /// Whether an earlier run has finished and given it its name. A higher limit may yet add to it.
    is_published: bool,
}

impl Staging {
    /// For files inside `root`. A `tag` tells the checkpoint and the template from any other.
    pub fn open(root: &Path, tag: Option<u64>) -> io::Result<Staging> {
        let (folder, owner) = match tag {
            Some(tag) => {
                let folder = root.join(format!(".partial.{tag:016x}"));
                private_folder().recursive(true).create(&folder)?;
                sync_name(&folder)?;
                (folder, None)
            }
            None => HiddenFolder::create(root).map(|it| (it.path().to_owned(), Some(it)))?,
        };
        Ok(Staging {
            folder,
            _owner: owner,
            files: Vec::new(),
            open: Default::default(),
            is_durable: tag.is_some(),
            tables: None,
        })
    }

    /// Adds the file that will be at `path`, of which a checkpoint has the first `len` bytes.
    pub fn add(&mut self, path: PathBuf, len: u64) -> Result<(), Error> {
        let hidden = self.hidden(self.files.len());
        let len_of = |path: &Path| path.metadata().ok().map(|found| found.len());
        let is_published = len > 0 && len_of(&hidden).is_none_or(|found| found < len);
        if is_published && !len_of(&path).is_some_and(|it| it == len || self.tables.is_some()) {
            return Err(gone(path.display()));
        } else if !is_published {
            let file = OpenOptions::new().write(true).create(true).truncate(false).open(&hidden);
            file.and_then(|file| file.set_len(len))
                .map_err(|cause| Error::write(path.display(), cause))?;
        }
        self.files.push(Staged {
            path,
            len,
            reservation: Reservation::default(),
            is_synced: len > 0,
            is_published,
        });
        Ok(())
    }

    pub fn len(&self, index: usize) -> u64 {
        self.files[index].len
    }

    pub fn write(&mut self, index: usize, [first, second]: [&[u8]; 2]) -> Result<(), Error> {
        if self.files[index].is_published && self.tables.is_some() {
            return Err(gone(self.files[index].path.display()));
        }
        let opened = self.file(index).map(drop);
        let Staged { path, len, reservation, is_synced, .. } = &mut self.files[index];
        (*len, *is_synced) = (*len + (first.len() + second.len()) as u64, false);
        let written = opened.and_then(|()| {
            if *len >= 4 * BLOCK as u64 {
                reservation.cover(&self.open[&index], *len);
            }
            write_both(&self.open[&index], first, second)
        });
        written.map_err(|cause| Error::write(path.display(), cause))
    }

    fn file(&mut self, index: usize) -> io::Result<&File> {
        if !self.open.contains_key(&index) {
            if self.open.len() == MAX_OPEN {
                self.open.clear();
            }
            if std::mem::take(&mut self.files[index].is_published) {
                fs::copy(&self.files[index].path, self.hidden(index))?;
            }
            // Windows cannot shorten a file that was opened to append.
            let mut file = OpenOptions::new().write(true).open(self.hidden(index))?;
            file.seek(io::SeekFrom::End(0))?;
            self.open.insert(index, file);
        }
        Ok(&self.open[&index])
    }

    /// Puts on the disk all that has been written.
    pub fn sync(&mut self) -> io::Result<()> {
        let unsynced =
            Vec::from_iter((0..self.files.len()).filter(|&it| !self.files[it].is_synced));
        if unsynced.is_empty() {
            return Ok(());
        }
        if unsynced.len() <= MAX_OPEN || !sync_file_system(&self.folder)? {
            unsynced.iter().try_for_each(|&index| self.file(index)?.sync_data())?;
            sync_name(&self.hidden(0))?;
        }
        self.files.iter_mut().for_each(|staged| staged.is_synced = true);
        Ok(())
    }

    /// Does all that can fail before the files appear.
    pub fn seal(&mut self) -> Result<(), Error> {
        for index in 0..self.files.len() {
            let len = self.len(index);
            if self.files[index].reservation.end > len {
                let trimmed = self.file(index).and_then(|file| file.set_len(len));
                trimmed.map_err(|cause| Error::write(self.files[index].path.display(), cause))?;
            }
        }
        for (index, staged) in self.files.iter().enumerate().filter(|(_, it)| !it.is_published) {
            self.write_table(index)?;
            let ready = match fs::metadata(&staged.path) {
                Ok(old) if old.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
                Ok(old) => {
                    self.is_durable = true;
                    fs::set_permissions(self.result(index), old.permissions())
                }
                Err(_) => staged.path.parent().map_or(Ok(()), fs::create_dir_all),
            };
            ready.map_err(|cause| Error::write(staged.path.display(), cause))?;
        }
        if self.is_durable && self.tables.is_none() {
            self.sync().map_err(|cause| Error::write(self.folder.display(), cause))?;
        }
        self.open.clear();
        Ok(())
    }

    pub fn publish(&mut self) -> Result<(), Error> {
        for (index, staged) in self.files.iter().enumerate().filter(|(_, it)| !it.is_published) {
            fs::rename(self.result(index), &staged.path)
                .map_err(|cause| Error::write(staged.path.display(), cause))?;
        }
        let failed = |cause| Error::write(self.folder.display(), cause);
        if self.is_durable {
            self.sync_names().map_err(failed)?;
        }
        if self.tables.as_ref().is_some_and(|tables| tables.keeps_spools) {
            return Ok(());
        }
        fs::remove_dir_all(&self.folder).map_err(failed)
    }

    /// Makes a table of the file at `index`, if it is a spool.
    fn write_table(&self, index: usize) -> Result<(), Error> {
        let Some(Tables { format, tabulation, .. }) = &self.tables else { return Ok(()) };
        let path = &self.files[index].path;
        let failed = |cause| Error::write(path.display(), cause);
        path.parent().map_or(Ok(()), fs::create_dir_all).map_err(failed)?;
        let mut out = Destination::open(Target::File(self.result(index)))?;
        if self.is_durable || path.exists() {
            out.make_durable();
        }
        let lines = File::open(self.hidden(index)).map_err(failed)?;
        tabulation.write(*format, lines, &Target::File(path.clone()), &mut out)?;
        out.finish()
    }

    /// The file that gets the name of the one at `index`.
    fn result(&self, index: usize) -> PathBuf {
        self.hidden(index).with_extension(if self.tables.is_some() { "table" } else { "" })
    }

    /// Puts on the disk the names of the files, and of the folders on the way to them.
    fn sync_names(&self) -> io::Result<()> {
        let root = self.folder.parent().unwrap_or(&self.folder);
        let on_the_way = self.files.iter().flat_map(|staged| staged.path.ancestors().skip(1));
        let folders = BTreeSet::from_iter(
            on_the_way.filter(|it| it.starts_with(root) || root == Path::new(".")),
        );
        if folders.len() > MAX_OPEN && sync_file_system(&self.folder)? {
            return Ok(());
        }
        folders.into_iter().try_for_each(|folder| sync_name(&folder.join("any")))
    }

    fn hidden(&self, index: usize) -> PathBuf {
        self.folder.join(index.to_string())
    }
}

/// Syncs thousands of files in the time of a few. Says whether this system can.
#[cfg(target_os = "linux")]
fn sync_file_system(folder: &Path) -> io::Result<bool> {
    rustix::fs::syncfs(File::open(folder)?)?;
    Ok(true)
}

#[cfg(not(target_os = "linux"))]
fn sync_file_system(_: &Path) -> io::Result<bool> {
    Ok(false)
}
