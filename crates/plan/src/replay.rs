//! The plan itself.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use sareplay_core::{Clock, Path as Field, Request};
use sareplay_engine::{Chain, Error, Notify, Position, Sinks};
use sareplay_reader::Shard;
use sareplay_sensors::{Limits, TrackingPlan};

use crate::input::Kind;
use crate::monitor::Monitor;
use crate::output::SharedWriter;
use crate::{
    Checkpoint, Input, LoadTest, Outcome, Output, RejectsTo, Reload, ReplayError, Run, Sending,
};

/// Is given the bytes that have been read, and how many there are in all if that is known.
pub type OnProgress = Arc<dyn Fn(u64, Option<u64>) + Send + Sync>;

/// The plan of a replay. Any input goes with any chain, any outputs and any of the other fields;
/// the few [conflicts](sareplay_engine::Conflict) are refused before a record is read.
///
/// The methods set the usual fields, and all can be set directly.
#[derive(Clone)]
#[non_exhaustive]
pub struct Replay {
    /// Where the records come from.
    pub input: Input,
    /// What is done to them.
    pub chain: Chain,
    /// Where they go. With no output they are only counted and reported on.
    pub outputs: Vec<Output>,
    /// How they are sent, if an output is a server.
    pub sending: Sending,
    /// If set, the one output is a server that is put under load, and [`Outcome::load`] says how it bore that.
    pub load: Option<LoadTest>,
    /// Where those go that cannot be read, or that a stage fails on.
    pub rejects: RejectsTo,
    /// If set, [`Outcome::changes`] says what differs.
    pub changes: Option<Changes>,
    /// Whether [`Outcome::findings`] says what a server would reject, cut or drop.
    pub check: bool,
    /// The limits of that server, and of those that records are sent to or received for.
    pub limits: Limits,
    /// The file of a tracking plan, which a check, a delivery and a receiver hold records against.
    pub tracking_plan: Option<PathBuf>,
    /// What that file says, once the run is open.
    pub(crate) tracking: Option<Arc<TrackingPlan>>,
    /// If set, [`Outcome::profile`] says what is in the records that leave the chain.
    pub profile: Option<Profiling>,
    /// A file for the load test, or else the profile, or else the findings, or else the changes: `.json`, `.html` or `.md`.
    pub report: Option<PathBuf>,
    /// A file for the counts, as JSON.
    pub summary: Option<PathBuf>,
    /// Lets the same plan go on after a crash.
    pub checkpoint: Option<Checkpoint>,
    /// The records to leave out, as [`Delivered::position`](crate::Delivered::position) gives them.
    pub resume: Position,
    /// Stop after this many records. Those that are left out count too.
    pub limit: Option<u64>,
    /// Go this many times as fast as the records happened.
    pub pace: Option<f64>,
    /// Read only this part of the input.
    pub shard: Option<Shard>,
    /// How many workers there are: by default one for each core, or up to six for a profile with no chain.
    pub threads: Option<NonZero<usize>>,
    /// What processors take for the time and the zone.
    pub clock: Clock,
    /// What processors take for the request of a record that none brought.
    pub request: Request,
    /// Set this to end the run. A live one then finishes, and any other fails as interrupted.
    pub stop: Arc<AtomicBool>,
    /// Lets the chain be replaced while live input is read.
    pub reload: Option<Reload>,
    /// Where to serve `/health` and `/metrics`: `HOST:PORT`, or a port on loopback.
    pub metrics: Option<String>,
    /// What those tell, once the run is open.
    pub(crate) monitor: Monitor,
    /// Whether it delivers the file of another run, whose monitor it has.
    pub(crate) is_forwarder: bool,
    /// Is told of what happens on the way, in lines for people.
    pub on_notice: Notify,
    /// Is called often, unless the input is live.
    pub on_progress: Option<OnProgress>,
    /// Files that the plan was made from, which no output may overwrite.
    pub protected: Vec<PathBuf>,
    /// The files that the caller will write, each with what it is.
    #[doc(hidden)]
    pub also_written: Vec<(&'static str, PathBuf)>,
    /// What a report calls the chain, or the two chains.
    #[doc(hidden)]
    pub chain_title: Option<String>,
    /// Whether it is run in order to time it.
    #[doc(hidden)]
    pub is_timed: bool,
}

/// What to compare the records that leave the chain with.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Changes {
    /// The old side of the comparison.
    pub baseline: Baseline,
    /// The fields to leave out. `*` is any part of a key, and `**` any number of keys.
    pub ignore: Vec<String>,
    /// Whether the new side is what a receiver got of the old. What a delivery and an arrival
    /// change then does not count, and records pair in any order.
    pub is_delivered: bool,
    /// Lists the differences record by record: those in these fields, or all if there are none.
    #[doc(hidden)]
    pub listing: Option<(Vec<String>, SharedWriter)>,
}

