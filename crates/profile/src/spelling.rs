//! The text by which a value is known.

use std::borrow::Cow;

use sareplay_core::{Decimal, Json, Kind, Value};
use sareplay_parser::find_any;
use sareplay_report::text::readable;

/// Of a longer value, only the start is kept.
const MAX_TEXT_LEN: usize = 160;

/// The one spelling that all equal values have.
#[inline]
pub fn canonical(value: Value<'_>) -> Cow<'_, str> {
    let json = value.json();
    let is_canonical = match value.kind() {
        Kind::String => find_any(json.as_bytes(), *b"\\").is_none(),
        Kind::Number => return Decimal::canonical(json),
        Kind::Array | Kind::Object => find_any(json.as_bytes(), *b"\\ \t\r").is_none(),
        Kind::Bool | Kind::Null => true,
    };
    if is_canonical { json.into() } else { readable(value) }
}

/// The nearest double to `number`, if that is short and in its canonical spelling.
#[inline(always)]
pub fn plain_number(number: &str) -> Option<f64> {
    const POWERS: [f64; 15] =
        [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14];
    let is_negative = number.starts_with('-');
    let digits = &number.as_bytes()[usize::from(is_negative)..];
    if digits.len() > POWERS.len() {
        return None;
    }
    let (mut whole, mut decimals) = (0_i64, 0);
    for (index, &byte) in digits.iter().enumerate() {
        match byte {
            b'0'..=b'9' => whole = whole * 10 + i64::from(byte - b'0'),
            b'.' if !number.ends_with('0') => decimals = digits.len() - index - 1,
            _ => return None,
        }
    }
    let signed = if is_negative { -whole } else { whole };
    (whole != 0 || !is_negative).then(|| signed as f64 / POWERS[decimals])
}

/// `json` or, if that is long, a string that has its start.
#[inline]
pub fn kept_text(json: &str) -> Cow<'_, str> {
    if json.len() <= MAX_TEXT_LEN { json.into() } else { start_of(json).into() }
}

/// Whether the `text` that is kept may stand for several values.
pub fn is_cut(text: &str) -> bool {
    text.ends_with(" bytes)\"") && text.contains("… (")
}

#[inline(never)]
fn start_of(json: &str) -> String {
    let text = Value::from_valid(json).as_str().unwrap_or(json.into());
    let start = &text[..text.floor_char_boundary(MAX_TEXT_LEN - 40)];
    let kept = Json::new(format!("{start}… ({} bytes)", text.len())).expect("any text is JSON");
    kept.value().json().to_owned()
}

#[test]
fn equal_numbers_have_one_spelling() {
    let cases = [
        ("-0", "0"),
        ("-0.0", "0"),
        ("100", "100"),
        ("1.50", "1.5"),
        ("-1e2", "-100"),
        ("5e-3", "0.005"),
        ("1E+30", "1e30"),
    ];
    for (number, spelling) in cases {
        assert_eq!(canonical(Value::from_valid(number)), spelling);
        assert!(plain_number(spelling).is_none_or(|size| Ok(size) == number.parse()));
    }
}
