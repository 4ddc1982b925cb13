use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use sareplay_core::{Path, Processor};

use crate::Patience;

/// Makes a fresh instance of a stage's processor.
pub type MakeProcessor = Arc<dyn Fn() -> Box<dyn Processor + Send> + Send + Sync>;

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
    /// What it was made from, as text that differs when its settings do.
    pub settings: String,
    /// The files that it reads, which no output may overwrite.
    pub files: Vec<PathBuf>,
    /// How many instances run.
    pub concurrency: Concurrency,
    /// Makes one.
    pub make: MakeProcessor,
    /// The most records in a batch.
    pub batch_size: NonZero<usize>,
    /// The longest that live input waits for a batch to fill.
    pub timeout: Duration,
    /// What becomes of a record that the stage fails on.
    pub on_error: OnError,
    /// Set if the stage hides values.
    pub mask: Option<Arc<dyn Mask>>,
}

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(1);

impl Stage {
    /// A stage with the server's defaults: batches of 30, and a timeout of a second.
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
    pub fork: Option<usize>,
}

impl Chain {
    /// The most stages that a chain may have.
    pub const MAX_LEN: usize = 10_000;

    /// Both chains, for one reading of the input.
    pub fn forked(old: Chain, new: Chain) -> Chain {
        Chain { fork: Some(old.stages.len()), stages: [old.stages, new.stages].concat() }
    }

    /// The name of each stage.
    pub fn names(&self) -> Vec<String> {
        self.stages.iter().map(|stage| stage.name.clone()).collect()
    }

    /// The files that the stages read.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.stages.iter().flat_map(|stage| &stage.files)
    }

    /// Whether a stage hides values, so that nothing of the input may be shown.
    pub fn has_mask(&self) -> bool {
        self.stages.iter().any(|stage| stage.mask.is_some())
    }

    /// A batch never spans chunks, so a source does the waiting for all the stages.
    pub(crate) fn patience(&self) -> Patience {
        Patience {
            records: self.stages.iter().map(|stage| stage.batch_size.get()).max().unwrap_or(1),
            timeout: self.stages.iter().map(|stage| stage.timeout).min().unwrap_or(DEFAULT_TIMEOUT),
        }
    }
}
