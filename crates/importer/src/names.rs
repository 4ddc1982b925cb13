//! Says why a name, an ID or a text of a row cannot go in a record.

use std::sync::LazyLock;

use sareplay_converters::Value;
use sareplay_sensors::{Limits, has_reserved_prefix, is_usable_name};
use sareplay_tables::decorations::{NULL, is_ordinary_id, is_placeholder};

const MAX_STRING_CHARS: usize = 8191;

static LIMITS: LazyLock<Limits> = LazyLock::new(Limits::default);

/// Checks the name of an event, a property, a project or a type of item.
#[inline]
pub fn check_name(name: &str) -> Result<(), String> {
    if is_usable_name(name, &LIMITS) { Ok(()) } else { Err(misnamed(name)) }
}

/// The Java SDK reserves two prefixes too.
#[inline]
pub fn check_job_name(name: &str) -> Result<(), String> {
    if has_reserved_prefix(name) {
        return Err(format!("\"{name}\" starts as a reserved name does"));
    }
    check_name(name)
}

/// Checks the text of a property.
#[inline]
pub fn check_length(text: &str) -> Result<(), String> {
    if text.len() > MAX_STRING_CHARS && text.chars().count() > MAX_STRING_CHARS {
        return Err(format!("the text has over {MAX_STRING_CHARS} characters; shorten it"));
    }
    Ok(())
}

#[cold]
fn misnamed(name: &str) -> String {
    let why = match is_usable_name(&format!("{name}_"), &LIMITS) && !name.is_empty() {
        true => "is a reserved name",
        false if name.len() > LIMITS.name_length => {
            "is too long: a name has at most 100 characters"
        }
        false => "is no name: that is 1 to 100 of A-Z a-z 0-9 _ $, with no digit first",
    };
    format!("{} {why}", Value::from(name))
}

/// Checks the ID of a user or an item.
#[inline(always)]
pub fn check_id(id: &str) -> Result<(), String> {
    if id.len() <= LIMITS.id_length && is_ordinary_id(id) { Ok(()) } else { check_unusual_id(id) }
}

fn check_unusual_id(id: &str) -> Result<(), String> {
    let most = LIMITS.id_length;
    if Value::from(id).is_empty() {
        Err("it is empty, and an ID is needed".to_owned())
    } else if id.len() > most && id.encode_utf16().count() > most {
        Err(format!("the ID has over {most} characters"))
    } else if is_no_value(id) {
        Err(format!("{} stands for no value, and an ID is needed", Value::from(id)))
    } else if sareplay_parser::find_any(id.as_bytes(), *b"\t\x01").is_some() {
        Err(format!("{} is more than one field; check the delimiter", Value::from(id)))
    } else if is_rounded(id) {
        Err(format!("{id} is an ID that a double or a spreadsheet has rounded; export it as text"))
    } else {
        Ok(())
    }
}

/// All the rows with such an ID would become one user's. A row of totals is nobody's.
#[inline]
pub fn is_no_value(id: &str) -> bool {
    // `NA` is also the code of a country.
    (is_placeholder(id) && id != "NA")
        || id.bytes().all(|byte| byte == b'-')
        || matches!(
            id,
            NULL | "undefined" | "合计" | "总计" | "小计" | "Total" | "TOTAL" | "Grand Total"
        )
}

/// As `1.38001E+10`, `1.38001e18` or `1234567890123456768.0`, which many users would share.
#[inline]
fn is_rounded(id: &str) -> bool {
    const MOST_EXACT_DIGITS: usize = 15;
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    match id.as_bytes() {
        [b'1'..=b'9', b'.' | b'E' | b'e', ..] => {
            id.split_once(['E', 'e']).is_some_and(|(mantissa, exponent)| {
                let power = exponent.trim_start_matches('+');
                let is_notation = mantissa.contains('.') || exponent.starts_with('+');
                is_notation
                    && is_digits(mantissa.get(2..).unwrap_or_default())
                    && (1..=2).contains(&power.len())
                    && is_digits(power)
            })
        }
        [.., b'.', b'0'] => id.len() > MOST_EXACT_DIGITS + 2 && is_digits(&id[..id.len() - 2]),
        _ => false,
    }
}
