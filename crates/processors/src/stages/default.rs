use sareplay_core::{Batch, Kind, Processor, Result};
use serde::Deserialize;

use crate::constant::{ByPath, Constant};

pub const MANUAL: &str = r#"Sets the `fields` that are absent or null.

```toml
fields = { "properties.channel" = "direct", "properties.count" = 1 }
```

```
in   {"properties":{"channel":null,"count":0}}
out  {"properties":{"channel":"direct","count":0}}
```"#;

#[derive(Clone, Deserialize)]
pub struct Default {
    fields: ByPath<Constant>,
}

impl Processor for Default {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        for mut record in batch {
            for (path, value) in &self.fields.0 {
                if record.value(path).is_none_or(|own| own.kind() == Kind::Null) {
                    record.set(path, &value.0)?;
                }
            }
            record.send();
        }
        Ok(())
    }
}
