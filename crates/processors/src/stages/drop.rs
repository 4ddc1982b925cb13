use sareplay_core::{Batch, Processor, Result};

pub const MANUAL: &str = r#"Drops the records that it is given, so use it with `when`.

```toml
when = { "properties.is_test" = true }
```

```
in   {"properties":{"is_test":true}}
in   {"properties":{}}
out  {"properties":{}}
```"#;

#[derive(Clone)]
pub struct Drop;

impl Processor for Drop {
    fn process(&mut self, _: Batch<'_>) -> Result {
        Ok(())
    }
}
