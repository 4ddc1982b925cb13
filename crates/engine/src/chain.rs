use std::num::NonZero;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use sareplay_core::{Digest, Path, Processor, Record};

use crate::BatchWait;

/// Makes a fresh instance of a stage's processor.
pub type MakeProcessor = Arc<dyn Fn() -> Box<dyn Processor + Send> + Send + Sync>;

/// Works out the digest of a record. The text is room to work in.
pub type TakeDigest = Arc<dyn Fn(&Record<'_>, &mut String) -> Digest + Send + Sync>;

/// How many instances of a processor run.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Concurrency {
    /// One for each worker, so none may remember other records.
    Parallel,
    /// One, which is given its batches in input order.
    Ordered,
}

/// What becomes of a record that a parallel stage fails on.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub enum OnError {
    /// It goes to the rejects.
    #[default]
    Reject,
    /// It goes on as it entered the stage.
    Original,
    /// The run stops.
    Stop,
}

/// What a stage that hides values lends to those who must not show them either.
pub trait Mask: Send + Sync {
    /// What it puts in the place of `text`.
    fn hash(&self, text: &str) -> String;

    /// The same stage, for these fields too.
    fn with_fields(&self, more: &[Path]) -> MakeProcessor;
}

/// A processor and how it is run.
#[derive(Clone)]
#[non_exhaustive]
pub struct Stage {
    /// The name that reports and rejects give.
    pub name: String,
    /// Any text that differs when its settings do. A checkpoint tells a changed stage by it.
    pub settings: String,
    /// The files that it reads, which no output may overwrite.
    pub files: Vec<PathBuf>,
    /// How many instances run.
    #[doc(hidden)]
    pub concurrency: Concurrency,
    /// Makes one.
    #[doc(hidden)]
    pub make: MakeProcessor,
    /// The most records in a batch.
    pub batch_size: NonZero<usize>,
    /// The longest that live input waits for a batch to fill.
    pub timeout: Duration,
    /// What becomes of a record that the stage fails on.
    pub on_error: OnError,
    /// Set if the stage hides values.
    #[doc(hidden)]
    pub mask: Option<Arc<dyn Mask>>,
    /// The share of an ordered stage's work that is done on all cores.
    #[doc(hidden)]
    pub digest: Option<TakeDigest>,
    /// The fields that it reads. A run says which of them no record had.
    pub reads: Vec<Path>,
    /// Whether it only selects records for an input, and so has no batch to wait for.
    #[doc(hidden)]
    pub is_selection: bool,
    /// Whether it is known to make the same of the same finite input at the same time.
    #[doc(hidden)]
    pub is_repeatable: bool,
}

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(1);

impl Stage {
    /// A stage that remembers nothing of other records. Each worker gets a clone of `processor`.
    /// It has the server's defaults: batches of 30, and a timeout of a second.
    pub fn parallel(
        name: impl Into<String>,
        processor: impl Processor + Clone + Send + 'static,
    ) -> Stage {
        // The lock spares processors from being `Sync`.
        let pristine = Mutex::new(processor);
        let make =
            move || Box::new(pristine.lock().unwrap_or_else(PoisonError::into_inner).clone()) as _;
        Stage::new(name, Concurrency::Parallel, Arc::new(make))
    }

    /// A stage with state. Each run has one clone of `processor`, which is given all the batches
    /// in input order.
    pub fn ordered(
        name: impl Into<String>,
        processor: impl Processor + Clone + Send + 'static,
    ) -> Stage {
        Stage { concurrency: Concurrency::Ordered, ..Stage::parallel(name, processor) }
    }

    /// A stage whose processors `make` makes.
    #[doc(hidden)]
    pub fn new(name: impl Into<String>, concurrency: Concurrency, make: MakeProcessor) -> Stage {
        Stage {
            name: name.into(),
            settings: String::new(),
            files: Vec::new(),
            concurrency,
            make,
            batch_size: const { NonZero::new(30).unwrap() },
            timeout: DEFAULT_TIMEOUT,
            on_error: OnError::default(),
            mask: None,
            digest: None,
            reads: Vec::new(),
            is_selection: false,
            is_repeatable: false,
        }
    }
}

