use sareplay_core::{Batch, Processor, Result};
use sareplay_sensors::arrival::fill_from_request;

pub const MANUAL: &str = r#"Writes into each record what `--request` says.

That is the `project` and, for an event, `properties.$ip` and `properties.$user_agent`. What the record has already stays.
Records from `serve` or an access log have these without this stage.

```toml
```

```
in   {"type":"track","project":"shop"}
out  {"type":"track","project":"shop"}
```"#;

#[derive(Clone)]
pub struct Request;

impl Processor for Request {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        for mut record in batch {
            fill_from_request(&mut record)?;
            record.send();
        }
        Ok(())
    }
}
