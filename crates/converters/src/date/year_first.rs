use jiff::civil::{Date, Time};
use jiff::tz::Offset;

use super::Moment;
use super::cursor::Cursor;

/// Reads a date that starts with its year, as databases and spreadsheets spell one: `2024-03-01`,
/// `2024/3/1 10:00`, `2024年3月1日 10:00:00.5`, `2024-03-01T10:00:00+08:00`.
#[inline]
pub fn year_first(text: &str) -> Option<Moment> {
    let mut cursor = Cursor(text.as_bytes());
    let year = cursor.number(4, 4).filter(|&year| year > 0)?;
    let marks = [["-", "-", ""], ["/", "/", ""], [".", ".", ""], ["年", "月", "日"]];
    let [_, after_month, after_day] = marks.into_iter().find(|marks| cursor.eat(marks[0]))?;
    let month = cursor.number(1, 2).filter(|_| cursor.eat(after_month))?;
    let day = cursor.number(1, 2).filter(|_| cursor.eat(after_day))?;
    let date = Date::new(year as i16, month as i8, day as i8).ok()?;
    if cursor.0.is_empty() {
        return Some(Moment { datetime: date.to_datetime(Time::midnight()), offset: None });
    }
    (cursor.skip_spaces() || cursor.eat_any_case("T") || !after_day.is_empty()).then_some(())?;
    let datetime = date.to_datetime(time_of_day(&mut cursor)?);
    let offset = if cursor.0.is_empty() { None } else { Some(any_offset(cursor.0)?) };
    Some(Moment { datetime, offset })
}

#[inline]
fn time_of_day(cursor: &mut Cursor<'_>) -> Option<Time> {
    let mut hour = cursor.number(1, 2).filter(|_| cursor.eat(":"))?;
    let minute = cursor.number(1, 2)?;
    let second = if cursor.eat(":") { cursor.number(1, 2)? } else { 0 };
    let millisecond = if cursor.eat(".") || cursor.eat(",") { cursor.fraction(9)? } else { 0 };
    if cursor.skip_spaces()
        && let Some(half) = ["AM", "PM"].iter().position(|half| cursor.eat_any_case(half))
    {
        hour = (hour <= 12).then_some(hour % 12 + 12 * half as i32)?;
    }
    Time::new(hour as i8, minute as i8, second as i8, millisecond * 1_000_000).ok()
}

/// An offset as ISO 8601, Java, Go, JavaScript or a database writes one: `Z`, `+08`, `+8:00`, `UTC`,
/// `GMT+8`, `+08:00[Asia/Shanghai]`, `+0800 CST`. A zone's name alone is ambiguous.
fn any_offset(text: &[u8]) -> Option<Offset> {
    let mut cursor = Cursor(text);
    let is_utc = ["UTC", "GMT", "Z"].iter().any(|name| cursor.eat_any_case(name));
    let offset = match *cursor.0 {
        [sign @ (b'+' | b'-'), hour @ b'0'..=b'9', ref rest @ ..]
            if rest.first().is_none_or(|next| !next.is_ascii_digit()) =>
        {
            return any_offset(&[&[sign, b'0', hour], rest].concat());
        }
        [b'+' | b'-', ..] => cursor.offset()?,
        _ => is_utc.then_some(Offset::UTC)?,
    };
    let is_name = match cursor.0 {
        [] | [b'[', .., b']'] | [b' ', b'(', .., b')'] => true,
        [b' ', name @ ..] => name.len() <= 5 && name.iter().all(u8::is_ascii_uppercase),
        _ => false,
    };
    is_name.then_some(offset)
}
