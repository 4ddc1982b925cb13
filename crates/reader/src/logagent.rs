//! LogAgent's settings. They are only read, and its addresses are not even that.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use globset::{Glob, GlobMatcher};
use sareplay_engine::{Error, SettingsError};

use crate::{Bound, InputFile, once_each};

const READ: [&str; 5] = ["path", "pattern", "real_time_file_name", "project", "pid_file"];
const BACKSLASHES: &str = r"in this file, write any \ as \\ or /";

/// What a `logagent.conf` says of the files to read.
#[derive(Clone)]
pub struct LogAgent {
    /// The project that overwrites every record's.
    pub project: Option<String>,
    folder: PathBuf,
    pattern: GlobMatcher,
    live_name: Option<String>,
    is_reversed: bool,
    pid_file: PathBuf,
}

impl LogAgent {
    /// Reads `conf`, at whose folder its relative paths start.
    pub fn load(conf: &Path) -> Result<LogAgent, Error> {
        let refuse = |why: String| Error::from(SettingsError::new(why).in_file(conf.display()));
        let bytes = fs::read(conf).map_err(|cause| Error::read(conf.display(), cause))?;
        // Its comments may be in any encoding.
        let (text, mut settings) = (encoding_rs::UTF_8.decode(&bytes).0, HashMap::new());
        (java_properties::PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8))
            .read_into(|key, value| _ = settings.insert(key, value))
            .map_err(|error| refuse(format!("{error}; {BACKSLASHES}")))?;
        if let Some(key) = READ.into_iter().find(|key| {
            settings.get(*key).is_some_and(|it| it.contains(char::REPLACEMENT_CHARACTER))
        }) {
            return Err(refuse(format!("`{key}` is not in UTF-8; save the file as that")));
        }

        let get = |key: &str| {
            settings.get(key).map(|value| value.trim()).filter(|value| !value.is_empty())
        };
        let need = |key| get(key).ok_or_else(|| refuse(format!("`{key}` is not set")));
        let here = conf.parent().unwrap_or(conf);
        let (folder, pattern) = (here.join(need("path")?), need("pattern")?);
        if !folder.is_dir() {
            return Err(refuse(format!(
                "`path` is {}, which is no directory on this machine; {BACKSLASHES}",
                folder.display()
            )));
        }
        let is_reversed =
            get("reverse_file_list").map(|flag| flag.to_lowercase().parse()).transpose();
        Ok(LogAgent {
            project: get("project").map(String::from),
            folder,
            pattern: Glob::new(pattern)
                .map_err(|error| refuse(error.to_string()))?
                .compile_matcher(),
            live_name: get("real_time_file_name").map(String::from),
            is_reversed: is_reversed
                .map_err(|_| refuse("`reverse_file_list` is true or false".to_owned()))?
                .unwrap_or(false),
            pid_file: here.join(get("pid_file").unwrap_or("logagent.pid")),
        })
    }

    /// The folder and the pattern.
    pub fn describe(&self) -> String {
        self.folder.join(self.pattern.glob().glob()).display().to_string()
    }

    /// The files in LogAgent's order: by name, and the live one last.
    pub fn files(&self) -> Result<Vec<PathBuf>, Error> {
        let names = fs::read_dir(&self.folder)
            .and_then(|entries| entries.map(|it| Ok(it?.file_name())).collect());
        let mut names: Vec<_> = names.map_err(|cause| Error::read(self.folder.display(), cause))?;
        let is_live =
            |name: &std::ffi::OsString| self.live_name.as_ref().is_some_and(|live| name == &**live);
        names.retain(|name| self.pattern.is_match(name) || is_live(name));
        names.sort_by(|a, b| {
            is_live(a).cmp(&is_live(b)).then(if self.is_reversed { b.cmp(a) } else { a.cmp(b) })
        });
        Ok(once_each(names.into_iter().map(|name| self.folder.join(name)).collect()))
    }

    /// The file in which LogAgent keeps its place.
    pub fn context_file(&self) -> PathBuf {
        self.pid_file.with_added_extension("context")
    }

    /// The place after the last record that the context file says it has sent.
    pub fn position(&self) -> Result<Bound, Error> {
        let path = self.context_file();
        let context = serde_json::from_str::<serde_json::Value>(
            &InputFile::File(path.clone()).read_settings()?,
        );
        let progress =
            &context.map_err(|why| Error::read(path.display(), why.into()))?["source_progress"];
        let number = |key: &str| progress[key].as_u64().unwrap_or(0);
        let name = progress["n"].as_str().ok_or_else(|| {
            Error::read(path.display(), io::Error::other("it has no position yet"))
        })?;
        let key = progress["f"].as_str().unwrap_or_default().trim_matches(['(', ')']);
        let inode = key.split_once("ino=").and_then(|(_, inode)| inode.parse().ok());
        Ok(Bound {
            name: name.to_owned(),
            inode,
            offset: number("o"),
            sent: Some(number("c").saturating_sub(number("s")) + 1),
        })
    }
}
