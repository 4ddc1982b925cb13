use std::time::Duration;

use sareplay_engine::Error;
use ureq::http::Response;
use ureq::{Agent, Body};

use super::body::Encoder;
use super::transport::{Client, Reply, failure, read};
use super::{Address, Transport};

const FORM: &str = "application/x-www-form-urlencoded";
const READY: &str = "Sensors Analytics is ready to receive your data!";

/// A server's address for receiving, and the `/debug` address beside it.
pub struct Endpoint {
    pub(super) client: Client,
    address: Address,
    debug: Address,
}

impl Endpoint {
    /// Makes no request yet.
    pub fn new(address: Address, transport: Transport) -> Result<Endpoint, Error> {
        let mut debug = address.clone();
        if let Ok(mut segments) = debug.0.path_segments_mut() {
            segments.pop_if_empty().pop().push("debug");
        }
        Ok(Endpoint { client: Client::new(transport)?, address, debug })
    }

    /// Asks whether this is a Sensors Data server, since any web server may answer 200.
    pub fn check_ready(&self) -> Result<(), Error> {
        let debug = &self.debug;
        let reply = self.client.exchange(debug, |agent| agent.get(debug.0.as_str()).call())?;
        if reply.status == 200 && reply.text.trim() == READY {
            Ok(())
        } else {
            Err(failure(debug, format!("{reply}, and not \"{READY}\"; check the address")))
        }
    }

    /// Has the server judge `record` and store nothing. Gives what it finds wrong.
    pub fn validate(&self, record: &str) -> Result<Option<String>, Error> {
        let (form, url) = (Encoder::default().single(record), self.debug.0.as_str());
        let reply = self.client.exchange(&self.debug, |agent| {
            agent.post(url).header("Dry-Run", "true").content_type(FORM).send(&form)
        })?;
        match reply.status {
            _ if reply.is_success() => Ok(None),
            400 => Ok(Some(reply.to_string())),
            _ => Err(failure(&self.debug, reply)),
        }
    }

    /// Posts `form` until the server has it. Says how long retries have delayed that.
    pub(super) fn post(&self, form: &str) -> Result<Duration, Error> {
        match self.client.exchange(&self.address, |agent| self.send(agent, form))? {
            reply if reply.is_success() => Ok(reply.delay),
            reply => Err(failure(&self.address, reply)),
        }
    }

    pub(super) fn post_once(&self, agent: &Agent, form: &str) -> Result<Reply, ureq::Error> {
        self.send(agent, form).map(|response| read(response, &self.address))
    }

    fn send(&self, agent: &Agent, form: &str) -> Result<Response<Body>, ureq::Error> {
        agent.post(self.address.0.as_str()).content_type(FORM).send(form)
    }
}
