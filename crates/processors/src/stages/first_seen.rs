use std::collections::HashMap;

use sareplay_core::{Batch, Path, Processor, Record, Result};
use sareplay_sensors::is_event;
use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::key::{ByFingerprint, Key};

pub const MANUAL: &str = r#"Says of each event whether it is the first of its user in its project.

The first is the first in the input. A repeat of it, with the same `time`, `event` and `_track_id`, gets the same answer.

| Key | Default |
|---|---|
| `key` | `["distinct_id"]`. Add `event` for the first of each kind. |
| `to` | `"properties.$is_first_time"` |

```toml
to = "properties.is_new"
```

```
in   {"type":"track","distinct_id":"u1","time":1}
out  {"type":"track","distinct_id":"u1","time":1,"properties":{"is_new":true}}
in   {"type":"track","distinct_id":"u1","time":2}
out  {"type":"track","distinct_id":"u1","time":2,"properties":{"is_new":false}}
in   {"type":"track","distinct_id":"u1","time":1}
out  {"type":"track","distinct_id":"u1","time":1,"properties":{"is_new":true}}
in   {"type":"profile_set","distinct_id":"u2"}
out  {"type":"profile_set","distinct_id":"u2"}
```"#;

#[derive(Clone, Deserialize)]
pub struct FirstSeen {
    #[serde(default = "Key::user")]
    key: Key,
    to: Option<Path>,
    /// For each user, what tells the first event from the others.
    #[serde(skip)]
    firsts: HashMap<u128, u64, ByFingerprint>,
}

impl Processor for FirstSeen {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        let to = self.to.as_deref().unwrap_or("properties.$is_first_time");
        for mut record in batch {
            if record.str("type").is_some_and(is_event)
                && let Some(user) = self.key.fingerprint(record.project(), &record)
            {
                let event = mark(&record);
                if let Err(error) =
                    record.set(to, *self.firsts.get(&user).unwrap_or(&event) == event)
                {
                    record.reject(error);
                    continue;
                }
                self.firsts.entry(user).or_insert(event);
            }
            record.send();
        }
        Ok(())
    }

    fn save(&self) -> Option<Vec<u8>> {
        let entries = self
            .firsts
            .iter()
            .map(|(user, &event)| [user.to_le_bytes(), u128::from(event).to_le_bytes()]);
        Some(Vec::from_iter(entries).into_flattened().into_flattened())
    }

    fn restore(&mut self, state: &[u8]) -> Result {
        let entries =
            state.as_chunks().0.as_chunks().0.iter().map(|entry| entry.map(u128::from_le_bytes));
        self.firsts = entries.map(|[user, event]| (user, event as u64)).collect();
        Ok(())
    }
}

/// Without a time, only its place tells one event from the next.
fn mark(record: &Record<'_>) -> u64 {
    let origin = record.origin();
    let start = record
        .value("time")
        .map_or_else(|| xxh3_64_with_seed(origin.file.as_bytes(), origin.line), |_| 0);
    let texts =
        ["time", "event", "_track_id"].map(|path| record.value(path).map_or("", |it| it.json()));
    texts.into_iter().fold(start, |mark, text| xxh3_64_with_seed(text.as_bytes(), mark))
}
