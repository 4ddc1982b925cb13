//! Sets the display names of properties, through the server's web console.

use std::time::{Duration, Instant};

use sareplay_engine::Error;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::transport::{Client, failure};
use super::{Address, Transport};
use crate::throttle::sleep_until;

/// What was imported takes a while to be listed. The pauses come to a little over four minutes.
const PAUSES: [u64; 12] = [1, 2, 4, 8, 15, 30, 30, 30, 30, 30, 30, 60];

/// A session with the console, in one project.
pub struct Console {
    client: Client,
    address: Address,
    project: String,
    token: String,
}

/// Pairs of a property's name and its display name.
pub type Naming<'a> = &'a [(&'a str, &'a str)];

#[derive(Deserialize)]
struct Listed {
    name: String,
    id: u64,
}

impl Console {
    /// Logs in.
    pub fn open(
        address: Address,
        project: String,
        (username, password): (&str, &str),
        transport: Transport,
    ) -> Result<Console, Error> {
        #[derive(Deserialize)]
        struct Session {
            token: String,
        }
        let console =
            Console { client: Client::new(transport)?, address, project, token: String::new() };
        let login = json!({"username": username, "password": password});
        let Session { token } = console.parse(&console.call("auth/login", &[], Some(&login))?)?;
        Ok(Console { token, ..console })
    }

    /// Names properties of users.
    pub fn name_user_properties(&self, naming: Naming<'_>) -> Result<(), Error> {
        let path = "property/user/properties";
        let list =
            || self.parse(&self.call(path, &[("show_all", "true"), ("cache", "false")], None)?);
        let body = json!({"property": self.named(naming, list)?});
        self.call(path, &[], Some(&body)).map(drop)
    }

    /// Names properties of one event.
    pub fn name_event_properties(&self, event: &str, naming: Naming<'_>) -> Result<(), Error> {
        #[derive(Deserialize)]
        struct Properties {
            event: Vec<Listed>,
        }
        let fresh = |path: &str| self.call(path, &[("cache", "false")], None);
        let id = self.ids(&[event], || self.parse(&fresh("events/all")?))?[0];
        let list =
            || Ok(self.parse::<Properties>(&fresh(&format!("event/{id}/properties"))?)?.event);
        let body = json!({"event_id": id, "property": self.named(naming, list)?});
        self.call(&format!("event/{id}/meta"), &[], Some(&body)).map(drop)
    }

    fn named(
        &self,
        naming: Naming<'_>,
        list: impl Fn() -> Result<Vec<Listed>, Error>,
    ) -> Result<Vec<serde_json::Value>, Error> {
        let ids = self.ids(&Vec::from_iter(naming.iter().map(|&(name, _)| name)), list)?;
        let entry =
            |(id, (_, cname)): (u64, &(&str, &str))| json!({"property_id": id, "cname": cname});
        Ok(ids.into_iter().zip(naming).map(entry).collect())
    }

    /// Waits until `list` has all the `names`.
    fn ids(
        &self,
        names: &[&str],
        list: impl Fn() -> Result<Vec<Listed>, Error>,
    ) -> Result<Vec<u64>, Error> {
        let mut pauses = PAUSES.into_iter().map(Duration::from_secs);
        loop {
            let listed = list()?;
            let id = |&name| listed.iter().find(|it| it.name == name).map(|it| it.id).ok_or(name);
            let why = match names.iter().map(id).collect::<Result<_, &str>>() {
                Ok(ids) => return Ok(ids),
                Err(absent) => format!("the console does not list `{absent}` yet"),
            };
            let pause = pauses.next().ok_or_else(|| failure(&self.address, &why))?;
            (self.client.transport.notify)(&format!("{why}; looking again in {pause:?}"));
            sleep_until(Instant::now() + pause, &self.client.transport.stop)?;
        }
    }

    fn call(
        &self,
        path: &str,
        query: &[(&str, &str)],
        body: Option<&serde_json::Value>,
    ) -> Result<String, Error> {
        let mut to = self.address.clone();
        to.0.set_path(&format!("{}/api/{path}", self.address.0.path().trim_end_matches('/')));
        to.0.query_pairs_mut().clear().extend_pairs(query).append_pair("project", &self.project);
        let (url, token) = (to.0.as_str(), "sensorsdata-token");
        let reply = self.client.exchange(&to, |agent| match body {
            Some(body) => (agent.post(url).header(token, &self.token))
                .content_type("application/json")
                .send(body.to_string()),
            None => agent.get(url).header(token, &self.token).call(),
        })?;
        match reply.status {
            _ if reply.is_success() => Ok(reply.text),
            // The body is left out, since it may quote the login.
            401 | 403 => {
                Err(failure(&to, "the console refused the login; check --username and --password"))
            }
            status => Err(failure(
                &to,
                format!("the console answered {status}; it may not have this API"),
            )),
        }
    }

    fn parse<T: DeserializeOwned>(&self, text: &str) -> Result<T, Error> {
        serde_json::from_str(text).map_err(|error| {
            failure(&self.address, format!("the console's reply is not understood: {error}"))
        })
    }
}
