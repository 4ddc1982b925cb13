use sareplay_core::{Batch, Path, Processor, Result};
use serde::Deserialize;

pub const MANUAL: &str = r#"Removes `fields`.

```toml
fields = ["properties.$ip"]
```

```
in   {"properties":{"$ip":"192.0.2.7","n":1}}
out  {"properties":{"n":1}}
```"#;

#[derive(Clone, Deserialize)]
pub struct Remove {
    fields: Vec<Path>,
}

impl Processor for Remove {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        for mut record in batch {
            for path in &self.fields {
                record.remove(path);
            }
            record.send();
        }
        Ok(())
    }
}
