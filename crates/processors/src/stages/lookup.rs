use std::path::PathBuf;
use std::sync::Arc;

use sareplay_core::{Batch, Kind, Path, Processor, Result, path};
use sareplay_tables::{Column, KeyedRows, LookupSpelling, LookupTable};
use serde::Deserialize;

use crate::Settings;
use crate::constant::{ByPath, Constant};
use crate::key::text_of;

pub const MANUAL: &str = r#"Joins a CSV, XLSX or Parquet file by key.

| Key | Meaning |
|---|---|
| `file`, `encoding`, `sheet` | The file, which takes up to three times its size as CSV in memory. It is read as `import` reads one. |
| `from`, `column` | The field to look up, and the column to find it in. No key may be there twice. Keys lose their padding and a last `.0`, as IDs do in an import, unless the column is in `text`. |
| `fields` | What to copy, as `{ path = column }`. By default each other column becomes a property. Empty cells are not copied. |
| `text` | The columns to keep as text. The others are numbers, booleans or dates if all their cells are. |
| `decimal_mark`, `date_format`, `backslash_escapes` | Say what `1,200`, `01/03/2024` and `\"` mean. A table that needs one is refused without it. |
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
    sheet: Option<String>,
    decimal_mark: Option<char>,
    date_format: Option<String>,
    backslash_escapes: Option<bool>,
    from: Path,
    column: String,
    fields: Option<ByPath<String>>,
    #[serde(default)]
    text: Vec<String>,
    #[serde(default)]
    set: ByPath<Constant>,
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
    rows: KeyedRows,
    /// Where each value of a row goes.
    paths: Vec<Path>,
}

impl Lookup {
    pub fn new(settings: &Settings<'_>) -> Result<Lookup> {
        let written: Written = settings.parse()?;
        let (file, encoding) =
            (settings.resolve(&written.file), written.encoding.as_deref().unwrap_or("utf-8"));
        let listed = written.fields.iter().flat_map(|fields| &fields.0);
        let wanted =
            listed.clone().map(|(_, column)| column).chain(&written.text).chain([&written.column]);
        if written.decimal_mark.is_some_and(|mark| !matches!(mark, '.' | ',')) {
            return Err(r#"`decimal_mark` is "." or ",""#.into());
        }
        let spelling = LookupSpelling {
            encoding: sareplay_reader::encoding_named(encoding)?,
            backslash_escapes: written.backslash_escapes,
            decimal_mark: written.decimal_mark,
            date_format: written.date_format.as_deref(),
            sheet: written.sheet.as_deref(),
        };
        let wanted = Vec::from_iter(wanted.map(String::as_str));
        let read = || LookupTable::read(&file, spelling, &wanted);
        let table = read()?;
        let names = table.columns();
        let place = |name: &String| {
            let mut places = (0..names.len()).filter(|&at| names[at] == *name);
            match (places.next(), places.next()) {
                (Some(only), None) => Ok(only),
                _ => Err(format!("{} has two columns called `{name}`", file.display())),
            }
        };

        let others = names.iter().filter(|name| **name != written.column && !name.is_empty());
        let others = others.map(|name| (format!("properties.{}", path::escape(name)), name));
        let listed = listed.map(|(path, column)| (path.to_string(), column));
        let (mut paths, mut columns) = (Vec::new(), Vec::new());
        for (path, name) in listed.chain(others.filter(|_| written.fields.is_none())) {
            paths.push(Path::new(path));
            columns.push(Column { place: place(name)?, is_text: written.text.contains(name) });
        }
        let key = Column {
            place: place(&written.column)?,
            is_text: written.text.contains(&written.column),
        };
        let rows = KeyedRows::new(table, &key, &columns, read)?;
        Ok(Lookup(Arc::new(Table { written, rows, paths })))
    }
}

impl Processor for Lookup {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        let Table { written: Written { from, set, on_miss, file, .. }, rows, paths } = &*self.0;
        for mut record in batch {
            let key = record.value(from).filter(|key| key.kind() != Kind::Null);
            match (key.and_then(|key| rows.get(&text_of(key), record.clock().zone())), on_miss) {
                (Some(values), _) => {
                    for (path, value) in paths.iter().zip(values) {
                        if let Some(value) = value {
                            record.set(path, value)?;
                        }
                    }
                    set.0.iter().try_for_each(|(path, value)| record.set(path, &value.0))?;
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
