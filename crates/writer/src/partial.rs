//! The hidden file in which an output grows.
//!
//! Its writer keeps it locked, so one that can be locked was left by a run that was killed.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io;
use std::path::Path;

use tempfile::{TempDir, TempPath};

const MARK: &str = ".sareplay-";
const SUFFIX: &str = ".partial";
/// The file that is locked for a hidden folder.
const LOCK: &str = "lock";

/// The same for many files. It is removed when it is dropped.
pub struct HiddenFolder {
    _lock: File,
    folder: TempDir,
}

impl HiddenFolder {
    pub fn create(parent: &Path) -> io::Result<HiddenFolder> {
        remove_abandoned(parent);
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix(MARK).suffix(SUFFIX).tempdir_in(parent)?;
        // Until the lock has its name, no other run takes the folder for abandoned.
        let lock = create_locked(&folder.path().join("new"), &OpenOptions::new())?;
        fs::rename(folder.path().join("new"), folder.path().join(LOCK))?;
        Ok(HiddenFolder { _lock: lock, folder })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// Makes a folder that only its owner can look into.
pub(crate) fn private_folder() -> DirBuilder {
    #[cfg_attr(not(unix), expect(unused_mut))]
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
}

/// Makes a hidden file beside `path`, and removes those that dead runs have left there.
pub fn create(path: &Path, options: &OpenOptions) -> io::Result<(File, TempPath)> {
    let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
        return Err(io::ErrorKind::IsADirectory.into());
    };
    remove_abandoned(folder);
    let short_name: String = name.to_string_lossy().chars().take(40).collect();
    let made = tempfile::Builder::new()
        .prefix(&format!(".{short_name}{MARK}"))
        .suffix(SUFFIX)
        .make_in(folder, |hidden| create_locked(hidden, options))?;
    Ok(made.into_parts())
}

/// Options for a file that only its owner can read.
pub(crate) fn private() -> OpenOptions {
    #[cfg_attr(not(unix), expect(unused_mut))]
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// Has `create` make the file that will replace `path`. It gets the permissions of that one, unless
/// it `is_private`, and is never open to more people on the way.
pub(crate) fn create_like<T>(
    path: &Path,
    is_private: bool,
    create: impl FnOnce(&OpenOptions) -> io::Result<(File, T)>,
) -> io::Result<(File, T)> {
    let old = fs::metadata(path).ok();
    let (file, name) =
        create(&if is_private || old.is_some() { private() } else { OpenOptions::new() })?;
    if let Some(old) = old.filter(|_| !is_private) {
        file.set_permissions(old.permissions())?;
    }
    Ok((file, name))
}

fn create_locked(path: &Path, options: &OpenOptions) -> io::Result<File> {
    let file = options.clone().write(true).create_new(true).open(path)?;
    // Where there are no locks, nobody removes it either.
    let _ = file.lock();
    if !path.exists() {
        // Another run took it for abandoned before it was locked. This error asks for a new name.
        return Err(io::ErrorKind::AlreadyExists.into());
    }
    Ok(file)
}

/// One that cannot be removed does no harm to this run.
fn remove_abandoned(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let name = name.to_string_lossy();
        let is_partial = name.starts_with('.') && name.ends_with(SUFFIX) && name.contains(MARK);
        let is_unlocked =
            |path: &Path| File::open(path).is_ok_and(|it| it.try_lock_shared().is_ok());
        let (path, Ok(kind)) = (entry.path(), entry.file_type()) else { continue };
        if is_partial && kind.is_dir() && is_unlocked(&path.join(LOCK)) {
            let _ = fs::remove_dir_all(path);
        } else if is_partial
            && kind.is_file()
            && let Ok(file) = File::open(&path)
            && file.try_lock_shared().is_ok()
        {
            let _ = fs::remove_file(path);
        }
    }
}
