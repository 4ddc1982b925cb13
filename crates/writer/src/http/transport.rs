//! Requests, with their time limits, retries and trust.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{fmt, io};

use backon::{BackoffBuilder, ExponentialBuilder};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use sareplay_engine::{Error, Notify};
use sareplay_report::load::{NO_ANSWER, TIMEOUT};
use ureq::http::{HeaderMap, Response};
use ureq::tls::{PemItem, RootCerts, TlsConfig};
use ureq::unversioned::transport::DefaultConnector;
use ureq::{Agent, Body};
use url::Url;

use super::resolver::Remembering;
use crate::TrafficMeter;
use crate::throttle::sleep_until;

/// Each pause is up to twice this by chance, so that the senders which failed together do not come
/// back together.
const FIRST_PAUSE: Duration = Duration::from_millis(15);
/// The first pause is short, so that a lone failure hardly slows its connection.
const GROWTH: f32 = 3.0;
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
/// A server that asks for more is down, and the run is better resumed later.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(3600);
/// A load test may have hundreds of connections. The head of an answer must fit.
const BUFFER_LEN: usize = 32 << 10;

/// The URL of a server. It displays without its token or password.
#[derive(Clone, Eq, PartialEq)]
pub struct Address(pub(super) Url);

impl Address {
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
    /// Ends a wait, and keeps further requests from being made.
    pub stop: Arc<AtomicBool>,
    /// Whether a stop is the run's normal end, so that what has been read is still sent.
    pub is_live: bool,
    /// Is told of each retry.
    pub notify: Notify,
    /// Counts the requests.
    pub meter: TrafficMeter,
}

pub(super) struct Client {
    agent: Agent,
    resolver: Remembering,
    pub transport: Transport,
    /// Until when the server has asked to be left alone, on all connections.
    quiet_until: Mutex<Instant>,
}

pub(super) struct Reply {
    pub status: u16,
    pub text: String,
    retry_after: Option<Duration>,
    /// How long the tries before this one took, with their pauses.
    pub delay: Duration,
}

impl Reply {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }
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
            .input_buffer_size(BUFFER_LEN)
            .output_buffer_size(BUFFER_LEN)
            .timeout_global(Some(transport.timeout))
            .tls_config(tls.build());
        let resolver = Remembering::default();
        let agent =
            Agent::with_parts(config.build(), DefaultConnector::default(), resolver.clone());
        Ok(Client { agent, resolver, transport, quiet_until: Mutex::new(Instant::now()) })
    }

    /// An agent with these settings, and a connection of its own.
    pub fn new_agent(&self) -> Agent {
        let config = self.agent.config().clone();
        Agent::with_parts(config, DefaultConnector::default(), self.resolver.clone())
    }

    /// Makes a request until it gets a reply that trying again would not change.
    pub fn exchange(
        &self,
        to: &Address,
        request: impl Fn(&Agent) -> Result<Response<Body>, ureq::Error>,
    ) -> Result<Reply, Error> {
        let retries = self.transport.retries;
        let mut pauses = ExponentialBuilder::new()
            .with_min_delay(FIRST_PAUSE)
            .with_factor(GROWTH)
            .with_max_delay(LONGEST_PAUSE)
            .with_max_times(retries as usize)
            .with_jitter()
            .build();
        let (first_started, mut is_retry) = (Instant::now(), false);
        loop {
            let quiet_until = *self.quiet_until();
            sleep_until(quiet_until, &self.transport.stop)?;
            let started = Instant::now();
            let result = request(&self.agent).map(|response| read(response, to));
            let was_retry = std::mem::replace(&mut is_retry, true);
            self.transport.meter.add(&status_of(&result), was_retry, started);
            let (why, asked) = match result {
                Ok(reply) if !matches!(reply.status, 408 | 429 | 500..) => {
                    let delay = if was_retry { first_started.elapsed() } else { Duration::ZERO };
                    return Ok(Reply { delay, ..reply });
                }
                Ok(reply) => (reply.to_string(), reply.retry_after.unwrap_or_default()),
                Err(error) => match tls_error(&error) {
                    Some(error) => return Err(failure(to, untrusted(error))),
                    None => (error.to_string(), Duration::ZERO),
                },
            };
            if asked > LONGEST_RETRY_AFTER {
                return Err(failure(to, format!("{why}, and asks for a wait of {asked:.0?}")));
            }
            let Some(pause) = pauses.next().map(|pause| asked + pause) else {
                return Err(failure(to, format!("{why} (tries: {})", u64::from(retries) + 1)));
            };
            self.keep_quiet_for(asked);
            (self.transport.notify)(&format!("{to}: {why}; trying again in {pause:.2?}"));
            sleep_until(Instant::now() + pause, &self.transport.stop)?;
        }
    }

    fn keep_quiet_for(&self, time: Duration) {
        let mut until = self.quiet_until();
        *until = until.max(Instant::now() + time);
    }

    fn quiet_until(&self) -> MutexGuard<'_, Instant> {
        self.quiet_until.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What a summary calls the `result` of a request.
pub(super) fn status_of(result: &Result<Reply, ureq::Error>) -> String {
    match result {
        Ok(reply) => reply.status.to_string(),
        Err(ureq::Error::Timeout(_)) => TIMEOUT.to_owned(),
        Err(_) => NO_ANSWER.to_owned(),
    }
}

/// Why a request has failed, in words for the user.
pub(super) fn describe(error: &ureq::Error) -> String {
    tls_error(error).map_or_else(|| error.to_string(), untrusted)
}

pub(super) fn failure(to: &Address, why: impl ToString) -> Error {
    Error::write(format!("to {to}"), io::Error::other(why.to_string()))
}

/// The status is the acknowledgement, so a body that breaks off must not cause a second sending.
pub(super) fn read(mut response: Response<Body>, from: &Address) -> Reply {
    let mut text = response.body_mut().read_to_string().unwrap_or_default();
    // An error page may quote the request.
    let tokens = from.0.query_pairs().filter(|(key, token)| key == "token" && !token.is_empty());
    for (_, token) in tokens.filter(|_| !response.status().is_success()) {
        text = text.replace(&*token, "***");
    }
    let (status, retry_after) = (response.status().as_u16(), retry_after(response.headers()));
    Reply { status, text, retry_after, delay: Duration::ZERO }
}

/// The header is a number of seconds, or a date on the server's own clock.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name| Some(headers.get(name)?.to_str().ok()?.trim());
    let date = |name| DateTimeParser::new().parse_timestamp(text(name)?).ok();
    if let Ok(seconds) = text("retry-after")?.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    date("retry-after")?.duration_since(date("date").unwrap_or_else(Timestamp::now)).try_into().ok()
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
    if roots.is_empty() {
        Err(io::Error::other("it holds no certificate in PEM form"))
    } else {
        Ok(roots.into())
    }
}
