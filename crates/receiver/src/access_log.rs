//! The log of the vendor's nginx: a line for each request, of twelve quoted fields.

use std::borrow::Cow;
use std::sync::Arc;

use memchr::memmem;
use sareplay_core::reject::{self, Held};
use sareplay_core::{Feed, NoRecord, Request, Translation, percent};
use sareplay_engine::{Concurrency, Error, Patience, Source, Translator};

use crate::decode::{self, Fields, MAX_INFLATED};

const SEPARATOR: &str = "\" ++_ \"";

/// A source of logs, any of which may be an access log. Those give their records, each with its
/// request.
pub struct WithAccessLogs<S>(pub S);

impl<S: Source> Source for WithAccessLogs<S> {
    fn fill(&mut self, feed: &mut Feed, patience: Patience) -> Result<bool, Error> {
        self.0.fill(feed, patience)
    }

    fn translator(&self) -> Option<Translator> {
        Some(Translator {
            concurrency: Concurrency::Parallel,
            wants: is_access_log,
            make: Box::new(|| Box::new(translate)),
        })
    }

    fn cursor(&self) -> Option<String> {
        self.0.cursor()
    }

    fn seek(&mut self, cursor: &str) -> Result<(), Error> {
        self.0.seek(cursor)
    }
}

/// A log of records is told from its first byte, so it pays nothing for the search.
fn is_access_log(feed: &Feed) -> bool {
    let text =
        feed.bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&feed.bytes).trim_ascii_start();
    match text.first() {
        Some(b'{') if text.starts_with(reject::SIGNATURE.as_bytes()) => {
            memmem::find(text, br#""raw":"\""#).is_some()
                && memmem::find(text, br#"\" ++_ \""#).is_some()
        }
        Some(b'{' | b'[') | None => false,
        Some(_) => memmem::find(text, SEPARATOR.as_bytes()).is_some(),
    }
}

fn translate(feed: &mut Feed, out: &mut Translation) -> Result<(), Error> {
    let (log, usual) = (
        std::mem::take(&mut feed.bytes),
        feed.requests.pop().map(|(_, it)| it).unwrap_or_default(),
    );
    for (number, line) in (0..).zip(log.split(|&byte| byte == b'\n')) {
        let line = line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(line).trim_ascii();
        let line = match reject::held_by(line) {
            Some(Ok((Held::Text(text), _))) => Cow::Owned(text.into_bytes()),
            _ => Cow::Borrowed(line),
        };
        let mut add = |text: &[u8], made: Result<&str, NoRecord>| {
            // A reject holds its own record alone, so that running it again doubles nothing.
            let source = feed.bytes.len()..feed.bytes.len() + text.len();
            feed.bytes.extend_from_slice(text);
            out.add(number, source, |json| made.map(|record| json.push_str(record)));
        };
        match read(&line) {
            _ if line.is_empty() => {}
            Err(why) => add(&line, Err(why.into())),
            Ok((lines, _)) if lines.is_empty() => add(&line, Err(NoRecord::Filtered)),
            Ok((lines, request)) => {
                lines.lines().for_each(|record| add(record.as_bytes(), Ok(record)));
                feed.requests.push((number, request.map_or_else(|| Arc::clone(&usual), Arc::new)));
            }
        }
    }
    Ok(())
}

/// The records of a line, and their request. Among rejects, a line may be a record by itself.
fn read(line: &[u8]) -> Result<(String, Option<Request>), String> {
    if line.starts_with(b"{") {
        let mut lines = String::new();
        return decode::split(line.to_vec(), &mut lines).map(|()| (lines, None));
    }
    let text = String::from_utf8_lossy(line);
    let inner = text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or_default();
    let fields = Vec::from_iter(inner.split(SEPARATOR).map(unescape));
    let [addresses, time, method, gzip, data, list, body, agent, project, cookie, token, _ext] =
        &fields[..]
    else {
        return Err(format!(
            "a line of an access log has 12 quoted fields, and this has {}",
            fields.len()
        ));
    };
    let mut form = Fields {
        gzip,
        data: [data, list].into_iter().filter(|it| !it.is_empty()).map(|it| &**it).collect(),
    };
    form.add(body);
    // A preflight has the data in its URL too.
    let lines = if matches!(&**method, b"GET" | b"POST") {
        form.decode(MAX_INFLATED).map_err(|it| it.reason)?
    } else {
        String::new()
    };

    let text = |field: &[u8]| {
        Some(String::from_utf8_lossy(field).into_owned()).filter(|text| !text.is_empty())
    };
    let decoded = |field| {
        text(field).map(|text| percent::decode(&text).unwrap_or_else(Into::into).into_owned())
    };
    let mut request = Request::default();
    (request.project, request.token) = (decoded(project), decoded(token));
    (request.user_agent, request.cookie) = (text(agent), text(cookie));
    request.ip =
        addresses.split(|&byte| byte == b',').next().and_then(|first| text(first.trim_ascii()));
    request.time = text(time)
        .and_then(|seconds| seconds.parse().ok())
        .map(|seconds: f64| (seconds * 1000.0).round() as i64);
    Ok((lines, Some(request)))
}

/// nginx writes `-` for nothing, and awkward bytes as `\xHH`.
fn unescape(field: &str) -> Cow<'_, [u8]> {
    let mut pieces = field.split(r"\x");
    let mut bytes =
        Cow::from(pieces.next().filter(|_| field != "-").unwrap_or_default().as_bytes());
    for piece in pieces {
        match piece
            .split_at_checked(2)
            .and_then(|(digits, rest)| Some((u8::from_str_radix(digits, 16).ok()?, rest)))
        {
            Some((byte, rest)) => bytes.to_mut().extend([byte].into_iter().chain(rest.bytes())),
            None => bytes.to_mut().extend(br"\x".iter().copied().chain(piece.bytes())),
        }
    }
    bytes
}
