use jiff::{SignedDuration, Span, SpanRelativeTo};
use sareplay_converters::date::{write_datetime, year_first};
use sareplay_core::{Batch, Kind, Path, Processor, Record, Result};
use serde::Deserialize;

use crate::Settings;

pub const MANUAL: &str = r#"Moves records in time.

`by` is a duration such as `"30d"` or `"-1h 30m"`, in which a day has 24 hours. It moves `time` and `_flush_time`, and any
further `fields`, which hold epoch times or dates as text.

```toml
by = "7d"
fields = ["properties.paid_at", "properties.due"]
```

```
in   {"time":1735660800000,"properties":{"paid_at":"2025-01-01 09:30:00.5","due":"2025-01-31"}}
out  {"time":1736265600000,"properties":{"paid_at":"2025-01-08 09:30:00.500","due":"2025-02-07"}}
in   {"time":1735660800}
out  {"time":1736265600000}
```"#;

#[derive(Clone)]
pub struct ShiftTime {
    by: SignedDuration,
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
        for own in ["time".parse()?, "_flush_time".parse()?] {
            fields.retain(|field| *field != own);
            fields.push(own);
        }
        Ok(ShiftTime { by, fields })
    }

    fn shift(&self, record: &mut Record<'_>, path: &str) -> Result {
        let Some(value) = record.value(path).filter(|value| value.kind() != Kind::Null) else {
            return Ok(());
        };
        let misfit = || format!("{path}: it is neither an epoch time nor a date that can be moved");
        let text = value.as_str();
        if let Some(epoch) =
            text.as_ref().map_or_else(|| value.to::<i64>().ok(), |text| text.parse().ok())
        {
            // The server takes such a number for seconds.
            let milliseconds =
                if (1_000_000_001..10_000_000_000).contains(&epoch) { epoch * 1000 } else { epoch };
            return Ok(record.set(
                path,
                milliseconds.checked_add(self.by.as_millis() as i64).ok_or_else(misfit)?,
            )?);
        }
        let text = text.ok_or_else(misfit)?;
        let moment =
            year_first(&text).filter(|moment| moment.offset.is_none()).ok_or_else(misfit)?;
        let mut moved = String::new();
        write_datetime(moment.datetime.checked_add(self.by)?, &mut moved);
        // No longer than it was, where that loses nothing.
        let unwritten = if !text.contains(':') {
            " 00:00:00.000"
        } else if !text.contains('.') {
            ".000"
        } else {
            ""
        };
        Ok(record.set(path, moved.strip_suffix(unwritten).unwrap_or(&moved))?)
    }
}

impl Processor for ShiftTime {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        for mut record in batch {
            self.fields.iter().try_for_each(|path| self.shift(&mut record, path))?;
            record.send();
        }
        Ok(())
    }
}
