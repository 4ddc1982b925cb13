//! The rejects file: one JSON object a line, which a run can take back as input.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use sareplay_parser::string;
use serde::Deserialize;

use crate::{Heading, MAX_RECORD_LEN, Origin, Request, StageId, redact};

/// What every line of a rejects file starts with.
pub const SIGNATURE: &str = r#"{"version":1,"file":"#;

/// A record that did not go through.
pub struct Reject<'a> {
    /// Where it was read.
    pub origin: Origin<'a>,
    /// A number that is larger for a record that was read later in the run.
    pub rank: u64,
    /// The stage that rejected it, or `None` if it could not be read.
    pub stage: Option<StageId>,
    /// Why.
    pub reason: &'a str,
    pub(crate) heading: Option<&'a Heading>,
    pub(crate) request: &'a Request,
    pub(crate) raw: Raw<'a>,
}

pub(crate) enum Raw<'a> {
    Bytes(&'a [u8]),
    /// Too large to hold in memory.
    Spooled(&'a File),
}

impl<'a> Reject<'a> {
    /// The record as the source had it, unless that is over the limit of a record.
    pub fn raw(&self) -> Option<&'a [u8]> {
        match self.raw {
            Raw::Bytes(bytes) => Some(bytes),
            Raw::Spooled(_) => None,
        }
    }

    /// The reason, without what it quotes of the record if a chain `hides_data`.
    pub fn shown_reason(&self, hides_data: bool) -> Cow<'a, str> {
        if hides_data {
            redact::reason(self.reason, self.raw().unwrap_or_default()).into()
        } else {
            self.reason.into()
        }
    }

    /// The place and the [reason](Reject::shown_reason).
    pub fn describe(&self, hides_data: bool) -> String {
        format!("{}: {}", self.origin, self.shown_reason(hides_data))
    }

    /// Writes the line for this reject. `stages` has the name of each stage.
    pub fn write(&self, stages: &[String], out: &mut impl Write) -> io::Result<()> {
        let mut head = String::from(SIGNATURE);
        string::encode(self.origin.file, &mut head);
        head += &format!(r#","line":{},"stage":"#, self.origin.line);
        string::encode(self.stage.map_or("read", |stage| &stages[stage.index()]), &mut head);
        head += r#","reason":"#;
        string::encode(self.reason, &mut head);
        if let Some(Heading { header, types }) = self.heading {
            head += r#","header":"#;
            string::encode(header, &mut head);
            head += r#","types":"#;
            string::encode(types, &mut head);
        }
        if self.request.is_received {
            write_request(self.request, &mut head);
        }
        out.write_all(head.as_bytes())?;
        match self.raw {
            Raw::Bytes(bytes) => write_raw(io::Cursor::new(bytes), out)?,
            Raw::Spooled(file) => write_raw(file, out)?,
        }
        out.write_all(b"\"}\n")
    }
}

