use std::collections::HashSet;

use sareplay_core::{Batch, Processor, Result};
use serde::Deserialize;

use crate::key::{ByFingerprint, Key};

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
    seen: HashSet<u128, ByFingerprint>,
}

impl Processor for Dedupe {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        // All the fingerprints come first, so that the look-ups wait for memory together.
        let keyed = Vec::from_iter(batch.map(|record| (self.key.fingerprint("", &record), record)));
        for (key, record) in keyed {
            if key.is_none_or(|key| self.seen.insert(key)) {
                record.send();
            }
        }
        Ok(())
    }

    fn save(&self) -> Option<Vec<u8>> {
        Some(Vec::from_iter(self.seen.iter().map(|key| key.to_le_bytes())).into_flattened())
    }

    fn restore(&mut self, state: &[u8]) -> Result {
        self.seen = state.as_chunks().0.iter().map(|&key| u128::from_le_bytes(key)).collect();
        Ok(())
    }
}
