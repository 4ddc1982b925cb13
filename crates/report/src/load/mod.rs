//! The requests of a delivery, and the figures of a load test.

mod layout;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub(crate) use self::layout::layout;
use crate::document::Medium;
use crate::terminal;
use crate::text::{counted, thousands};

/// The status of a request that was not answered in time.
pub const TIMEOUT: &str = "timeout";
/// That of one whose connection failed.
pub const NO_ANSWER: &str = "no_answer";

/// A delay of our own that is shorter than this many milliseconds is the usual noise of a machine.
const NOTABLE_DELAY: f64 = 250.0;

/// The requests that a run has made.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Traffic {
    /// How many, with the retries.
    pub requests: u64,
    /// How many of those were retries.
    pub retries: u64,
    /// How many ended with each status: HTTP's code, [`TIMEOUT`] or [`NO_ANSWER`].
    pub statuses: BTreeMap<String, u64>,
    /// From the first to the last.
    pub seconds: f64,
}

/// What a load test has measured.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Load {
    /// Its requests.
    #[serde(flatten)]
    pub traffic: Traffic,
    /// The records that were sent, whatever the answer.
    pub records: u64,
    /// The rate that was reached.
    pub records_per_second: f64,
    /// The rate that was asked for, unless the test was paced.
    pub asked_rate: Option<f64>,
    /// From when a request was due until its answer or its timeout, less any delay of our own.
    pub latency_ms: Latency,
    /// The requests that got no 2xx.
    pub errors: u64,
    /// Why the first of those failed.
    pub first_failure: Option<String>,
    /// The most connections that were in use at once.
    pub connections: u64,
    /// The longest that a request waited because all the connections allowed were in use.
    pub queued_ms: f64,
    /// The longest that one was late because we had not made it ready.
    pub own_delay_ms: f64,
    /// Whether it was stopped, or its time was up, with requests still to send.
    pub is_cut_short: bool,
    /// Whether it ended early because no record of a lap came through the chain.
    pub has_run_dry: bool,
    /// How long each period is.
    pub period_seconds: u64,
    /// The same over time, by when the requests were sent.
    pub periods: Vec<Period>,
}

/// Percentiles of latency, in milliseconds.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub struct Latency {
    /// The median.
    pub p50: f64,
    /// Nine in ten took no longer.
    pub p90: f64,
    /// 99 in 100 took no longer.
    pub p99: f64,
    /// The longest.
    pub max: f64,
}

/// One stretch of a load test.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Period {
    /// When it starts.
    pub second: u64,
    /// The records that were sent in it.
    pub records: u64,
    /// Its requests that failed.
    pub errors: u64,
    /// The latency of its requests.
    pub latency_ms: Latency,
}

impl Traffic {
    /// Counts a request.
    #[doc(hidden)]
    pub fn add(&mut self, status: &str) {
        self.requests += 1;
        *self.statuses.entry(status.to_owned()).or_default() += 1;
    }

    /// Adds that of a shard which ran beside this one.
    #[doc(hidden)]
    pub fn absorb(&mut self, other: Traffic) {
        self.requests += other.requests;
        self.retries += other.retries;
        self.seconds = self.seconds.max(other.seconds);
        for (status, count) in other.statuses {
            *self.statuses.entry(status).or_default() += count;
        }
    }

    /// One line for people.
    pub fn to_text(&self) -> String {
        let each = self.statuses.iter();
        let each = each.map(|(status, &count)| format!("{} with {status}", thousands(count)));
        let retries = match self.retries {
            0 => String::new(),
            count => format!(", {} of them again", thousands(count)),
        };
        let requests = counted(self.requests, "request");
        format!("{requests}{retries} ({})", Vec::from_iter(each).join(", "))
    }
}

impl Load {
    /// That of a test which has sent so many `records` in this `traffic`.
    #[doc(hidden)]
    pub fn new(traffic: Traffic, records: u64) -> Load {
        let records_per_second = records as f64 / traffic.seconds.max(0.001);
        Load { traffic, records, records_per_second, ..Load::default() }
    }

    /// The share of the requests that failed, from 0 to 1.
    pub fn error_share(&self) -> f64 {
        self.errors as f64 / self.traffic.requests.max(1) as f64
    }

    /// Whether sareplay itself was too slow, so that the server got less than was asked for.
    pub fn fell_behind(&self) -> bool {
        let milliseconds = self.traffic.seconds * 1000.0;
        self.own_delay_ms
            > NOTABLE_DELAY.min(milliseconds / 2.0).max(milliseconds / 100.0).max(10.0)
    }

    /// The figures for a terminal.
    pub fn to_text(&self) -> String {
        terminal::draw(&layout(self, Medium::Terminal))
    }

    /// Adds the test of a shard which ran beside this one. Of each latency the worse is kept, which
    /// that of them all cannot pass.
    #[doc(hidden)]
    pub fn absorb(&mut self, other: Load) {
        self.traffic.absorb(other.traffic);
        self.records += other.records;
        self.records_per_second += other.records_per_second;
        self.asked_rate = self.asked_rate.zip(other.asked_rate).map(|(own, other)| own + other);
        let (own, others) = (&mut self.latency_ms, other.latency_ms);
        (own.p50, own.p90) = (own.p50.max(others.p50), own.p90.max(others.p90));
        (own.p99, own.max) = (own.p99.max(others.p99), own.max.max(others.max));
        self.errors += other.errors;
        self.first_failure = self.first_failure.take().or(other.first_failure);
        self.connections += other.connections;
        self.queued_ms = self.queued_ms.max(other.queued_ms);
        self.own_delay_ms = self.own_delay_ms.max(other.own_delay_ms);
        self.is_cut_short |= other.is_cut_short;
        self.has_run_dry |= other.has_run_dry;
        self.periods.clear();
    }
}
