//! Reads the text of a cell as the type of its column.

use std::borrow::Cow;

use jiff::tz::TimeZone;
use sareplay_converters::date::year_first;
use sareplay_converters::{Value, number};
use sareplay_core::Json;

use crate::Kind;

/// MySQL's date of zeros gives null.
#[inline(always)]
pub fn read<'a>(text: Cow<'a, str>, kind: Kind, zone: &TimeZone) -> Result<Value<'a>, String> {
    let date = |spelt: &str| {
        let instant = year_first(spelt).and_then(|moment| moment.millisecond(zone));
        instant.map(Value::Date).ok_or_else(|| Value::from(&*text).unexpected("a date"))
    };
    match kind {
        Kind::Text => Ok(Value::Text(text)),
        Kind::Long => number::whole(text),
        Kind::Number => number::decimal(text).map(Value::Decimal),
        Kind::Money => money(&text),
        Kind::Bool | Kind::Bit => flag(&text).map(Value::Bool),
        Kind::Date if is_zero_date(&text) => Ok(Value::Null),
        Kind::Date => date(&text),
        Kind::Time => date(&format!("1970-01-01 {text}")),
        Kind::Bytes => {
            bytes(&text).ok_or_else(|| Value::from(&*text).unexpected("hexadecimal bytes"))
        }
        Kind::List => Ok(Value::List(text.split('|').map(String::from).collect())),
        Kind::Json => {
            let json = Json::parse(&text).map_err(|why| why.to_string())?;
            Value::from_json(json.value()).map(Value::into_owned)
        }
    }
}

/// Whether `text` is what MySQL has for no date.
#[inline]
pub fn is_zero_date(text: &str) -> bool {
    text.starts_with("0000-00-00")
}

/// `true` or `false`, in any letter case.
#[inline]
pub fn word_flag(text: &str) -> Option<bool> {
    (text.eq_ignore_ascii_case("true").then_some(true))
        .or(text.eq_ignore_ascii_case("false").then_some(false))
}

/// The same, or as a database spells them.
#[inline]
pub fn flag(text: &str) -> Result<bool, String> {
    match text {
        "1" | "t" => Ok(true),
        "0" | "f" => Ok(false),
        _ => word_flag(text).ok_or_else(|| Value::from(text).unexpected("true, false, 1 or 0")),
    }
}

/// The server's locale picks the marks, so only a mark before two last digits is sure to be a point.
fn money(text: &str) -> Result<Value<'static>, String> {
    let amount = text.trim_matches(|it: char| !it.is_ascii_digit());
    let (whole, cents) = match amount.rsplit_once(['.', ',']) {
        Some((whole, cents)) if cents.len() == 2 => (whole, cents),
        None => (amount, ""),
        Some(_) => return Err(format!("the amount {text} is ambiguous; cast it to numeric")),
    };
    let sign = if text.contains(['-', '(']) { "-" } else { "" };
    let whole = String::from_iter(whole.chars().filter(char::is_ascii_digit));
    number::decimal(format!("{sign}{whole}.{cents}").into()).map(Value::Decimal)
}

fn bytes(text: &str) -> Option<Value<'static>> {
    let (pairs, []) = text.strip_prefix(r"\x")?.as_bytes().as_chunks() else { return None };
    let digit = |digit| char::from(digit).to_digit(16);
    let byte = |&[high, low]: &[u8; 2]| Some((digit(high)? << 4 | digit(low)?) as u8);
    Some(Value::Bytes(pairs.iter().map(byte).collect::<Option<_>>()?))
}