/// The token and the cookie are secrets, and stay out.
fn write_request(request: &Request, out: &mut String) {
    let Request { project, ip, user_agent, time, .. } = request;
    for (key, text) in [("project", project), ("ip", ip), ("user_agent", user_agent)] {
        if let Some(text) = text {
            out.extend([r#","request_"#, key, r#"":"#]);
            string::encode(text, out);
        }
    }
    if let Some(time) = time {
        *out += &format!(r#","request_time":{time}"#);
    }
}

fn write_raw(mut raw: impl Read + Seek, out: &mut impl Write) -> io::Result<()> {
    if read_text(&mut raw, |_| Ok(()))? {
        out.write_all(br#","raw":""#)?;
        read_text(&mut raw, |text| out.write_all(string::escape(text).as_bytes()))?;
    } else {
        out.write_all(br#","raw_base64":""#)?;
        raw.rewind()?;
        let mut encoder = base64::write::EncoderWriter::new(out, &BASE64_STANDARD);
        io::copy(&mut raw, &mut encoder)?;
        encoder.finish()?;
    }
    Ok(())
}

/// Hands `raw` to `take` a piece at a time, and says whether all of it was UTF-8.
fn read_text(
    raw: &mut (impl Read + Seek),
    mut take: impl FnMut(&str) -> io::Result<()>,
) -> io::Result<bool> {
    raw.rewind()?;
    let mut piece = Vec::with_capacity(1024);
    while raw.take(1 << 16).read_to_end(&mut piece)? > 0 {
        let len = match str::from_utf8(&piece) {
            Ok(text) => text.len(),
            Err(cut) if cut.error_len().is_none() => cut.valid_up_to(),
            Err(_) => return Ok(false),
        };
        take(str::from_utf8(&piece[..len]).expect("checked above"))?;
        piece.drain(..len);
    }
    Ok(piece.is_empty())
}

/// What a line of a rejects file gives back.
pub struct Rejected {
    /// The record or row.
    pub held: Held,
    /// What a row needs beside it.
    pub heading: Heading,
    /// The request that brought a record, if one did.
    pub request: Option<Request>,
    /// Whether it had been read as a record, and a stage rejected it.
    pub was_record: bool,
}

/// The record or row that a line of a rejects file holds.
pub enum Held {
    /// It is UTF-8.
    Text(String),
    /// It is in the encoding of its input, or in none.
    Bytes(Vec<u8>),
}

/// The line in `spooled`, if it is a reject that only its escapes take over the limit of a record.
pub(crate) fn read_long(mut spooled: &File) -> Option<Vec<u8>> {
    const MAX_LEN: u64 = 2 * MAX_RECORD_LEN as u64 + (1 << 16);
    let mut line = vec![0; SIGNATURE.len()];
    spooled.rewind().and_then(|()| spooled.read_exact(&mut line)).ok()?;
    if line != SIGNATURE.as_bytes() || spooled.metadata().ok()?.len() > MAX_LEN {
        return None;
    }
    spooled.read_to_end(&mut line).ok()?;
    Some(line)
}

/// Gives `None` if `line` is not from a rejects file, whose lines nest nothing.
pub fn held_by(line: &[u8]) -> Option<Result<Rejected, String>> {
    #[derive(Deserialize)]
    struct Stored {
        version: u32,
        #[serde(default)]
        header: String,
        #[serde(default)]
        types: String,
        raw: Option<String>,
        raw_base64: Option<String>,
        #[serde(flatten)]
        others: BTreeMap<String, serde_json::Value>,
    }

    static RAW: std::sync::LazyLock<memchr::memmem::Finder> =
        std::sync::LazyLock::new(|| memchr::memmem::Finder::new(b"\"raw"));
    RAW.find(line)?;
    let Stored { version, header, types, raw, raw_base64, others } =
        serde_json::from_slice(line).ok()?;
    let is_reject = ["file", "line", "reason"].iter().all(|&key| others.contains_key(key))
        && !others.values().any(|value| value.is_object() || value.is_array());
    if !is_reject {
        return None;
    }
    let held = match (version, raw) {
        (1, Some(text)) => Ok(Held::Text(text)),
        (1, None) => (BASE64_STANDARD.decode(raw_base64?))
            .map(Held::Bytes)
            .map_err(|error| format!("this reject's raw_base64 is damaged: {error}")),
        _ => Err(format!("this is a reject of version {version}; a newer sareplay can read it")),
    };
    let text = |key: &str| Some(others.get(key)?.as_str()?.to_owned());
    let request = others.keys().any(|key| key.starts_with("request_")).then(|| Request {
        project: text("request_project"),
        ip: text("request_ip"),
        user_agent: text("request_user_agent"),
        time: others.get("request_time").and_then(serde_json::Value::as_i64),
        is_received: true,
        ..Request::default()
    });
    let was_record = text("stage").is_some_and(|stage| stage != "read");
    Some(held.map(|held| Rejected {
        held,
        heading: Heading { header, types },
        request,
        was_record,
    }))
}
