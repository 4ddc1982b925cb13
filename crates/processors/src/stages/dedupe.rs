use std::sync::Arc;

use sareplay_core::{Batch, Digest, Processor, Result};
use sareplay_engine::{Concurrency, Stage};
use serde::Deserialize;

use crate::key::Key;
use crate::seen::Seen;

pub const MANUAL: &str = r#"Keeps the first record for each value of `key`, a list of paths.

A record that lacks a field of the key is always kept. The stage remembers about 30 bytes for each value.

```toml
key = ["distinct_id", "_track_id"]
```

```
in   {"distinct_id":"u1","_track_id":7,"n":1}
out  {"distinct_id":"u1","_track_id":7,"n":1}
in   {"distinct_id":"u\u0031","_track_id":7.0,"n":2}
in   {"distinct_id":"u1","n":3}
out  {"distinct_id":"u1","n":3}
```"#;

#[derive(Clone, Deserialize)]
pub struct Dedupe {
    key: Key,
    #[serde(skip)]
    seen: Seen<()>,
}

impl Dedupe {
    pub fn declare(&self, stage: &mut Stage) {
        let key = self.key.clone();
        stage.concurrency = Concurrency::Ordered;
        stage.digest = Some(Arc::new(move |record, text| Digest {
            key: key.fingerprint("", record, text).unwrap_or(0),
            mark: 0,
        }));
    }
}

impl Processor for Dedupe {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        batch.digests().iter().for_each(|digest| self.seen.prefetch(digest.key));
        for record in batch {
            if record.digest().key == 0 || self.seen.insert(record.digest().key, ()) {
                record.send();
            }
        }
        Ok(())
    }

    fn save(&self) -> Option<Vec<u8>> {
        Some(Vec::from_iter(self.seen.iter().map(|(key, ())| key.to_le_bytes())).into_flattened())
    }

    fn restore(&mut self, state: &[u8]) -> Result {
        self.seen = state.as_chunks().0.iter().map(|&key| (u128::from_le_bytes(key), ())).collect();
        Ok(())
    }
}
