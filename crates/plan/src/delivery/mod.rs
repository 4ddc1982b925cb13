//! The outputs that are servers.

mod display_names;

use std::num::NonZero;
use std::sync::Arc;

use sareplay_core::{Batch, Fatal, Processor};
use sareplay_engine::{Chain, Error, Sinks, Stage};
use sareplay_processors::{DeliverStage, ProjectRule};
use sareplay_sensors::{Limits, People, is_project_name};
use sareplay_writer::{Address, Delivery, Endpoint, Keeping, Rate, Taken, Throttle, Transport};

use self::display_names::Namer;
use crate::source::Facts;
use crate::{Output, Projects, Replay, Sending};

/// All the servers of a run, of which there may be none.
#[derive(Default)]
pub struct Servers {
    addresses: Vec<Address>,
    people: Arc<People>,
    deliveries: Vec<Delivery>,
    namer: Option<Namer>,
}

impl Servers {
    /// Ends `chain` with the stages that the servers of `plan` need. No request is made yet.
    pub fn new(plan: &Replay, facts: &Facts, chain: &mut Chain) -> Result<Servers, Error> {
        let urls = plan.outputs.iter().filter_map(Output::url);
        let addresses: Result<_, String> = urls.map(str::parse).collect();
        let servers =
            Servers { addresses: addresses.map_err(Error::setting)?, ..Servers::default() };
        if servers.addresses.is_empty() {
            return Ok(servers);
        }
        let sending = &plan.sending;
        let last = DeliverStage {
            is_time_free: sending.time_free || facts.rows.as_ref().is_some_and(|it| it.is_history),
            limits: (sending.check && (!sending.dry_run || plan.tracking.is_some()))
                .then(|| plan.limits.clone()),
            plan: plan.tracking.clone(),
            project: servers.project_rule(sending, facts)?,
            people: Arc::clone(&servers.people),
        };
        chain.stages.push(last.stage());
        for address in servers.addresses.iter().filter(|_| sending.dry_run) {
            let endpoint = Endpoint::new(address.clone(), transport(plan, facts))?;
            let mut stage =
                Stage::parallel("server", Validator(Arc::new((endpoint, throttle(plan)))));
            stage.batch_size = NonZero::<usize>::MIN;
            *chain = std::mem::take(chain).stage(stage);
        }
        Ok(servers)
    }

    /// Their addresses, without any secret.
    pub fn names(&self) -> Vec<String> {
        self.addresses.iter().map(ToString::to_string).collect()
    }

    /// Readies the deliveries. `keeping` gives what each has of a checkpoint.
    pub fn connect(
        &mut self,
        plan: &Replay,
        facts: &Facts,
        keeping: impl Fn(usize) -> Option<Keeping>,
    ) -> Result<(), Error> {
        for (index, address) in self.addresses.iter().enumerate() {
            let endpoint = Endpoint::new(address.clone(), transport(plan, facts))?;
            if facts.rows.as_ref().is_some_and(|rows| rows.greets_server) {
                endpoint.check_ready()?;
            }
            if !plan.sending.dry_run {
                let (size, people) = (plan.sending.batch_size.get(), Arc::clone(&self.people));
                self.deliveries.push(Delivery::new(
                    endpoint,
                    size,
                    throttle(plan),
                    people,
                    keeping(index),
                ));
            }
        }
        let Some(wanted) = facts.rows.as_ref().and_then(|rows| rows.display_names.clone()) else {
            return Ok(());
        };
        match self.addresses.first().filter(|_| !plan.sending.dry_run) {
            Some(address) => {
                let project = facts.named_project.clone().or(address.project());
                self.namer = Some(Namer::new(wanted, project, transport(plan, facts))?);
            }
            None => {
                (plan.on_notice)("--add_cname is left out, since no server stores these records")
            }
        }
        Ok(())
    }

    pub fn add_sinks<'a>(&'a mut self, sinks: &mut Sinks<'a>) {
        for (number, delivery) in (1..).zip(&mut self.deliveries) {
            sinks.push(format!("server {number}"), delivery);
        }
        if let Some(namer) = &mut self.namer {
            sinks.push("display names", namer);
        }
    }

    /// What each has acknowledged.
    pub fn taken(&mut self) -> Vec<(String, &Taken)> {
        self.names().into_iter().zip(self.deliveries.iter_mut().map(Delivery::taken)).collect()
    }

    /// Sets the display names, once the server has all the records.
    pub fn finish(self) -> Result<(), Error> {
        self.namer.map_or(Ok(()), Namer::finish)
    }

    fn project_rule(&self, sending: &Sending, facts: &Facts) -> Result<ProjectRule, Error> {
        let of_urls =
            self.addresses.iter().filter_map(Address::project).filter(|it| !it.is_empty());
        let of_urls = Vec::from_iter(of_urls);
        Ok(match &sending.projects {
            Projects::MoveTo(name) if !is_project_name(name, &Limits::default()) => {
                let cure = "give the project's English name, of letters, digits and _";
                return Err(Error::setting(format!("--to-project: {cure}")));
            }
            Projects::MoveTo(name) => ProjectRule::MoveTo(name.clone()),
            Projects::OfUrl if !of_urls.is_empty() => {
                let (named, of_source) = (facts.named_project.clone(), facts.own_project.clone());
                ProjectRule::Expect { of_urls, named, of_source }
            }
            Projects::OfUrl | Projects::Keep => ProjectRule::Keep,
        })
    }
}

fn transport(plan: &Replay, facts: &Facts) -> Transport {
    let Sending { timeout, retries, connections, ref ca_file, insecure, .. } = plan.sending;
    let of_job = facts.rows.as_ref().and_then(|rows| rows.speed.channels);
    let connections = connections.map(NonZero::<u64>::from).or(of_job).map_or(4, NonZero::get);
    Transport {
        timeout,
        retries,
        connections: connections.min(256) as usize,
        ca_file: ca_file.clone(),
        is_insecure: insecure,
        stop: Arc::clone(&plan.stop),
        is_live: plan.input.is_live(),
        notify: Arc::clone(&plan.on_notice),
    }
}

fn throttle(plan: &Replay) -> Throttle {
    let rate = Rate { records: plan.sending.max_records, bytes: plan.sending.max_bytes };
    Throttle::new(rate, Arc::clone(&plan.stop))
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
