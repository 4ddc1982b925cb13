//! Where a run's rejects go.

use std::path::{Path, PathBuf};

use anyhow::Result;
use sareplay_writer::{Target, behind_links};
use xxhash_rust::xxh3::xxh3_64;

use super::flow::Output;
use super::home;
use super::outputs::Job;

pub struct RejectsFile {
    pub target: Target,
    /// The folder that it is in, if that is ours to make.
    pub private_folder: Option<PathBuf>,
    /// Where a run that did not mask has left the rejects of the output that this one replaces.
    pub outdated: Option<PathBuf>,
}

impl RejectsFile {
    /// `named` is the value of `--rejects`.
    pub fn choose(named: Option<&Path>, job: &Job<'_>) -> Result<RejectsFile> {
        let output = match job.output {
            Some(Output::To(target @ (Target::File(_) | Target::Appended(_)))) => Some(target),
            _ => None,
        };
        let plain = |target| RejectsFile { target, private_folder: None, outdated: None };
        if let Some(path) = named {
            // The records of an earlier run are still there, so its rejects must stay too.
            let is_lasting = matches!(
                job.output,
                Some(Output::To(Target::Appended(_)) | Output::Daily(_) | Output::Server(_))
            );
            let target = Target::new(path);
            return Ok(plain(if is_lasting { target.appended() } else { target }));
        }
        if !job.chain.has_mask() {
            return Ok(plain(match output {
                Some(output) => of_output(output, output.path().unwrap_or(Path::new(""))),
                // Not beside a daily file, where LogAgent would take the rejects for records.
                None => dated(Path::new(""), job),
            }));
        }
        // They are not masked, and the output's folder is meant to be shared.
        let folder = home()?.join("rejects");
        let target = match output.zip(output.and_then(Target::path)) {
            Some((output, path)) => of_output(output, &folder.join(unique_name(path)?)),
            None => dated(&folder, job),
        };
        let outdated = match output {
            Some(Target::File(path)) => Some(with_ending(path, "")),
            _ => None,
        };
        Ok(RejectsFile { target, private_folder: Some(folder), outdated })
    }
}

/// The file for the rejects of `output`, whose name starts with `stem`.
fn of_output(output: &Target, stem: &Path) -> Target {
    if let Target::File(_) = output {
        return Target::new(&with_ending(stem, ""));
    }
    // The output keeps the records of earlier runs, so their rejects must be kept too.
    let infixes = [String::new()].into_iter().chain((2..).map(|number| format!(".{number}")));
    first_free(infixes.map(|infix| with_ending(stem, &infix)))
}

fn dated(folder: &Path, job: &Job<'_>) -> Target {
    let date = job.options.clock.now().strftime("%Y%m%d-%H%M%S").to_string();
    // The process ID keeps apart the runs of one pipeline.
    let names = (std::process::id()..).map(|id| format!("sareplay-{date}-{id}.rejects.jsonl"));
    first_free(names.map(|name| folder.join(name)))
}

/// Tells an output from those of the same name in other folders.
fn unique_name(output: &Path) -> Result<String> {
    let place = xxh3_64(behind_links(output)?.as_os_str().as_encoded_bytes());
    let name = output.file_name().unwrap_or_default().to_string_lossy();
    Ok(format!("{name:.50}-{place:016x}"))
}

fn with_ending(stem: &Path, infix: &str) -> PathBuf {
    let mut name = stem.as_os_str().to_owned();
    name.push(format!("{infix}.rejects.jsonl"));
    name.into()
}

fn first_free(mut names: impl Iterator<Item = PathBuf>) -> Target {
    Target::File(names.find(|name| !name.exists()).expect("numbers do not run out"))
}
