//! Writes a date by a pattern.

use jiff::tz::TimeZone;

use super::pattern::{FRACTION, Token};
use super::{MONTHS, Pattern, WEEKDAYS, timestamp};

impl Pattern {
    /// Writes the instant as it reads in `zone`.
    pub fn format(&self, millisecond: i64, zone: &TimeZone) -> Result<String, String> {
        let instant = timestamp(millisecond)?;
        let offset = zone.to_offset(instant);
        let (at, mut out) = (offset.to_datetime(instant), String::with_capacity(32));
        let hour = i16::from(at.hour());
        // Weeks start on Sunday, and the first is the one with the first day in it.
        let weekday = i16::from(at.weekday().to_sunday_zero_offset());
        let week = |day: i16| (day - weekday + 12) / 7;
        for token in &self.tokens {
            let (letter, count) = match *token {
                Token::Field(letter, count) => (letter, count),
                Token::Literal(ref text) => {
                    out.push_str(text);
                    continue;
                }
                Token::Spaces => {
                    out.push(' ');
                    continue;
                }
            };
            let name = |name: &'static str| if count < 4 { &name[..3] } else { name };
            let mut number = |number: i16| pad(number, count, &mut out);
            match letter {
                b'y' => number(if count == 2 { at.year() % 100 } else { at.year() }),
                b'M' if count < 3 => number(at.month().into()),
                b'M' => out.push_str(name(MONTHS[at.month() as usize - 1])),
                b'd' => number(at.day().into()),
                b'D' => number(at.day_of_year()),
                b'u' => number(at.weekday().to_monday_one_offset().into()),
                b'E' => out.push_str(name(WEEKDAYS[(weekday as usize + 6) % 7])),
                b'w' if at.day_of_year() + 6 - weekday > at.days_in_year() => number(1),
                b'w' => number(week(at.day_of_year())),
                b'W' => number(week(at.day().into())),
                b'F' => number((i16::from(at.day()) + 6) / 7),
                b'H' => number(hour),
                b'k' => number((hour + 23) % 24 + 1),
                b'K' => number(hour % 12),
                b'h' => number((hour + 11) % 12 + 1),
                b'a' => out.push_str(if hour < 12 { "AM" } else { "PM" }),
                b'm' => number(at.minute().into()),
                b's' => number(at.second().into()),
                b'S' => number(at.millisecond()),
                FRACTION => {
                    pad(at.millisecond(), 3, &mut out);
                    out.extend((3..count).map(|_| '0'));
                }
                b'G' => out.push_str("AD"),
                b'z' => out.push_str(zone.to_offset_info(instant).abbreviation()),
                b'X' if offset.is_zero() => out.push('Z'),
                _ => {
                    let minutes = (offset.seconds().abs() / 60) as i16;
                    out.push(if offset.is_negative() { '-' } else { '+' });
                    pad(minutes / 60, 2, &mut out);
                    if (letter, count) != (b'X', 1) {
                        out.push_str(if letter == b'X' && count > 2 { ":" } else { "" });
                        pad(minutes % 60, 2, &mut out);
                    }
                }
            }
        }
        Ok(out)
    }
}

fn pad(number: i16, width: usize, out: &mut String) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(number);
    out.extend((digits.len()..width).map(|_| '0'));
    out.push_str(digits);
}
