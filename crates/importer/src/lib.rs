//! Turns rows of files and databases into records, as a Writer [`Job`] or the flags of a
//! FormatImporter [`Import`] say. Both give a source for the engine, and know of no sink.

mod identities;
mod import;
mod job;
mod mapping;
mod names;
mod time;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use sareplay_engine::{Chain, Error, Options, Sinks, Source, Stage, replay};
use sareplay_reader::{InputFile, Mapping, Progress, Shard};
use sareplay_sensors::TrackingPlan;
use sareplay_tables::{Files, Mapper, Reading, Rows, Sheet};

pub use crate::import::{Column, Common, DisplayNames, Import, Plan};
pub use crate::job::{ErrorLimit, Job, JobSettings, Speed};

/// Where and how rows are read.
#[derive(Clone, Copy)]
pub struct ReadContext<'a> {
    /// The folder that relative paths start at.
    pub folder: &'a Path,
    /// The options of the run.
    pub options: &'a Options,
    /// Counts the bytes that are read.
    pub progress: &'a Progress,
    /// Which files are mapped.
    pub mapping: Mapping,
    /// The part of the rows to read, if not all.
    pub shard: Option<Shard>,
    /// A tracking plan, which tells the types of exported columns.
    pub tracking_plan: Option<&'a TrackingPlan>,
}

impl ReadContext<'_> {
    /// The source of the rows in `sheets`.
    fn files(self, sheets: Vec<Sheet>, reading: &Reading) -> Result<Files, Error> {
        let mut files = Files::new(sheets, Arc::clone(&reading.format), self.progress);
        files.mapping = self.mapping;
        if let Some(shard) = self.shard {
            files.keep_to(shard)?;
        }
        Ok(files)
    }

    /// Shows `mapper` all the rows in `sheets`, those of other shards too, before the run.
    fn look_at(
        self,
        sheets: &[Sheet],
        reading: &Reading,
        mapper: Arc<dyn Mapper>,
    ) -> Result<(), Error> {
        let whole = ReadContext { shard: None, progress: &Progress::default(), ..self };
        let bytes = Box::new(whole.files(sheets.to_vec(), reading)?);
        let mut rows = Rows { bytes, reading: reading.clone(), mapper };
        let Options { threads, stop, .. } = self.options.clone();
        let options = Options { threads, stop, ..Options::default() };
        replay(&mut rows, &Chain::new(), &mut Sinks::default(), &options, None).map(drop)
    }
}

/// Rows that are ready to be read as records.
pub struct Opened {
    /// Their source.
    pub source: Box<dyn Source>,
    /// The files that it reads.
    pub inputs: Vec<InputFile>,
    /// Whether its rows are a database's.
    pub is_query: bool,
    /// Whether its events are history, which a delivery must free from the server's limit on age.
    pub is_history: bool,
    /// The other files that it reads.
    pub settings: Vec<PathBuf>,
    /// What the user should know before the run.
    pub notes: Vec<String>,
    /// A stage that must come before any other.
    pub stage: Option<Stage>,
    /// Says, after the run, what else the user should know.
    pub remarks: Box<dyn FnOnce() -> Vec<String>>,
}

impl Opened {
    /// A source that needs no stage, and has no remarks.
    pub fn new(source: impl Source + 'static, inputs: Vec<InputFile>) -> Opened {
        Opened {
            source: Box::new(source),
            inputs,
            is_query: false,
            is_history: false,
            settings: Vec::new(),
            notes: Vec::new(),
            stage: None,
            remarks: Box::new(Vec::new),
        }
    }
}
