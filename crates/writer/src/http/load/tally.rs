//! What has come of the requests of a load test: in all, over time, and in the last second.

use std::time::{Duration, Instant};

use hdrhistogram::Histogram;
use sareplay_report::load::{Latency, Load, NO_ANSWER, Period, Traffic};
use sareplay_report::text::thousands;

use super::milliseconds;

/// With more, each two become one.
const MAX_PERIODS: usize = 120;

pub struct Answer {
    /// From the start of the test.
    pub sent_at: Duration,
    pub records: u64,
    pub status: String,
    /// Why it is no success.
    pub failure: Option<String>,
    pub latency: Duration,
}

pub struct Tally {
    all: Counts,
    traffic: Traffic,
    first_failure: Option<String>,
    /// By when their requests were sent.
    periods: Vec<Counts>,
    period_seconds: u64,
    /// Since the last line, and when that was.
    recent: (Counts, Instant),
    started: Instant,
}

struct Counts {
    records: u64,
    errors: u64,
    /// In microseconds.
    latencies: Histogram<u64>,
}

impl Default for Tally {
    fn default() -> Tally {
        Tally {
            all: Counts::new(3),
            traffic: Traffic::default(),
            first_failure: None,
            periods: Vec::new(),
            period_seconds: 1,
            recent: (Counts::new(2), Instant::now()),
            started: Instant::now(),
        }
    }
}

impl Tally {
    pub fn add(&mut self, answer: Answer) {
        while answer.sent_at.as_secs() / self.period_seconds >= MAX_PERIODS as u64 {
            self.periods = self.periods.chunks(2).map(Counts::sum).collect();
            self.period_seconds *= 2;
        }
        let period = (answer.sent_at.as_secs() / self.period_seconds) as usize;
        self.periods.resize_with(self.periods.len().max(period + 1), || Counts::new(2));
        for counts in [&mut self.all, &mut self.periods[period], &mut self.recent.0] {
            counts.add(&answer);
        }
        self.traffic.add(&answer.status);
        self.first_failure = self.first_failure.take().or(answer.failure);
    }

    /// A line about the answers since the last one, unless there has never been any.
    pub fn take_line(&mut self) -> Option<String> {
        let (counts, since) = std::mem::replace(&mut self.recent, (Counts::new(2), Instant::now()));
        let rate = counts.records as f64 / since.elapsed().as_secs_f64();
        let Latency { p50, p99, .. } = counts.latency();
        let latency = if counts.latencies.is_empty() {
            "no answer".to_owned()
        } else {
            format!("p50 {p50:.1} ms   p99 {p99:.1} ms")
        };
        (self.traffic.requests > 0).then(|| {
            format!(
                "{} s   {} records/s   {latency}   {} errors",
                self.started.elapsed().as_secs(),
                thousands(rate.round() as u64),
                thousands(self.all.errors)
            )
        })
    }

    /// The figures of a test that has sent for so many `seconds`.
    pub fn finish(&mut self, seconds: f64) -> Load {
        let period = |(index, counts): (u64, &Counts)| {
            let second = index * self.period_seconds;
            let Counts { records, errors, .. } = *counts;
            Period { second, records, errors, latency_ms: counts.latency() }
        };
        let mut load = Load::new(Traffic { seconds, ..self.traffic.clone() }, self.all.records);
        (load.errors, load.latency_ms) = (self.all.errors, self.all.latency());
        (load.first_failure, load.period_seconds) =
            (self.first_failure.take(), self.period_seconds);
        load.periods = (0..).zip(&self.periods).map(period).collect();
        load
    }
}

impl Counts {
    /// Latencies are kept to so many `digits`.
    fn new(digits: u8) -> Counts {
        Counts { records: 0, errors: 0, latencies: Histogram::new(digits).expect("it is valid") }
    }

    fn add(&mut self, answer: &Answer) {
        self.records += answer.records;
        self.errors += u64::from(answer.failure.is_some());
        // A connection that is refused fails at once, and must not pass for a quick answer.
        if answer.status != NO_ANSWER {
            self.latencies.record(answer.latency.as_micros() as u64).expect("it grows as needed");
        }
    }

    fn sum(parts: &[Counts]) -> Counts {
        let mut sum = Counts::new(2);
        for part in parts {
            (sum.records, sum.errors) = (sum.records + part.records, sum.errors + part.errors);
            sum.latencies.add(&part.latencies).expect("it grows as needed");
        }
        sum
    }

    fn latency(&self) -> Latency {
        let [p50, p90, p99, max] = [0.5, 0.9, 0.99, 1.0].map(|quantile| {
            milliseconds(Duration::from_micros(self.latencies.value_at_quantile(quantile)))
        });
        Latency { p50, p90, p99, max }
    }
}
