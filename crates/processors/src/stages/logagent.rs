use sareplay_core::{Batch, Json, Kind, Processor, Record, Result, Value};
use sareplay_sensors::{Effect, Finding, Judge, Limits, Rule, Verdict};
use serde::Deserialize;

use super::derive::empty_object;

pub const MANUAL: &str = r###"Makes each record what LogAgent 20191227 would hand to the server, and so to a preprocessor.

It replaces `lib`, removes nulls, makes IDs strings, repairs or fills `time`, cuts long strings, renames reserved properties,
and rejects what LogAgent would. It adds no `la`, and leaves the spelling of the rest alone. The time window follows `--now`.

| Key | Meaning |
|---|---|
| `id` | The `logagent_id` in `$lib_detail`. The default is `sareplay`. |
| `project` | Overwrites every record's. |
| `limits` | A table of your server's limits, as for `check`. |

```toml
project = "shop"
```

```
in   {"type":"profile_set","distinct_id":7,"time":1735660800,"login_id":null,"properties":{"date":"a\nb","$ip":"192.0.2.7"}}
out  {"type":"profile_set","distinct_id":"7","time":1735660800000,"properties":{"_date":"a b"},"project":"shop","lib":{"$lib":"LogAgent","$lib_version":"20191227","$lib_method":"tools","$lib_detail":"sareplay##in"}}
```"###;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct LogAgent {
    id: Option<String>,
    project: Option<String>,
    limits: Limits,
    #[serde(skip)]
    judge: Option<Judge>,
    /// The last input's name, and the `lib` for it.
    #[serde(skip)]
    lib: Option<(String, Json)>,
}

impl Clone for LogAgent {
    fn clone(&self) -> LogAgent {
        let (id, project, limits) = (self.id.clone(), self.project.clone(), self.limits.clone());
        LogAgent { id, project, limits, ..LogAgent::default() }
    }
}

impl Processor for LogAgent {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        let (now, mut verdict) = (batch.clock().millisecond(), Verdict::default());
        let mut judge = self
            .judge
            .take()
            .unwrap_or_else(|| Judge::new(self.limits.clone(), Default::default()).of_back_end());
        judge.set_time(now);
        for mut record in batch {
            judge.judge_record(&record, &mut verdict);
            // LogAgent does not know the presets' types, and may overwrite the project.
            let passes = |rule| {
                rule == Rule::PresetWrongType
                    || (rule == Rule::BadProjectName && self.project.is_some())
            };
            match verdict
                .findings
                .iter()
                .find(|it| it.rule.effect() == Effect::Reject && !passes(it.rule))
            {
                Some(Finding { rule, field, .. }) => {
                    record.reject(format_args!("{field}: {}", rule.code()))
                }
                None => {
                    // Values first, since a new name moves them.
                    verdict.findings.sort_by_key(|finding| finding.rule.effect() == Effect::Rename);
                    verdict
                        .findings
                        .iter()
                        .try_for_each(|finding| self.mend(&mut record, finding))?;
                    self.complete(&mut record, now)?;
                    record.send();
                }
            }
        }
        judge.forget_if_full();
        self.judge = Some(judge);
        Ok(())
    }
}

impl LogAgent {
    fn mend(&self, record: &mut Record<'_>, Finding { rule, field, .. }: &Finding<'_>) -> Result {
        let Some(value) = record.value(field) else { return Ok(()) };
        let is_item =
            || record.str("type").is_some_and(|kind| kind.to_ascii_lowercase().starts_with("item"));
        match (rule, value.kind()) {
            (Rule::NullProperty | Rule::NumberOverflow | Rule::IpOnNonEvent, _) => {
                _ = record.remove(field)
            }
            (Rule::IdNotString, _) => record.set(field, value.json())?,
            (Rule::IosSpelling, _) => record.set(field, "iOS")?,
            (Rule::LongElement | Rule::ControlCharacter, Kind::Array) => {
                record.set(
                    field,
                    Vec::from_iter(
                        value.elements().map(|it| fitted(it, self.limits.element_bytes)),
                    ),
                )?;
            }
            (Rule::LongString, _) => {
                let most = if is_item() {
                    self.limits.item_string_bytes
                } else {
                    self.limits.string_bytes
                };
                record.set(field, fitted(value, most))?;
            }
            (Rule::ControlCharacter, _) => record.set(field, fitted(value, usize::MAX))?,
            (Rule::ReservedName | Rule::EventDuration, _) => {
                let mark = if *rule == Rule::ReservedName { "._" } else { ".$" };
                record.remove(field);
                record.set(&field.replacen('.', mark, 1), value)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn complete(&mut self, record: &mut Record<'_>, now: i64) -> Result {
        let given = record.original();
        if memchr::memmem::find(given.json().as_bytes(), b"null").is_some() {
            for (key, _) in given.members().filter(|(_, value)| value.kind() == Kind::Null) {
                record.remove(&sareplay_core::path::escape(&key));
            }
        }
        match record.value("time").map(|time| time.json()) {
            Some(digits)
                if digits.len() == 13 && digits.bytes().all(|byte| byte.is_ascii_digit()) => {}
            Some(other) => {
                let time: f64 = other.trim_matches('"').parse()?;
                record.set(
                    "time",
                    (if sareplay_sensors::is_seconds(time) { time * 1000.0 } else { time }) as i64,
                )?;
            }
            None => record.set("time", now)?,
        }
        if record.value("properties").is_none() {
            record.set("properties", empty_object())?;
        }
        if record.value("distinct_id").is_none() && record.value("item_id").is_some() {
            record.set("distinct_id", "FAKE_ID")?;
        }
        if let Some(project) = &self.project {
            record.set("project", project)?;
        }
        let file = record.origin().file;
        let (_, lib) = match &mut self.lib {
            Some(known) if known.0 == file => known,
            stale => {
                let detail =
                    Json::new(format!("{}##{file}", self.id.as_deref().unwrap_or("sareplay")))?;
                let head = r#"{"$lib":"LogAgent","$lib_version":"20191227","$lib_method":"tools","$lib_detail":"#;
                stale
                    .insert((file.to_owned(), Json::parse(&format!("{head}{}}}", detail.value()))?))
            }
        };
        Ok(record.set("lib", &*lib)?)
    }
}

/// A string that is cut ends in `$`, which must fit too.
fn fitted(value: Value<'_>, most: usize) -> String {
    let mut text =
        value.as_str().unwrap_or_default().replace(|it| matches!(it, '\0'..='\u{4}' | '\n'), " ");
    if text.len() > most {
        text.truncate(text.floor_char_boundary(most.saturating_sub(1)));
        text.push('$');
    }
    text
}
