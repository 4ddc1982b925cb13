//! The real binary, in scratch directories.

mod access_log;
mod bench;
mod chains;
mod changes;
mod check;
#[cfg(unix)]
mod checkpoint;
#[cfg(unix)]
mod daemon;
mod databases;
mod delivery;
mod diff;
mod docs;
#[cfg(target_os = "linux")]
mod durability;
mod exports;
#[cfg(unix)]
mod follow;
mod golden;
mod import;
mod import_files;
mod inputs;
mod job;
mod masking;
mod outputs;
#[cfg(unix)]
mod pipes;
mod preprocessor;
mod rejects;
#[cfg(unix)]
mod relay;
#[cfg(unix)]
mod sdks;
#[cfg(unix)]
mod serve;
mod server;
mod shards;
mod stages;
#[cfg(unix)]
mod stored;
mod workdir;
