//! Lets a run go on after a crash, with nothing lost and nothing written twice.
//!
//! The engine takes the snapshots. This module stores them, and decides whether a stored one is of
//! this run.

mod file;
mod identity;
mod version_1;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use same_file::Handle;
use sareplay_engine::{CheckpointProblem, Concurrency, Ending, Error, Sinks, Snapshot, Summary};
use sareplay_writer::Keeping;

use self::file::Found;
use self::identity::{Identity, REPORT, hash};
pub use self::identity::{StageHashes, hash_of_stage, hashes_of, unchanged_stages};
use crate::sinks::{CHANGES, FINDINGS, PROFILE, is_output};
use crate::source::Nature;
use crate::{Replay, Run};

/// A run that was killed in the middle of a sync keeps its lock until that is done.
const LONGEST_DEATH: Duration = Duration::from_secs(10);

/// Where and how a run keeps its place.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Checkpoint {
    /// The file. Its working files lie beside it, with longer names.
    pub file: PathBuf,
    /// How often it is stored. By default that is each second, or before each answer to a request.
    pub every: Option<Duration>,
    /// Whether to go on although the chain or a setting has changed, or a followed log is missing.
    /// The stages that have not changed keep their state.
    pub accept_changes: bool,
}

impl Checkpoint {
    /// A checkpoint in `file`.
    pub fn new(file: impl Into<PathBuf>) -> Checkpoint {
        Checkpoint { file: file.into(), every: None, accept_changes: false }
    }

    /// All the files that it may write, in a run with so many `outputs`.
    pub(crate) fn files(&self, outputs: usize) -> Vec<PathBuf> {
        let fixed = ["", "cut", "lock"].map(String::from).into_iter();
        let endings = fixed
            .chain((0..outputs).map(OpenCheckpoint::receipts))
            .chain((0..=outputs).map(OpenCheckpoint::undo));
        endings.map(|ending| self.file.with_added_extension(ending)).collect()
    }
}

/// A checkpoint that is in use. No other run can have it meanwhile.
pub struct OpenCheckpoint {
    path: PathBuf,
    every: Duration,
    identity: Identity,
    start: Snapshot,
    /// How the stored run had ended, and after how many records.
    earlier: (Option<Ending>, u64),
    /// The same for what was stored last.
    latest: (Option<Ending>, u64),
    has_ended: bool,
    _lock: File,
}

impl OpenCheckpoint {
    /// Opens the checkpoint of `run`, or starts one. One that is of another run is refused.
    pub fn open(run: &mut Run) -> Result<Option<OpenCheckpoint>, Error> {
        let Some(checkpoint) = run.plan.checkpoint.clone() else { return Ok(None) };
        let (lock, identity) = (lock(&checkpoint.file)?, Identity::of(run)?);
        let mut start = Snapshot::default();
        if let Some(found) = Found::read(&checkpoint.file)? {
            let stored;
            (stored, start) = match found.version {
                1 => version_1::migrate(&found, &identity, run)?,
                _ => found.parse()?,
            };
            fit(&mut start, stored, &identity, run, checkpoint.accept_changes)?;
        }
        let earlier = (start.ending, start.position.count());
        if identity.is_growing {
            start.ending = None;
        }
        let usual = if run.opened.facts.nature == Nature::Requests { 0 } else { 1 };
        let every = checkpoint.every.unwrap_or(Duration::from_secs(usual));
        let path = checkpoint.file;
        Ok(Some(OpenCheckpoint {
            path,
            every,
            identity,
            start,
            earlier,
            latest: earlier,
            has_ended: false,
            _lock: lock,
        }))
    }

    /// The ending of the name of the journal for the server with this `index`.
    pub fn receipts(index: usize) -> String {
        if index == 0 { "sent".to_owned() } else { format!("{}.sent", index + 1) }
    }

    /// The same for the file with this `number`, where 0 is the rejects.
    pub fn undo(number: usize) -> String {
        format!("{number}.undo")
    }

    /// What a sink is told, whose journal has this `ending`.
    pub fn keeping(&self, ending: &str, plan: &Replay) -> Keeping {
        let place = std::path::absolute(&self.path).unwrap_or_default();
        Keeping {
            tag: hash(&place.to_string_lossy()),
            journal: self.path.with_added_extension(ending),
            aside: self.path.with_added_extension("cut"),
            had_ended: self.earlier.0.is_some(),
            has_limit: plan.limit.is_some(),
            notify: Arc::clone(&plan.on_notice),
        }
    }

    pub fn restore(&self, sinks: &mut Sinks<'_>) -> Result<(), Error> {
        sinks.restore(|wanted| {
            self.start.sinks.iter().find(|(name, _)| name == wanted).map(|(_, state)| &state[..])
        })
    }

    /// Where the run starts, and how often it is to be stored.
    pub fn take_start(&mut self) -> (Snapshot, Duration) {
        (std::mem::take(&mut self.start), self.every)
    }

