//! Requests, with their time limits, retries and trust.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};
use std::{fmt, io};

use sareplay_engine::Error;
use ureq::http::Response;
use ureq::tls::{PemItem, RootCerts, TlsConfig};
use ureq::unversioned::transport::DefaultConnector;
use ureq::{Agent, Body};
use url::Url;

use super::resolver::Remembering;
use crate::throttle::sleep_until;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// The URL of a server. It displays without its token or password.
#[derive(Clone, Eq, PartialEq)]
pub struct Address(pub(super) Url);

impl Address {
    /// Whether `text` is meant as a URL and not as a file.
    pub fn is_meant(text: &str) -> bool {
        let scheme = text.trim_start().split_once("://").map(|(scheme, _)| scheme);
        scheme.is_some_and(|scheme| scheme.bytes().all(|byte| byte.is_ascii_alphanumeric()))
    }

    /// The `project` in the query.
    pub fn project(&self) -> Option<String> {
        self.0.query_pairs().find(|(key, _)| key == "project").map(|(_, value)| value.into_owned())
    }
}

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Address, String> {
        match Url::parse(text) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(Address(url)),
            Ok(_) => Err("the address of a server starts with http:// or https://".to_owned()),
            Err(error) => Err(format!(
                "the address of the server is not a URL ({error}); \
                 it looks like http://HOST:8106/sa?project=NAME"
            )),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", self.0.origin().ascii_serialization(), self.0.path())?;
        self.project().map_or(Ok(()), |project| write!(out, "?project={project}"))
    }
}

/// How to make requests.
#[derive(Clone)]
pub struct Transport {
    /// The longest that one request may take.
    pub timeout: Duration,
    /// How often a request is made again before the run stops.
    pub retries: u32,
    /// How many requests may be under way at once.
    pub connections: usize,
    /// The certificates to trust, in place of the public ones.
    pub ca_file: Option<PathBuf>,
    /// Whether to trust any certificate.
    pub is_insecure: bool,
    /// Ends a wait.
    pub stop: Arc<AtomicBool>,
    /// Is told of each retry.
    pub notify: fn(&str),
}

pub(super) struct Client {
    pub agent: Agent,
    pub transport: Transport,
}

pub(super) struct Reply {
    pub status: u16,
    pub text: String,
}

impl fmt::Display for Reply {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cure = match self.status {
            300..400 => " (redirects are not followed; give the final address)",
            404 | 405 => " (check the path, which is usually /sa)",
            413 => " (lower --batch-size)",
            _ => "",
        };
        let text = Vec::from_iter(self.text.split_whitespace()).join(" ");
        write!(
            out,
            "the server answered {}{cure}",
            format!("{} {text:.300}", self.status).trim_end()
        )
    }
}

impl Client {
    pub fn new(transport: Transport) -> Result<Client, Error> {
        let roots = match &transport.ca_file {
            Some(path) => read_roots(path).map_err(|cause| Error::read(path.display(), cause))?,
            None => RootCerts::WebPki,
        };
        let tls =
            TlsConfig::builder().root_certs(roots).disable_verification(transport.is_insecure);
        // Records go only to the address that was named: not to a proxy, nor where it redirects.
        let config = Agent::config_builder()
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .user_agent(concat!("sareplay/", env!("CARGO_PKG_VERSION")))
            .max_idle_connections(transport.connections)
            .max_idle_connections_per_host(transport.connections)
            .timeout_global(Some(transport.timeout))
            .tls_config(tls.build());
        let agent =
            Agent::with_parts(config.build(), DefaultConnector::default(), Remembering::default());
        Ok(Client { agent, transport })
    }

    /// Makes a request until it gets a reply that trying again would not change.
    pub fn exchange(
        &self,
        to: &Address,
        request: impl Fn(&Agent) -> Result<Response<Body>, ureq::Error>,
    ) -> Result<Reply, Error> {
        let (mut pause, mut tries) = (FIRST_PAUSE, 1);
        loop {
            let why = match request(&self.agent).map(|response| read(response, to)) {
                Ok(reply) if !matches!(reply.status, 408 | 429 | 500..) => return Ok(reply),
                Ok(reply) => reply.to_string(),
                Err(error) => match tls_error(&error) {
                    Some(error) => return Err(failure(to, untrusted(error))),
                    None => error.to_string(),
                },
            };
            if tries > self.transport.retries {
                return Err(failure(to, format!("{why} (tries: {tries})")));
            }
            (self.transport.notify)(&format!("{to}: {why}; trying again in {pause:?}"));
            sleep_until(Instant::now() + pause, &self.transport.stop)?;
            (pause, tries) = (LONGEST_PAUSE.min(pause * 2), tries + 1);
        }
    }
}

pub(super) fn failure(to: &Address, why: impl ToString) -> Error {
    Error::write(format!("to {to}"), io::Error::other(why.to_string()))
}

/// The status is the acknowledgement, so a body that breaks off must not cause a second sending.
fn read(mut response: Response<Body>, from: &Address) -> Reply {
    let mut text = response.body_mut().read_to_string().unwrap_or_default();
    // An error page may quote the request.
    let tokens = from.0.query_pairs().filter(|(key, token)| key == "token" && !token.is_empty());
    for (_, token) in tokens.filter(|_| response.status() != 200) {
        text = text.replace(&*token, "***");
    }
    Reply { status: response.status().as_u16(), text }
}

fn tls_error(error: &ureq::Error) -> Option<&rustls::Error> {
    match error {
        ureq::Error::Rustls(error) => Some(error),
        ureq::Error::Io(error) => error.get_ref()?.downcast_ref(),
        _ => None,
    }
}

fn untrusted(error: &rustls::Error) -> String {
    match error {
        rustls::Error::InvalidCertificate(_) => {
            format!("{error}; if your own authority signed it, name that with --ca-file")
        }
        _ => format!("{error}; check that the server speaks TLS on this port"),
    }
}

fn read_roots(path: &std::path::Path) -> io::Result<RootCerts> {
    let mut roots = Vec::new();
    for item in ureq::tls::parse_pem(&std::fs::read(path)?) {
        if let PemItem::Certificate(root) = item.map_err(io::Error::other)? {
            roots.push(root);
        }
    }
    match roots.is_empty() {
        true => Err(io::Error::other("it holds no certificate in PEM form")),
        false => Ok(roots.into()),
    }
}
