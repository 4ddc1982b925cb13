use sareplay_core::{Batch, Json, Kind, Path, Processor, Record, Result};
use sareplay_sensors::is_event;
use serde::Deserialize;

use crate::constant::{ByPath, Constant};

pub const MANUAL: &str = r#"Sends each record on, and then one more for each entry of `records`.

A new record has the user, time, project and other top-level fields of its source. It has no `_track_id`, by which the server
would take it for a repeat, and no `event` unless it is one. Of the properties it has only `$is_login_id`.

| Key of an entry | Meaning |
|---|---|
| `set` | Constants, by path. |
| `copy` | Fields of the source, as `{ to = from }`. Absent ones are left out. |
| `keep_properties` | Whether to start with all the source's properties. |

```toml
when = { event = "PayOrder" }

[[stage.records]]
set = { type = "profile_increment", "properties.orders" = 1 }
copy = { "properties.spent" = "properties.price" }
```

```
in   {"type":"track","event":"PayOrder","distinct_id":"u1","_track_id":7,"properties":{"price":19.90,"sku":5}}
out  {"type":"track","event":"PayOrder","distinct_id":"u1","_track_id":7,"properties":{"price":19.90,"sku":5}}
out  {"type":"profile_increment","distinct_id":"u1","properties":{"orders":1,"spent":19.90}}
```"#;

#[derive(Clone, Deserialize)]
pub struct Derive {
    records: Vec<Template>,
    #[serde(skip, default = "empty_object")]
    empty: Json,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Template {
    set: ByPath<Constant>,
    copy: ByPath<Path>,
    keep_properties: bool,
}

pub fn empty_object() -> Json {
    Json::parse("{}").expect("it is JSON")
}

impl Processor for Derive {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        for record in batch {
            record.send();
            self.records.iter().try_for_each(|template| self.send(template, &record))?;
        }
        Ok(())
    }
}

impl Derive {
    fn send(&self, template: &Template, source: &Record<'_>) -> Result {
        const IS_LOGIN_ID: &str = "properties.$is_login_id";
        let mut record = source.clone();
        record.remove("_track_id");
        if !template.keep_properties {
            record.set("properties", &self.empty)?;
            if let Some(flag) = source.value(IS_LOGIN_ID) {
                record.set(IS_LOGIN_ID, flag)?;
            }
        }
        template.set.0.iter().try_for_each(|(path, value)| record.set(path, &value.0))?;
        for (to, from) in &template.copy.0 {
            if let Some(value) = source.value(from).filter(|it| it.kind() != Kind::Null) {
                record.set(to, value)?;
            }
        }
        if record.value("_track_id") == source.value("_track_id") {
            record.remove("_track_id");
        }
        let kind = record.str("type").unwrap_or_default();
        if !is_event(kind) {
            record.remove("event");
        }
        if !kind.eq_ignore_ascii_case("track_signup") {
            record.remove("original_id");
        }
        record.send();
        Ok(())
    }
}
