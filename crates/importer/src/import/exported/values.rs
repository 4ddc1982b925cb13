//! Writes a cell as the value of a property.

use sareplay_converters::Value;
use sareplay_converters::date::write_datetime;
use sareplay_parser::string;
use sareplay_sensors::is_datetime;
use sareplay_tables::decorations::is_placeholder;
use sareplay_tables::infer::{Doubt, Spelling};
use sareplay_tables::{Kind, cells};

use super::rows::Cell;
use crate::time;

/// Appends `cell` as a value of this `kind`, or else as it is. Says whether it has a value.
#[inline(always)]
pub fn write(
    cell: Cell<'_>,
    kind: Option<Kind>,
    spelling: &Spelling,
    out: &mut String,
) -> Result<bool, String> {
    match (kind, cell) {
        (None, Cell::Untyped(_)) => return convert(cell, Kind::Number, spelling, out),
        (None | Some(Kind::Text), Cell::Text(text) | Cell::Untyped(text)) => {
            string::encode(text, out)
        }
        (None, Cell::Json(json)) => out.push_str(json),
        _ => return convert(cell, kind.unwrap_or(Kind::Date), spelling, out),
    }
    Ok(true)
}

fn convert(
    cell: Cell<'_>,
    kind: Kind,
    spelling: &Spelling,
    out: &mut String,
) -> Result<bool, String> {
    let text = cell.text();
    let misfit = |wanted| Value::from(text).unexpected(wanted) + "; see --column_type";
    match (kind, cell) {
        (Kind::Text, _) => string::encode(text, out),
        (Kind::List, Cell::Json(json)) if json.starts_with('[') => out.push_str(json),
        (Kind::List, _) if text.is_empty() => return Ok(false),
        (Kind::List, _) => {
            for (index, element) in text.split('\n').enumerate() {
                out.push(if index == 0 { '[' } else { ',' });
                string::encode(element, out);
            }
            out.push(']');
        }
        (Kind::Number, _) if spelling.is_plain_number(text) => out.push_str(text),
        _ if is_placeholder(text.trim_ascii()) => return Ok(false),
        (Kind::Number, _) if text.contains(',') && spelling.decimal_mark.is_none() => {
            let doubt = Doubt::DecimalMark.question();
            return Err(format!("{text:.80} {doubt}; give --decimal_mark, or --column_type"));
        }
        (Kind::Number, _) => out.push_str(&spelling.number(text).map_err(|_| misfit("a number"))?),
        (Kind::Bool, _) => {
            let flag = bit(text).or_else(|| cells::word_flag(text.trim_ascii()));
            let flag = flag.ok_or_else(|| misfit("0, 1, true or false"))?;
            out.push_str(if flag { "true" } else { "false" });
        }
        _ => write_date(text, spelling, out).ok_or_else(|| misfit("a date"))?,
    }
    Ok(true)
}

/// A date that is spelt as the server reads one stays as it is.
fn write_date(text: &str, spelling: &Spelling, out: &mut String) -> Option<()> {
    let start = out.len();
    string::encode(text, out);
    // To a server, `.51` may be 51 ms.
    let is_padded = text.split_once('.').is_none_or(|(_, fraction)| fraction.len() == 3);
    if is_padded && is_datetime(&out.as_bytes()[start..]) {
        return Some(());
    }
    out.truncate(start + 1);
    let of_epoch = || jiff::Timestamp::from_millisecond(time::epoch(text, None)?).ok();
    let datetime = spelling.datetime(text).or_else(|| Some(spelling.zone.to_datetime(of_epoch()?)));
    write_datetime(datetime?, out);
    out.push('"');
    Some(())
}

/// The boolean that `text` is, if it is 0 or 1 with any number of zeros after its point.
#[inline]
pub fn bit(text: &str) -> Option<bool> {
    let (whole, fraction) = text.trim_ascii().split_once('.').unwrap_or((text.trim_ascii(), ""));
    (matches!(whole, "0" | "1") && fraction.bytes().all(|digit| digit == b'0'))
        .then(|| whole == "1")
}
