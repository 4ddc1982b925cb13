//! Formats such as `%Y-%m-%d`, with the specifiers that DuckDB has.

use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::TimeZone;

use super::{Pattern, timestamp};

/// A format for writing times.
#[derive(Clone, Debug)]
pub struct Strftime {
    /// As jiff spells it.
    format: String,
    shows_seconds: bool,
}

impl Strftime {
    /// Checks `format`.
    pub fn new(format: &str) -> Result<Strftime, String> {
        if !format.contains('%') {
            return Err("a format has specifiers, as %Y-%m-%d has".to_owned());
        }
        let (mut own, mut rest) = (String::new(), format.chars().peekable());
        while let Some(next) = rest.next() {
            if next != '%' {
                own.push(next);
                continue;
            }
            let dash = rest.next_if_eq(&'-');
            match (dash, rest.next()) {
                (None, Some('f')) => own.push_str("%6f"),
                (None, Some('g')) => own.push_str("%3f"),
                (None, Some('n')) => own.push_str("%9f"),
                (None, Some('c')) => own.push_str("%F %T"),
                (None, Some('x')) => own.push_str("%F"),
                (None, Some('X')) => own.push_str("%T"),
                (_, Some(letter)) if "ymdjHIMS".contains(letter) => {
                    own.extend(['%'].into_iter().chain(dash).chain([letter]));
                }
                (None, Some(letter)) if "YaAbBhpuwUVWGzZFT%".contains(letter) => {
                    own.extend(['%', letter])
                }
                (dash, letter) => {
                    let found = String::from_iter(dash.into_iter().chain(letter));
                    return Err(format!(
                        "%{found} is not understood; use %Y %m %d %H %M %S, and %g for milliseconds"
                    ));
                }
            }
        }
        let shows_seconds = ["S", "T", "f"].iter().any(|letter| own.contains(letter));
        Ok(Strftime { format: own, shows_seconds })
    }

    /// The pattern that reads what such a `format` writes.
    pub fn reading(format: &str) -> Result<Pattern, String> {
        let plain = |part: &str| {
            let part = part.replace("%-", "%").replace("%c", "%x %X").replace("%F", "%x");
            let part = part.replace("%T", "%X").replace("%x", "%Y-%m-%d").replace("%X", "%H:%M:%S");
            part.replace("%g", "%f")
        };
        Pattern::python(&Vec::from_iter(format.split("%%").map(plain)).join("%%"))
    }

    /// Appends the time as it reads in `zone`, and says whether it is within the years 1 to 9999.
    pub fn write(&self, millisecond: i64, zone: &TimeZone, out: &mut String) -> bool {
        timestamp(millisecond).is_ok_and(|time| {
            BrokenDownTime::from(&time.to_zoned_datetime(zone.clone()))
                .format(&self.format, out)
                .is_ok()
        })
    }

    /// The start of a period that has this time, and in which the text stays the same.
    #[inline]
    pub fn period(&self, millisecond: i64) -> i64 {
        // Until 1973 some zones were off by parts of a minute.
        let is_modern = millisecond > 100_000_000_000;
        if self.shows_seconds || !is_modern { millisecond } else { millisecond / 60_000 * 60_000 }
    }
}
