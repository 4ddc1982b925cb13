use foldhash::HashMap;

use super::{Built, Convert, Kind, decimal, text};
use crate::param::Param;
use crate::{Fault, Row, Scope, Value, number};

pub const KIND: Kind = Kind {
    name: "NumEnum",
    summary: "Looks a number up in `enum` by its value. A miss gives `default`, an empty value \
        `nullValue`, and what is no number `nanValue`.",
    keys: &["enum", "default", "nullValue", "nanValue"],
    examples: &[
        (r#"{"enum":{"01":"one"}}"#, decimal("1.0")),
        (r#"{"enum":{"01":"one"},"nanValue":"?"}"#, text("x")),
    ],
    build,
};

struct NumEnum {
    entries: HashMap<String, Value<'static>>,
    default: Value<'static>,
    if_empty: Value<'static>,
    if_no_number: Value<'static>,
}

fn build(param: Param<'_>, _: Scope<'_>) -> Built {
    let mut entries = HashMap::default();
    for (key, value) in param.entries()? {
        let plain =
            number::decimal(key.clone()).map_err(|why| format!("a key of `enum`: {why}"))?;
        if entries.insert(without_scale(&plain).to_owned(), value).is_some() {
            return Err(format!("the key `{key}` of `enum` equals an earlier one; remove either"));
        }
    }
    Ok(Box::new(NumEnum {
        entries,
        default: param.constant("default")?,
        if_empty: param.constant("nullValue")?,
        if_no_number: param.constant("nanValue")?,
    }))
}

impl Convert for NumEnum {
    fn apply<'a>(&'a self, value: &mut Value<'a>, _: &mut dyn Row) -> Result<(), Fault> {
        let text = (!value.is_empty()).then(|| value.borrowed().into_text()).transpose()?;
        let found = match text.map(number::decimal) {
            None => &self.if_empty,
            Some(Ok(plain)) => self.entries.get(without_scale(&plain)).unwrap_or(&self.default),
            Some(Err(_)) => &self.if_no_number,
        };
        value.set(found.borrowed());
        Ok(())
    }
}

fn without_scale(plain: &str) -> &str {
    if plain.contains('.') { plain.trim_end_matches('0').trim_end_matches('.') } else { plain }
}
