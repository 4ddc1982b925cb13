//! `/sa`, `/sa.gif` and `/debug`.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crossbeam_channel::Sender;
use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::http::request::Parts;
use hyper::{Method, Response, StatusCode};
use sareplay_core::{Clock, Request, Unreadable, Unwrapped};
use sareplay_sensors::percent;
use sareplay_sensors::request::{Form, MAX_INFLATED, NO_DATA, Refusal, access_log, client_address};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};
use tokio::time::{Instant, timeout, timeout_at};

use super::allowance::Allowance;
use super::inbox::{Submission, Waiter};
use super::server::Routes;
use super::{Settings, status};

const MAX_BODY: usize = 8 << 20;
/// The bytes of all the bodies and records that may be waiting at once, apart from one large request.
const BUDGET: usize = 32 << 20;
/// A request that comes to more than this waits for the large one before it.
const LARGE: usize = 1 << 20;
const STALL: Duration = Duration::from_secs(5);
const LONGEST_BODY: Duration = Duration::from_secs(60);
/// SDKs give up after a second or three, and then send again what may yet be stored.
const LONGEST_QUEUE: Duration = Duration::from_millis(800);

const READY: &str = "Sensors Analytics is ready to receive your data!";
const PIXEL: &[u8] = b"GIF89a\x01\0\x01\0\x80\0\0\0\0\0\0\0\0!\xF9\x04\x01\0\0\0\0,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";

pub struct Endpoints {
    inbox: Sender<Submission>,
    settings: Settings,
    clock: Clock,
    allowance: Allowance,
    memory: Arc<Semaphore>,
    large: Arc<Semaphore>,
}

/// A type and a body.
type Content = (&'static str, &'static [u8]);

impl Routes for Endpoints {
    async fn answer(
        &self,
        request: hyper::Request<Incoming>,
        peer: IpAddr,
    ) -> Response<Full<Bytes>> {
        if let Some(page) = status::page(request.uri().path(), &self.settings.metrics) {
            return page;
        }
        let (head, body) = request.into_parts();
        let (status, kind, content) = match self.route(&head, body, peer).await {
            Ok(_) if head.method == Method::OPTIONS => (204, "text/plain", Bytes::new()),
            Ok((kind, content)) => (200, kind, Bytes::from_static(content)),
            Err(refusal) => {
                (self.settings.on_refusal)(&refusal, peer);
                let Refusal { status, code, reason } = refusal;
                let body = serde_json::json!({"type": code, "reason": reason});
                (status, "application/json", body.to_string().into())
            }
        };
        (self.settings.on_answer)(status);
        let mut response = Response::new(Full::new(content));
        *response.status_mut() = StatusCode::from_u16(status).expect("it is a status");
        response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(kind));
        allow_browsers(&head.headers, response.headers_mut());
        response
    }

    fn note_refusal(&self, refusal: &Refusal, peer: IpAddr) {
        (self.settings.on_refusal)(refusal, peer);
        (self.settings.on_answer)(refusal.status);
    }
}

impl Endpoints {
    pub fn new(inbox: Sender<Submission>, settings: Settings, clock: Clock) -> Endpoints {
        Endpoints {
            inbox,
            settings,
            clock,
            allowance: Allowance::new(),
            memory: Semaphore::new(BUDGET).into(),
            large: Semaphore::new(1).into(),
        }
    }

    async fn route(&self, head: &Parts, body: Incoming, peer: IpAddr) -> Result<Content, Refusal> {
        let endpoint = head.uri.path().trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        let content: Content = match (endpoint, &head.method) {
            ("sa.gif", &Method::GET) => ("image/gif", PIXEL),
            ("sa" | "sa.gif", _) => ("text/plain", b""),
            // To the JS SDK, an object that is not empty is a failure.
            ("debug", _) => ("application/json", b"{}"),
            _ => return Err(Refusal::new(404, "NOT_FOUND", "send to /sa, /sa.gif or /debug")),
        };
        match head.method {
            Method::OPTIONS | Method::HEAD => return Ok(content),
            Method::GET | Method::POST => {}
            _ => return Err(Refusal::new(405, "METHOD_NOT_ALLOWED", "use GET or POST")),
        }
        let request = self.describe(head, endpoint == "debug", peer);
        if self
            .settings
            .token
            .as_ref()
            .is_some_and(|token| !is_same(token, request.token.as_deref().unwrap_or_default()))
        {
            return Err(Refusal::new(
                403,
                "INVALID_IMPORT_TOKEN",
                "the URL needs this server's token",
            ));
        }
        let mut permits = Vec::new();
        let body = self.read(body, &mut permits).await?;
        let query = head.uri.query().unwrap_or_default().as_bytes();
        let mut fields = Form::default();
        fields.add(query);
        fields.add(&body);
        if fields.is_empty() && body.is_empty() {
            return match (request.is_debug, &head.method) {
                (true, &Method::GET) => Ok(("text/plain", READY.as_bytes())),
                _ => Err(Refusal::new(400, "NO_DATA", NO_DATA)),
            };
        }
        let request = Arc::new(request);
        let unwrapped = match self.decode(&fields, body.len(), &request, &mut permits).await {
            // On a 400 some SDKs delete their data, and others send it again for ever.
            Err(Refusal { status: 400, reason, .. }) if !request.is_debug => {
                let raw = access_log::line_of(&request, head.method.as_str(), query, &body);
                let unreadable = vec![Unreadable { reason, raw }];
                Unwrapped { records: Vec::new(), unreadable, request: Some(Arc::clone(&request)) }
            }
            decoded => decoded?,
        };
        drop(body);
        if let Some(unreadable) = unwrapped.unreadable.first().filter(|_| request.is_debug) {
            return Err(Refusal::new(400, "INVALID_JSON", &unreadable.reason));
        }
        if !self.allowance.admits(&unwrapped.unreadable) {
            let reason = "too much has come that cannot be read; send it again later";
            return Err(Refusal::new(503, "TOO_MUCH_UNREADABLE", reason));
        }
        self.submit(unwrapped, permits).await.map(|()| content)
    }

