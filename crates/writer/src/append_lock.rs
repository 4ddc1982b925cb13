//! Keeps the SDKs out of a log while we append to it.
//!
//! Python's and Go's take `flock`, and Java's takes `fcntl`.

use std::fs::File;
use std::io;

/// Holds the locks until it is dropped.
pub struct AppendLock<'a>(&'a File);

impl AppendLock<'_> {
    /// Waits for the other writers of `file`.
    pub fn take(file: &File) -> io::Result<AppendLock<'_>> {
        file.lock()?;
        let lock = AppendLock(file);
        set_record_lock(file, true)?;
        Ok(lock)
    }
}

impl Drop for AppendLock<'_> {
    fn drop(&mut self) {
        // Closing the file lets go of both in any case.
        let _ = set_record_lock(self.0, false);
        let _ = self.0.unlock();
    }
}

/// Only on Linux's local file systems are the two kinds of lock blind to each other. Elsewhere one
/// is enough, and the second would wait for the first.
#[cfg(target_os = "linux")]
fn set_record_lock(file: &File, is_locked: bool) -> io::Result<()> {
    use rustix::fs::{FlockOperation, fcntl_lock, fstatfs};
    const NFS_AND_SMB: [u32; 3] = [0x6969, 0xFF53_4D42, 0xFE53_4D42];
    if NFS_AND_SMB.contains(&(fstatfs(file)?.f_type as u32)) {
        return Ok(());
    }
    let operation = if is_locked { FlockOperation::LockExclusive } else { FlockOperation::Unlock };
    Ok(fcntl_lock(file, operation)?)
}

#[cfg(not(target_os = "linux"))]
fn set_record_lock(_: &File, _: bool) -> io::Result<()> {
    Ok(())
}
