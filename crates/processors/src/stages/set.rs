use sareplay_core::{Batch, Processor, Result};
use serde::Deserialize;

use crate::constant::{ByPath, Constant};

pub const MANUAL: &str = r#"Sets `fields` to constants, making objects on the way.

A table is merged into the object that is there. It fails on a record that has another kind of value on the way.

```toml
fields = { project = "staging", "properties.replayed" = true }
```

```
in   {"project":"shop"}
out  {"project":"staging","properties":{"replayed":true}}
```"#;

#[derive(Clone, Deserialize)]
pub struct Set {
    fields: ByPath<Constant>,
}

impl Processor for Set {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        for mut record in batch {
            for (path, value) in &self.fields.0 {
                record.set(path, &value.0)?;
            }
            record.send();
        }
        Ok(())
    }
}
