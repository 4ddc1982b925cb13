//! Makes files outlast a power cut.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

/// Renames a file that has been synced, and puts its new name on the disk.
pub(crate) fn rename_durably(old: &Path, new: &Path) -> io::Result<()> {
    fs::rename(old, new)?;
    sync_name(new)
}

/// Puts the name of `path` on the disk, which syncing the file itself does not.
pub fn sync_name(path: &Path) -> io::Result<()> {
    // Other systems cannot open a folder.
    if !cfg!(unix) {
        return Ok(());
    }
    let path = std::path::absolute(path)?;
    match File::open(path.parent().unwrap_or(&path)).and_then(|folder| folder.sync_all()) {
        // A folder that may only be written, or a file system that does not sync folders.
        Err(error) if is_beyond_us(&error) => Ok(()),
        other => other,
    }
}

fn is_beyond_us(error: &io::Error) -> bool {
    use io::ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    matches!(error.kind(), InvalidInput | PermissionDenied | Unsupported)
}

/// The files that have been written since they were last synced. Clones share them, so one thread
/// can sync while another goes on writing.
#[derive(Clone, Default)]
pub struct Unsynced {
    files: Arc<Mutex<Vec<Arc<File>>>>,
    /// Makes a second call to sync wait for the files that the first has taken.
    syncing: Arc<Mutex<()>>,
    has_failed: Arc<AtomicBool>,
}

impl Unsynced {
    pub(crate) fn add(&self, file: &Arc<File>) {
        let mut files = self.files.lock().unwrap_or_else(PoisonError::into_inner);
        if !files.iter().any(|known| Arc::ptr_eq(known, file)) {
            files.push(Arc::clone(file));
        }
    }

    /// Puts on the disk all that was written before this call.
    pub fn sync(&self) -> io::Result<()> {
        let _turn = self.syncing.lock().unwrap_or_else(PoisonError::into_inner);
        let files = std::mem::take(&mut *self.files.lock().unwrap_or_else(PoisonError::into_inner));
        if self.has_failed.load(Ordering::Relaxed) {
            return Err(io::Error::other("an earlier sync has failed"));
        }
        let synced = files.iter().try_for_each(|file| file.sync_data());
        synced.inspect_err(|_| self.has_failed.store(true, Ordering::Relaxed))
    }
}
