//! How records are sent to servers.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

/// How records are sent, to every [server](crate::Output::server) of a run.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sending {
    /// What to do about a record's own `project`, which on the server wins over the URL's.
    pub projects: Projects,
    /// Whether to set `time_free` on events, so that the server takes old ones.
    pub time_free: bool,
    /// Whether to reject the records that the server would discard. It is on by default.
    pub check: bool,
    /// Whether the server only validates each record, and stores none.
    pub dry_run: bool,
    /// How many requests may be under way at once. By default that is what a job says, or else 4,
    /// or 900 in a load test.
    pub connections: Option<NonZero<u16>>,
    /// The most records in a request: 50 by default.
    pub batch_size: NonZero<usize>,
    /// The most records to send in a second.
    pub max_records: Option<NonZero<u64>>,
    /// The most bytes of requests to send in a second.
    pub max_bytes: Option<NonZero<u64>>,
    /// The longest that a request may take: 30 seconds by default.
    pub timeout: Duration,
    /// How often to try a request again, at growing intervals. By default that is 8 times, or
    /// without end for files that are followed.
    pub retries: Option<u32>,
    /// A PEM file of the certificates to trust, in place of the public ones.
    pub ca_file: Option<PathBuf>,
    /// Whether to trust any certificate, so that anyone on the way can read the records.
    pub insecure: bool,
}

/// Which project the records go to.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Projects {
    /// That of the URL. A record that came with another is rejected.
    #[default]
    OfUrl,
    /// Each record keeps its own.
    Keep,
    /// Every record is moved to this one.
    MoveTo(String),
}

impl Default for Sending {
    fn default() -> Sending {
        Sending {
            projects: Projects::default(),
            time_free: false,
            check: true,
            dry_run: false,
            connections: None,
            batch_size: const { NonZero::new(50).unwrap() },
            max_records: None,
            max_bytes: None,
            timeout: Duration::from_secs(30),
            retries: None,
            ca_file: None,
            insecure: false,
        }
    }
}
