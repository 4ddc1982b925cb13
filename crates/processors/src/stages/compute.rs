use sareplay_core::{Batch, Path, Processor, Result, path};
use sareplay_engine::Stage;
use sareplay_expr::Expression;
use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Spanned;
use toml::de::DeValue;

use crate::Settings;
use crate::constant::ByPath;
use crate::problem::Problem;

pub const MANUAL: &str = r#"Sets `fields` to the values of [expressions](expressions.md), in the order written.

An expression sees the fields that those before it have set. NULL removes the field. A time becomes text, or milliseconds in `time`.

```toml
fields."properties.total" = "properties.price * properties.quantity"
fields."properties.size" = "CASE WHEN properties.total >= 50 THEN 'large' END"
```

```
in   {"properties":{"price":19.9,"quantity":3}}
out  {"properties":{"price":19.9,"quantity":3,"total":59.7,"size":"large"}}
in   {"properties":{"price":19.9,"total":0}}
out  {"properties":{"price":19.9}}
```"#;

#[derive(Clone)]
pub struct Compute(Vec<(Path, Expression)>);

impl Compute {
    pub fn new(settings: &Settings<'_>) -> Result<Compute> {
        #[derive(Deserialize)]
        struct Written {
            #[expect(dead_code, reason = "it is only checked, since it has lost its places")]
            fields: ByPath<IgnoredAny>,
        }
        settings.parse::<Written>()?;
        let mut entries = Vec::new();
        add_entries("", settings.written("fields").expect("it was parsed"), &mut entries);
        // TOML gathers the keys of each table, which changes their order.
        entries.sort_by_key(|(_, written)| written.span().start);
        let mut fields = Vec::new();
        for (path, written) in entries {
            let why =
                r#"an expression is in quotes, as in "price * 2", or "'text'" for a constant"#;
            let text =
                written.get_ref().as_str().ok_or_else(|| Problem::at(written.span(), why))?;
            if path.replace(r"\[", "").contains('[') {
                let why = r"no element of an array can be set; `explode` it, or write \[ in a key";
                return Err(Problem::at(written.span(), why).into());
            }
            let expression = Expression::parse(text, &path)
                .map_err(|mistake| Problem::in_expression(written.span(), mistake))?;
            fields.push((Path::new(path), expression));
        }
        Ok(Compute(fields))
    }

    pub fn declare(&self, stage: &mut Stage) {
        let mut own = foldhash::HashSet::default();
        for (target, expression) in &self.0 {
            let is_own = |path: &str| {
                let mut parents = path.match_indices('.').map(|(end, _)| &path[..end]);
                own.contains(path) || parents.any(|parent| own.contains(parent))
            };
            stage.reads.extend(expression.paths().iter().filter(|it| !is_own(it)).cloned());
            own.insert(&**target);
        }
    }
}

/// Adds the values inside `written`, with their paths as a [`ByPath`] has them.
fn add_entries<'w, 't>(
    path: &str,
    written: &'w Spanned<DeValue<'t>>,
    entries: &mut Vec<(String, &'w Spanned<DeValue<'t>>)>,
) {
    let Some(table) = written.get_ref().as_table().filter(|it| !it.is_empty()) else {
        return entries.push((path.to_owned(), written));
    };
    for (key, value) in table {
        let key = key.get_ref();
        let inner =
            if path.is_empty() { key.to_string() } else { format!("{path}.{}", path::escape(key)) };
        add_entries(&inner, value, entries);
    }
}

impl Processor for Compute {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        for mut record in batch {
            for (path, expression) in &self.0 {
                match expression.value(&record)? {
                    Some(value) => record.set(path, value)?,
                    None => _ = record.remove(path),
                }
            }
            record.send();
        }
        Ok(())
    }
}
