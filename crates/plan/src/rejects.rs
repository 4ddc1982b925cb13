//! Where a run's rejects go.

use std::path::{Path, PathBuf};

use sareplay_core::reject::Reject;
use sareplay_core::{Chunk, Clock};
use sareplay_engine::{Chain, Error, Notify, Sink, State, from_state, to_state};
use sareplay_report::Account;
use sareplay_writer::{RejectsFile, Target, behind_links};
use xxhash_rust::xxh3::xxh3_64;

use crate::notices::Notices;
use crate::output::Kind;
use crate::{Output, Rejected, Replay, home};

/// How many bytes of a reject a report shows.
const START_LEN: usize = 500;

/// Where the rejects of a [`Replay`] go.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum RejectsTo {
    /// To [`Outcome::rejects`](crate::Outcome::rejects) if the run is finite and leaves nothing
    /// behind, and else to the usual file.
    #[default]
    Auto,
    /// To `OUTPUT.rejects.jsonl` beside the first output that is a file, or else to a new dated
    /// file. If the chain masks, that is in `$SAREPLAY_HOME/rejects`.
    UsualFile,
    /// To this file.
    File(PathBuf),
    /// They are only counted.
    Nowhere,
}

/// What has been settled about a run's rejects.
#[derive(Default)]
pub struct Choice {
    pub file: Option<RejectsFile>,
    /// Whether the outcome has them all.
    pub is_in_memory: bool,
    /// Where a run that did not mask has left the rejects of the output that this one replaces.
    pub outdated: Option<PathBuf>,
}

impl Choice {
    pub fn new(plan: &Replay, is_masked: bool) -> Result<Choice, Error> {
        let outputs = &plan.outputs;
        let is_in_memory = plan.checkpoint.is_none()
            && !plan.input.is_live()
            && outputs.iter().all(|output| matches!(output.0, Kind::Memory | Kind::Writer(_)));
        let replaces = |output: &Output| match &output.0 {
            Kind::To(Target::File(path)) => path.exists(),
            Kind::Routes { template, .. } => template.folder().exists(),
            _ => false,
        };
        let file = |target| RejectsFile {
            is_immediate: plan.input.is_live() || outputs.iter().any(Output::is_immediate),
            // An output without its rejects would look whole.
            is_durable: outputs.iter().any(replaces),
            ..RejectsFile::new(target)
        };
        let only = |file| Choice { file: Some(file), ..Choice::default() };
        // Not beside a daily file, where LogAgent would take the rejects for records.
        let first_file = outputs.iter().find_map(|output| match &output.0 {
            Kind::To(target @ (Target::File(path) | Target::Appended(path))) => {
                Some((target, path))
            }
            _ => None,
        });
        Ok(match &plan.rejects {
            RejectsTo::Nowhere => Choice::default(),
            RejectsTo::Auto if is_in_memory => Choice { is_in_memory, ..Choice::default() },
            // The records of an earlier run are still there, so its rejects must stay too.
            RejectsTo::File(path) if outputs.iter().any(Output::is_lasting) => {
                only(file(Target::new(path).appended()))
            }
            RejectsTo::File(path) => only(file(Target::new(path))),
            RejectsTo::Auto | RejectsTo::UsualFile if !is_masked => only(file(match first_file {
                Some((_, path)) => named_after(path, outputs),
                None => dated(Path::new(""), &plan.clock),
            })),
            // They are not masked, and the output's folder is meant to be shared.
            RejectsTo::Auto | RejectsTo::UsualFile => {
                let folder = home()?.join("rejects");
                let target = match first_file {
                    Some((_, path)) => named_after(&folder.join(unique_name(path)?), outputs),
                    None => dated(&folder, &plan.clock),
                };
                let outdated = match first_file {
                    Some((Target::File(_), path)) => Some(with_ending(path, "")),
                    _ => None,
                };
                Choice {
                    outdated,
                    ..only(RejectsFile { private_folder: Some(folder), ..file(target) })
                }
            }
        })
    }
}

