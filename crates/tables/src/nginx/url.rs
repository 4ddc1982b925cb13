//! The parts of a URL in a log. Any text has them, since a log holds whatever a client sent.

use std::borrow::Cow;

use sareplay_parser::find_any;
use sareplay_sensors::percent;

#[derive(Eq, PartialEq)]
pub enum Part {
    Netloc,
    Path,
    Query,
    Parameter(String),
}

impl Part {
    pub fn named(name: &str) -> Option<Part> {
        Some(match name {
            "netloc" => Part::Netloc,
            "path" => Part::Path,
            "query" => Part::Query,
            _ => Part::Parameter(name.strip_prefix("param_")?.to_owned()),
        })
    }
}

/// Each part is as it was written.
pub struct Url<'a> {
    netloc: &'a str,
    pub path: &'a str,
    pub query: &'a str,
}

impl<'a> Url<'a> {
    #[inline]
    pub fn new(url: &'a str) -> Url<'a> {
        let (location, query) = percent::split_query(url);
        let after_scheme =
            if location.starts_with('/') { None } else { location.split_once("://") };
        let (netloc, path) = after_scheme.map_or(("", location), |(_, rest)| {
            rest.split_at(find_any(rest.as_bytes(), *b"/").unwrap_or(rest.len()))
        });
        let last = path.rfind('/').unwrap_or(0);
        let end = find_any(&path.as_bytes()[last..], *b";").map_or(path.len(), |at| last + at);
        Url { netloc, path: &path[..end], query }
    }

    /// Splits `GET /path?query HTTP/1.1` into its method and its URL.
    #[inline]
    pub fn of_request(request: &'a str) -> (&'a str, Url<'a>) {
        let space = find_any(request.as_bytes(), *b" ");
        let (method, rest) = space.map_or(("", ""), |at| (&request[..at], &request[at + 1..]));
        let version = rest
            .bytes()
            .rposition(|byte| byte == b' ')
            .filter(|&at| rest[at..].starts_with(" HTTP/"));
        (method, Url::new(&rest[..version.unwrap_or(rest.len())]))
    }

    /// The error is the part as it was written, which does not stand for UTF-8.
    #[inline]
    pub fn decoded(&self, part: &Part) -> Result<Cow<'a, str>, &'a str> {
        match part {
            Part::Netloc => Ok(self.netloc.into()),
            Part::Path => percent::decode(self.path),
            Part::Query => percent::decode(self.query),
            Part::Parameter(key) => percent::parameter(self.query, key).unwrap_or(Ok("".into())),
        }
    }
}
