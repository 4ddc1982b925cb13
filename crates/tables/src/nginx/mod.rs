//! Lines of an nginx access log, by their `log_format`.

mod url;
mod variable;

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering};

use regex::Regex;
use sareplay_reader::Framing;
use sareplay_sensors::log_escapes;

use self::url::{Part, Url};
use self::variable::Variable;
use super::{Cell, Format, Skip, Split, whole_lines};

const MAX_VARIABLES: usize = 64;

/// If one of these holds anything but a number, the fields of its line have shifted.
const NUMBERS: [&str; 11] = [
    "status",
    "bytes_sent",
    "body_bytes_sent",
    "request_length",
    "request_time",
    "msec",
    "remote_port",
    "server_port",
    "connection",
    "connection_requests",
    "pid",
];

/// Splits a line into the columns that it was asked for.
pub struct LogFormat {
    prefix: String,
    variables: Vec<Variable>,
    /// The texts that stand for no value, as `-` does.
    pub ignored: Vec<String>,
    /// Which of them are [`NUMBERS`].
    numbers: Vec<usize>,
    request: Option<usize>,
    columns: Vec<Column>,
    /// Patterns of paths to pass over, and whether each has matched.
    filters: Vec<(Regex, AtomicBool)>,
    has_undecodable: AtomicBool,
}

enum Column {
    Variable(usize),
    Method,
    OfRequest(Part),
    OfUrl(usize, Part),
}

impl LogFormat {
    /// Reads the text of a `log_format`. It has no columns yet.
    pub fn new(format: &str) -> Result<LogFormat, String> {
        let pattern =
            Regex::new(r"\$(?:\{([A-Za-z0-9_]+)\}|([A-Za-z0-9_]+))").expect("it is valid");
        let mut literals = pattern.split(format);
        let prefix = literals.next().unwrap_or_default().to_owned();
        let names = pattern.captures_iter(format).map(|found| found.extract::<1>().1[0]);
        let variables = Vec::from_iter(
            names.zip(literals).map(|(name, following)| Variable::new(name, following)),
        );
        if !(1..=MAX_VARIABLES).contains(&variables.len()) {
            return Err(format!(
                "--log_format has {} variables, and needs 1 to {MAX_VARIABLES}; \
                 in a shell, put it in single quotes so that each $name is kept",
                variables.len()
            ));
        }
        let is_number = |index: &usize| NUMBERS.contains(&&*variables[*index].name);
        Ok(LogFormat {
            prefix,
            ignored: Vec::new(),
            numbers: (0..variables.len()).filter(is_number).collect(),
            request: variables.iter().position(|variable| variable.name == "request"),
            variables,
            columns: Vec::new(),
            filters: Vec::new(),
            has_undecodable: AtomicBool::new(false),
        })
    }

    /// Whether the format has `$name`.
    pub fn has_variable(&self, name: &str) -> bool {
        self.variable(name).is_some()
    }

    fn variable(&self, name: &str) -> Option<usize> {
        self.variables.iter().position(|variable| variable.name == name)
    }

    /// Adds the next cell: a variable, or a part of `$request` or of one of the `url_fields`.
    pub fn add_column(&mut self, name: &str, url_fields: &[&str]) -> Result<(), String> {
        let rest = |field: &str| name.strip_prefix("__")?.strip_prefix(field)?.strip_prefix('_');
        let of_request = || match self.request.and(rest("request"))? {
            "method" => Some(Column::Method),
            part => Part::named(part).filter(|part| *part != Part::Netloc).map(Column::OfRequest),
        };
        let of_url =
            |field: &&str| Some(Column::OfUrl(self.variable(field)?, Part::named(rest(field)?)?));
        let column = (self.variable(name).map(Column::Variable))
            .or_else(|| url_fields.iter().find_map(of_url))
            .or_else(of_request)
            .ok_or_else(|| {
                let known = Vec::from_iter(self.variables.iter().map(|variable| &*variable.name))
                    .join(", ");
                format!(
                    "the log has no column `{name}`; it has {known}, and parts of $request and \
                     of --url_fields such as __request_path and __request_param_KEY"
                )
            })?;
        let touches_next = |index: usize| {
            index + 1 < self.variables.len() && self.variables[index].following.is_empty()
        };
        if let Column::Variable(index) | Column::OfUrl(index, _) = column
            && (touches_next(index) || index.checked_sub(1).is_some_and(touches_next))
        {
            return Err(format!(
                "nothing parts `{name}` from the variable beside it in --log_format; write the two as one"
            ));
        }
        self.columns.push(column);
        Ok(())
    }

    /// Passes over the lines whose path starts with a match of `pattern`.
    pub fn add_filter(&mut self, pattern: &str) -> Result<(), String> {
        self.request.ok_or("--filter_path needs $request in --log_format")?;
        let regex = Regex::new(pattern).and_then(|_| Regex::new(&format!("^(?:{pattern})")));
        let regex = regex.map_err(|error| {
            format!(
                "--filter_path {pattern}: {}",
                error.to_string().lines().last().unwrap_or_default()
            )
        })?;
        self.filters.push((regex, AtomicBool::new(false)));
        Ok(())
    }

    /// What was noticed in the lines so far.
    pub fn remarks(&self) -> Vec<String> {
        let idle =
            self.filters.iter().filter(|(_, has_matched)| !has_matched.load(Ordering::Relaxed));
        let idle = idle.map(|(regex, _)| {
            let pattern = &regex.as_str()["^(?:".len()..regex.as_str().len() - 1];
            format!("--filter_path {pattern} matches no line; quotes in a conf file are part of it")
        });
        let undecodable = "some parts of URLs are not UTF-8, and are kept percent-encoded";
        idle.chain(self.has_undecodable.load(Ordering::Relaxed).then(|| undecodable.to_owned()))
            .collect()
    }

