use super::{Built, Kind, decimal, text, unless_empty};
use crate::param::Param;
use crate::{Scope, Value, number};

pub const KIND: Kind = Kind {
    name: "Number2Long",
    summary: "Rounds by `model`: `down` (the default) is toward zero, `up` is away from it, and \
        `half_up` is to the nearest. The result must fit 64 bits.",
    keys: &["model"],
    examples: &[("", decimal("3.9")), (r#"{"model":"half_up"}"#, text("-2.5"))],
    build,
};

fn build(param: Param<'_>, _: Scope<'_>) -> Built {
    let rounds_away: fn(&str) -> bool = match param.words("model")?.as_deref() {
        None | Some("down") => |_| false,
        Some("up") => |fraction| fraction.bytes().any(|digit| digit != b'0'),
        Some("half_up") => |fraction| fraction >= "5",
        Some(other) => return Err(format!("unknown model `{other}`; use down, up or half_up")),
    };
    unless_empty(move |value| {
        let plain = number::decimal(value.into_text()?)?;
        let (whole, fraction) = plain.split_once('.').unwrap_or((&plain, ""));
        let step = i64::from(rounds_away(fraction)) * if whole.starts_with('-') { -1 } else { 1 };
        let rounded = whole.parse::<i64>().ok().and_then(|whole| whole.checked_add(step));
        rounded
            .map(Value::Long)
            .ok_or_else(|| Value::Decimal(plain).unexpected("a number that fits 64 bits"))
    })
}
