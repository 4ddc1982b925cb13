//! Reads a date by a pattern. Nothing is guessed: all the text is used, and no field overflows.

use jiff::civil::{Date, Time};
use jiff::tz::{Offset, TimeZone};

use super::cursor::Cursor;
use super::pattern::{FRACTION, Token};
use super::{MONTHS, Moment, Pattern, WEEKDAYS};

#[derive(Default)]
struct DateParts<'a> {
    year: i32,
    month: i32,
    day: i32,
    day_of_year: Option<i32>,
    hour: i32,
    is_twelve_hour: bool,
    is_afternoon: Option<bool>,
    minute: i32,
    second: i32,
    millisecond: i32,
    offset: Option<Offset>,
    zone_name: Option<&'a [u8]>,
}

impl Pattern {
    /// Reads `text`, if it fits. The only zone names understood are UTC, GMT and that of `zone`.
    #[inline]
    pub fn parse(&self, text: &str, zone: &TimeZone) -> Option<Moment> {
        let mut fields = DateParts { year: 1970, month: 1, day: 1, ..DateParts::default() };
        let mut cursor = Cursor(text.as_bytes());
        for (index, token) in self.tokens.iter().enumerate() {
            match *token {
                Token::Literal(ref literal) => cursor.eat(literal).then_some(())?,
                Token::Spaces => cursor.skip_spaces().then_some(())?,
                Token::Field(letter, count) => {
                    let next = self.tokens.get(index + 1);
                    let is_fixed = self.is_exact || next.is_some_and(Token::is_number);
                    if !self.is_exact {
                        cursor.skip_spaces();
                    }
                    self.read((letter, count), is_fixed, &mut cursor, &mut fields)?;
                }
            }
        }
        cursor.0.is_empty().then(|| fields.moment(zone))?
    }

    /// Milliseconds since the epoch, if `text` fits.
    #[inline]
    pub fn millisecond(&self, text: &str, zone: &TimeZone) -> Option<i64> {
        self.parse(text, zone)?.millisecond(zone)
    }

    #[inline]
    fn read<'a>(
        &self,
        (letter, count): (u8, usize),
        is_fixed: bool,
        cursor: &mut Cursor<'a>,
        fields: &mut DateParts<'a>,
    ) -> Option<()> {
        let (least, most) = if is_fixed { (count, count.min(9)) } else { (1, 9) };
        let mut number = || cursor.number(least, most);
        match letter {
            b'y' => {
                let len = cursor.0.len();
                let year = cursor.number(least, most)?;
                fields.year = match len - cursor.0.len() {
                    2 if count <= 2 => self.century + (year - self.century).rem_euclid(100),
                    4 if year > 0 => year,
                    _ => return None,
                };
            }
            b'M' if count < 3 => fields.month = number()?,
            b'M' => fields.month = cursor.name(&MONTHS)? as i32 + 1,
            b'd' => fields.day = number()?,
            b'D' => fields.day_of_year = Some(number()?),
            b'H' => fields.hour = number()?,
            b'k' => fields.hour = number().filter(|hour| (1..=24).contains(hour))? % 24,
            b'h' => (fields.hour, fields.is_twelve_hour) = (number()?, true),
            b'K' => (fields.hour, fields.is_twelve_hour) = (number().filter(|&it| it < 12)?, true),
            b'm' => fields.minute = number()?,
            b's' => fields.second = number()?,
            b'S' => fields.millisecond = number().filter(|&count| count < 1000)?,
            FRACTION => {
                fields.millisecond = cursor.fraction(if is_fixed { count } else { usize::MAX })?;
            }
            b'u' => _ = number().filter(|day| (1..=7).contains(day))?,
            b'E' => _ = cursor.name(&WEEKDAYS)?,
            b'a' if cursor.eat_any_case("AM") => fields.is_afternoon = Some(false),
            b'a' => fields.is_afternoon = Some(cursor.eat_any_case("PM").then_some(true)?),
            b'G' => cursor.eat_any_case("AD").then_some(())?,
            _ => match cursor.take_while(5, |byte| byte.is_ascii_alphabetic()) {
                b"GMT" | b"UTC" | b"Z" if !matches!(cursor.0, [b'+' | b'-', ..]) => {
                    fields.offset = Some(Offset::UTC);
                }
                b"GMT" | b"UTC" | b"" => fields.offset = Some(cursor.offset()?),
                name => fields.zone_name = Some(name),
            },
        }
        Some(())
    }
}

impl DateParts<'_> {
    #[inline]
    fn moment(&self, zone: &TimeZone) -> Option<Moment> {
        let small = |number: i32| i8::try_from(number).ok();
        let mut date = Date::new(self.year as i16, small(self.month)?, small(self.day)?).ok()?;
        if let Some(day) = self.day_of_year {
            date = date.with().day_of_year(day.try_into().ok()?).build().ok()?;
        }
        let hour = match self.is_afternoon.filter(|_| self.is_twelve_hour) {
            Some(_) if self.hour > 12 => return None,
            Some(is_afternoon) => self.hour % 12 + 12 * i32::from(is_afternoon),
            None => self.hour,
        };
        let nanosecond = self.millisecond * 1_000_000;
        let time = Time::new(small(hour)?, small(self.minute)?, small(self.second)?, nanosecond);
        let datetime = date.to_datetime(time.ok()?);
        let mut offset = self.offset;
        if let Some(name) = self.zone_name {
            let local = zone.to_ambiguous_timestamp(datetime);
            let readings = [local.earlier().ok()?, local.later().ok()?];
            let mut infos = readings.into_iter().map(|instant| zone.to_offset_info(instant));
            offset = Some(infos.find(|info| info.abbreviation().as_bytes() == name)?.offset());
        }
        Some(Moment { datetime, offset })
    }
}
