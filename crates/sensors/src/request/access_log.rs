//! The log of the vendor's nginx: a line for each request, of twelve quoted fields.

use std::borrow::Cow;
use std::sync::Arc;

use memchr::memmem;
use sareplay_core::{Request, RequestLines, Unreadable, Unwrapped};

use super::batch::add_records;
use super::decode::{Form, MAX_INFLATED, NO_DATA, pairs};
use super::forwarded::client_address;
use crate::{Limits, log_escapes, percent};

const SEPARATOR: &str = "\" ++_ \"";
const FIELDS: usize = 12;
/// Where the cookie and the token are among the fields.
const SECRETS: [usize; 2] = [9, 10];

/// Reads such a line, wherever in a log it stands, as the records of its request.
pub const REQUEST_LINES: RequestLines = RequestLines { wraps, unwrap, receive };

fn wraps(line: &[u8]) -> bool {
    !matches!(line.trim_ascii_start().first(), Some(b'{' | b'['))
        && memmem::find(line, SEPARATOR.as_bytes()).is_some()
}

fn unwrap(line: &[u8]) -> Unwrapped {
    let line = line.trim_ascii();
    read(line).unwrap_or_else(|reason| Unwrapped {
        unreadable: vec![Unreadable { reason, raw: without_secrets(line) }],
        ..Unwrapped::default()
    })
}

fn receive(json: &[u8], request: Arc<Request>) -> Unwrapped {
    let mut unwrapped = Unwrapped { request: Some(request), ..Unwrapped::default() };
    if let Err(refusal) = add_records(json, &Limits::default(), MAX_INFLATED, &mut unwrapped) {
        unwrapped.records.clear();
        unwrapped.unreadable = vec![Unreadable { reason: refusal.reason, raw: json.to_vec() }];
    }
    unwrapped
}

fn read(line: &[u8]) -> Result<Unwrapped, String> {
    let fields = split(line);
    let is_closed = line.starts_with(b"\"") && line.ends_with(b"\"");
    let fields = Vec::from_iter(fields.into_iter().map(unescape));
    let (
        [addresses, time, method, gzip, data, list, body, agent, project, cookie, token, _ext],
        true,
    ) = (&fields[..], is_closed)
    else {
        let whole = fields.len() - usize::from(!is_closed);
        return Err(format!("a line of an access log has 12 quoted fields, and this has {whole}"));
    };
    // A preflight has the data in its URL too.
    if !matches!(&**method, b"GET" | b"POST") {
        return Ok(Unwrapped::default());
    }

    let text = |field: &[u8]| {
        Some(String::from_utf8_lossy(field).into_owned()).filter(|text| !text.is_empty())
    };
    let decoded = |field| {
        text(field).map(|text| percent::decode(&text).unwrap_or_else(Into::into).into_owned())
    };
    let mut request = Request::default();
    request.is_received = true;
    (request.project, request.token) = (decoded(project), decoded(token));
    (request.user_agent, request.cookie) = (text(agent), text(cookie));
    request.ip = text(addresses).and_then(|list| Some(client_address(&list)?.to_string()));
    request.time = text(time)
        .and_then(|seconds| seconds.parse().ok())
        .map(|seconds: f64| (seconds * 1000.0).round() as i64);

    let data = [data, list].into_iter().filter(|it| !it.is_empty()).map(|it| &**it).collect();
    let mut form = Form { gzip, data };
    form.add(body);
    if form.data.is_empty() && !body.is_empty() {
        return Err(NO_DATA.to_owned());
    }
    form.decode(Arc::new(request), &Limits::default(), MAX_INFLATED).map_err(|it| it.reason)
}

/// The line for a request, without its cookie and its token.
pub fn line_of(request: &Request, method: &str, query: &[u8], body: &[u8]) -> Vec<u8> {
    let parameter = |name: &str| {
        pairs(query).find(|(it, _)| *it == name.as_bytes()).map_or(&[][..], |(_, value)| value)
    };
    let time = request.time.map(|time| format!("{:.3}", time as f64 / 1000.0));
    let project = request.project.as_ref().map(|name| name.replace('%', "%25"));
    let [ip, time, agent, project] = [&request.ip, &time, &request.user_agent, &project]
        .map(|text| text.as_deref().unwrap_or_default().as_bytes());
    let [gzip, data, list, ext] = ["gzip", "data", "data_list", "ext"].map(parameter);
    let fields =
        [ip, time, method.as_bytes(), gzip, data, list, body, agent, project, b"", b"", ext];
    [&b"\""[..], &fields.map(escape).join(SEPARATOR.as_bytes()), b"\""].concat()
}

/// The fields of a line, which may have been cut off or run into the next.
fn split(line: &[u8]) -> Vec<&[u8]> {
    let inner = line.strip_prefix(b"\"").unwrap_or(line);
    let (mut fields, mut start) = (Vec::with_capacity(FIELDS), 0);
    for end in memmem::find_iter(inner, SEPARATOR) {
        fields.push(&inner[start..end]);
        start = end + SEPARATOR.len();
    }
    fields.push(inner[start..].strip_suffix(b"\"").unwrap_or(&inner[start..]));
    fields
}

/// A damaged line is counted from each end that it still has.
fn without_secrets(line: &[u8]) -> Vec<u8> {
    let mut fields = split(line);
    let [start, end] =
        [line.first(), line.last()].map(|it| &b"\""[..usize::from(it == Some(&b'"'))]);
    for secret in SECRETS {
        let from_end = (fields.len() + secret).checked_sub(FIELDS).filter(|_| !end.is_empty());
        for index in from_end.into_iter().chain([secret]) {
            if let Some(field) = fields.get_mut(index) {
                *field = b"-";
            }
        }
    }
    [start, &fields.join(SEPARATOR.as_bytes()), end].concat()
}

/// nginx writes `-` for nothing, and awkward bytes as `\xHH`.
fn unescape(field: &[u8]) -> Cow<'_, [u8]> {
    if field == b"-" { Cow::default() } else { log_escapes::decode(field) }
}

fn escape(field: &[u8]) -> Vec<u8> {
    if field.is_empty() {
        return b"-".to_vec();
    }
    let mut escaped = Vec::with_capacity(field.len());
    for &byte in field {
        match byte {
            b'"' | b'\\' | ..b' ' | 0x7F.. => escaped.extend(format!(r"\x{byte:02X}").bytes()),
            _ => escaped.push(byte),
        }
    }
    escaped
}
