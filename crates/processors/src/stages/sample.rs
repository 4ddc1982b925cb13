use sareplay_core::{Batch, Processor, Result};
use serde::Deserialize;

use crate::Settings;
use crate::key::Key;

pub const MANUAL: &str = r#"Keeps all the records of some users, who are the same in every run.

| Key | Meaning |
|---|---|
| `rate` | The share of users to keep, from 0 to 1. A higher rate keeps all that a lower one does. |
| `key` | What makes a user; `["distinct_id"]` by default. Records without it, such as items, are kept. |
| `seed` | Any text, to pick other users. |

```toml
rate = 0.5
```

```
in   {"distinct_id":"u1"}
out  {"distinct_id":"u1"}
in   {"distinct_id":"u2"}
in   {"item_id":"7"}
out  {"item_id":"7"}
```"#;

#[derive(Clone, Deserialize)]
pub struct Sample {
    rate: f64,
    #[serde(default = "Key::user")]
    key: Key,
    #[serde(default)]
    seed: String,
}

impl Sample {
    pub fn new(settings: &Settings<'_>) -> Result<Sample> {
        match settings.parse()? {
            sample @ Sample { rate: 0.0..=1.0, .. } => Ok(sample),
            _ => Err("`rate` is a share from 0 to 1, such as 0.05 for 5%".into()),
        }
    }
}

impl Processor for Sample {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        let bound = (self.rate * 2_f64.powi(64)) as u128;
        let mut text = String::new();
        for record in batch {
            if self
                .key
                .fingerprint(&self.seed, &record, &mut text)
                .is_none_or(|user| user >> 64 < bound)
            {
                record.send();
            }
        }
        Ok(())
    }
}
