use super::{Built, INSTANT, Kind, unless_empty};
use crate::date::Pattern;
use crate::param::Param;
use crate::{Scope, Value};

pub const KIND: Kind = Kind {
    name: "Date2Str",
    summary: "Writes a date by `pattern`. A string passes through.",
    keys: &["pattern"],
    examples: &[("", INSTANT), (r#"{"pattern":"yyyy年M月d日 EEE"}"#, INSTANT)],
    build,
};

fn build(param: Param<'_>, scope: Scope<'_>) -> Built {
    let pattern =
        Pattern::java(param.text("pattern")?.as_deref().unwrap_or("yyyy-MM-dd HH:mm:ss"))?;
    let zone = scope.clock.zone().clone();
    unless_empty(move |value| match value {
        Value::Date(instant) => Ok(Value::Text(pattern.format(instant, &zone)?.into())),
        Value::Text(_) => Ok(value),
        other => Err(other.unexpected("a date")),
    })
}
