use sareplay_core::{Batch, Processor, Result};

use super::is_event;

pub const MANUAL: &str = r#"Writes into each record what only its request knows.

That is the `project` and, for an event, `properties.$ip` and `properties.$user_agent`. What the record has already stays.
Use it with `serve` or an access log when the records will be delivered onward, since the server then sees your request and not theirs.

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
            let request = record.request();
            let known = [
                ("project", &request.project),
                ("properties.$ip", &request.ip),
                ("properties.$user_agent", &request.user_agent),
            ];
            let count = if record.str("type").is_some_and(is_event) { known.len() } else { 1 };
            for (path, value) in known.into_iter().take(count) {
                if let Some(value) =
                    value.as_deref().filter(|_| record.str(path).is_none_or(str::is_empty))
                {
                    record.set(path, value)?;
                }
            }
            record.send();
        }
        Ok(())
    }
}
