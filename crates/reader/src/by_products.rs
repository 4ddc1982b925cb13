//! The files in a folder of logs that are not logs.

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
}

impl ByProducts {
    pub fn new(dot_files: DotFiles) -> ByProducts {
        ByProducts { dot_files, job_outputs: HashMap::default() }
    }

    /// Whether to pass over the file or folder at `path`, which the user has not named.
    pub fn contains(&mut self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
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
        name.ends_with("._COPYING_") || is_beside_its_output(path, &name)
    }

    /// Elsewhere, `_events.log` is a log like any other.
    fn is_in_job_output(&mut self, path: &Path) -> bool {
        let folder = folder_of(path);
        let is_of_job = |name: String| is_marker(&name) || name.starts_with("part-");
        *self
            .job_outputs
            .entry(folder.to_owned())
            .or_insert_with(|| names_in(folder).any(is_of_job))
    }
}

fn is_marker(name: &str) -> bool {
    MARKERS.iter().any(|marker| name.starts_with(marker))
}

/// Rejects beside their output, which may have been rotated, hold the very records that must not go
/// on with it.
fn is_beside_its_output(path: &Path, name: &str) -> bool {
    const ENDING: &str = ".rejects.jsonl";
    let Some(output) = name.strip_suffix(ENDING) else { return false };
    let numbered = output.rsplit_once('.').filter(|(_, number)| number.parse::<u32>().is_ok());
    let output = numbered.map_or(output, |(output, _)| output);
    let is_output = |name: &str| {
        let rest = name.strip_prefix(output).filter(|rest| !rest.ends_with(ENDING));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '-', '_']))
    };
    path.with_file_name(output).is_file() || names_in(folder_of(path)).any(|name| is_output(&name))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.is_empty()).unwrap_or(Path::new("."))
}

fn names_in(folder: &Path) -> impl Iterator<Item = String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.file_name().to_string_lossy().into_owned())
}