    fn describe(&self, head: &Parts, is_debug: bool, peer: IpAddr) -> Request {
        let header = |name| {
            head.headers
                .get(name)
                .map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
        };
        let parameter = |key| {
            Some(
                percent::parameter(head.uri.query()?, key)?.unwrap_or_else(Into::into).into_owned(),
            )
        };
        let forwarded = header("x-forwarded-for").and_then(|list| client_address(&list));
        let mut request = Request::default();
        (request.project, request.token) = (parameter("project"), parameter("token"));
        (request.user_agent, request.cookie) = (header("user-agent"), header("cookie"));
        (request.ip, request.time) = (
            Some(forwarded.unwrap_or(peer.to_canonical()).to_string()),
            Some(self.clock.millisecond()),
        );
        // The JS SDK always sends the header, with the text of its setting.
        request.is_dry_run =
            is_debug && header("dry-run").is_some_and(|it| it.trim().eq_ignore_ascii_case("true"));
        (request.is_debug, request.is_received) = (is_debug, true);
        request
    }

    async fn read(
        &self,
        mut body: Incoming,
        permits: &mut Vec<OwnedSemaphorePermit>,
    ) -> Result<Vec<u8>, Refusal> {
        let (mut bytes, deadline) = (Vec::new(), Instant::now() + LONGEST_BODY);
        loop {
            if bytes.len() as u64 + body.size_hint().lower() > MAX_BODY as u64 {
                return Err(Refusal::too_large("the body is over 8 MB"));
            }
            let frame = timeout_at(deadline.min(Instant::now() + STALL), body.frame()).await;
            let Some(frame) =
                frame.map_err(|_| Refusal::new(408, "TIMEOUT", "the body came too slowly"))?
            else {
                return Ok(bytes);
            };
            let data = frame
                .map_err(|why| Refusal::new(400, "INVALID_BODY", why))?
                .into_data()
                .unwrap_or_default();
            self.reserve(data.len(), permits)?;
            bytes.extend_from_slice(&data);
        }
    }

    async fn decode(
        &self,
        fields: &Form<'_>,
        len: usize,
        request: &Arc<Request>,
        permits: &mut Vec<OwnedSemaphorePermit>,
    ) -> Result<Unwrapped, Refusal> {
        if fields.is_empty() {
            return Err(Refusal::new(400, "NO_DATA", NO_DATA));
        }
        let decode = |most| fields.decode(Arc::clone(request), &self.settings.limits, most);
        match (len <= LARGE).then(|| decode(LARGE)) {
            Some(Ok(small)) => self.reserve(small.records.len(), permits).map(|()| small),
            Some(Err(refusal)) if refusal.status != 413 => Err(refusal),
            _ => {
                let turn = timeout(LONGEST_QUEUE, Arc::clone(&self.large).acquire_owned()).await;
                permits.push(turn.ok().and_then(Result::ok).ok_or_else(Refusal::overloaded)?);
                tokio::task::block_in_place(|| decode(MAX_INFLATED))
            }
        }
    }

    fn reserve(&self, len: usize, permits: &mut Vec<OwnedSemaphorePermit>) -> Result<(), Refusal> {
        let permit = Arc::clone(&self.memory)
            .try_acquire_many_owned(len as u32)
            .map_err(|_| Refusal::overloaded())?;
        match permits.first_mut() {
            Some(first) => first.merge(permit),
            None => permits.push(permit),
        }
        Ok(())
    }

    async fn submit(
        &self,
        unwrapped: Unwrapped,
        _permits: Vec<OwnedSemaphorePermit>,
    ) -> Result<(), Refusal> {
        let ((reply, mut answer), is_claimed) =
            (oneshot::channel(), Arc::new(AtomicBool::new(false)));
        let submission = Submission {
            unwrapped,
            is_claimed: Arc::clone(&is_claimed),
            waiter: Waiter { reply, end_line: 0, _permits },
        };
        self.inbox.try_send(submission).map_err(|_| Refusal::overloaded())?;
        let answer = match timeout(LONGEST_QUEUE, &mut answer).await {
            Ok(answer) => answer,
            Err(_) if !is_claimed.swap(true, Ordering::Relaxed) => {
                return Err(Refusal::overloaded());
            }
            Err(_) => answer.await,
        };
        answer.unwrap_or_else(|_| Err(Refusal::overloaded()))
    }
}

fn allow_browsers(asked: &HeaderMap, headers: &mut HeaderMap) {
    let echo =
        |name, otherwise| asked.get(name).cloned().unwrap_or(HeaderValue::from_static(otherwise));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, echo(header::ORIGIN, "*"));
    if asked.contains_key(header::ORIGIN) {
        headers.insert(header::VARY, HeaderValue::from_static("Origin"));
        headers.insert(header::ACCESS_CONTROL_ALLOW_CREDENTIALS, HeaderValue::from_static("true"));
        headers.insert(header::ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("GET, POST"));
        headers.insert(
            header::ACCESS_CONTROL_ALLOW_HEADERS,
            echo(header::ACCESS_CONTROL_REQUEST_HEADERS, "Dry-Run"),
        );
    }
}

/// In a time that does not tell how much of it is right.
fn is_same(token: &str, given: &str) -> bool {
    token
        .bytes()
        .zip(given.bytes())
        .fold(token.len() ^ given.len(), |wrong, (a, b)| wrong | usize::from(a ^ b))
        == 0
}
