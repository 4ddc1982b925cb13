//! What the SDKs allow as a name or an ID.

use std::sync::LazyLock;

use sareplay_converters::Value;
use sareplay_core::rules::{Limits, is_usable_name};

static LIMITS: LazyLock<Limits> = LazyLock::new(Limits::default);

/// Checks the name of an event, a property, a project or a type of item.
#[inline]
pub fn check_name(name: &str) -> Result<(), String> {
    if is_usable_name(name, &LIMITS) { Ok(()) } else { Err(misnamed(name)) }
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
#[inline]
pub fn check_id(id: &str) -> Result<(), String> {
    let most = LIMITS.id_length;
    if Value::from(id).is_empty() {
        Err("it is empty, and an ID is needed".to_owned())
    } else if id.len() > most && id.encode_utf16().count() > most {
        Err(format!("the ID has over {most} characters"))
    } else if is_rounded(id.as_bytes()) {
        Err(format!("{id} is an ID that a double or a spreadsheet has rounded; export it as text"))
    } else {
        Ok(())
    }
}

/// As `1.38001E+10` or `1.38001e18`, which many users would share.
#[inline]
fn is_rounded(id: &[u8]) -> bool {
    let ([b'1'..=b'9', digits @ .., b'E', b'+', b'1'..=b'9', b'0'..=b'9']
    | [b'1'..=b'9', b'.', digits @ .., b'e', b'1'..=b'9', b'0'..=b'9']) = id
    else {
        return false;
    };
    digits.iter().all(|byte| matches!(byte, b'.' | b'0'..=b'9'))
}
