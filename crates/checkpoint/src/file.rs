//! The checkpoint file, version 1: a line of JSON, and then the stages' states end to end.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sareplay_core::Counts;
use sareplay_engine::Error;
use sareplay_writer::rename_durably;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::marking::Cursor;
use crate::output::Output;

/// What one ordered stage has saved.
pub type State = Vec<u8>;

/// What makes a run the same run. Only hashes are stored, so the texts may hold secrets.
#[derive(Clone, Deserialize, Serialize)]
pub struct Identity {
    chain: u64,
    input: u64,
    output: u64,
}

impl Identity {
    /// Each text says all that matters about that part of the run.
    pub fn new(chain: &str, input: &str, output: &str) -> Identity {
        let [chain, input, output] = [chain, input, output].map(|text| xxh3_64(text.as_bytes()));
        Identity { chain, input, output }
    }

    pub(crate) fn difference(&self, other: &Identity) -> Option<&'static str> {
        let parts = [
            ("chain", self.chain, other.chain),
            ("input", self.input, other.input),
            ("output", self.output, other.output),
        ];
        parts.into_iter().find(|(_, own, other)| own != other).map(|(part, ..)| part)
    }
}

#[derive(Deserialize, Serialize)]
pub struct Stored {
    version: u32,
    pub identity: Identity,
    pub phase: Phase,
    pub cursor: Cursor,
    pub counts: StoredCounts,
    pub records: Option<Output>,
    pub rejects: Option<Output>,
    state_lens: Vec<usize>,
}

#[derive(Clone, Copy, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    /// The outputs may have more than the checkpoint says.
    Running,
    /// They have just that, and the input may grow.
    Stopped,
    Finished,
}

#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub struct StoredCounts {
    read: u64,
    added: u64,
    written: u64,
    dropped: u64,
    rejected: u64,
}

impl From<StoredCounts> for Counts {
    fn from(StoredCounts { read, added, written, dropped, rejected }: StoredCounts) -> Counts {
        Counts { read, added, written, dropped, rejected }
    }
}

impl From<Counts> for StoredCounts {
    fn from(Counts { read, added, written, dropped, rejected }: Counts) -> StoredCounts {
        StoredCounts { read, added, written, dropped, rejected }
    }
}

impl Stored {
    pub fn new(identity: Identity) -> Stored {
        let (cursor, counts, records, rejects, state_lens) = Default::default();
        Stored {
            version: 1,
            identity,
            phase: Phase::Running,
            cursor,
            counts,
            records,
            rejects,
            state_lens,
        }
    }
}

pub fn beside(path: &Path, ending: &str) -> PathBuf {
    path.with_added_extension(ending)
}

pub fn read(path: &Path) -> Result<Option<(Stored, Vec<State>)>, Error> {
    let parse = |bytes: Vec<u8>| {
        let damaged = || io::Error::other("it is not a checkpoint, or it is damaged");
        let (head, mut rest) =
            bytes.split_at(bytes.iter().position(|&byte| byte == b'\n').ok_or_else(damaged)? + 1);
        let head: serde_json::Value = serde_json::from_slice(head).map_err(|_| damaged())?;
        if let Some(version @ 2..) = head["version"].as_u64() {
            return Err(io::Error::other(format!(
                "it is of version {version}; a newer sareplay can read it"
            )));
        }
        let stored: Stored = serde_json::from_value(head).map_err(|_| damaged())?;
        let states: Option<_> =
            stored.state_lens.iter().map(|&len| rest.split_off(..len).map(Vec::from)).collect();
        Ok(Some((stored, states.ok_or_else(damaged)?)))
    };
    match fs::read(path) {
        Err(absent) if absent.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.and_then(parse).map_err(|cause| Error::read(path.display(), cause)),
    }
}

/// For files that may hold what records did.
pub fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// The draft always has one name, so that crashes leave no heap of them.
pub fn write(path: &Path, stored: &mut Stored, states: &[State]) -> Result<(), Error> {
    stored.state_lens = states.iter().map(Vec::len).collect();
    let draft = beside(path, "new");
    let written =
        private().write(true).create(true).truncate(true).open(&draft).and_then(|mut file| {
            file.write_all((serde_json::to_string(stored)? + "\n").as_bytes())?;
            states.iter().try_for_each(|state| file.write_all(state))?;
            file.sync_data()?;
            rename_durably(&draft, path)
        });
    written.map_err(|cause| Error::write(path.display(), cause))
}
