//! The real binary, in scratch directories.

mod bench;
mod chains;
mod changes;
mod check;
mod databases;
mod delivery;
mod diff;
mod docs;
mod golden;
mod import;
mod import_files;
mod inputs;
mod job;
mod outputs;
#[cfg(unix)]
mod pipes;
mod preprocessor;
mod rejects;
mod server;
mod stages;
mod workdir;
