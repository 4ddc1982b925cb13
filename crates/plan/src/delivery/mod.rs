//! The outputs that are servers.

mod display_names;
mod forward;
mod load;

use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use sareplay_core::{Batch, Fatal, Processor};
use sareplay_engine::{Chain, Conflict, Error, Sinks, Stage};
use sareplay_processors::{DeliverStage, ProjectRule};
use sareplay_report::load::Traffic;
use sareplay_report::text::size;
use sareplay_sensors::{Limits, People, is_project_name};
use sareplay_writer::{
    Address, Delivery, Endpoint, Keeping, LoadTest, Rate, Taken, Throttle, Timetable, Transport,
    Unsynced,
};

use self::display_names::Namer;
use self::forward::Forwarders;
use crate::monitor::Monitor;
use crate::source::{Facts, Opened};
use crate::{Outcome, Output, Projects, Replay, Sending};

/// A process may usually have 1,024 files open.
const LOAD_CONNECTIONS: usize = 900;

/// All the servers of a run, of which there may be none.
#[derive(Default)]
pub struct Servers {
    addresses: Vec<Address>,
    people: Arc<People>,
    deliveries: Vec<Delivery>,
    namer: Option<Namer>,
    /// In place of the deliveries, if the run is a receiver with a file.
    forwarders: Option<Forwarders>,
    /// In place of them, if it is a load test.
    timetable: Option<Arc<Timetable>>,
    load_test: Option<LoadTest>,
    monitor: Monitor,
    /// Whether a checkpoint keeps the count of requests, which a forwarder leaves to its receiver.
    keeps_traffic: bool,
}

impl Servers {
    /// Ends `chain` with the stages that the servers of `plan` need. No request is made yet.
    pub fn new(plan: &Replay, facts: &Facts, chain: &mut Chain) -> Result<Servers, Error> {
        let urls = plan.outputs.iter().filter_map(Output::url);
        let addresses: Result<_, String> = urls.map(str::parse).collect();
        let mut servers =
            Servers { addresses: addresses.map_err(Error::setting)?, ..Servers::default() };
        if servers.addresses.is_empty() {
            return Ok(servers);
        }
        let sending = &plan.sending;
        (servers.monitor, servers.keeps_traffic) = (plan.monitor.clone(), !plan.is_forwarder);
        servers.forwarders = forward::buffer_of(plan).map(|_| Forwarders::default());
        let is_delivered_here = servers.forwarders.is_none() && plan.load.is_none();
        let mut last = DeliverStage {
            is_time_free: sending.time_free || facts.rows.as_ref().is_some_and(|it| it.is_history),
            limits: (sending.check && (!sending.dry_run || plan.tracking.is_some()))
                .then(|| plan.limits.clone()),
            plan: plan.tracking.clone(),
            project: servers.project_rule(sending, facts)?,
            people: is_delivered_here.then(|| Arc::clone(&servers.people)),
        };
        let Some(test) = &plan.load else {
            chain.stages.push(last.stage());
            return servers.with_validators(plan, facts, chain);
        };
        if servers.addresses[0].project().is_none_or(|name| name.is_empty()) {
            let why = "stores its records for good, so its URL must name a project that is meant \
                       for them, as in ?project=loadtest";
            return Err(Conflict::LoadTest { why }.into());
        }
        last.limits = last.limits.map(load::with_any_time);
        let timetable = Timetable::new(test.rate, plan.pace.unwrap_or(1.0), test.duration);
        chain.stages.extend((!test.all_types).then(load::track_only));
        chain.stages.extend([last.stage(), timetable.stage()]);
        servers.timetable = Some(timetable);
        Ok(servers)
    }

    /// In a dry run, ends `chain` with a stage for each server.
    fn with_validators(
        self,
        plan: &Replay,
        facts: &Facts,
        chain: &mut Chain,
    ) -> Result<Servers, Error> {
        for address in self.addresses.iter().filter(|_| plan.sending.dry_run) {
            let endpoint = Endpoint::new(address.clone(), transport(plan, facts))?;
            let mut stage =
                Stage::parallel("server", Validator(Arc::new((endpoint, throttle(plan)))));
            stage.batch_size = NonZero::<usize>::MIN;
            *chain = std::mem::take(chain).stage(stage);
        }
        Ok(self)
    }

