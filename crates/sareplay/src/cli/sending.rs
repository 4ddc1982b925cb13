//! Delivery to a server, for every command that can deliver.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use sareplay_core::{Batch, Fatal, Processor};
use sareplay_engine::{Chain, Concurrency, Options, Stage};
use sareplay_processors::{Departure, ProjectRule, read_toml};
use sareplay_sensors::{Limits, People, is_project_name};
use sareplay_writer::{Address, Delivery, Endpoint, Rate, Throttle, Transport};

use super::say;

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Sending to a server")]
pub struct Sending {
    /// Move every record to this project
    #[arg(long, value_name = "NAME", value_parser = project_name)]
    to_project: Option<String>,

    /// Let each record keep its own project, even if the URL names another
    #[arg(long, conflicts_with = "to_project")]
    keep_project: bool,

    /// Set time_free on events, so that the server takes old ones
    #[arg(long)]
    time_free: bool,

    /// Send even the records that the server would discard
    #[arg(long)]
    no_check: bool,

    /// A TOML file with your server's limits, as for check
    #[arg(long, value_name = "FILE", conflicts_with = "no_check")]
    limits: Option<PathBuf>,

    /// How many requests may be under way at once [default: 4]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    pub connections: Option<u16>,

    /// The most records in a request [default: 50]
    #[arg(long, value_name = "N")]
    batch_size: Option<NonZero<usize>>,

    /// The most records to send in a second
    #[arg(long, value_name = "N")]
    max_records: Option<NonZero<u64>>,

    /// The most bytes of requests to send in a second
    #[arg(long, value_name = "N")]
    max_bytes: Option<NonZero<u64>>,

    /// The longest that a request may take [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,

    /// How often to try a request again, at growing intervals [default: 8]
    #[arg(long, value_name = "N")]
    retries: Option<u32>,

    /// Trust the certificates in this PEM file, in place of the public ones
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,

    /// Trust any certificate, so that anyone on the way can read the records
    #[arg(long, conflicts_with = "ca_file")]
    insecure: bool,
}

/// The projects that a command gives to records before its chain has them.
#[derive(Default)]
pub struct Projects {
    /// One that the user has named for this run.
    pub named: Option<String>,
    /// One that the settings of the source name.
    pub of_source: Option<String>,
}

impl Sending {
    /// The files that these flags have a run read.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.limits.iter().chain(&self.ca_file)
    }

    fn project_rule(&self, to: &Address, Projects { named, of_source }: Projects) -> ProjectRule {
        match (self.to_project.clone(), to.project().filter(|name| !name.is_empty())) {
            (Some(name), _) => ProjectRule::MoveTo(name),
            (None, Some(of_url)) if !self.keep_project => {
                ProjectRule::Expect { of_url, named, of_source }
            }
            (None, _) => ProjectRule::Keep,
        }
    }

    pub fn transport(&self, options: &Options) -> Transport {
        Transport {
            timeout: self.timeout.unwrap_or(Duration::from_secs(30)),
            retries: self.retries.unwrap_or(8),
            connections: self.connections.unwrap_or(4).into(),
            ca_file: self.ca_file.clone(),
            is_insecure: self.insecure,
            stop: Arc::clone(&options.stop),
            notify: say,
        }
    }

    /// Refuses these flags in a run that sends nothing.
    pub fn refuse(&self) -> Result<()> {
        ensure!(
            *self == Sending::default(),
            "the flags for sending need a server's URL as the output"
        );
        Ok(())
    }

    /// Ends `chain` with what a server needs, and gives the sink. A dry run has a stage in its place.
    pub fn open(
        &self,
        to: &Address,
        is_dry_run: bool,
        projects: Projects,
        chain: &mut Chain,
        options: &Options,
    ) -> Result<Option<Delivery>> {
        let endpoint = Endpoint::new(to.clone(), self.transport(options))?;
        let limits = self.limits.as_deref().map(read_toml).transpose()?.unwrap_or_default();
        let limits = Some(limits).filter(|_| !self.no_check && !is_dry_run);
        let people = Arc::<People>::default();
        let departure = Departure {
            is_time_free: self.time_free,
            limits,
            project: self.project_rule(to, projects),
            people: Arc::clone(&people),
        };
        chain.stages.push(departure.stage());
        let rate = Rate { records: self.max_records, bytes: self.max_bytes };
        let throttle = Throttle::new(rate, Arc::clone(&options.stop));
        if is_dry_run {
            let validator = Validator(Arc::new((endpoint, throttle)));
            let mut stage = Stage::new(
                "server",
                Concurrency::Parallel,
                Arc::new(move || Box::new(validator.clone())),
            );
            stage.batch_size = NonZero::<usize>::MIN;
            chain.stages.push(stage);
            return Ok(None);
        }
        let batch_size = self.batch_size.map_or(50, NonZero::get);
        Ok(Some(Delivery::new(endpoint, batch_size, throttle, people, options.skip.clone())))
    }
}

/// Rejects the records that the server's `/debug` finds fault with.
#[derive(Clone)]
struct Validator(Arc<(Endpoint, Throttle)>);

impl Processor for Validator {
    fn process(&mut self, batch: Batch<'_>) -> sareplay_core::Result {
        let (endpoint, throttle) = &*self.0;
        for record in batch {
            let json = record.current().json();
            let verdict =
                throttle.wait(1, json.len() as u64).and_then(|()| endpoint.validate(json));
            match verdict.map_err(|error| Fatal(error.to_string()))? {
                Some(objection) => record.reject(objection),
                None => record.send(),
            }
        }
        Ok(())
    }
}

fn project_name(text: &str) -> Result<String, &'static str> {
    match is_project_name(text, &Limits::default()) {
        true => Ok(text.to_owned()),
        false => Err("give the project's English name, of letters, digits and _"),
    }
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration
        .filter(|it| !it.is_zero() && it.as_secs() <= 86_400)
        .ok_or("give a number of seconds above 0, up to 86400")
}
