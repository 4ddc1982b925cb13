//! The real binary, in scratch directories.

mod chains;
mod changes;
mod inputs;
mod outputs;
#[cfg(unix)]
mod pipes;
mod rejects;
mod workdir;
