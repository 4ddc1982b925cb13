//! What a run that has failed tells its caller.

use sareplay_engine::{Error, Options, Summary};
use sareplay_importer::ErrorLimit;
use sareplay_writer::Target;

use crate::checkpoint::OpenCheckpoint;
use crate::output::Kind;
use crate::sinks::RunSinks;
use crate::{Delivered, Replay, ReplayError};

/// How a run can go on if it has failed.
pub struct Stopped {
    has_checkpoint: bool,
    delivered: Vec<Delivered>,
    /// The balance of the first output that keeps what it is given.
    counts: Option<sareplay_core::Counts>,
}

impl Stopped {
    pub fn new(sinks: &mut RunSinks, options: &Options, kept: Option<&OpenCheckpoint>) -> Stopped {
        let taken = sinks.taken();
        let counts = taken.first().map(|(.., taken)| taken.counts);
        let delivered = taken.into_iter().map(|(output, is_server, taken)| Delivered {
            output,
            is_server,
            records: taken.counts.written,
            position: taken.position.union(&options.skip),
        });
        let delivered =
            if kept.is_some() || options.is_live { Vec::new() } else { delivered.collect() };
        Stopped { has_checkpoint: kept.is_some(), delivered, counts }
    }

    pub fn error(self, error: Error) -> ReplayError {
        let can_go_on = self.has_checkpoint && !matches!(error, Error::Checkpoint(_));
        let error = ReplayError::from(error).with_delivered(self.delivered);
        if can_go_on { error.with_checkpoint() } else { error }
    }

    /// What the outputs have kept, if any keeps part of a run.
    pub fn summary(&self) -> Option<Summary> {
        let mut summary = Summary::default();
        summary.counts = self.counts?;
        Some(summary)
    }

    pub fn too_many_rejects(self, limit: ErrorLimit, plan: &Replay) -> ReplayError {
        let withheld = plan.outputs.iter().find_map(|output| match &output.0 {
            Kind::To(Target::File(path)) => Some(path.display().to_string()),
            Kind::Routes { template, is_appended: false } => Some(template.to_string()),
            _ => None,
        });
        let error = Error::TooManyRejects { limit: limit.to_string(), withheld };
        match limit {
            ErrorLimit::Records(_) => self.error(error),
            // All the rows have been read, so there is no rest to go on with.
            ErrorLimit::Fraction(_) => error.into(),
        }
    }
}
