use std::io;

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
    /// The input is past a limit, or cannot be used as asked.
    #[error("{0}")]
    Refused(String),
    /// The run was asked to stop.
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    /// An error in reading `name`.
    pub fn read(name: impl ToString, cause: io::Error) -> Error {
        Error::Read { name: name.to_string(), cause }
    }

    /// An error in writing `name`.
    pub fn write(name: impl ToString, cause: io::Error) -> Error {
        Error::Write { name: name.to_string(), cause }
    }
}
