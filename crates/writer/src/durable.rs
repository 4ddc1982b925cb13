//! Makes files outlast a power cut.

use std::fs::{self, File};
use std::io;
use std::path::Path;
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
pub struct Unsynced(Arc<Mutex<Vec<Arc<File>>>>);

impl Unsynced {
    pub(crate) fn add(&self, file: &Arc<File>) {
        let mut files = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !files.iter().any(|known| Arc::ptr_eq(known, file)) {
            files.push(Arc::clone(file));
        }
    }

    /// Puts on the disk all that was written before this call.
    pub fn sync(&self) -> io::Result<()> {
        let files = std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner));
        files.iter().try_for_each(|file| file.sync_data())
    }
}
