use super::{Built, Kind, text, unless_empty};
use crate::date::Pattern;
use crate::param::Param;
use crate::{Scope, Value};

pub const KIND: Kind = Kind {
    name: "Str2Date",
    summary: "Reads a date by the first that fits of `pattern`, each of `formats`, and these \
        shapes: `yyyy-MM-dd`, the same with `HH:mm:ss` and up to three decimals, `yyyy-MM`, \
        `yyyyMM`, `yyyyMMdd`, `yyyyMMddHHmmss` and `yyyyMMddHHmmssSSS`. A date passes through.",
    keys: &["pattern", "formats"],
    examples: &[
        ("", text("20210701")),
        (r#"{"pattern":"yyyy/M/d H:mm"}"#, text("2021/7/1 9:30")),
        (r#"{"formats":["dd.MM.yy"]}"#, text("01.07.2021")),
        ("", text("2021-02-30")),
    ],
    build,
};

const SHAPES: [&str; 8] = [
    "yyyy-MM-dd HH:mm:ss",
    "yyyy-MM-dd",
    "yyyy-MM-dd HH:mm:ss.SSS",
    "yyyy-MM",
    "yyyyMM",
    "yyyyMMdd",
    "yyyyMMddHHmmss",
    "yyyyMMddHHmmssSSS",
];

fn build(param: Param<'_>, scope: Scope<'_>) -> Built {
    let mut given = Vec::from_iter(param.words("pattern")?.map(String::from));
    if let Some(formats) = param.get("formats") {
        given.extend(formats.to::<Vec<String>>().map_err(|why| format!("`formats`: {why}"))?);
    }
    let (year, zone) = (scope.clock.now().year(), scope.clock.zone().clone());
    let patterns = given.iter().map(|pattern| Pattern::java_input(pattern, year));
    let patterns: Vec<_> =
        patterns.chain(SHAPES.map(Pattern::exact).map(Ok)).collect::<Result<_, _>>()?;
    let wanted = format!("a date such as {}", given.first().map_or(SHAPES[0], String::as_str));
    unless_empty(move |value| {
        if let Value::Date(_) = value {
            return Ok(value);
        }
        let text = value.into_text()?;
        let instant = patterns.iter().find_map(|pattern| pattern.millisecond(&text, &zone));
        instant.map(Value::Date).ok_or_else(|| Value::Text(text).unexpected(&wanted))
    })
}
