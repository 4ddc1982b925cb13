//! The real binary, in scratch directories.

mod access_log;
mod archives;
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
mod drift;
#[cfg(target_os = "linux")]
mod durability;
mod exported;
mod exports;
mod expressions;
#[cfg(unix)]
mod follow;
mod gate;
mod golden;
mod identities;
mod import;
mod import_files;
mod inputs;
mod job;
#[cfg(unix)]
mod load;
mod long_lines;
mod masking;
#[cfg(unix)]
mod matrix;
mod outputs;
#[cfg(unix)]
mod pipes;
mod preprocessor;
mod profile;
mod rejects;
#[cfg(unix)]
mod relay;
mod reports;
#[cfg(unix)]
mod resuming;
#[cfg(unix)]
mod rotation;
#[cfg(unix)]
mod round_trip;
mod routes;
#[cfg(unix)]
mod sdks;
mod selecting;
#[cfg(unix)]
mod serve;
mod server;
#[cfg(unix)]
mod service;
mod shards;
#[cfg(unix)]
mod shrinking;
mod spreadsheets;
mod stages;
#[cfg(unix)]
mod stored;
mod tables;
mod tracking_plan;
mod workdir;
mod wrappers;

/// The directory of a test of input. Such tests run twice: here with every file read.
fn workdir() -> workdir::Workdir {
    workdir::Workdir::new().with_reading_flag("--no-mmap")
}

/// And here with every file mapped.
#[path = "."]
#[expect(clippy::duplicate_mod)]
mod mapped {
    mod access_log;
    mod exports;
    mod import_files;
    mod inputs;
    mod rejects;
    mod shards;
    mod wrappers;

    fn workdir() -> crate::workdir::Workdir {
        crate::workdir::Workdir::new().with_reading_flag("--mmap")
    }
}
