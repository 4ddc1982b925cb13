//! What `--path` names: a binary that was made with `sareplay::main`, or JARs.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context as _, Result, ensure};
use same_file::Handle;
use serde::{Deserialize, Serialize};

/// Every binary with this command line has this text in it, by having this code.
const MARK: &[u8] = b"This program takes the command line of sareplay::main.";

#[derive(Clone, Copy, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PackageKind {
    Binary,
    Jars,
}

pub struct Package {
    pub kind: PackageKind,
    /// The binary, or the JARs in name order.
    pub files: Vec<PathBuf>,
}

impl Package {
    pub fn open(path: &Path) -> Result<Package> {
        let unreadable = |path: &Path| format!("cannot read {}", path.display());
        let files = sareplay_processors::jars_at(&std::path::absolute(path)?)
            .with_context(|| unreadable(path))?;
        let bytes = fs::read(&files[0]).with_context(|| unreadable(&files[0]))?;
        if !path.is_dir() && !bytes.starts_with(b"PK") {
            ensure!(
                memchr::memmem::find(&bytes, std::hint::black_box(MARK)).is_some(),
                "{} is neither a JAR nor a binary made with sareplay::main; see `sareplay new`",
                path.display()
            );
            return Ok(Package { kind: PackageKind::Binary, files });
        }
        for jar in &files {
            zip::ZipArchive::new(File::open(jar)?).with_context(|| unreadable(jar))?;
        }
        Ok(Package { kind: PackageKind::Jars, files })
    }

    pub fn stored(kind: PackageKind, folder: &Path) -> Result<Package> {
        let listed =
            fs::read_dir(folder).and_then(|entries| entries.map(|it| Ok(it?.path())).collect());
        let mut files: Vec<_> = listed.with_context(|| {
            format!("the package in {} has gone; install it again", folder.display())
        })?;
        files.sort();
        ensure!(
            !files.is_empty(),
            "the package in {} is empty; install it again",
            folder.display()
        );
        Ok(Package { kind, files })
    }

    pub fn copy_to(&self, folder: &Path) -> io::Result<()> {
        self.files.iter().try_for_each(|file| {
            let copy = folder.join(file.file_name().unwrap_or_default());
            let (mut original, mut written) = (File::open(file)?, File::create(&copy)?);
            io::copy(&mut original, &mut written)?;
            written.set_permissions(original.metadata()?.permissions())?;
            written.sync_all()?;
            sareplay_writer::sync_name(&copy)
        })
    }

    pub fn has_class(&self, name: &str) -> bool {
        let entry = name.replace('.', "/") + ".class";
        let has = |jar| zip::ZipArchive::new(File::open(jar).ok()?).ok()?.index_for_name(&entry);
        self.kind == PackageKind::Jars && self.files.iter().any(|jar| has(jar).is_some())
    }

    /// If this is a binary, and not the one that is running, runs it with the same arguments and
    /// does not return.
    pub fn hand_over(&self) -> Result<()> {
        if !self.is_other_binary()? {
            return Ok(());
        }
        let binary = &self.files[0];
        let mut command = Command::new(binary);
        command.args(std::env::args_os().skip(1));
        #[cfg(unix)]
        let status: io::Result<std::process::ExitStatus> =
            Err(std::os::unix::process::CommandExt::exec(&mut command));
        #[cfg(not(unix))]
        let status = command.status();
        let status = status.with_context(|| format!("cannot run {}", binary.display()))?;
        std::process::exit(status.code().unwrap_or(2))
    }

    /// Whether it is a binary, and not the one that is running.
    pub fn is_other_binary(&self) -> Result<bool> {
        Ok(self.kind == PackageKind::Binary
            && Handle::from_path(&self.files[0])? != Handle::from_path(std::env::current_exe()?)?)
    }
}