/// How to profile the records that leave the chain.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Profiling {
    /// A field by whose values each event is split.
    pub by: Option<Field>,
    /// Older records, or the JSON report of their profile, to find the drift since. They go through
    /// the same chain.
    pub against: Option<Input>,
    /// A file for the tracking plan that the records keep.
    pub save_plan: Option<PathBuf>,
}

/// The old side of a comparison.
#[derive(Clone, Default)]
#[non_exhaustive]
pub enum Baseline {
    /// The records as they were read.
    #[default]
    Input,
    /// What another chain makes of them.
    Chain(Chain),
    /// Other records, which pair by these keys, or by alignment if there are none.
    Log(Box<Input>, Vec<Field>),
}

impl From<Input> for Replay {
    /// A plan that reads `input`, and does nothing to it yet.
    fn from(input: Input) -> Replay {
        Replay {
            input,
            chain: Chain::new(),
            outputs: Vec::new(),
            sending: Sending::default(),
            load: None,
            rejects: RejectsTo::default(),
            changes: None,
            check: false,
            limits: Limits::default(),
            tracking_plan: None,
            tracking: None,
            profile: None,
            report: None,
            summary: None,
            checkpoint: None,
            resume: Position::default(),
            limit: None,
            pace: None,
            shard: None,
            threads: None,
            clock: Clock::default(),
            request: Request::default(),
            stop: Arc::default(),
            reload: None,
            metrics: None,
            monitor: Monitor::default(),
            is_forwarder: false,
            on_notice: Arc::new(|_| {}),
            on_progress: None,
            protected: Vec::new(),
            also_written: Vec::new(),
            chain_title: None,
            is_timed: false,
        }
    }
}

impl Replay {
    /// Sets the chain.
    pub fn chain(self, chain: Chain) -> Replay {
        Replay { chain, ..self }
    }

    /// Adds an output.
    pub fn to(mut self, output: Output) -> Replay {
        self.outputs.push(output);
        self
    }

    /// Asks what the chain changes.
    pub fn changes(self) -> Replay {
        self.changes_since(Baseline::Input)
    }

    /// Asks how the result differs from `baseline`.
    pub fn changes_since(self, baseline: Baseline) -> Replay {
        Replay { changes: Some(Changes { baseline, ..Changes::default() }), ..self }
    }

    /// Asks what a server would reject, cut or drop.
    pub fn check(self) -> Replay {
        Replay { check: true, ..self }
    }

    /// Asks what is in the records.
    pub fn profile(self) -> Replay {
        Replay { profile: Some(Profiling::default()), ..self }
    }

    /// Keeps the run's place in this file, so that the same plan goes on from there.
    pub fn checkpoint(self, file: impl Into<PathBuf>) -> Replay {
        Replay { checkpoint: Some(Checkpoint::new(file)), ..self }
    }

    /// Stops after this many records.
    pub fn limit(self, records: u64) -> Replay {
        Replay { limit: Some(records), ..self }
    }

    /// Goes `speed` times as fast as the records happened.
    pub fn pace(self, speed: f64) -> Replay {
        Replay { pace: Some(speed), ..self }
    }

    /// Reads only this part of the input.
    pub fn shard(self, shard: Shard) -> Replay {
        Replay { shard: Some(shard), ..self }
    }

    /// Sets the time and the zone.
    pub fn clock(self, clock: Clock) -> Replay {
        Replay { clock, ..self }
    }

    /// Has `notify` told of what happens on the way.
    pub fn on_notice(self, notify: impl Fn(&str) + Send + Sync + 'static) -> Replay {
        Replay { on_notice: Arc::new(notify), ..self }
    }

    /// Runs the plan. Rejects are no error: they are in the outcome.
    pub fn run(self) -> Result<Outcome, ReplayError> {
        self.open()?.run(Sinks::default())
    }

    /// Opens the input and checks the plan, for a caller that has sinks of its own.
    #[doc(hidden)]
    pub fn open(self) -> Result<Run, Error> {
        Run::open(self)
    }

    /// Whether it reads an import, whose times the command line takes in the zone of the process.
    #[doc(hidden)]
    pub fn has_import(&self) -> bool {
        let is_import = |input: &Input| matches!(input.kind, Kind::Import(_));
        is_import(&self.input)
            || matches!(self.baseline(), Some(Baseline::Log(old, _)) if is_import(old))
    }

    /// Whether it is one of several shards.
    pub(crate) fn is_part(&self) -> bool {
        self.shard.is_some_and(|shard| shard.all().nth(1).is_some())
    }

    pub(crate) fn baseline(&self) -> Option<&Baseline> {
        self.changes.as_ref().map(|changes| &changes.baseline)
    }
}
