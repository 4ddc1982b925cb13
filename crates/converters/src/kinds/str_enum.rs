use foldhash::HashMap;

use super::{Built, Convert, Kind, text};
use crate::param::Param;
use crate::{Fault, Row, Scope, Value};

pub const KIND: Kind = Kind {
    name: "StrEnum",
    summary: "Looks the text up in `enum`. A miss gives `default`, and an empty value `nullValue`.",
    keys: &["enum", "default", "nullValue"],
    examples: &[
        (r#"{"enum":{"m":"男"}}"#, text("m")),
        (r#"{"enum":{"m":"男"},"default":"未知"}"#, text("M")),
    ],
    build,
};

struct StrEnum {
    entries: HashMap<String, Value<'static>>,
    default: Value<'static>,
    if_empty: Value<'static>,
}

fn build(param: Param<'_>, _: Scope<'_>) -> Built {
    let entries =
        param.entries()?.into_iter().map(|(key, value)| (key.into_owned(), value)).collect();
    let (default, if_empty) = (param.constant("default")?, param.constant("nullValue")?);
    Ok(Box::new(StrEnum { entries, default, if_empty }))
}

impl Convert for StrEnum {
    fn apply<'a>(&'a self, value: &mut Value<'a>, _: &mut dyn Row) -> Result<(), Fault> {
        let found = if value.is_empty() {
            &self.if_empty
        } else {
            self.entries.get(&*value.borrowed().into_text()?).unwrap_or(&self.default)
        };
        value.set(found.borrowed());
        Ok(())
    }
}
