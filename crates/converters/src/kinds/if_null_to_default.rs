use super::{Built, Convert, Kind, text};
use crate::param::Param;
use crate::{Fault, Row, Scope, Value};

pub const KIND: Kind = Kind {
    name: "IfNull2Default",
    summary: "An empty value becomes `default`, passed through the nested `dataConverters`.",
    keys: &["default", "dataConverters"],
    examples: &[
        (r#"{"default":"none"}"#, text(" ")),
        (r#"{"default":0,"dataConverters":[{"type":"Long2Date"}]}"#, Value::Null),
    ],
    build,
};

struct IfNull2Default {
    default: Value<'static>,
    nested: crate::Converters,
}

fn build(param: Param<'_>, scope: Scope<'_>) -> Built {
    let nested = param.get("dataConverters").map(|entries| crate::Converters::new(entries, scope));
    let nested = nested.transpose()?.unwrap_or_default();
    Ok(Box::new(IfNull2Default { default: param.constant("default")?, nested }))
}

impl Convert for IfNull2Default {
    fn apply<'a>(&'a self, value: &mut Value<'a>, row: &mut dyn Row) -> Result<(), Fault> {
        if value.is_empty() {
            value.set(self.default.borrowed());
            self.nested.apply(value, row)?;
        }
        Ok(())
    }

    fn has_script(&self) -> bool {
        self.nested.has_script()
    }

    fn restart(&self) -> Result<(), String> {
        self.nested.restart()
    }
}
