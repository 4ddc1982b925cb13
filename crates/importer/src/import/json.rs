//! The `json` subcommand: finished records, stamped as FormatImporter stamps them.

use std::io;
use std::path::Path;

use sareplay_core::{Batch, Json, Kind, Processor, Record, Result, Value};
use sareplay_engine::{Error, Stage};
use sareplay_reader::{DotFiles, InputFile, Reader};

use super::mapper::lib_block;
use super::{Plan, flags};
use crate::names::{check_id, check_length, check_name};
use crate::{Opened, ReadContext, time};

pub const TYPES: [&str; 12] = [
    "track",
    "track_signup",
    "track_id_bind",
    "track_id_unbind",
    "profile_set",
    "profile_set_once",
    "profile_increment",
    "profile_append",
    "profile_unset",
    "profile_delete",
    "item_set",
    "item_delete",
];

pub fn plan(
    flags: &flags::Json,
    project: Option<&str>,
    context: ReadContext<'_>,
) -> Result<Plan, Error> {
    let path = if flags.path == Path::new("-") {
        flags.path.clone()
    } else {
        context.folder.join(&flags.path)
    };
    let inputs = if path.is_dir() { files_in(&path)? } else { sareplay_reader::expand(&[path])? };
    let lib =
        Json::parse(&lib_block(&format!("Json##{}", flags.path.display()))).expect("it is JSON");
    let stamp = Stamp { lib, project: project.map(String::from) };
    let stage = Stage::parallel("import", stamp);
    let own = match context.shard {
        Some(shard) => shard.of_logs(&inputs, encoding_rs::UTF_8)?,
        None => inputs.clone(),
    };
    let reader = Reader::new(own).mapping(context.mapping).progress(context.progress);
    let opened = Opened { stage: Some(stage), ..Opened::new(reader, inputs) };
    Ok(Plan {
        columns: Vec::new(),
        problems: Vec::new(),
        notes: Vec::new(),
        display_names: None,
        opened,
    })
}

/// Hidden ones too, and none further down: `--skip_cnt` must count as the original does.
fn files_in(folder: &Path) -> Result<Vec<InputFile>, Error> {
    let paths = sareplay_reader::files_at(folder, DotFiles::Read)?;
    match paths.iter().filter_map(|path| path.parent()).find(|parent| *parent != folder) {
        Some(inner) => {
            let why = format!("it has the directory {}; import each by itself", inner.display());
            Err(Error::read(folder.display(), io::Error::other(why)))
        }
        None => Ok(sareplay_reader::once_each(paths).into_iter().map(InputFile::File).collect()),
    }
}

#[derive(Clone)]
struct Stamp {
    lib: Json,
    project: Option<String>,
}

impl Processor for Stamp {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        let now = batch.clock().millisecond();
        for mut record in batch {
            // Nothing is sent before it fails, and a reject has the record as it was read.
            match self.stamp(&mut record, now) {
                Ok(()) => record.send(),
                Err(why) => record.reject(why),
            }
        }
        Ok(())
    }
}

impl Stamp {
    fn stamp(&self, record: &mut Record<'_>, now: i64) -> Result {
        let kind = record.str("type").filter(|kind| TYPES.contains(kind));
        let kind = kind.ok_or_else(|| format!("type: it must be one of {}", TYPES.join(", ")))?;
        match present(record, "properties") {
            Some(properties) => check_properties(properties)?,
            None => record.set("properties", Json::parse("{}")?)?,
        }
        if kind.starts_with("item") {
            check(record, "item_type", check_name)?;
            check(record, "item_id", check_id)?;
            record.remove("time_free");
        } else {
            let ids = if kind == "track_signup" {
                &["distinct_id", "original_id"][..]
            } else {
                &["distinct_id"]
            };
            for path in ids {
                if let id = check(record, path, check_id)?
                    && id.kind() == Kind::Number
                {
                    record.set(path, id.json())?;
                }
            }
            record.set("time_free", true)?;
        }
        if kind.starts_with("track") {
            check(record, "event", check_name)?;
            let given =
                present(record, "time").ok_or("time: it is missing, and an event needs it")?;
            let instant = time::epoch(given.json().trim_matches('"'), None);
            let instant = instant.ok_or_else(|| {
                format!(
                    "time: {:.40} is not seconds or milliseconds of 10 to 13 digits",
                    given.json()
                )
            })?;
            if given.to::<i64>().ok() != Some(instant) {
                record.set("time", instant)?;
            }
            if record.value("properties.$lib").is_none() {
                record.set("properties.$lib", "FormatImporter")?;
            }
        } else {
            record.set("time", now)?;
        }
        self.set_project(record)?;
        Ok(record.set("lib", &self.lib)?)
    }

    fn set_project(&self, record: &mut Record<'_>) -> Result {
        if present(record, "project").is_some_and(|own| own.json() != "\"\"") {
            return check(record, "project", check_name).map(drop);
        }
        if present(record, "properties.$project").is_some() {
            record.set("project", check(record, "properties.$project", check_name)?)?;
            record.remove("properties.$project");
        } else if let Some(project) = &self.project {
            record.set("project", project)?;
        }
        Ok(())
    }
}

fn present<'a>(record: &Record<'a>, path: &str) -> Option<Value<'a>> {
    record.value(path).filter(|value| value.kind() != Kind::Null)
}

/// The string or number at `path`, which must pass `rule`.
fn check<'a>(
    record: &Record<'a>,
    path: &str,
    rule: fn(&str) -> Result<(), String>,
) -> Result<Value<'a>> {
    let value = present(record, path)
        .ok_or_else(|| format!("{path}: it is missing, and the record needs it"))?;
    let checked = match value.kind() {
        Kind::String | Kind::Number => rule(&value.as_str().unwrap_or(value.json().into())),
        other => Err(format!("expected a string, found {other}")),
    };
    checked.map(|()| value).map_err(|why| format!("{path}: {why}").into())
}

fn check_properties(properties: Value<'_>) -> Result {
    if properties.kind() != Kind::Object {
        return Err(format!("properties: expected an object, found {}", properties.kind()).into());
    }
    for (name, value) in properties.members() {
        let checked = check_name(&name).and_then(|()| match value.kind() {
            Kind::String if value.json().len() > 8000 => {
                check_length(&value.as_str().unwrap_or_default())
            }
            Kind::Number if value.json().len() > 300 || value.json().contains(['e', 'E']) => {
                value.to::<f64>().map(drop).map_err(|why| why.to_string())
            }
            Kind::Array if value.elements().any(|it| it.kind() != Kind::String) => {
                Err("a list can hold only strings".into())
            }
            Kind::Object => Err("an object is not stored; flatten it, or make it a string".into()),
            _ => Ok(()),
        });
        checked.map_err(|why| format!("properties.{name:.100}: {why}"))?;
    }
    Ok(())
}
