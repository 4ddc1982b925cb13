//! Dates as text: by a pattern of Java's or Python's, or in any spelling with the year first.

mod cursor;
mod format;
mod parse;
mod pattern;
mod strftime;
mod year_first;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};

pub use self::pattern::Pattern;
pub use self::strftime::Strftime;
pub use self::year_first::year_first;

/// What the text of a date says.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Moment {
    /// The date and the time of day, to the millisecond.
    pub datetime: DateTime,
    /// The offset from UTC, if the text has one.
    pub offset: Option<Offset>,
}

impl Moment {
    /// Milliseconds since the epoch. Without an offset it is read in `zone`, where a time that was
    /// skipped moves forward and one that was repeated is the later.
    #[inline]
    pub fn millisecond(self, zone: &TimeZone) -> Option<i64> {
        let timestamp = match self.offset {
            Some(offset) => offset.to_timestamp(self.datetime),
            None => zone.to_ambiguous_timestamp(self.datetime).later(),
        };
        timestamp.ok().map(Timestamp::as_millisecond)
    }
}

/// Appends `yyyy-MM-dd HH:mm:ss.SSS`.
#[inline]
pub fn write_datetime(datetime: DateTime, out: &mut String) {
    let mut text = *b"0000-00-00 00:00:00.000";
    let mut put = |end: usize, len: usize, mut number: u16| {
        for digit in text[end - len..end].iter_mut().rev() {
            *digit += (number % 10) as u8;
            number /= 10;
        }
    };
    put(4, 4, datetime.year().unsigned_abs());
    put(7, 2, datetime.month() as u16);
    put(10, 2, datetime.day() as u16);
    put(13, 2, datetime.hour() as u16);
    put(16, 2, datetime.minute() as u16);
    put(19, 2, datetime.second() as u16);
    put(23, 3, datetime.millisecond() as u16);
    out.push_str(str::from_utf8(&text).expect("digits are ASCII"));
}

/// The instant that is so many milliseconds after 1970, if a date can have it.
#[inline]
pub fn timestamp(millisecond: i64) -> Result<Timestamp, String> {
    const YEAR_ONE: i64 = -62_135_596_800_000;
    (Timestamp::from_millisecond(millisecond).ok().filter(|_| millisecond >= YEAR_ONE))
        .ok_or_else(|| format!("{millisecond} ms from 1970 is not within the years 1 to 9999"))
}

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
