//! The metrics of a run, in Prometheus's text format. No label has anything of a record or a request.

use std::sync::Arc;

use prometheus::{Gauge, IntCounterVec, Opts, Registry, TextEncoder};
use sareplay_core::{Counts, StageCounts};
use sareplay_engine::{Error, Notify};
use sareplay_reader::receiver::{Listener, Metrics};

use super::Monitor;

impl Monitor {
    /// Serves `/health` and `/metrics` at `address`, until what it gives is dropped.
    pub fn serve(&self, address: &str, notify: &Notify) -> Result<Box<dyn Send>, Error> {
        let failed = |cause| Error::setting(format!("cannot serve metrics on {address}: {cause}"));
        let listener = Listener::bind(address).map_err(failed)?;
        let bound = listener.address().map_err(failed)?;
        let server = listener.start_status(self.metrics()).map_err(failed)?;
        notify(&format!("metrics are at http://{bound}/metrics"));
        Ok(Box::new(server))
    }

    pub fn metrics(&self) -> Metrics {
        let monitor = self.clone();
        Arc::new(move || monitor.encode().expect("the names of the metrics are valid"))
    }

    pub fn count_answer(&self, status: u16) {
        *self.watched().answers.entry(status).or_default() += 1;
    }

    fn encode(&self) -> prometheus::Result<String> {
        let (watched, traffic) = (self.watched().clone(), self.traffic.read());
        let registry = Registry::new_custom(Some("sareplay".to_owned()), None)?;
        let counter = |name: &str, help: &str, labels: &[&str]| {
            let counter = IntCounterVec::new(Opts::new(name, help), labels)?;
            registry.register(Box::new(counter.clone())).map(|()| counter)
        };
        let gauge = |name: &str, help: &str| {
            let gauge = Gauge::new(name, help)?;
            registry.register(Box::new(gauge.clone())).map(|()| gauge)
        };

        let requests = counter("requests_total", "Requests received", &["status"])?;
        for (status, &count) in &watched.answers {
            requests.with_label_values(&[status.to_string()]).inc_by(count);
        }
        let records = counter("records_total", "Records, by what became of them", &["outcome"])?;
        let Counts { read, added, written, dropped, rejected } = watched.counts;
        let outcomes = ["read", "added", "written", "dropped", "rejected"];
        for (outcome, count) in outcomes.into_iter().zip([read, added, written, dropped, rejected])
        {
            records.with_label_values(&[outcome]).inc_by(count);
        }
        let help = "Records, by what each stage did with them";
        let by_stage = counter("stage_records_total", help, &["stage", "outcome"])?;
        for (stage, &StageCounts { given, edited, added, dropped, rejected }) in
            &watched.stage_counts
        {
            let outcomes = ["given", "edited", "added", "dropped", "rejected"];
            for (outcome, count) in
                outcomes.into_iter().zip([given, edited, added, dropped, rejected])
            {
                by_stage.with_label_values(&[stage, outcome]).inc_by(count);
            }
        }

        let sent = counter("delivery_requests_total", "Requests sent to servers", &["status"])?;
        for (status, &count) in &traffic.statuses {
            sent.with_label_values(&[status]).inc_by(count);
        }
        let retries = counter("delivery_retries_total", "Requests that were sent again", &[])?;
        retries.with_label_values::<&str>(&[]).inc_by(traffic.retries);
        let reloads = counter("reloads_total", "Reloads of the chain", &["outcome"])?;
        reloads.with_label_values(&["loaded"]).inc_by(watched.reloads);
        reloads.with_label_values(&["failed"]).inc_by(watched.failed_reloads);

        let (bytes, seconds) = self.behind();
        gauge("behind_bytes", "Bytes that the files have and an output lacks")?.set(bytes as f64);
        gauge("behind_seconds", "How long an output has lacked some")?.set(seconds);
        TextEncoder::new().encode_to_string(&registry.gather())
    }
}
