//! The one answer to "seconds or milliseconds".

use sareplay_core::Value;

/// Whether the server takes a count since the epoch for seconds. Such a count has ten digits.
#[inline]
pub fn is_seconds(time: f64) -> bool {
    1e9 < time && time < 1e10
}

/// The moment that the server takes a `time` for, in milliseconds since the epoch.
pub fn epoch_milliseconds(value: Value<'_>) -> Option<f64> {
    epoch_count(value).map(|time| if is_seconds(time) { time * 1000.0 } else { time })
}

/// A number, or a string of digits.
pub(crate) fn epoch_count(value: Value<'_>) -> Option<f64> {
    let of_digits = || value.as_str()?.parse::<i64>().ok().map(|whole| whole as f64);
    value.json().parse().ok().or_else(of_digits)
}
