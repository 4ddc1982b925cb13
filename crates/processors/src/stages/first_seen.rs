use std::sync::Arc;

use sareplay_core::{Batch, Digest, Path, Processor, Record, Result};
use sareplay_engine::{Concurrency, Stage};
use sareplay_sensors::is_event;
use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::key::Key;
use crate::seen::Seen;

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
    #[serde(default = "usual_field")]
    to: Path,
    /// For each user, what tells the first event from the others.
    #[serde(skip)]
    firsts: Seen<u64>,
}

fn usual_field() -> Path {
    Path::new("properties.$is_first_time")
}

impl FirstSeen {
    pub fn declare(&self, stage: &mut Stage) {
        let key = self.key.clone();
        stage.concurrency = Concurrency::Ordered;
        stage.digest = Some(Arc::new(move |record, text| {
            if !record.str("type").is_some_and(is_event) {
                return Digest::default();
            }
            let key = key.fingerprint(record.project(), record, text).unwrap_or(0);
            Digest { key, mark: mark(record) }
        }));
    }
}

impl Processor for FirstSeen {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        batch.digests().iter().for_each(|digest| self.firsts.prefetch(digest.key));
        for mut record in batch {
            let Digest { key: user, mark: event } = record.digest();
            if user != 0 {
                let first = self.firsts.get(user);
                if let Err(error) = record.set(&self.to, first.is_none_or(|first| first == event)) {
                    record.reject(error);
                    continue;
                } else if first.is_none() {
                    self.firsts.insert(user, event);
                }
            }
            record.send();
        }
        Ok(())
    }

    fn save(&self) -> Option<Vec<u8>> {
        let entries = self
            .firsts
            .iter()
            .map(|(user, event)| [user.to_le_bytes(), u128::from(event).to_le_bytes()]);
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
    let values = [record.value("time"), record.value("event"), record.value("_track_id")];
    let of_place = || xxh3_64_with_seed(record.origin().file.as_bytes(), record.origin().line);
    let start = if values[0].is_some() { 0 } else { of_place() };
    let texts = values.into_iter().map(|value| value.map_or("", |it| it.json()));
    texts.fold(start, |mark, text| xxh3_64_with_seed(text.as_bytes(), mark))
}
