//! Turns rows of files and databases into records, as a Writer [`Job`] or the flags of a
//! FormatImporter [`Import`] say. Both give a source for the engine, and know of no sink.

mod import;
mod job;
mod names;

use std::path::{Path, PathBuf};

use sareplay_engine::{Options, Source, Stage};
use sareplay_reader::{Input, Progress};

pub use crate::import::{Column, Common, DisplayNames, Import, Plan};
pub use crate::job::{ErrorLimit, Job, JobSettings, Speed};

/// Where and how rows are read.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    /// The folder that relative paths start at.
    pub folder: &'a Path,
    /// The options of the run.
    pub options: &'a Options,
    /// Counts the bytes that are read.
    pub progress: &'a Progress,
}

/// Rows that are ready to be read as records.
pub struct Opened {
    /// Their source.
    pub source: Box<dyn Source>,
    /// The files that it reads.
    pub inputs: Vec<Input>,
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
    pub fn new(source: impl Source + 'static, inputs: Vec<Input>) -> Opened {
        Opened {
            source: Box::new(source),
            inputs,
            settings: Vec::new(),
            notes: Vec::new(),
            stage: None,
            remarks: Box::new(Vec::new),
        }
    }
}
