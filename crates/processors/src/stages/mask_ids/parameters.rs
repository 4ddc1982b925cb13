//! The IDs that SDKs put in URLs and cookies. They are often another user's, who shared a link.

use std::ops::Range;

use sareplay_parser::find_any;
use sareplay_sensors::percent;

use super::spelling::{len_of, len_of_char};

/// As `name=ID` in a query, or as `"name":"ID"` in JSON.
const NAMES: [&str; 9] = [
    "distinct_id",
    "first_id",
    "login_id",
    "anonymous_id",
    "device_id",
    "user_id",
    "identities",
    "sensors_share_i",
    "_sasdk",
];

/// Where the values of those parameters are in `text`.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    // A mini program's `sampshare` is JSON, with the sharer in `i`.
    let sampshare = text.find("sampshare").unwrap_or(text.len());
    let mut name_ends = Vec::new();
    let mut at = 0;
    // Each spelling of the `=` or the quote after a name starts with one of these.
    while let Some(skipped) = find_any(&bytes[at..], *b"=%\"\\") {
        at += skipped;
        if ends_with_name(&bytes[..at]) {
            name_ends.push(at);
        }
        if at > sampshare
            && let Ok(len) = len_of(&bytes[at..], "\"i")
        {
            name_ends.push(at + len);
        }
        at += 1;
    }
    name_ends.sort_unstable();
    let mut values = Vec::<Range<usize>>::new();
    for name_end in name_ends {
        if values.last().is_none_or(|last| last.end <= name_end) {
            values.extend(value_after(bytes, name_end));
        }
    }
    values
}

/// Whether `text` ends with the name of such a parameter.
#[inline]
pub fn ends_with_name(text: &[u8]) -> bool {
    match text {
        // Not as the end of `zip`, but after an escape such as `%3F`.
        [.., b'%', _, _, b'i', b'p'] | b"ip" => true,
        [.., before, b'i', b'p'] => !before.is_ascii_alphabetic(),
        _ => NAMES.iter().any(|name| text.ends_with(name.as_bytes())),
    }
}

fn value_after(text: &[u8], mut at: usize) -> Option<Range<usize>> {
    let mut eat = |wanted| len_of_char(&text[at..], wanted).map(|len| at += len).is_some();
    let ends: &[char] = if eat('=') {
        &['&', '#', '"', ';', ',', ' ']
    } else if eat('"') && eat(':') {
        eat(' ');
        if eat('"') { &['"'] } else { &[',', '}', ' '] }
    } else {
        return None;
    };
    if ['{', '['].iter().any(|&open| len_of_char(&text[at..], open).is_some())
        && ends.contains(&'}')
    {
        return None;
    }
    // A plus is a space only in a form, and an identity may have one.
    let is_end = |rest: &[u8]| {
        ends.iter()
            .any(|&end| if end == ' ' { rest[0] == b' ' } else { len_of_char(rest, end).is_some() })
    };
    let end = (at..text.len()).find(|&end| is_end(&text[end..])).unwrap_or(text.len());
    Some(at..end).filter(|value| !matches!(&text[value.clone()], b"" | b"null"))
}

/// The ID that `value` stands for.
pub fn decode(value: &str) -> String {
    const ROUNDS: usize = 3;
    (0..ROUNDS)
        .fold(value.to_owned(), |id, _| percent::decode(&id).map_or(id.clone(), String::from))
}
