//! The converters' page of the manual, made by running their examples.

use std::fmt::Write;

use sareplay_core::{Clock, Json};

use crate::kinds::KINDS;
use crate::{Converters, Row, Scope, Value};

/// A Markdown section for each converter. In the examples, the column `earlier` has `"before"`.
pub fn reference() -> String {
    let (mut page, clock) = (String::new(), Clock::default());
    let scope = Scope { column: "column", earlier: None, clock: &clock };
    let spell = |value: &Value<'_>| {
        let mut json = String::new();
        let kind = match value {
            Value::Bytes(bytes) => return format!("bytes `{bytes:02X?}`"),
            Value::Date(_) => "date ",
            Value::Decimal(_) => "decimal ",
            Value::Double(_) => "double ",
            _ => "",
        };
        value.write_json(clock.zone(), &mut json).expect("examples can be written");
        format!("{kind}`{json}`")
    };
    for kind in KINDS {
        let _ = write!(page, "\n## {}\n\n{}\n\n", kind.name, kind.summary);
        page += "| `param` | Given | Gives |\n|---|---|---|\n";
        for (param, given) in kind.examples {
            let or_none = if param.is_empty() { "{}" } else { param };
            let entries =
                Json::parse(&format!(r#"[{{"type":"{}","param":{or_none}}}]"#, kind.name));
            let converters = Converters::new(entries.expect("examples are JSON").value(), scope)
                .expect("examples compile");
            let mut value = given.borrowed();
            let result = converters.apply(&mut value, &mut Example);
            let gives = result.map_or("a dirty row".to_owned(), |()| spell(&value));
            let param = if param.is_empty() { String::new() } else { format!("`{param}`") };
            let _ = writeln!(page, "| {param} | {} | {gives} |", spell(given));
        }
    }
    page
}

struct Example;

impl Row for Example {
    fn get(&self, name: &str) -> Value<'_> {
        if name == "earlier" { "before".into() } else { Value::Null }
    }

    fn put(&mut self, _: &str, _: Value<'static>) -> Result<(), String> {
        Err("an example has no record".to_owned())
    }

    fn seed(&self) -> u64 {
        0
    }
}
