//! The real binary, in scratch directories.

mod bench;
mod chains;
mod changes;
mod check;
mod diff;
mod docs;
mod golden;
mod inputs;
mod outputs;
#[cfg(unix)]
mod pipes;
mod rejects;
mod workdir;
