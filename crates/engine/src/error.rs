use std::io;

use sareplay_core::NotBuilt;

use crate::{CheckpointProblem, Conflict, Position, SettingsError};

/// Why a run could not finish.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An input could not be read.
    #[error("cannot read {name}: {cause}")]
    Read {
        /// The input.
        name: String,
        /// What went wrong.
        cause: io::Error,
    },
    /// An output could not be written.
    #[error("cannot write {name}: {cause}")]
    Write {
        /// The output.
        name: String,
        /// What went wrong.
        cause: io::Error,
    },
    /// A stage failed, and may not go on.
    #[error("{file}:{line}: stage `{stage}` failed: {reason} ({why_final})")]
    Stage {
        /// The stage's name.
        stage: String,
        /// The input of the record, or of the first in the batch, that it failed on.
        file: String,
        /// That record's line.
        line: u64,
        /// The processor's error or panic.
        reason: String,
        /// Why the record was not just rejected.
        why_final: &'static str,
    },
    /// An input holds something that the run cannot get past.
    #[error("{file}{}: {reason}", line.map(|line| format!(", line {line}")).unwrap_or_default())]
    Input {
        /// The input.
        file: String,
        /// The line, if one is at fault.
        line: Option<u64>,
        /// What was found, and what to do.
        reason: String,
    },
    /// Settings cannot be used.
    #[error(transparent)]
    Settings(Box<SettingsError>),
    /// This build lacks a part that the run needs.
    #[error(transparent)]
    NotBuilt(#[from] NotBuilt),
    /// Two parts of the plan cannot go together.
    #[error(transparent)]
    Conflict(#[from] Conflict),
    /// The run cannot go on from its checkpoint.
    #[error(transparent)]
    Checkpoint(#[from] CheckpointProblem),
    /// The records before the position to resume at are not those that the stopped run read.
    #[error(
        "the first {} records are not those that the stopped run read, so this is another input \
         or another order; if you have only mended some, give --resume {position}",
        position.count()
    )]
    OtherInput {
        /// The same position, with no check of the records.
        position: Box<Position>,
    },
    /// More rows were rejected than a job tolerates.
    #[error(
        "the dirty rows are over the job's {limit}{}",
        withheld.as_ref().map(|file| format!(", so {file} was not made")).unwrap_or_default()
    )]
    TooManyRejects {
        /// The setting, with its value.
        limit: String,
        /// The output that was not made for that reason.
        withheld: Option<String>,
    },
    /// The run was asked to stop.
    #[error("interrupted")]
    Interrupted,
}

impl From<SettingsError> for Error {
    fn from(error: SettingsError) -> Error {
        Error::Settings(Box::new(error))
    }
}

impl Error {
    /// A fault in settings that are in no file.
    pub fn setting(message: impl ToString) -> Error {
        SettingsError::new(message).into()
    }

    /// A fault in `file` as a whole.
    pub fn input(file: impl ToString, reason: impl ToString) -> Error {
        Error::Input { file: file.to_string(), line: None, reason: reason.to_string() }
    }

    /// A fault on one `line` of `file`.
    pub fn input_at(file: impl ToString, line: u64, reason: impl ToString) -> Error {
        Error::Input { file: file.to_string(), line: Some(line), reason: reason.to_string() }
    }

    /// An error in reading `name`.
    pub fn read(name: impl ToString, cause: io::Error) -> Error {
        Error::Read { name: name.to_string(), cause }
    }

    /// An error in writing `name`.
    pub fn write(name: impl ToString, cause: io::Error) -> Error {
        Error::Write { name: name.to_string(), cause }
    }
}
