//! Finds cases, and reads their settings.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use jiff::tz::TimeZone;
use regex::Regex;
use sareplay_core::{Clock, Path as Field, Patterns, Request, Result};
use sareplay_diff::Lens;
use sareplay_engine::Error;
use sareplay_importer::Import;
use sareplay_plan::{Input, Job, Trial};
use sareplay_processors::read_toml;
use sareplay_reader::InputFile;
use serde::Deserialize;
use walkdir::WalkDir;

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
            now: Trial::DEFAULT_TIME.into(),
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
    /// Wherever a job or an import says that its records go is ignored.
    pub input: Input,
    /// Whether that is `input.jsonl`, as lines of UTF-8.
    pub has_own_log: bool,
    pub clock: Clock,
    pub request: Request,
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
        sareplay_reader::encoding_named(&stored.encoding).map_err(|why| at("encoding", &why))?;
        let mut patterns = Vec::new();
        for (path, pattern) in &stored.patterns {
            let field: Field = path.parse().map_err(|error| at("patterns", &error))?;
            patterns.push((field, Regex::new(pattern).map_err(|error| at("patterns", &error))?));
        }
        let unstable = Patterns::new(&Vec::from_iter(stored.patterns.keys()))?;
        let is_of_log = stored.job.is_none() && stored.import.is_none();
        let usual_chain = Some(folder.join("chain.toml")).filter(|it| is_of_log || it.exists());
        let chain = stored.chain.map(|chain| folder.join(chain)).or(usual_chain);
        let has_own_log = is_of_log
            && stored.input.as_ref().is_none_or(|input| input == Path::new(INPUT))
            && stored.encoding.eq_ignore_ascii_case("utf-8")
            && is_plain(&folder.join(INPUT));
        let input = match (stored.input, stored.job, stored.import) {
            (input, None, None) => {
                let files = logs(folder, &input.unwrap_or(INPUT.into()), chain.as_ref())?;
                Input::files(files).encoding(stored.encoding)
            }
            (None, Some(file), None) => {
                let define = |job: Job, (name, value)| job.variable(name, value);
                Input::job(stored.variables.into_iter().fold(Job::new(file), define))
            }
            (None, None, Some(words)) => Input::parsed_import(Import::from_words(&words, folder)?),
            _ => return Err(at("input", &"a case has only one of input, job and import").into()),
        };
        Ok(Case {
            folder: folder.to_owned(),
            chain,
            input: input.within(folder).ignoring_limits(),
            has_own_log,
            clock: Clock::new(Some(now), zone),
            request: stored.request,
            lens: Lens { ignored: Patterns::new(&stored.ignore)?, unstable, ..Lens::default() },
            patterns,
        })
    }
}

/// Whether the file at `path` is not compressed, and has no mark of UTF-16.
fn is_plain(path: &Path) -> bool {
    let mut start = Vec::new();
    let is_read =
        std::fs::File::open(path).and_then(|file| file.take(4).read_to_end(&mut start)).is_ok();
    is_read
        && !start.starts_with(b"BZh")
        && !str::from_utf8(&start).is_err_and(|it| it.error_len().is_some())
}

/// The logs that `input` names. A glob or a directory must not feed a case its own files.
fn logs(folder: &Path, input: &Path, chain: Option<&PathBuf>) -> Result<Vec<InputFile>, Error> {
    let own = [SETTINGS, EXPECTED, EXPECTED_REJECTS].map(|name| folder.join(name));
    let own = Vec::from_iter(own.iter().chain(chain).filter_map(|path| path.canonicalize().ok()));
    let is_own = |path: &Path| path.canonicalize().is_ok_and(|path| own.contains(&path));
    let mut files = sareplay_reader::expand(&[folder.join(input)])?;
    files.retain(|file| !matches!(file, InputFile::File(path) if is_own(path)));
    Ok(files)
}
