//! Reads the time of an event.

use clap::ValueEnum;
use jiff::tz::TimeZone;
use sareplay_converters::date::{Pattern, year_first};
use sareplay_converters::{Value, number};
use sareplay_sensors::is_seconds;
use sareplay_tables::Kind;
use sareplay_tables::infer::is_year_last;

const USUAL_FORMAT: &str = "%Y-%m-%d %H:%M:%S";
const NGINX_FORMAT: &str = "%d/%b/%Y:%H:%M:%S %z";

#[derive(Clone, Copy, ValueEnum)]
pub enum Unit {
    S,
    Ms,
    Us,
    Ns,
}

#[derive(Clone)]
pub enum TimeReader {
    /// Any date with its year first, or else one in nginx's spelling.
    Usual(Pattern),
    Pattern(String, Pattern),
    /// Without a unit, that is told by the count of digits.
    Epoch(Option<Unit>),
}

impl TimeReader {
    /// `kind` is the type of the column, if it has one.
    pub fn new(
        format: Option<&str>,
        unit: Option<Unit>,
        kind: Option<Kind>,
    ) -> Result<TimeReader, String> {
        Ok(
            match (
                format.filter(|&format| format != USUAL_FORMAT && kind != Some(Kind::Date)),
                kind,
            ) {
                _ if unit.is_some() => TimeReader::Epoch(unit),
                (_, Some(Kind::Long | Kind::Number)) => TimeReader::Epoch(None),
                (Some("%s"), _) => TimeReader::Epoch(Some(Unit::S)),
                (Some(format), _) => {
                    TimeReader::Pattern(format.to_owned(), Pattern::python(format)?)
                }
                (None, _) => TimeReader::Usual(Pattern::python(NGINX_FORMAT)?),
            },
        )
    }

    /// Milliseconds since the epoch.
    #[inline]
    pub fn read(&self, text: &str, zone: &TimeZone) -> Option<i64> {
        let text = text.trim_ascii();
        match self {
            TimeReader::Usual(nginx) => {
                year_first(text).or_else(|| nginx.parse(text, zone))?.millisecond(zone)
            }
            TimeReader::Pattern(_, pattern) => pattern.millisecond(text, zone),
            TimeReader::Epoch(unit) => epoch(text, *unit),
        }
    }

    /// Says why `text` could not be read, and what to do.
    #[cold]
    pub fn misfit(&self, text: &str) -> String {
        let found = Value::from(text);
        match self {
            TimeReader::Pattern(format, _) => {
                format!("{found} does not fit --timestamp_format {format}")
            }
            TimeReader::Epoch(Some(_)) => {
                format!("{found} is not a count of --timestamp_unit up to the year 9999")
            }
            _ if number::is_plain(text.trim_ascii()) => {
                format!(
                    "{found} is a number; state its --timestamp_unit, or a --timestamp_format such as %Y%m%d"
                )
            }
            _ if is_year_last(text) => format!(
                "{found} may have its day or its month first; say which with --timestamp_format, as in '%d/%m/%Y %H:%M'"
            ),
            _ => format!("{found} is not a time that is understood; give its --timestamp_format"),
        }
    }
}

#[inline]
pub fn epoch(text: &str, unit: Option<Unit>) -> Option<i64> {
    const YEAR_10000: i128 = 253_402_300_800_000;
    let plain = Some(text).filter(|text| number::is_plain(text))?;
    let (whole, fraction) = plain.split_once('.').unwrap_or((plain, ""));
    let count = i128::from(whole.parse::<i64>().ok()?);
    let unit = match unit {
        Some(unit) => unit,
        None if is_seconds(count.abs() as f64) => Unit::S,
        None if (11..=13).contains(&whole.trim_start_matches('-').len()) => Unit::Ms,
        None => return None,
    };
    let instant = match unit {
        Unit::S => {
            let digits = fraction.bytes().chain([b'0'; 3]).take(3);
            let milliseconds =
                digits.fold(0, |number, digit| number * 10 + i128::from(digit - b'0'));
            count * 1000 + if whole.starts_with('-') { -milliseconds } else { milliseconds }
        }
        Unit::Ms => count,
        Unit::Us => count / 1000,
        Unit::Ns => count / 1_000_000,
    };
    (instant.abs() < YEAR_10000).then_some(instant as i64)
}