    /// Has the input of a load test last as long as the test.
    pub fn loop_input(&self, opened: Opened, plan: &Replay) -> Result<Opened, Error> {
        let Some((timetable, test)) = self.timetable.clone().zip(plan.load.as_ref()) else {
            return Ok(opened);
        };
        let stop = Arc::clone(&plan.stop);
        let is_over = move || timetable.is_over() || stop.load(Ordering::Relaxed);
        opened.in_laps(test.duration.is_some(), is_over)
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
            if facts.rows.as_ref().is_some_and(|rows| rows.greets_server) {
                let uncounted = Transport { meter: Default::default(), ..transport(plan, facts) };
                Endpoint::new(address.clone(), uncounted)?.check_ready()?;
            }
            let endpoint = Endpoint::new(address.clone(), transport(plan, facts))?;
            let size = plan.sending.batch_size.get();
            if let Some((timetable, test)) = self.timetable.clone().zip(plan.load.as_ref()) {
                let on_second = test.on_second.clone().unwrap_or(Arc::new(|_| {}));
                let stop = Arc::clone(&plan.stop);
                self.load_test = Some(LoadTest::start(endpoint, timetable, size, stop, on_second));
                return Ok(());
            } else if !plan.sending.dry_run && self.forwarders.is_none() {
                let people = Arc::clone(&self.people);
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

    /// Is called once a receiver's files are open, and as its checkpoint has them.
    pub fn start_forwarding(
        &mut self,
        plan: &Replay,
        unsynced: Option<&Unsynced>,
    ) -> Result<(), Error> {
        match (&mut self.forwarders, forward::buffer_of(plan), unsynced) {
            (Some(forwarders), Some(buffer), Some(unsynced)) => {
                forwarders.start(plan, buffer, unsynced)
            }
            _ => Ok(()),
        }
    }

    pub fn add_sinks<'a>(&'a mut self, sinks: &mut Sinks<'a>) {
        if let Some(load_test) = &mut self.load_test {
            sinks.push("load test", load_test);
        }
        if let Some(forwarders) = &mut self.forwarders {
            sinks.push("forwarders", forwarders);
        }
        for (number, delivery) in (1..).zip(&mut self.deliveries) {
            sinks.push(format!("server {number}"), delivery);
        }
        if self.keeps_traffic {
            sinks.push("traffic", &mut self.monitor.traffic);
        }
        if let Some(namer) = &mut self.namer {
            sinks.push("display names", namer);
        }
    }

    /// What each has acknowledged.
    pub fn taken(&self) -> Vec<(String, &Taken)> {
        self.names().into_iter().zip(self.deliveries.iter().map(Delivery::taken)).collect()
    }

    /// Waits for the requests that are under way, to every server even if one has failed.
    pub fn land(&mut self) -> Result<(), Error> {
        self.deliveries.iter_mut().map(Delivery::land).fold(Ok(()), Result::and)
    }

    /// The requests so far, if there are servers.
    pub fn traffic(&self) -> Option<Traffic> {
        (!self.addresses.is_empty()).then(|| self.monitor.traffic.read())
    }

    /// Waits for the last requests of a run that has ended, and tells `outcome` of them all.
    pub fn conclude(&mut self, outcome: &mut Outcome) -> Result<(), Error> {
        if let Some(load_test) = self.load_test.take() {
            return load::conclude(load_test.finish(), outcome);
        }
        if let Some(forwarders) = &mut self.forwarders {
            forwarders.finish(&self.monitor);
            if let (bytes @ 1.., _) = self.monitor.behind() {
                let rest = size(bytes);
                outcome
                    .remarks
                    .push(format!("{rest} are not delivered yet; the next start sends them"));
            }
        }
        outcome.traffic = self.traffic();
        Ok(())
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
    let usual = match plan.load {
        Some(_) => LOAD_CONNECTIONS,
        None => of_job.map_or(4, NonZero::get).min(256) as usize,
    };
    Transport {
        timeout,
        retries: retries.unwrap_or(if plan.input.follows { u32::MAX } else { 8 }),
        connections: connections.map_or(usual, |count| count.get().into()),
        ca_file: ca_file.clone(),
        is_insecure: insecure,
        stop: Arc::clone(&plan.stop),
        is_live: plan.input.is_live(),
        notify: Arc::clone(&plan.on_notice),
        meter: plan.monitor.traffic.clone(),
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