/// Stages in the order in which records pass them. It holds no state, and can be run many times.
#[derive(Clone, Default)]
pub struct Chain {
    /// The stages, of which there may be up to [`Chain::MAX_LEN`] on each side of a fork.
    pub stages: Vec<Stage>,
    /// If set, the stages before this index are an old chain and the rest a new one. Each is given
    /// the input, and the sink can compare what they make of it.
    #[doc(hidden)]
    pub fork: Option<usize>,
    /// If set, the stages from this index on are the old chain's again. Their result only shows
    /// where that chain does not repeat itself.
    #[doc(hidden)]
    pub rerun: Option<usize>,
}

impl Chain {
    /// The most stages that a chain may have.
    pub const MAX_LEN: usize = 10_000;

    /// A chain of no stages, which passes every record on as it is.
    pub fn new() -> Chain {
        Chain::default()
    }

    /// Adds a stage. If an earlier one has its name, it is called `name#2`, and so on.
    pub fn stage(mut self, mut stage: Stage) -> Chain {
        stage.name = self.free_name(&stage.name);
        self.stages.push(stage);
        self
    }

    /// Adds a [parallel](Stage::parallel) stage.
    pub fn parallel(self, name: &str, processor: impl Processor + Clone + Send + 'static) -> Chain {
        self.stage(Stage::parallel(name, processor))
    }

    /// Adds an [ordered](Stage::ordered) stage.
    pub fn ordered(self, name: &str, processor: impl Processor + Clone + Send + 'static) -> Chain {
        self.stage(Stage::ordered(name, processor))
    }

    /// Adds the stages of another chain, such as one that was loaded.
    pub fn then(self, other: Chain) -> Chain {
        other.stages.into_iter().fold(self, Chain::stage)
    }

    /// `name` or, since reports tell stages apart by name, the first of `name#2` and so on that no
    /// stage has.
    #[doc(hidden)]
    pub fn free_name(&self, name: &str) -> String {
        let numbered = (2..).map(|number| format!("{name}#{number}"));
        let mut names = std::iter::once(name.to_owned()).chain(numbered);
        let is_free = |name: &String| self.stages.iter().all(|stage| stage.name != *name);
        names.find(is_free).expect("numbers do not run out")
    }

    /// Both chains, for one reading of the input.
    #[doc(hidden)]
    pub fn forked(old: Chain, new: Chain) -> Chain {
        let fork = Some(old.stages.len());
        Chain { fork, rerun: None, stages: [old.stages, new.stages].concat() }
    }

    /// Has a forked chain run its old side again, after all its other stages.
    #[doc(hidden)]
    pub fn add_rerun(&mut self) {
        self.rerun = Some(self.stages.len());
        self.stages.extend_from_within(..self.fork.unwrap_or(0));
    }

    /// The stages, without those of a rerun.
    #[doc(hidden)]
    pub fn own_stages(&self) -> &[Stage] {
        &self.stages[..self.rerun.unwrap_or(self.stages.len())]
    }

    /// Whether the stage at `index` is given the input, or comes after the last.
    pub(crate) fn is_boundary(&self, index: usize) -> bool {
        [Some(0), self.fork, self.rerun, Some(self.stages.len())].contains(&Some(index))
    }

    /// The name of each stage.
    pub fn names(&self) -> Vec<String> {
        self.own_stages().iter().map(|stage| stage.name.clone()).collect()
    }

    /// The files that the stages read.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.stages.iter().flat_map(|stage| &stage.files)
    }

    /// Whether a stage hides values, so that nothing of the input may be shown.
    pub fn has_mask(&self) -> bool {
        self.stages.iter().any(|stage| stage.mask.is_some())
    }

    /// The first ordered stage that has no `save`, if there is one.
    #[doc(hidden)]
    pub fn stage_that_cannot_save(&self) -> Option<&Stage> {
        let mut ordered = self.stages.iter().filter(|it| it.concurrency == Concurrency::Ordered);
        ordered.find(|stage| (stage.make)().save().is_none())
    }

    /// A batch never spans chunks, so a source does the waiting for all the stages.
    pub(crate) fn batch_wait(&self) -> BatchWait {
        let stages = || self.stages.iter().filter(|stage| !stage.is_selection);
        BatchWait {
            records: stages().map(|stage| stage.batch_size.get()).max().unwrap_or(1),
            timeout: stages().map(|stage| stage.timeout).min().unwrap_or(DEFAULT_TIMEOUT),
        }
    }
}
