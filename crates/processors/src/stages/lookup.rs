use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;
use sareplay_core::{Batch, Json, Kind, Path, Processor, Result, path};
use sareplay_importer::CsvTable;
use serde::Deserialize;

use crate::Settings;
use crate::constant::{Constant, Fields};
use crate::key::text_of;

pub const MANUAL: &str = r#"Joins a CSV file by key.

| Key | Meaning |
|---|---|
| `file`, `encoding` | The file, which is held in memory. Its header and delimiter are found as `import` finds them. |
| `from`, `column` | The field to look up, and the column to find it in. No key may be there twice. |
| `fields` | What to copy, as `{ path = column }`. By default each other column becomes a property. Empty cells are not copied. |
| `text` | The columns to keep as text. The others are numbers or booleans if all their cells are. |
| `set` | Constants to set on a match, as for a list of IDs. |
| `on_miss` | `"keep"` the record as it is (the default), `"drop"` it or `"reject"` it. |

```toml
file = "products.csv"
from = "properties.sku"
column = "sku"
```

```csv
sku,brand,grams
0071,示例,500
72,Sample,
```

```
in   {"properties":{"sku":"0071"}}
out  {"properties":{"sku":"0071","brand":"示例","grams":500}}
in   {"properties":{"sku":72}}
out  {"properties":{"sku":72,"brand":"Sample"}}
in   {"properties":{"sku":71}}
out  {"properties":{"sku":71}}
```"#;

#[derive(Deserialize)]
struct Written {
    file: PathBuf,
    encoding: Option<String>,
    from: Path,
    column: String,
    fields: Option<Fields<String>>,
    #[serde(default)]
    text: Vec<String>,
    #[serde(default)]
    set: Fields<Constant>,
    #[serde(default)]
    on_miss: OnMiss,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum OnMiss {
    #[default]
    Keep,
    Drop,
    Reject,
}

#[derive(Clone)]
pub struct Lookup(Arc<Table>);

struct Table {
    written: Written,
    rows: HashMap<String, usize>,
    /// Each path, and its value for each row.
    fields: Vec<(String, Vec<Option<Json>>)>,
}

impl Lookup {
    pub fn new(settings: &Settings<'_>) -> Result<Lookup> {
        let written: Written = settings.parse()?;
        let (file, encoding) =
            (settings.resolve(&written.file), written.encoding.as_deref().unwrap_or("utf-8"));
        let listed = written.fields.iter().flat_map(|fields| &fields.0);
        let wanted =
            listed.clone().map(|(_, column)| column).chain(&written.text).chain([&written.column]);
        let csv = CsvTable::read(
            &file,
            sareplay_reader::encoding_named(encoding)?,
            &Vec::from_iter(wanted.map(String::as_str)),
        )?;
        let place = |name: &String| match Vec::from_iter(
            (0..csv.columns.len()).filter(|&at| csv.columns[at] == *name),
        )[..]
        {
            [only] => Ok(only),
            _ => Err(format!("{} has two columns called `{name}`", file.display())),
        };

        let (key, mut rows) = (place(&written.column)?, HashMap::default());
        for (index, (line, cells)) in
            csv.rows.iter().enumerate().filter(|(_, row)| !row.1[key].trim().is_empty())
        {
            if let Some(earlier) = rows.insert(cells[key].trim().to_owned(), index) {
                return Err(format!(
                    "{}: lines {} and {line} have the same key; remove one",
                    file.display(),
                    csv.rows[earlier].0
                )
                .into());
            }
        }
        let others = csv.columns.iter().filter(|name| **name != written.column && !name.is_empty());
        let others = others.map(|name| (format!("properties.{}", path::escape(name)), name));
        let listed = listed.map(|(path, column)| (path.to_string(), column));
        let fields = listed.chain(others.filter(|_| written.fields.is_none()));
        let fields = fields
            .map(|(path, name)| Ok((path, csv.values(place(name)?, written.text.contains(name)))));
        Ok(Lookup(Arc::new(Table { fields: fields.collect::<Result<_>>()?, rows, written })))
    }
}

impl Processor for Lookup {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        let Table { written: Written { from, set, on_miss, file, .. }, rows, fields } = &*self.0;
        for mut record in batch {
            let key = record.value(from).filter(|key| key.kind() != Kind::Null);
            match (key.and_then(|key| rows.get(&*text_of(key))), on_miss) {
                (Some(&row), _) => {
                    let copied = fields
                        .iter()
                        .filter_map(|(path, values)| Some((&**path, values[row].as_ref()?)));
                    let constants = set.0.iter().map(|(path, value)| (&**path, &value.0));
                    copied
                        .chain(constants)
                        .try_for_each(|(path, value)| record.set(path, value))?;
                    record.send();
                }
                (None, OnMiss::Keep) => record.send(),
                (None, OnMiss::Drop) => {}
                (None, OnMiss::Reject) => {
                    record.reject(format_args!("{} is not in {}", &**from, file.display()))
                }
            }
        }
        Ok(())
    }
}
