//! The text and the type of a cell of a spreadsheet.

use std::borrow::Cow;

use calamine::{DataRef, ExcelDateTime};
use sareplay_converters::date::year_first;

use crate::Kind;

/// Excel shows, and keeps of what is typed, only so many digits.
const DIGITS: usize = 15;
const MAX_EXACT: f64 = (1_u64 << 53) as f64;
const DAY: f64 = 86_400_000.0;

/// Gives `None` for a cell that is empty, or has an error such as `#N/A`.
pub fn read(cell: DataRef<'_>) -> Option<(Cow<'_, str>, Kind)> {
    let (text, kind): (Cow<'_, str>, _) = match cell {
        DataRef::Empty | DataRef::Error(_) => return None,
        DataRef::SharedString(text) => (text.into(), Kind::Text),
        DataRef::DateTimeIso(text) if year_first(&text).is_some() => (text.into(), Kind::Date),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            (text.into(), Kind::Text)
        }
        DataRef::Bool(flag) => (if flag { "true" } else { "false" }.into(), Kind::Bool),
        DataRef::Int(integer) => (integer.to_string().into(), Kind::Number),
        DataRef::Float(double) => (number(double).into(), Kind::Number),
        DataRef::DateTime(moment) => {
            let (text, kind) = date(moment);
            (text.into(), kind)
        }
    };
    (!text.is_empty()).then_some((text, kind))
}

/// As the sheet shows it. A long integer that has lost digits gets an exponent, so that it is not
/// taken for an ID.
fn number(double: f64) -> String {
    let size = double.abs();
    if size >= 1e15 && (size >= MAX_EXACT || size % 10.0 == 0.0) {
        return format!("{double:e}").replace('e', "e+");
    }
    let shortest = double.to_string();
    if double.fract() == 0.0 || shortest.len() <= DIGITS {
        return shortest;
    }
    let rounded = format!("{double:.*e}", DIGITS - 1).parse::<f64>();
    rounded.map_or(shortest, |rounded| rounded.to_string())
}

fn date(moment: ExcelDateTime) -> (String, Kind) {
    let days = moment.as_f64();
    let fraction = |milli| if milli == 0 { String::new() } else { format!(".{milli:03}") };
    // A time of day, or a duration, has no date.
    if moment.is_duration() || days < 1.0 {
        let (sign, total) = (if days < 0.0 { "-" } else { "" }, (days.abs() * DAY).round() as u64);
        let [hour, minute, second] = [total / 3_600_000, total / 60_000 % 60, total / 1000 % 60];
        let text = format!("{sign}{hour:02}:{minute:02}:{second:02}{}", fraction(total % 1000));
        return (text, Kind::Text);
    }
    const LAST_DAY: f64 = 2_958_466.0;
    if days >= LAST_DAY {
        return (number(days), Kind::Number);
    }
    let (year, month, day, hour, minute, second, milli) = moment.to_ymd_hms_milli();
    let time = format!("{hour:02}:{minute:02}:{second:02}{}", fraction(milli.into()));
    (format!("{year:04}-{month:02}-{day:02} {time}"), Kind::Date)
}