/// The file for the rejects of `outputs`, whose name starts with `stem`.
fn named_after(stem: &Path, outputs: &[Output]) -> Target {
    if !outputs.iter().any(Output::is_lasting) {
        return Target::new(&with_ending(stem, ""));
    }
    // An output keeps the records of earlier runs, so their rejects must be kept too.
    let infixes = [String::new()].into_iter().chain((2..).map(|number| format!(".{number}")));
    first_free(infixes.map(|infix| with_ending(stem, &infix)))
}

fn dated(folder: &Path, clock: &Clock) -> Target {
    let date = clock.now().strftime("%Y%m%d-%H%M%S").to_string();
    // The process ID keeps apart the runs of one pipeline.
    let names = (std::process::id()..).map(|id| format!("sareplay-{date}-{id}.rejects.jsonl"));
    first_free(names.map(|name| folder.join(name)))
}

/// Tells an output from those of the same name in other folders.
fn unique_name(output: &Path) -> Result<String, Error> {
    let place = behind_links(output).map_err(|cause| Error::write(output.display(), cause))?;
    let name = output.file_name().unwrap_or_default().to_string_lossy();
    Ok(format!("{name:.50}-{:016x}", xxh3_64(place.as_os_str().as_encoded_bytes())))
}

fn with_ending(stem: &Path, infix: &str) -> PathBuf {
    let mut name = stem.as_os_str().to_owned();
    name.push(format!("{infix}.rejects.jsonl"));
    name.into()
}

fn first_free(mut names: impl Iterator<Item = PathBuf>) -> Target {
    Target::File(names.find(|name| !name.exists()).expect("numbers do not run out"))
}

/// A sink that keeps rejects for the outcome and, in a live run, tells of them.
pub struct Collector {
    pub kept: Vec<Rejected>,
    keeps_all: bool,
    pub chain: Chain,
    /// Who is told, and of which file.
    pub telling: Option<(Notify, String)>,
    notices: Notices,
}

impl Collector {
    pub fn new(keeps_all: bool, chain: &Chain) -> Collector {
        let (kept, notices) = (Vec::new(), Notices::default());
        Collector { kept, keeps_all, chain: chain.clone(), telling: None, notices }
    }

    pub fn add(&mut self, reject: &Reject<'_>) {
        let describe = || Rejected {
            file: reject.origin.file.to_owned(),
            line: reject.origin.line,
            stage: reject.stage.map(|stage| self.chain.stages[stage.index()].name.clone()),
            reason: reject.shown_reason(self.chain.has_mask()).into_owned(),
            raw: reject.raw().filter(|_| self.keeps_all).map(Vec::from),
            start: reject
                .raw()
                .filter(|_| !self.chain.has_mask())
                .map(start_of)
                .unwrap_or_default(),
        };
        if self.keeps_all || self.kept.len() < Account::MAX_REJECTS {
            self.kept.push(describe());
        }
        if let Some((notify, file)) = &self.telling {
            self.notices.add(notify, || format!("rejected {}; see {file}", describe()));
        }
    }
}

fn start_of(raw: &[u8]) -> String {
    let text = String::from_utf8_lossy(&raw[..raw.len().min(START_LEN + 4)]);
    let end = text.floor_char_boundary(START_LEN);
    format!("{}{}", &text[..end], if end < text.len() { "…" } else { "" })
}

impl Sink for Collector {
    type Part = ();

    fn restore(&mut self, state: &[u8]) -> Result<(), Error> {
        self.kept = from_state(state)?;
        Ok(())
    }

    fn commit(&mut self, chunk: &Chunk, (): &mut ()) -> Result<(), Error> {
        if chunk.feed().lap == 0 {
            chunk.rejects().for_each(|reject| self.add(&reject));
        }
        Ok(())
    }

    fn set_chain(&mut self, chain: &Chain) {
        self.chain = chain.clone();
    }

    fn save(&mut self) -> Result<State, Error> {
        Ok(to_state(&self.kept))
    }
}
