//! A name for files, such as `out/{project}/{time:%Y-%m-%d}.jsonl`.

use std::fmt;
use std::path::{Path, PathBuf};

use jiff::tz::TimeZone;
use sareplay_converters::date::{Strftime, year_first};
use sareplay_core::{Kind, Path as Field, Value, View};
use sareplay_sensors::epoch_milliseconds;

use super::spelling::{self, ABSENT, INVALID};

/// Gives each record the name of a file, from the values of its fields.
#[derive(Clone, Debug)]
pub struct Template {
    written: String,
    /// All the files are inside this.
    folder: PathBuf,
    /// Each placeholder, after the text that comes before it.
    parts: Vec<(String, Placeholder)>,
    last_text: String,
}

#[derive(Clone, Debug)]
struct Placeholder {
    field: Field,
    format: Option<Strftime>,
    /// The character that parts it from the next placeholder of the same name, if there is one.
    separator: Option<char>,
}

/// What a name stands for.
pub enum Named {
    /// It has no placeholder, and is this file.
    File(PathBuf),
    /// It has some.
    Template(Template),
}

impl Template {
    /// Reads a name in which `{{` and `}}` stand for braces.
    pub fn parse(written: &str) -> Result<Named, String> {
        let (mut parts, mut text, mut rest) = (Vec::new(), String::new(), written);
        while let Some(at) = rest.find(['{', '}']) {
            text.push_str(&rest[..at]);
            if rest[at..].starts_with("{{") || rest[at..].starts_with("}}") {
                text.push_str(&rest[at..=at]);
                rest = &rest[at + 2..];
                continue;
            }
            let inside = rest[at..].strip_prefix('{').and_then(|it| it.split_once('}'));
            let (inside, after) =
                inside.ok_or("a brace has no partner; write {{ or }} for a brace itself")?;
            parts.push((std::mem::take(&mut text), Placeholder::parse(inside)?));
            rest = after;
        }
        text.push_str(rest);
        let Some((first, _)) = parts.first_mut() else { return Ok(Named::File(text.into())) };
        let folder_len = first.rfind(std::path::is_separator).map_or(0, |at| at + 1);
        let folder = PathBuf::from(String::from_iter(first.drain(..folder_len)));
        let mut template = Template { written: written.to_owned(), folder, parts, last_text: text };
        template.check()?;
        Ok(Named::Template(template))
    }

    /// Refuses a shape in which a file could lie outside the folder, or have two sets of values.
    fn check(&mut self) -> Result<(), String> {
        let sample = self.name_by(|placeholder, name| match &placeholder.format {
            Some(format) => _ = format.write(0, &TimeZone::UTC, name),
            None => name.push('x'),
        });
        if sample.split('/').any(|name| matches!(name, "" | "." | "..")) {
            return Err("it must end in the name of a file, and have no `..` after a brace".into());
        }
        for index in 1..self.parts.len() {
            let between = &self.parts[index].0;
            if between.contains('/') {
                continue;
            }
            let is_mark = |it: &char| !it.is_ascii_alphanumeric() && !matches!(it, '%' | '~');
            let separator = between.chars().next().filter(is_mark);
            self.parts[index - 1].1.separator = Some(
                separator
                    .ok_or("follow a field with `-`, `_`, `.` or `/`, to part it from the next")?,
            );
        }
        Ok(())
    }

    /// The folder that all the files are inside.
    pub fn folder(&self) -> &Path {
        if self.folder == Path::new("") { Path::new(".") } else { &self.folder }
    }

    /// The path of the file with this `name`.
    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// What every name ends in, such as `.jsonl.gz`.
    pub(super) fn extension(&self) -> &str {
        let name = self.last_text.rsplit('/').next().unwrap_or_default();
        name.find('.').map_or("", |at| &name[at..])
    }

    /// Whether some values would give the `file` that exists, as far as its folder and end tell.
    pub fn could_name(&self, file: &Path) -> bool {
        let depth = self.name_by(|placeholder, name| {
            placeholder.format.iter().for_each(|it| _ = it.write(0, &TimeZone::UTC, name));
        });
        let folder = || {
            file.canonicalize().ok()?.ancestors().nth(depth.split('/').count()).map(PathBuf::from)
        };
        file.to_string_lossy().ends_with(self.extension())
            && self.folder().canonicalize().is_ok_and(|own| Some(own) == folder())
    }

    /// Appends bytes that records share only if they share a name. That is quicker than the name.
    #[inline]
    pub(super) fn push_key(&self, record: View<'_>, zone: &TimeZone, key: &mut Vec<u8>) {
        for (_, Placeholder { field, format, .. }) in &self.parts {
            let value = record.value(field);
            match format
                .as_ref()
                .zip(value)
                .and_then(|(format, it)| Some(format.period(time_of(it, zone)?)))
            {
                Some(period) => {
                    key.push(1);
                    key.extend_from_slice(&period.to_le_bytes());
                }
                None => key.extend_from_slice(value.map_or("", Value::json).as_bytes()),
            }
            key.push(0);
        }
    }

    /// The name of the file for `record`, from the folder on.
    pub(super) fn name(&self, record: View<'_>, zone: &TimeZone) -> String {
        self.name_by(|Placeholder { field, format, separator }, name| {
            match (record.value(field).filter(|it| it.kind() != Kind::Null), format) {
                (None, _) => name.push_str(ABSENT),
                (Some(value), None) => {
                    spelling::push(
                        &value.as_str().unwrap_or(value.json().into()),
                        *separator,
                        name,
                    );
                }
                (Some(value), Some(format)) => {
                    if !time_of(value, zone).is_some_and(|time| format.write(time, zone, name)) {
                        name.push_str(INVALID);
                    }
                }
            }
        })
    }

    fn name_by(&self, mut push: impl FnMut(&Placeholder, &mut String)) -> String {
        let mut name = String::new();
        for (text, placeholder) in &self.parts {
            name.push_str(text);
            push(placeholder, &mut name);
        }
        (name + &self.last_text).replace(std::path::MAIN_SEPARATOR, "/")
    }
}

impl Placeholder {
    fn parse(inside: &str) -> Result<Placeholder, String> {
        let (field, format) = inside.split_once(':').map_or((inside, None), |(a, b)| (a, Some(b)));
        if field.contains(['(', '[']) {
            return Err(
                "braces take a path; set a field to an expression with the stage `compute`".into(),
            );
        }
        Ok(Placeholder {
            field: field.parse()?,
            format: format.map(Strftime::new).transpose()?,
            separator: None,
        })
    }
}

/// The milliseconds of a time as a record has it: a count, or the text of a date.
#[inline]
fn time_of(value: Value<'_>, zone: &TimeZone) -> Option<i64> {
    match value.json().parse() {
        Ok(time) if value.json().len() == 13 => Some(time),
        _ => {
            let of_date = || year_first(&value.as_str()?)?.millisecond(zone);
            epoch_milliseconds(value).map(|time| time.floor() as i64).or_else(of_date)
        }
    }
}

impl fmt::Display for Template {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.written)
    }
}