    /// Says that the snapshots from here on are of another chain.
    pub fn set_stages(&mut self, stages: StageHashes) {
        self.identity.stages = stages;
    }

    pub fn store(&mut self, snapshot: &Snapshot) -> Result<(), Error> {
        // A run that has ended stays so until it reads more.
        let count = snapshot.position.count();
        let has_stayed = count == self.earlier.1;
        let ending = match (snapshot.ending, self.earlier.0) {
            (_, earlier @ Some(Ending::EndOfInput)) | (None, earlier) if has_stayed => earlier,
            (ending, _) => ending,
        };
        (self.latest, self.has_ended) = ((ending, count), snapshot.ending.is_some());
        file::write(&self.path, &self.identity, snapshot, ending)
    }

    /// Whether the end of this run has been stored.
    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// Lets go of the checkpoint, and says whether an earlier run had done all that there is.
    pub fn finish(self, plan: &Replay) -> bool {
        // One that stays does no harm.
        let _ = fs::remove_file(self.path.with_added_extension("lock"));
        let (ending, count) = self.earlier;
        let was_finished = !self.identity.is_growing && ending.is_some() && count == self.latest.1;
        let name = self.path.display();
        if was_finished {
            (plan.on_notice)(&format!(
                "this run has finished already; remove {name} to run it again"
            ));
        }
        was_finished
    }
}

fn lock(checkpoint: &Path) -> Result<File, Error> {
    let (path, started) = (checkpoint.with_added_extension("lock"), Instant::now());
    loop {
        let lock =
            File::create(&path).map_err(|cause| Error::write(checkpoint.display(), cause))?;
        // The run that had the lock may have removed its file since we opened it.
        let has_name =
            || lock.try_clone().and_then(Handle::from_file).ok() == Handle::from_path(&path).ok();
        if lock.try_lock().is_ok() && has_name() {
            return Ok(lock);
        } else if started.elapsed() > LONGEST_DEATH {
            return Err(CheckpointProblem::InUse.into());
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Makes `start`, which was `stored` by an earlier run, that of this one, or refuses it.
fn fit(
    start: &mut Snapshot,
    mut stored: Identity,
    own: &Identity,
    run: &Run,
    accepts_changes: bool,
) -> Result<(), Error> {
    if stored.outputs != own.outputs {
        return Err(CheckpointProblem::OtherOutput.into());
    } else if stored.is_growing != own.is_growing {
        return Err(CheckpointProblem::OtherInput.into());
    }
    // Growing input that was read to its end, or stopped, starts a run with accounts of its own.
    let has_finished = start.ending == Some(Ending::EndOfInput);
    if own.is_growing && has_finished {
        let chunks = start.summary.chunks;
        start.summary = Summary::default();
        start.summary.chunks = chunks;
        start.sinks.retain(|(name, _)| is_output(name));
        stored
            .settings
            .extend(own.settings.get_key_value(REPORT).map(|(name, hash)| (name.clone(), *hash)));
    }
    let changes = own.changes_since(&stored);
    if changes.is_empty() {
        return Ok(());
    } else if !accepts_changes {
        return Err(CheckpointProblem::Changed(changes).into());
    } else if has_finished && !own.is_growing {
        return Err(CheckpointProblem::Finished.into());
    }

    let notify = &run.plan.on_notice;
    notify(&format!("going on with another {}", changes.join(" and another ")));
    let unchanged = unchanged_stages(&own.stages, &stored.stages);
    let (mut states, counts) =
        (std::mem::take(&mut start.stages), std::mem::take(&mut start.summary.stages));
    for (stage, earlier) in run.chain.stages.iter().zip(unchanged) {
        start.stages.push(earlier.and_then(|index| states.get_mut(index)?.take()));
        start
            .summary
            .stages
            .push(earlier.and_then(|index| counts.get(index).cloned()).unwrap_or_default());
        match (stage.concurrency, earlier) {
            (Concurrency::Ordered, Some(_)) => {
                notify(&format!("stage `{}` keeps its state", stage.name))
            }
            (Concurrency::Ordered, None) => {
                notify(&format!("stage `{}` starts afresh", stage.name))
            }
            (Concurrency::Parallel, _) => {}
        }
    }
    // The changes of two chains, or two kinds of report, make no one report.
    let has_other_report = own.settings.get(REPORT) != stored.settings.get(REPORT);
    let has_other_changes = run.plan.changes.is_some() && own.stages != stored.stages;
    if own.settings.contains_key(REPORT) && (has_other_report || has_other_changes) {
        start.sinks.retain(|(name, _)| ![CHANGES, FINDINGS, PROFILE].contains(&&**name));
        if start.summary.counts.read > 0 {
            notify("the report starts afresh, and covers the records from here on");
        }
    }
    Ok(())
}
