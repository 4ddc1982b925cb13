//! Finds cases, and reads their settings.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::tz::TimeZone;
use regex::Regex;
use sareplay_core::{Clock, Path as Field, Request, Result};
use sareplay_diff::{Lens, Patterns};
use sareplay_engine::Error;
use sareplay_processors::read_toml;
use serde::Deserialize;
use walkdir::WalkDir;

use crate::feeder::Feeder;

pub const SETTINGS: &str = "case.toml";
pub const INPUT: &str = "input.jsonl";
pub const EXPECTED: &str = "expected.jsonl";
pub const EXPECTED_REJECTS: &str = "expected.rejects.jsonl";

/// The case file, version 1.
#[derive(Deserialize)]
#[serde(default)]
struct Stored {
    version: u32,
    chain: Option<PathBuf>,
    input: Option<PathBuf>,
    job: Option<PathBuf>,
    variables: BTreeMap<String, String>,
    import: Option<Vec<String>>,
    encoding: String,
    now: String,
    timezone: String,
    request: Request,
    ignore: Vec<String>,
    patterns: BTreeMap<String, String>,
}

impl Default for Stored {
    fn default() -> Stored {
        Stored {
            version: 1,
            chain: None,
            input: None,
            job: None,
            variables: BTreeMap::new(),
            import: None,
            encoding: "utf-8".into(),
            now: "2025-01-01T00:00:00+08:00".into(),
            timezone: Clock::DEFAULT_ZONE.into(),
            request: Request::default(),
            ignore: Vec::new(),
            patterns: BTreeMap::new(),
        }
    }
}

pub struct Case {
    pub folder: PathBuf,
    /// A job or an import need not have one.
    pub chain: Option<PathBuf>,
    pub feeder: Feeder,
    pub clock: Clock,
    pub request: Arc<Request>,
    pub lens: Lens,
    pub patterns: Vec<(Field, Regex)>,
}

/// The folders from `root` down that have any of a case's own files, in name order.
pub fn find(root: &Path) -> Result<Vec<PathBuf>, Error> {
    let is_searched = |entry: &walkdir::DirEntry| {
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        // Cargo marks its target directory as a cache.
        entry.depth() == 0 || !(is_hidden || entry.path().join("CACHEDIR.TAG").exists())
    };
    let mut folders = Vec::new();
    for entry in WalkDir::new(root)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_searched)
    {
        let path = entry.map_err(|error| Error::read(root.display(), error.into()))?.into_path();
        if [SETTINGS, INPUT, EXPECTED].iter().any(|name| path.join(name).is_file()) {
            folders.push(path);
        }
    }
    Ok(folders)
}

impl Case {
    pub fn load(folder: &Path) -> Result<Case> {
        let file = folder.join(SETTINGS);
        let stored: Stored = if file.exists() { read_toml(&file)? } else { Stored::default() };
        let at = |key: &str, problem: &dyn std::fmt::Display| {
            format!("{}: `{key}`: {problem}", file.display())
        };
        if stored.version != 1 {
            return Err(at("version", &"it takes a newer sareplay").into());
        }
        let now = stored.now.parse().map_err(|error| at("now", &error))?;
        let zone = TimeZone::get(&stored.timezone).map_err(|error| at("timezone", &error))?;
        let encoding = sareplay_reader::encoding_named(&stored.encoding)
            .map_err(|why| at("encoding", &why))?;
        let mut patterns = Vec::new();
        for (path, pattern) in &stored.patterns {
            let field: Field = path.parse().map_err(|error| at("patterns", &error))?;
            patterns.push((field, Regex::new(pattern).map_err(|error| at("patterns", &error))?));
        }
        let unstable = Patterns::new(&Vec::from_iter(stored.patterns.keys()))?;
        let feeder = match (stored.input, stored.job, stored.import) {
            (input, None, None) => Feeder::Logs(input.unwrap_or(INPUT.into()), encoding),
            (None, Some(job), None) => Feeder::Job(job, stored.variables),
            (None, None, Some(words)) => Feeder::Import(words),
            _ => return Err(at("input", &"a case has only one of input, job and import").into()),
        };
        let is_due = |chain: &PathBuf| matches!(feeder, Feeder::Logs(..)) || chain.exists();
        let usual_chain = Some(folder.join("chain.toml")).filter(is_due);
        Ok(Case {
            folder: folder.to_owned(),
            chain: stored.chain.map(|chain| folder.join(chain)).or(usual_chain),
            feeder,
            clock: Clock::new(Some(now), zone),
            request: Arc::new(stored.request),
            lens: Lens { ignored: Patterns::new(&stored.ignore)?, unstable, ..Lens::default() },
            patterns,
        })
    }
}
