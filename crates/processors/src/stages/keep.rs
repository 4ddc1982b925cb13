use sareplay_core::{Batch, Path, Processor, Result};
use sareplay_engine::Stage;
use serde::Deserialize;

use crate::Settings;
use crate::wildcards::Wildcards;

pub const MANUAL: &str = r#"Removes all properties but those in `names`.

A name may have dots, and the wildcards of `remove`. `within` names another object than `properties`, or the record itself if it is `""`.
It fails on a record that has another kind of value there.

```toml
names = ["$*", "price"]
```

```
in   {"event":"Buy","properties":{"$os":"iOS","phone":"13800138000","price":19.90}}
out  {"event":"Buy","properties":{"$os":"iOS","price":19.90}}
```"#;

#[derive(Clone)]
pub struct Keep {
    wildcards: Wildcards,
    /// The paths of the names that have no wildcard.
    named: Vec<Path>,
}

impl Keep {
    pub fn new(settings: &Settings<'_>) -> Result<Keep> {
        #[derive(Deserialize)]
        struct Written {
            names: Vec<String>,
            within: Option<String>,
        }
        let Written { names, within } = settings.parse()?;
        let within = within.as_deref().unwrap_or("properties");
        // Such a name would match nothing, and every property would be lost.
        if let Some((name, own)) = names
            .iter()
            .find_map(|name| Some((name, name.strip_prefix(within)?.strip_prefix('.')?)))
        {
            return Err(format!("names start inside `{within}`; write `{own}` for `{name}`").into());
        }
        let whole = |name: &String| [within, name].join(if within.is_empty() { "" } else { "." });
        let named = names.iter().filter_map(|name| whole(name).parse().ok()).collect();
        Ok(Keep { wildcards: Wildcards::new(within, &names)?, named })
    }

    /// A slip in a name loses the field that was meant.
    pub fn declare(&self, stage: &mut Stage) {
        stage.reads.clone_from(&self.named);
    }
}

impl Processor for Keep {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        for mut record in batch {
            self.wildcards.remove_others(&mut record)?;
            record.send();
        }
        Ok(())
    }
}
