//! Opens the input of a plan. Each kind declares the same facts, and the rest of the plan goes by
//! those alone.

#[cfg(feature = "deliver")]
mod laps;
mod logs;
#[cfg_attr(not(feature = "serve"), path = "requests_absent.rs")]
mod requests;
mod rows;
mod selection;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use sareplay_core::{Bookmark, Feed};
use sareplay_engine::{BatchWait, Error, Options, Source, Stage, Translator};
use sareplay_importer::{Column, DisplayNames, ErrorLimit, Speed};
use sareplay_reader::{Backlog, InputFile, Progress};

pub use self::requests::Receiver;
use crate::input::Kind;
use crate::{Input, Output, Replay};

/// An input that is ready to be read.
pub struct Opened {
    pub source: Box<dyn Source>,
    /// The server that feeds it. It must be dropped after the source, which its requests wait for.
    pub receiver: Option<Receiver>,
    pub facts: Facts,
    /// Opens the source again from its start, if it is a log that can be.
    pub reopen: Option<Reopen>,
    /// How far the run is behind files that grow, if anyone may ask.
    pub backlog: Option<Backlog>,
    /// Says, after the run, what else a person should know.
    pub remarks: Box<dyn FnOnce() -> Vec<String>>,
}

type Reopen = Box<dyn Fn() -> Box<dyn Source> + Send>;

/// What an input declares.
#[derive(Default)]
pub struct Facts {
    /// What a report calls it.
    pub title: String,
    pub nature: Nature,
    /// The files that hold its records, if they are known at the start.
    pub files: Vec<InputFile>,
    /// The other files that it reads.
    pub settings_files: Vec<PathBuf>,
    /// What else than its bytes decides the records, as text that differs when that does.
    pub settings: String,
    /// The stages that must come before any other.
    pub stages: Vec<Stage>,
    /// Counts the bytes that are read.
    pub progress: Progress,
    /// A project that the user has named for its records.
    #[cfg_attr(not(feature = "deliver"), expect(dead_code))]
    pub named_project: Option<String>,
    /// A project that its own settings give them.
    pub own_project: Option<String>,
    pub rows: Option<RowFacts>,
}

/// How an input comes to have its records.
#[derive(Clone, Copy, Default, Eq, PartialEq)]
pub enum Nature {
    /// It has them all already, and gives the same ones each time.
    #[default]
    Finished,
    /// A database gives them.
    Query,
    /// Files gain them as time passes.
    Growing,
    /// SDKs send them.
    Requests,
}

/// What only a job or an import declares.
#[derive(Default)]
pub struct RowFacts {
    /// Where a job says that its records go.
    pub output: Option<Output>,
    /// How many records to leave out.
    pub skip: u64,
    /// How many rejects there may be before the run stops.
    pub tolerance: Option<u64>,
    pub error_limit: Option<ErrorLimit>,
    pub speed: Speed,
    /// What becomes of each column of an import.
    pub columns: Vec<Column>,
    /// Why an import must not be run.
    pub problems: Vec<String>,
    #[cfg_attr(not(feature = "deliver"), expect(dead_code))]
    pub display_names: Option<DisplayNames>,
    /// Whether to ask a server first if it is one of Sensors Data, as FormatImporter does.
    #[cfg_attr(not(feature = "deliver"), expect(dead_code))]
    pub greets_server: bool,
    /// Whether a delivery lifts the server's limit on the age of its events.
    #[cfg_attr(not(feature = "deliver"), expect(dead_code))]
    pub is_history: bool,
    pub reads_tracking_plan: bool,
}

impl Nature {
    /// Whether a later run gets the records that come after this one's, and not these again.
    pub fn is_growing(self) -> bool {
        matches!(self, Nature::Growing | Nature::Requests)
    }
}

impl Opened {
    /// `written` are the files that the run writes.
    pub fn new(
        input: &Input,
        plan: &Replay,
        options: &Options,
        written: Vec<PathBuf>,
    ) -> Result<Opened, Error> {
        let time_stage = selection::time_stage(&input.selection, &options.clock)?;
        let conditions = selection::conditions(&input.selection)?;
        let mut opened = match &input.kind {
            Kind::Paths(_) | Kind::Files(_) | Kind::LogAgent(_) => {
                logs::open(input, plan, written)?
            }
            Kind::Job(job) => rows::open_job(job, input, plan, options)?,
            Kind::Import(import) => rows::open_import(import, input, plan, options)?,
            Kind::Listen { address, token } => {
                requests::open(address, token.clone(), plan, options)?
            }
        };
        let user_stage = selection::user_stage(input, &opened.facts, plan)?;
        opened.facts.stages.splice(..0, user_stage.into_iter().chain(time_stage));
        // These see a record as the chain would, with the project that its input gives it.
        opened.facts.stages.extend(conditions);
        if input.folder != Path::new("") {
            opened.source = Box::new(Relative(opened.source, input.folder.clone()));
        }
        Ok(opened)
    }

    fn of(source: Box<dyn Source>, facts: Facts) -> Opened {
        let remarks = Box::new(Vec::new);
        Opened { source, receiver: None, facts, reopen: None, backlog: None, remarks }
    }
}

/// Names files from a folder, so that the places of records are the same wherever the run is.
struct Relative(Box<dyn Source>, PathBuf);

impl Source for Relative {
    fn fill(&mut self, feed: &mut Feed, wait: BatchWait) -> Result<bool, Error> {
        let is_filled = self.0.fill(feed, wait)?;
        if let Ok(name) = Path::new(&*feed.file).strip_prefix(&self.1) {
            feed.file = name.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/").into();
        }
        Ok(is_filled)
    }

    fn leave_work_to_workers(&mut self) {
        self.0.leave_work_to_workers();
    }

    fn translator(&self) -> Option<Translator> {
        self.0.translator()
    }

    fn seek(&mut self, bookmarks: &mut BTreeMap<u64, Bookmark>) -> Result<bool, Error> {
        self.0.seek(bookmarks)
    }
}
