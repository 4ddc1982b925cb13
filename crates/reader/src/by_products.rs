//! The files in a folder of logs that are not logs.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

/// What Hadoop, Spark and Delta Lake keep beside their parts, by the start of its name.
const MARKERS: [&str; 8] = [
    "_SUCCESS",
    "_temporary",
    "_spark_metadata",
    "_delta_log",
    "_committed_",
    "_started_",
    "_metadata",
    "_common_metadata",
];

/// Whether a folder's files whose names start with a dot are read.
#[derive(Clone, Copy, Eq, PartialEq)]
pub enum DotFiles {
    /// They are not, as in a shell's `*`.
    Skip,
    /// They are, as DataX reads them.
    Read,
}

pub struct ByProducts {
    dot_files: DotFiles,
    /// Which of the folders that were asked about are the output of a Hadoop or Spark job.
    job_outputs: HashMap<PathBuf, bool>,
    /// For an archive, the names in each of its folders.
    members: Option<HashMap<PathBuf, BTreeSet<String>>>,
}

impl ByProducts {
    pub fn new(dot_files: DotFiles) -> ByProducts {
        ByProducts { dot_files, job_outputs: HashMap::default(), members: None }
    }

    /// For the members of an archive, which have these `paths`.
    pub fn among<'a>(paths: impl Iterator<Item = &'a Path>, dot_files: DotFiles) -> ByProducts {
        let mut members = HashMap::<_, BTreeSet<_>>::default();
        for path in paths.flat_map(Path::ancestors) {
            let name = path.file_name().map(|name| name.to_string_lossy().into_owned());
            members.entry(folder_of(path).to_owned()).or_default().extend(name);
        }
        ByProducts { members: Some(members), ..ByProducts::new(dot_files) }
    }

    /// Whether to pass over the file or folder at `path`, which the user has not named.
    pub fn contains(&mut self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        // macOS keeps the attributes of files there.
        if self.members.is_some() && (name == "__MACOSX" || name.starts_with("._")) {
            return true;
        }
        if name.starts_with('.') {
            let is_unfinished = name.starts_with(".partial.") || name.contains(".sareplay-");
            return self.dot_files == DotFiles::Skip
                || is_unfinished
                || self.is_in_job_output(path);
        }
        // A folder such as `_day=1` is a partition, which Spark reads.
        if name.starts_with('_') && !name.contains('=') {
            return is_marker(&name) || self.is_in_job_output(path);
        }
        // Windows keeps these two.
        ["Thumbs.db", "desktop.ini"].contains(&&*name)
            || name.ends_with("._COPYING_")
            || self.is_beside_its_output(path, &name)
    }

    /// Elsewhere, `_events.log` is a log like any other.
    fn is_in_job_output(&mut self, path: &Path) -> bool {
        let folder = folder_of(path);
        if !self.job_outputs.contains_key(folder) {
            let is_of_job = |name: &str| is_marker(name) || name.starts_with("part-");
            self.job_outputs.insert(folder.to_owned(), self.has_name(folder, is_of_job));
        }
        self.job_outputs[folder]
    }

    /// Rejects beside their output, which may have been rotated, hold the very records that must
    /// not go on with it.
    fn is_beside_its_output(&self, path: &Path, name: &str) -> bool {
        const ENDING: &str = ".rejects.jsonl";
        let Some(output) = name.strip_suffix(ENDING) else { return false };
        let numbered = output.rsplit_once('.').filter(|(_, number)| number.parse::<u32>().is_ok());
        let output = numbered.map_or(output, |(output, _)| output);
        let is_output = |name: &str| {
            let rest = name.strip_prefix(output).filter(|rest| !rest.ends_with(ENDING));
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '-', '_']))
        };
        (self.members.is_none() && path.with_file_name(output).is_file())
            || self.has_name(folder_of(path), is_output)
    }

    /// Whether any name in `folder` passes `test`.
    fn has_name(&self, folder: &Path, test: impl Fn(&str) -> bool) -> bool {
        if let Some(members) = &self.members {
            return members.get(folder).into_iter().flatten().any(|name| test(name));
        }
        let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries.any(|entry| test(&entry.file_name().to_string_lossy()))
    }
}

fn is_marker(name: &str) -> bool {
    MARKERS.iter().any(|marker| name.starts_with(marker))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.is_empty()).unwrap_or(Path::new("."))
}
