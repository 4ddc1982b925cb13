use std::collections::HashSet;

use sareplay_core::{Batch, Path, Processor, Result};
use serde::Deserialize;

use crate::Settings;
use crate::constant::ByPath;

pub const MANUAL: &str = r#"Moves `fields`, given as `{ from = to }`, all at once and over anything that is there.

```toml
fields = { "properties.os" = "properties.$os" }
```

```
in   {"properties":{"os":"iOS"}}
out  {"properties":{"$os":"iOS"}}
```"#;

#[derive(Clone, Deserialize)]
pub struct Rename {
    fields: ByPath<Path>,
}

impl Rename {
    pub fn new(settings: &Settings<'_>) -> Result<Rename> {
        let (rename, mut targets) = (settings.parse::<Rename>()?, HashSet::new());
        match rename.fields.0.iter().find(|(_, to)| !targets.insert(to.clone())) {
            Some((_, to)) => {
                Err(format!("two fields move to `{}`, so one would be lost", &**to).into())
            }
            None => Ok(rename),
        }
    }
}

impl Processor for Rename {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        let mut moves = Vec::new();
        for mut record in batch {
            let present = |(from, to): &'_ (Path, Path)| record.value(from).filter(|_| from != to);
            moves.extend(self.fields.0.iter().filter_map(|paths| Some((paths, present(paths)?))));
            for ((from, _), _) in &moves {
                record.remove(from);
            }
            for ((_, to), value) in moves.drain(..) {
                record.set(to, value)?;
            }
            record.send();
        }
        Ok(())
    }
}
