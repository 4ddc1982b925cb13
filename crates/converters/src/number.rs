//! Numbers as Java reads and writes them.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::LazyLock;

use bigdecimal::BigDecimal;
use regex::Regex;

use crate::Value;

/// Plain notation spells out an exponent, so that must have a limit.
const MAX_DIGITS: usize = 20_000;

/// Reads a sign and digits that fit 64 bits.
#[inline]
pub fn long(text: &str) -> Result<i64, String> {
    (text.parse().or_else(|_| with_ascii_digits(text).parse()))
        .map_err(|_| Value::from(text).unexpected("a whole number that fits 64 bits"))
}

/// Reads a number of any size that has no fraction, or one of zeros.
#[inline]
pub fn whole(text: Cow<'_, str>) -> Result<Value<'_>, String> {
    if let Ok(long) = text.parse() {
        return Ok(Value::Long(long));
    }
    let plain = decimal(text)?;
    match plain.split_once('.').unwrap_or((&plain, "")) {
        (digits, zeros) if zeros.bytes().all(|digit| digit == b'0') => {
            Ok(digits.parse().map_or_else(|_| Value::Huge(digits.to_owned().into()), Value::Long))
        }
        _ => Err(Value::Decimal(plain).unexpected("a whole number")),
    }
}

/// Reads a number exactly, and gives it in plain notation with its scale.
#[inline]
pub fn decimal(text: Cow<'_, str>) -> Result<Cow<'_, str>, String> {
    if is_plain(&text) { Ok(text) } else { respell(&text).map(Cow::Owned) }
}

/// Whether `text` is a number in its one plain spelling, which is also JSON.
#[inline]
pub fn is_plain(text: &str) -> bool {
    let size = text.as_bytes().strip_prefix(b"-").unwrap_or(text.as_bytes());
    let (whole, rest) = size.split_at(size.iter().take_while(|it| it.is_ascii_digit()).count());
    let is_negative_zero =
        || size.len() < text.len() && size.iter().all(|byte| matches!(byte, b'0' | b'.'));
    matches!(whole, [_] | [b'1'..=b'9', ..])
        && match rest {
            [b'.', fraction @ ..] => {
                !fraction.is_empty() && fraction.iter().all(u8::is_ascii_digit)
            }
            _ => rest.is_empty(),
        }
        && !is_negative_zero()
}

fn respell(text: &str) -> Result<String, String> {
    static SHAPE: LazyLock<Regex> =
        LazyLock::new(|| regex(r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"));
    let too_long = || format!("the number has over {MAX_DIGITS} digits");
    let ascii = with_ascii_digits(text);
    if !SHAPE.is_match(&ascii) {
        return Err(Value::from(text).unexpected("a number"));
    }
    let number = (ascii.len() <= MAX_DIGITS).then(|| ascii.parse::<BigDecimal>().ok()).flatten();
    let fits =
        |number: &BigDecimal| number.fractional_digit_count().unsigned_abs() <= MAX_DIGITS as u64;
    let number = number.filter(fits).ok_or_else(too_long)?;
    Ok(number.with_scale(number.fractional_digit_count().max(0)).to_plain_string())
}

/// Reads what `Double.parseDouble` does, if it is finite.
#[inline]
pub fn double(text: &str) -> Result<f64, String> {
    let trimmed = text.trim_matches(|it| it <= ' ');
    let bare = trimmed.strip_suffix(['f', 'F', 'd', 'D']).unwrap_or(trimmed);
    (bare.parse().ok().or_else(|| hexadecimal(bare)).filter(|double: &f64| double.is_finite()))
        .ok_or_else(|| Value::from(text).unexpected("a finite number"))
}

/// As `0x1.8p1`. Every binary fraction has an exact decimal one, which is then rounded as usual.
#[cold]
fn hexadecimal(text: &str) -> Option<f64> {
    static SHAPE: LazyLock<Regex> = LazyLock::new(|| {
        regex(r"^([+-]?)0[xX]([[:xdigit:]]{0,99})\.?([[:xdigit:]]{0,99})[pP]([+-]?[0-9]{1,4})$")
    });
    use bigdecimal::num_bigint::BigInt;
    let (_, [sign, whole, fraction, exponent]) = SHAPE.captures(text)?.extract();
    let digits = BigInt::parse_bytes([whole, fraction].concat().as_bytes(), 16)?;
    match exponent.parse::<i32>().ok()? - 4 * fraction.len() as i32 {
        up @ 0.. => format!("{sign}{}", digits << up),
        down => format!("{sign}{}e{down}", digits * BigInt::from(5).pow(down.unsigned_abs())),
    }
    .parse()
    .ok()
}

/// Appends the shortest digits that stand for `double`, with no exponent.
#[inline]
pub fn write_double(double: f64, out: &mut String) {
    if double == 0.0 || (1e-4..1e7).contains(&double.abs()) {
        out.push_str(zmij::Buffer::new().format_finite(double));
    } else {
        write!(out, "{double}").expect("a string takes any text");
    }
}

/// Unicode has the digits of each script in runs of ten, from zero.
#[cold]
fn with_ascii_digits(text: &str) -> Cow<'_, str> {
    static DIGIT: LazyLock<Regex> = LazyLock::new(|| regex(r"[\d--[0-9]]"));
    let is_digit = |digit: &char| DIGIT.is_match(digit.encode_utf8(&mut [0; 4]));
    DIGIT.replace_all(text, |found: &regex::Captures<'_>| {
        let digit = found[0].chars().next().unwrap_or_default();
        (('\0'..digit).rev().take_while(is_digit).count() % 10).to_string()
    })
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}
