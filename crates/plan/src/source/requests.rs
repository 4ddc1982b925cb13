//! The requests that SDKs send.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use sareplay_core::Chunk;
use sareplay_engine::{Error, Options, Sink, Sinks, State, from_state, to_state};
use sareplay_reader::receiver::{Listener, Replies, Server, Settings};
use sareplay_sensors::request::Refusal;
use sareplay_writer::Unsynced;

use super::{Facts, Nature, Opened};
use crate::Replay;
use crate::notices::Notices;

/// What a run shares with the server that is its source.
pub struct Receiver {
    replies: Replies,
    refusals: Refusals,
    unsynced: Unsynced,
    /// Dropping it waits for the last answers, so it comes last.
    _server: Server,
}

pub fn open(
    address: &str,
    token: Option<String>,
    plan: &Replay,
    options: &Options,
) -> Result<Opened, Error> {
    let failed = |cause| Error::setting(format!("cannot listen on {address}: {cause}"));
    let listener = Listener::bind(address).map_err(failed)?;
    let bound = listener.address().map_err(failed)?;
    let (unsynced, refusals) = (Unsynced::default(), Refusals::default());

    let (counted, notify) = (refusals.clone(), Arc::clone(&plan.on_notice));
    // The reason is left out, since that of a debug request may quote its record.
    let on_refusal = Box::new(move |Refusal { status, code, .. }: &Refusal, peer: IpAddr| {
        let describe =
            || format!("refused a request from {}: {status} {code}", peer.to_canonical());
        counted.by_status().entry(*status).or_default().add(&notify, describe);
    });
    let (monitor, metrics) = (plan.monitor.clone(), plan.monitor.metrics());
    let on_answer = Box::new(move |status| monitor.count_answer(status));
    let settings = Settings { token, limits: plan.limits.clone(), on_refusal, on_answer, metrics };
    let written = unsynced.clone();
    let started = listener.start(settings, Box::new(move || written.sync()), options);
    let (_server, inbox, replies) = started.map_err(failed)?;
    (plan.on_notice)(&format!("listening on http://{bound}/sa"));

    let title = "what was received".to_owned();
    let facts = Facts { title, nature: Nature::Requests, ..Facts::default() };
    let receiver = Some(Receiver { replies, refusals, unsynced, _server });
    Ok(Opened { receiver, ..Opened::of(Box::new(inbox), facts) })
}

impl Receiver {
    /// The files to sync before a request is answered.
    pub fn unsynced(&self) -> &Unsynced {
        &self.unsynced
    }

    /// Adds the sink that answers, which must come after all that write.
    pub fn add_sinks<'a>(&'a mut self, sinks: &mut Sinks<'a>) {
        sinks.push("refused requests", &mut self.refusals);
        sinks.push("replies", &mut self.replies);
    }

    /// Stops the server. Gives how many requests it has not taken, by the status that they got.
    pub fn finish(self) -> BTreeMap<u16, u64> {
        let refusals = self.refusals.clone();
        drop(self);
        refusals.counts()
    }
}

/// The requests that were not taken, by the status that they got.
#[derive(Clone, Default)]
struct Refusals(Arc<Mutex<BTreeMap<u16, Notices>>>);

impl Refusals {
    fn by_status(&self) -> MutexGuard<'_, BTreeMap<u16, Notices>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn counts(&self) -> BTreeMap<u16, u64> {
        self.by_status().iter().map(|(&status, notices)| (status, notices.count)).collect()
    }
}

/// It is a sink only so that a checkpoint keeps it.
impl Sink for Refusals {
    type Part = ();

    fn restore(&mut self, state: &[u8]) -> Result<(), Error> {
        for (status, count) in from_state::<BTreeMap<u16, u64>>(state)? {
            self.by_status().entry(status).or_default().count += count;
        }
        Ok(())
    }

    fn commit(&mut self, _: &Chunk, (): &mut ()) -> Result<(), Error> {
        Ok(())
    }

    fn save(&mut self) -> Result<State, Error> {
        Ok(to_state(&self.counts()))
    }
}
