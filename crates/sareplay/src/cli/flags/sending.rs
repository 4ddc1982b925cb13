use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use sareplay_plan::{Projects, Replay};

use super::seconds;

/// The flags of a delivery.
#[derive(Args)]
#[command(next_help_heading = "Sending to a server")]
pub struct Sending {
    #[command(flatten)]
    requests: Requests,

    /// Set time_free on events, so that the server takes old ones
    #[arg(long)]
    time_free: bool,

    /// How many requests may be under way at once [default: 4]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    connections: Option<u16>,

    /// The most records to send in a second
    #[arg(long, value_name = "N")]
    max_records: Option<NonZero<u64>>,

    /// The most bytes of requests to send in a second
    #[arg(long, value_name = "N")]
    max_bytes: Option<NonZero<u64>>,

    /// How often to try a request again, at growing intervals [default: 8; with --follow, without end]
    #[arg(long, value_name = "N")]
    retries: Option<u32>,
}

impl Sending {
    pub fn apply(&self, plan: &mut Replay) {
        let sending = &mut plan.sending;
        self.requests.apply(sending);
        sending.time_free = self.time_free;
        sending.connections = self.connections.and_then(NonZero::new);
        sending.max_records = self.max_records;
        sending.max_bytes = self.max_bytes;
        sending.retries = self.retries;
    }
}

/// Those that a load test has too.
#[derive(Args)]
#[command(next_help_heading = "Sending to a server")]
pub struct Requests {
    /// Move every record to this project
    #[arg(long, value_name = "NAME")]
    to_project: Option<String>,

    /// Let each record keep its own project, even if the URL names another
    #[arg(long, conflicts_with = "to_project")]
    keep_project: bool,

    /// Send even the records that the server would discard
    #[arg(long, conflicts_with_all = ["limits", "tracking_plan"])]
    no_check: bool,

    /// The most records in a request [default: 50]
    #[arg(long, value_name = "N")]
    batch_size: Option<NonZero<usize>>,

    /// The longest that a request may take [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,

    /// Trust the certificates in this PEM file, in place of the public ones
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,

    /// Trust any certificate, so that anyone on the way can read the records
    #[arg(long, conflicts_with = "ca_file")]
    insecure: bool,
}

impl Requests {
    pub fn apply(&self, sending: &mut sareplay_plan::Sending) {
        sending.projects = match &self.to_project {
            Some(name) => Projects::MoveTo(name.clone()),
            None if self.keep_project => Projects::Keep,
            None => Projects::OfUrl,
        };
        sending.check = !self.no_check;
        sending.batch_size = self.batch_size.unwrap_or(sending.batch_size);
        sending.timeout = self.timeout.unwrap_or(sending.timeout);
        sending.ca_file.clone_from(&self.ca_file);
        sending.insecure = self.insecure;
    }
}
