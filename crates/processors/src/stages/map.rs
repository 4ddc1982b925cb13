use foldhash::HashMap;
use sareplay_core::{Batch, Kind, Path, Processor, Result};
use serde::Deserialize;

use crate::constant::Constant;
use crate::key::text_of;

pub const MANUAL: &str = r#"Looks the field `from` up in `values`, and sets `to`.

Numbers and booleans match keys such as `1` and `true`. A miss sets `default`, if there is one. A record whose `from` is absent
or null is left alone.

```toml
from = "event"
to = "event"
values = { pay = "PayOrder" }
```

```
in   {"event":"pay"}
out  {"event":"PayOrder"}
```"#;

#[derive(Clone, Deserialize)]
pub struct Map {
    from: Path,
    to: Path,
    values: HashMap<String, Entry>,
    default: Option<Constant>,
}

/// To TOML, an unquoted `1.5 = "x"` is a table under the key `1`, which would never match.
#[derive(Clone, Deserialize)]
#[serde(try_from = "Constant")]
struct Entry(Constant);

impl TryFrom<Constant> for Entry {
    type Error = &'static str;

    fn try_from(value: Constant) -> Result<Entry, Self::Error> {
        match value.0.value().kind() {
            Kind::Object => Err("a value here cannot be a table; a key with dots needs quotes"),
            _ => Ok(Entry(value)),
        }
    }
}

impl Processor for Map {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        for mut record in batch {
            if let Some(value) = record.value(&self.from).filter(|value| value.kind() != Kind::Null)
                && let Some(found) = self
                    .values
                    .get(&*text_of(value))
                    .map(|entry| &entry.0)
                    .or(self.default.as_ref())
            {
                record.set(&self.to, &found.0)?;
            }
            record.send();
        }
        Ok(())
    }
}
