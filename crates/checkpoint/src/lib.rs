//! Lets a run go on after a crash, with nothing lost and nothing written twice.
//!
//! Now and then the source marks a chunk. Each ordered stage saves its state as that chunk passes,
//! and when it is committed, the outputs' lengths are stored with those states. So a checkpoint is
//! one instant of the whole run, although the run never stands still.

mod file;
mod keeper;
mod marking;
mod output;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use sareplay_core::Counts;
use sareplay_engine::{Chain, Concurrency, Error, Source};
use sareplay_writer::{Receipts, Target};

pub use self::file::Identity;
use self::file::{Phase, Stored, beside};
pub use self::keeper::Keeper;
pub use self::marking::Marking;
use self::output::Output;

const LONGEST_DEATH: Duration = Duration::from_secs(10);

/// A checkpoint file, which no other run can use meanwhile.
pub struct Checkpoint {
    path: PathBuf,
    stored: Stored,
    states: Vec<Vec<u8>>,
    is_new: bool,
    _lock: File,
}

impl Checkpoint {
    /// Opens the checkpoint at `path`, or starts one. One that is of another run is refused.
    pub fn open(path: &Path, identity: Identity) -> Result<Checkpoint, Error> {
        let lock = File::create(beside(path, "lock"))
            .map_err(|cause| Error::write(path.display(), cause))?;
        // A run that was killed in the middle of a sync keeps its lock until that is done.
        let started = Instant::now();
        while lock.try_lock().is_err() {
            if started.elapsed() > LONGEST_DEATH {
                return Err(Error::Refused(format!("another run is using {}", path.display())));
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        let found = file::read(path)?;
        let is_new = found.is_none();
        let (stored, states) = found.unwrap_or_else(|| (Stored::new(identity.clone()), Vec::new()));
        if let Some(part) = stored.identity.difference(&identity) {
            return Err(Error::Refused(format!(
                "{} is the checkpoint of another {part}; give the command as it was, or remove the file to start again",
                path.display()
            )));
        }
        Ok(Checkpoint { path: path.to_owned(), stored, states, is_new, _lock: lock })
    }

    /// All the files that a checkpoint at `path` may write.
    pub fn files(path: &Path) -> Vec<PathBuf> {
        Vec::from_iter(
            ["", "cut", "lock", "new", "sent", "sent.new"].map(|ending| beside(path, ending)),
        )
    }

    /// What the run had done before it broke off.
    pub fn counts(&self) -> Counts {
        self.stored.counts.into()
    }

    /// The records that a server has acknowledged since the checkpoint was stored.
    pub fn receipts(&self) -> Result<Arc<Receipts>, Error> {
        Receipts::open(beside(&self.path, "sent"), self.is_new).map(Arc::new)
    }

    /// Moves `source` to the checkpoint, and says whether anything is left to do.
    pub fn seek(&self, source: Box<dyn Source>, every: Duration) -> Result<Option<Marking>, Error> {
        if source.translator().is_some_and(|it| it.concurrency == Concurrency::Ordered) {
            return Err(Error::Refused(
                "a job with a script cannot save its state, so it cannot have a checkpoint".into(),
            ));
        }
        let mut marking = Marking::new(source, every);
        let is_done = self.stored.phase == Phase::Finished;
        if !marking.seek(&self.stored.cursor, is_done)? {
            return Err(Error::Refused(format!(
                "the input is not what it was when {} was stored; remove that file to start again",
                self.path.display()
            )));
        }
        if is_done {
            let _ = std::fs::remove_file(beside(&self.path, "lock"));
            self.stored.records.iter().try_for_each(Output::publish)?;
        }
        Ok((!is_done).then_some(marking))
    }

    /// Gives the ordered stages of `chain` their states back.
    pub fn restore(&mut self, chain: &mut Chain) -> Result<(), Error> {
        let mut states = self.states.iter();
        for stage in
            chain.stages.iter_mut().filter(|stage| stage.concurrency == Concurrency::Ordered)
        {
            let (mut processor, name) = ((stage.make)(), &stage.name);
            if processor.save().is_none() {
                return Err(Error::Refused(format!(
                    "stage `{name}` cannot save its state, so the run cannot have a checkpoint"
                )));
            }
            (states.next().map(|state| processor.restore(state)).transpose()).map_err(|why| {
                Error::Refused(format!("stage `{name}` cannot take its state back: {why}"))
            })?;
            let (restored, make) = (Mutex::new(Some(processor)), Arc::clone(&stage.make));
            stage.make = Arc::new(move || {
                restored
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .take()
                    .unwrap_or_else(|| make())
            });
        }
        Ok(())
    }

    /// Keeps a copy of what a crash left in a file that is appended to, and says so if there is any.
    pub fn rescue(&self) -> Result<Option<String>, Error> {
        let Some(output) =
            self.stored.records.as_ref().filter(|_| self.stored.phase == Phase::Running)
        else {
            return Ok(None);
        };
        let copy = beside(&self.path, "cut");
        let (len, name) = (output.rescue(&copy)?, output.path.display());
        Ok((len > 0).then(|| {
            format!("the last {len} bytes of {name} came after the checkpoint, and are taken back; if another program wrote there, its lines are now in {}", copy.display())
        }))
    }

    /// Cuts the outputs back to the checkpoint, and gives the sink that stores the later ones.
    /// The targets are changed to the files that the run must append to.
    pub fn start(
        mut self,
        (records, rejects): (Option<&mut Target>, &mut Target),
        receipts: Option<Arc<Receipts>>,
        marking: &Marking,
    ) -> Result<Keeper, Error> {
        let outputs = [
            (&mut self.stored.records, records, true),
            (&mut self.stored.rejects, Some(rejects), false),
        ];
        for (output, target, is_staged) in outputs {
            let Some(target) = target else { continue };
            match output {
                Some(output) if self.stored.phase == Phase::Running => output.cut_back()?,
                Some(_) => {}
                None => *output = Output::begin(target, is_staged)?,
            }
            output.iter().for_each(|output| *target = Target::Appended(output.path.clone()));
        }
        Keeper::start(self, receipts, marking.state_len())
    }
}
