//! The checkpoint file, version 2: a line of JSON, and then the states end to end, those of the
//! stages first.

use std::path::Path;
use std::{fs, io};

use sareplay_engine::{CheckpointProblem, Ending, Error, Position, Snapshot, Summary};
use sareplay_writer::{Destination, Target};
use serde::{Deserialize, Serialize};

use super::identity::Identity;

const VERSION: u64 = 2;

#[derive(Deserialize, Serialize)]
struct Head<I, P, S> {
    version: u64,
    identity: I,
    phase: Phase,
    position: P,
    summary: S,
    /// The length of each stage's state, if it has one.
    stages: Vec<Option<usize>>,
    /// The name of each sink, and the length of its state.
    sinks: Vec<(String, usize)>,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum Phase {
    Running,
    Limited,
    Finished,
}

/// A checkpoint file that has been read, and is of a version that we know.
pub struct Found {
    pub version: u64,
    head: Vec<u8>,
    states: Vec<u8>,
}

impl Found {
    pub fn read(path: &Path) -> Result<Option<Found>, Error> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }
        let mut head = match fs::read(path) {
            Err(absent) if absent.kind() == io::ErrorKind::NotFound => return Ok(None),
            other => other.map_err(|cause| Error::read(path.display(), cause))?,
        };
        let end = head.iter().position(|&byte| byte == b'\n').ok_or(CheckpointProblem::Damaged)?;
        let states = head.split_off(end + 1);
        match sareplay_engine::from_state(&head)? {
            Versioned { version: version @ 1..=VERSION } => {
                Ok(Some(Found { version, head, states }))
            }
            Versioned { version } => Err(CheckpointProblem::Newer(version).into()),
        }
    }

    /// The line of JSON.
    pub fn head<T: serde::de::DeserializeOwned>(&self) -> Result<T, Error> {
        sareplay_engine::from_state(&self.head)
    }

    /// Gives a function that takes the next state, of a given length.
    pub fn states(&self) -> impl FnMut(usize) -> Result<Vec<u8>, Error> {
        let mut rest = &self.states[..];
        move |len| Ok(rest.split_off(..len).ok_or(CheckpointProblem::Damaged)?.to_vec())
    }

    /// The content of a file of the current version.
    pub fn parse(&self) -> Result<(Identity, Snapshot), Error> {
        let head: Head<Identity, Position, Summary> = self.head()?;
        let mut next_state = self.states();
        let stages = head.stages.into_iter().map(|len| len.map(&mut next_state).transpose());
        let stages = stages.collect::<Result<_, _>>()?;
        let sinks = head.sinks.into_iter().map(|(name, len)| Ok((name, next_state(len)?)));
        let ending = match head.phase {
            Phase::Running => None,
            Phase::Limited => Some(Ending::Limit),
            Phase::Finished => Some(Ending::EndOfInput),
        };
        let sinks = sinks.collect::<Result<_, Error>>()?;
        Ok((
            head.identity,
            Snapshot { position: head.position, summary: head.summary, stages, sinks, ending },
        ))
    }
}

/// Replaces the file at `path`, and returns once that is on the disk. Only its owner can read it,
/// since the states may hold what records did.
pub fn write(
    path: &Path,
    identity: &Identity,
    snapshot: &Snapshot,
    ending: Option<Ending>,
) -> Result<(), Error> {
    let head = Head {
        version: VERSION,
        identity,
        phase: match ending {
            None => Phase::Running,
            Some(Ending::Limit) => Phase::Limited,
            Some(Ending::EndOfInput) => Phase::Finished,
        },
        position: &snapshot.position,
        summary: &snapshot.summary,
        stages: snapshot.stages.iter().map(|state| state.as_ref().map(Vec::len)).collect(),
        sinks: snapshot.sinks.iter().map(|(name, state)| (name.clone(), state.len())).collect(),
    };
    let mut file = Destination::open_as(Target::File(path.to_owned()), true)?;
    file.make_durable();
    file.write(&sareplay_engine::to_state(&head))?;
    file.write(b"\n")?;
    for state in
        snapshot.stages.iter().flatten().chain(snapshot.sinks.iter().map(|(_, state)| state))
    {
        file.write(state)?;
    }
    file.finish()
}
