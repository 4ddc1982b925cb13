use jiff::civil::DateTime;
use jiff::{SignedDuration, Span, SpanRelativeTo};
use sareplay_converters::date::{write_datetime, year_first};
use sareplay_core::{Batch, Kind, Path, Processor, Record, Result, Value};
use sareplay_sensors::epoch_milliseconds;
use serde::Deserialize;

use crate::Settings;

pub const MANUAL: &str = r#"Moves records in time.

`by` is a duration such as `"30d"` or `"-1h 30m"`, in which a day has 24 hours. It moves `time` and `_flush_time`, and any
further `fields`. Those may hold dates as text, dates as digits such as `20250131`, or counts of seconds, milliseconds, microseconds or
nanoseconds since 1970, and keep their type and unit. Digits that could be a date or a count are rejected.

```toml
by = "7d"
fields = ["properties.paid_at", "properties.due"]
```

```
in   {"time":1735660800000,"properties":{"paid_at":"2025-01-01 09:30:00.5","due":"2025-01-31"}}
out  {"time":1736265600000,"properties":{"paid_at":"2025-01-08 09:30:00.500","due":"2025-02-07"}}
in   {"time":1735660800,"properties":{"paid_at":1735660800,"due":"20250131"}}
out  {"time":1736265600000,"properties":{"paid_at":1736265600,"due":"20250207"}}
```"#;

const OWN: [&str; 2] = ["time", "_flush_time"];
const COMPACT: &str = "%Y%m%d%H%M%S%3f";
const MISFIT: &str = "it is neither an epoch time nor a date that can be moved";
const TOO_COARSE: &str = "its unit is too large for it to be moved by this much";

#[derive(Clone)]
pub struct ShiftTime {
    by: SignedDuration,
    milliseconds: i64,
    own: [Path; 2],
    fields: Vec<Path>,
}

impl ShiftTime {
    pub fn new(settings: &Settings<'_>) -> Result<ShiftTime> {
        #[derive(Deserialize)]
        struct Written {
            by: String,
            #[serde(default)]
            fields: Vec<Path>,
        }
        let Written { by, mut fields } = settings.parse()?;
        let duration =
            by.parse().and_then(|span: Span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
        let by = duration.map_err(|_| {
            format!(r#"`by` is "{by}", and must be a duration in weeks or less, such as "30d""#)
        })?;
        fields.retain(|field| !OWN.contains(&&**field));
        Ok(ShiftTime { by, milliseconds: by.as_millis() as i64, own: OWN.map(Path::new), fields })
    }

    /// Moves one of the record's [`OWN`] times, which the server reads as milliseconds or seconds.
    #[inline(always)]
    fn shift_own(&self, record: &mut Record<'_>, path: &Path) -> Result {
        let Some(value) = present(record, path) else { return Ok(()) };
        let milliseconds = match value.json().parse::<i64>() {
            Ok(count) if value.json().len() == 13 => Some(count),
            _ => unusual_milliseconds(value),
        };
        match milliseconds.and_then(|it| it.checked_add(self.milliseconds)) {
            Some(moved) => Ok(record.set(path, moved)?),
            None => self.shift(record, path),
        }
    }

    fn shift(&self, record: &mut Record<'_>, path: &Path) -> Result {
        let Some(value) = present(record, path) else { return Ok(()) };
        let failed = |why| format!("{}: {why}", &**path);
        match value.as_str() {
            Some(text) if text.bytes().all(|byte| byte.is_ascii_digit()) => {
                record.set(path, self.shift_digits(&text).map_err(failed)?.to_string())?;
            }
            Some(text) => {
                record.set(path, self.shift_text(&text).ok_or(MISFIT).map_err(failed)?)?
            }
            None => {
                let digits = value.to::<i64>().map_err(|_| failed(MISFIT))?.to_string();
                record.set(path, self.shift_digits(&digits).map_err(failed)?)?;
            }
        }
        Ok(())
    }

    fn shift_digits(&self, digits: &str) -> Result<i128, &'static str> {
        let nanoseconds_each = match digits.len() {
            10 => Some(1_000_000_000),
            12 | 13 => Some(1_000_000),
            16 => Some(1000),
            19 => Some(1),
            _ => None,
        };
        match (compact_date(digits), nanoseconds_each) {
            (Some(date), None) => {
                let moved = date.checked_add(self.by).map_err(|_| MISFIT)?;
                let moved = moved.strftime(COMPACT).to_string();
                let (kept, lost) = moved.split_at_checked(digits.len()).ok_or(MISFIT)?;
                if lost.bytes().any(|digit| digit != b'0') {
                    return Err(TOO_COARSE);
                }
                kept.parse().map_err(|_| MISFIT)
            }
            (None, Some(each)) if self.by.as_nanos() % each != 0 => Err(TOO_COARSE),
            (None, Some(each)) => {
                Ok(digits.parse::<i128>().map_err(|_| MISFIT)? + self.by.as_nanos() / each)
            }
            (Some(_), Some(_)) => Err(
                "its digits may be a date or a count since 1970; convert it in an earlier stage",
            ),
            (None, None) => Err(MISFIT),
        }
    }

    fn shift_text(&self, text: &str) -> Option<String> {
        let moment = year_first(text).filter(|moment| moment.offset.is_none())?;
        let mut moved = String::new();
        write_datetime(moment.datetime.checked_add(self.by).ok()?, &mut moved);
        // No longer than it was, where that loses nothing.
        let (unwritten, finer) =
            match text.rsplit_once(':').map(|(_, seconds)| seconds.split_once('.')) {
                None => (" 00:00:00.000", ""),
                Some(None) => (".000", ""),
                Some(Some((_, fraction))) => ("", fraction.get(3..).unwrap_or_default()),
            };
        let finer = finer.trim_end_matches(|it: char| !it.is_ascii_digit());
        Some([moved.strip_suffix(unwritten).unwrap_or(&moved), finer].concat())
    }
}

fn unusual_milliseconds(value: Value<'_>) -> Option<i64> {
    let digits = value.json().trim_matches('"');
    match digits.parse::<i64>() {
        Ok(count) if digits.len() == 13 => Some(count),
        _ if compact_date(digits).is_some() && digits.len() != 10 => None,
        _ => epoch_milliseconds(value)
            .filter(|it| it.fract() == 0.0 && it.abs() < 1e14)
            .map(|it| it as i64),
    }
}

#[inline(always)]
fn present<'a>(record: &Record<'a>, path: &Path) -> Option<Value<'a>> {
    record.value(path).filter(|value| value.kind() != Kind::Null)
}

/// `20250131`, alone or with its hours, minutes, seconds and milliseconds.
fn compact_date(digits: &str) -> Option<DateTime> {
    let is_shaped = matches!(digits.len(), 8 | 10 | 12 | 14 | 17)
        && (digits.starts_with("19") || digits.starts_with("20"));
    is_shaped.then(|| DateTime::strptime(COMPACT, format!("{digits:0<17}")).ok())?
}

impl Processor for ShiftTime {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        for mut record in batch {
            self.fields.iter().try_for_each(|path| self.shift(&mut record, path))?;
            for path in &self.own {
                self.shift_own(&mut record, path)?;
            }
            record.send();
        }
        Ok(())
    }
}
