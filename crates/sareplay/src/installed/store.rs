//! The installed chain on disk: one file that is replaced whole, and the package that it names.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use sareplay_plan::home;
use sareplay_writer::{Destination, Target};
use serde::{Deserialize, Serialize};

use super::package::{Package, PackageKind};

const FILE: &str = "preprocessors.json";

/// The file, version 1.
#[derive(Deserialize, Serialize)]
pub struct Installed {
    version: u32,
    pub last_id: u32,
    /// Its kind, and the name of its folder beside the file.
    package: Option<(PackageKind, String)>,
    /// In the order in which records pass them.
    pub stages: Vec<Entry>,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Entry {
    pub id: u32,
    pub class_name: String,
    pub batch_process_num: u32,
    pub batch_process_timeout: u32,
    pub when_exception_use_original: bool,
}

impl Entry {
    pub fn new(id: u32, class_name: &str) -> Entry {
        let class_name = class_name.to_owned();
        Entry {
            id,
            class_name,
            batch_process_num: 30,
            batch_process_timeout: 1,
            when_exception_use_original: false,
        }
    }
}

pub struct Store(PathBuf);

impl Store {
    pub fn locate() -> Result<Store> {
        Ok(Store(home()?))
    }

    /// The file that holds the chain.
    pub fn file(&self) -> PathBuf {
        self.0.join(FILE)
    }

    pub fn read(&self) -> Result<Installed> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let path = self.file();
        if !path.try_exists().with_context(|| format!("cannot read {}", path.display()))? {
            return Ok(Installed { version: 1, last_id: 0, package: None, stages: Vec::new() });
        }
        let text = sareplay_reader::read_settings(&path)?;
        let damaged =
            || format!("{} is damaged; restore it, or remove it and install again", path.display());
        let Versioned { version } = serde_json::from_str(&text).with_context(damaged)?;
        ensure!(
            version == 1,
            "{} is of version {version}; a newer sareplay can read it",
            path.display()
        );
        serde_json::from_str(&text).with_context(damaged)
    }

    pub fn package(&self, installed: &Installed) -> Result<Option<Package>> {
        installed
            .package
            .as_ref()
            .map(|(kind, folder)| Package::stored(*kind, &self.0.join(folder)))
            .transpose()
    }

    /// Saves what `change` makes of the chain, with a copy of the package that it returns, unless
    /// it fails. Nobody else changes the store meanwhile.
    pub fn change(
        &self,
        change: impl FnOnce(&mut Installed) -> Result<Packaging>,
    ) -> Result<Installed> {
        let failed = || format!("cannot write in {}", self.0.display());
        fs::create_dir_all(&self.0).with_context(failed)?;
        let lock = File::open(&self.0)
            .and_then(|folder| folder.lock().map(|()| folder))
            .with_context(failed)?;
        let mut installed = self.read()?;
        let (old, mut copy) = (installed.package.clone(), None);
        match change(&mut installed)? {
            Packaging::Keep => {}
            Packaging::Remove => installed.package = None,
            Packaging::Replace(package) => {
                let folder = tempfile::Builder::new()
                    .prefix("package-")
                    .tempdir_in(&self.0)
                    .with_context(failed)?;
                package.copy_to(folder.path()).with_context(failed)?;
                installed.package = Some((package.kind, name_of(folder.path())));
                copy = Some(folder);
            }
        }
        let json = serde_json::to_string_pretty(&installed)? + "\n";
        let mut file = Destination::open(Target::File(self.file()))?;
        file.make_durable();
        file.write_whole(json.as_bytes())?;
        copy.map(tempfile::TempDir::keep);
        if let Some((_, folder)) = old.filter(|old| installed.package.as_ref() != Some(old))
            && folder.starts_with("package-")
        {
            // Nothing names it any more, so one that stays does no harm.
            let _ = fs::remove_dir_all(self.0.join(folder));
        }
        drop(lock);
        Ok(installed)
    }
}

pub enum Packaging {
    Keep,
    Remove,
    Replace(Package),
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
