use sareplay_engine::Error;

use super::body::Encoder;
use super::transport::{Client, failure};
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
        let (form, url) = (Encoder::default().form("data", record), self.debug.0.as_str());
        let reply = self.client.exchange(&self.debug, |agent| {
            agent.post(url).header("Dry-Run", "true").content_type(FORM).send(&form)
        })?;
        match reply.status {
            _ if reply.is_success() => Ok(None),
            400 => Ok(Some(reply.to_string())),
            _ => Err(failure(&self.debug, reply)),
        }
    }

    pub(super) fn post(&self, form: &str) -> Result<(), Error> {
        let url = self.address.0.as_str();
        match self
            .client
            .exchange(&self.address, |agent| agent.post(url).content_type(FORM).send(form))?
        {
            reply if reply.is_success() => Ok(()),
            reply => Err(failure(&self.address, reply)),
        }
    }
}