    /// Each variable ends where the text that follows it first occurs.
    #[inline]
    fn capture<'a>(&self, line: &'a str, values: &mut [&'a str]) -> Result<(), String> {
        let misfit = |why: &str| format!("the line does not fit --log_format: {why}");
        // With AVX-512, comparing with an empty `String` takes as long as splitting a line.
        let rest =
            if self.prefix.is_empty() { Some(line) } else { line.strip_prefix(&*self.prefix) };
        let mut rest =
            rest.ok_or_else(|| misfit(&format!("it does not start with `{}`", self.prefix)))?;
        for (index, variable @ Variable { name, following, .. }) in
            self.variables.iter().enumerate()
        {
            let end = match following.as_bytes() {
                [] if index + 1 < self.variables.len() => Some(0),
                [] => Some(rest.trim_ascii_end().len()),
                _ => variable.end(rest.as_bytes()),
            };
            let end = end.ok_or_else(|| misfit(&format!("no `{following}` follows ${name}")))?;
            values[index] = if &rest[..end] == "-" { "" } else { &rest[..end] };
            rest = &rest[end + following.len()..];
        }
        let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
        let has_shifted = |&&index: &&usize| {
            let value = values[index];
            (!is_number(value) || value.matches('.').count() > 1)
                && !self.ignored.iter().any(|it| it == value)
        };
        if let Some(&index) = self.numbers.iter().find(has_shifted) {
            return Err(misfit(&format!(
                "${} would be `{:.60}`",
                self.variables[index].name, values[index]
            )));
        }
        if rest.trim_ascii().is_empty() {
            Ok(())
        } else {
            Err(misfit(&format!("`{rest:.60}` is left over")))
        }
    }

    #[inline]
    fn read<'a>(&self, line: &'a str, cells: &mut Vec<Cell<'a>>) -> Result<(), Skip> {
        if line.trim_ascii().is_empty() {
            return Err(Skip::Ignored);
        }
        let mut values = [""; MAX_VARIABLES];
        let values = &mut values[..self.variables.len()];
        self.capture(line, values)?;
        if memchr::memchr(b'\\', line.as_bytes()).is_none() {
            return self.fill(values, cells);
        }
        let decoded = Vec::from_iter(values.iter().map(|value| self.unescaped(value)));
        let mut own = Vec::new();
        self.fill(&Vec::from_iter(decoded.iter().map(String::as_str)), &mut own)?;
        cells.extend(own.into_iter().map(|cell| cell.map(|text| text.into_owned().into())));
        Ok(())
    }

    /// Bytes that are not UTF-8 are percent-encoded, as a client that encodes them sends them.
    fn unescaped(&self, value: &str) -> String {
        // Under `escape=none`, `CORP\tom` has no tab.
        let is_json = self.prefix.trim_start().starts_with('{');
        if !is_json && !log_escapes::are_plain(value.as_bytes()) {
            return value.to_owned();
        }
        String::from_utf8(log_escapes::decode(value.as_bytes()).into_owned()).unwrap_or_else(
            |bytes| {
                raise(&self.has_undecodable);
                let spelt = |&byte: &u8| {
                    if byte.is_ascii() { char::from(byte).into() } else { format!("%{byte:02X}") }
                };
                bytes.as_bytes().iter().map(spelt).collect()
            },
        )
    }

    #[inline(always)]
    fn fill<'a>(&self, values: &[&'a str], cells: &mut Vec<Cell<'a>>) -> Result<(), Skip> {
        let (method, request) = Url::of_request(self.request.map_or("", |index| values[index]));
        let matching = self.filters.iter().filter(|(regex, _)| regex.is_match(request.path));
        if matching.map(|(_, has_matched)| raise(has_matched)).count() > 0 {
            return Err(Skip::Ignored);
        }
        cells.extend(self.columns.iter().map(|column| {
            let cell = match column {
                Column::Variable(index) => Ok(values[*index].into()),
                Column::Method => Ok(method.into()),
                Column::OfRequest(Part::Path) => Ok(request.path.into()),
                Column::OfRequest(Part::Query) => Ok(request.query.into()),
                Column::OfRequest(part) => request.decoded(part),
                Column::OfUrl(index, part) => Url::new(values[*index]).decoded(part),
            };
            let cell: Cow<'_, str> = cell.unwrap_or_else(|encoded| {
                raise(&self.has_undecodable);
                encoded.into()
            });
            Some(cell).filter(|cell| !cell.is_empty())
        }));
        Ok(())
    }
}

/// A flag that all workers read is written only once.
fn raise(flag: &AtomicBool) {
    if !flag.load(Ordering::Relaxed) {
        flag.store(true, Ordering::Relaxed);
    }
}

impl Framing for LogFormat {
    fn whole(&self, text: &[u8]) -> usize {
        whole_lines(text)
    }
}

impl Format for LogFormat {
    fn split<'a>(&self, text: &'a str, cells: &mut Vec<Cell<'a>>) -> Split {
        let len = memchr::memchr(b'\n', text.as_bytes()).map_or(text.len(), |end| end + 1);
        let line = text[..len].trim_end_matches(['\n', '\r']);
        Split { len, lines: 1, skip: self.read(line, cells).err() }
    }
}
