//! What the values of a column of Parquet mean, and their text.

use std::fmt::Write;

use jiff::civil::DateTime;
use jiff::tz::Offset;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as Physical};
use parquet::schema::types::ColumnDescriptor;
use sareplay_converters::date::{timestamp, write_datetime};
use sareplay_converters::number::write_double;

use crate::Kind;

const MILLIS_IN_DAY: i64 = 86_400_000;

#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Scalar {
    Bool,
    Signed,
    Unsigned,
    Float,
    Decimal {
        scale: usize,
    },
    Date,
    /// A count of so many to the millisecond, from midnight.
    Time {
        per_milli: i64,
    },
    /// The same from 1970: in UTC, or else on a clock whose zone is not told.
    Timestamp {
        per_milli: i64,
        is_utc: bool,
    },
    Text,
    Json,
    Uuid,
    Bytes,
}

impl Scalar {
    /// `writer` is the program that made the file.
    pub fn of(column: &ColumnDescriptor, writer: &str) -> Scalar {
        use ConvertedType as Old;
        let per_milli = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 1,
            TimeUnit::MICROS => 1_000,
            TimeUnit::NANOS => 1_000_000,
        };
        match (column.logical_type_ref(), column.converted_type(), column.physical_type()) {
            (Some(LogicalType::Timestamp(it)), ..) => Scalar::Timestamp {
                per_milli: per_milli(&it.unit),
                is_utc: it.is_adjusted_to_u_t_c,
            },
            (Some(LogicalType::Time(it)), ..) => Scalar::Time { per_milli: per_milli(&it.unit) },
            (Some(LogicalType::Uuid), ..) => Scalar::Uuid,
            (_, Old::TIMESTAMP_MILLIS, _) => Scalar::Timestamp { per_milli: 1, is_utc: true },
            (_, Old::TIMESTAMP_MICROS, _) => Scalar::Timestamp { per_milli: 1_000, is_utc: true },
            (_, Old::TIME_MILLIS, _) => Scalar::Time { per_milli: 1 },
            (_, Old::TIME_MICROS, _) => Scalar::Time { per_milli: 1_000 },
            (_, Old::DATE, _) => Scalar::Date,
            (_, Old::DECIMAL, _) => {
                Scalar::Decimal { scale: column.type_scale().clamp(0, 99) as usize }
            }
            (_, Old::UINT_32 | Old::UINT_64, _) => Scalar::Unsigned,
            (_, Old::JSON, _) => Scalar::Json,
            // Impala, which a server's queries run on, writes these as its own clock reads.
            (.., Physical::INT96) => {
                Scalar::Timestamp { per_milli: 1, is_utc: !writer.starts_with("impala") }
            }
            (.., Physical::BOOLEAN) => Scalar::Bool,
            (.., Physical::INT32 | Physical::INT64) => Scalar::Signed,
            (.., Physical::FLOAT | Physical::DOUBLE) => Scalar::Float,
            // Impala and Hive do not mark their strings.
            (.., Physical::BYTE_ARRAY) => Scalar::Text,
            (.., Physical::FIXED_LEN_BYTE_ARRAY) => Scalar::Bytes,
        }
    }

    pub fn kind(self) -> Kind {
        match self {
            Scalar::Bool => Kind::Bool,
            Scalar::Signed | Scalar::Unsigned => Kind::Long,
            Scalar::Float | Scalar::Decimal { .. } => Kind::Number,
            Scalar::Date | Scalar::Timestamp { .. } => Kind::Date,
            Scalar::Time { .. } | Scalar::Text | Scalar::Uuid => Kind::Text,
            Scalar::Json => Kind::Json,
            Scalar::Bytes => Kind::Bytes,
        }
    }

    /// Appends the value that is stored as `integer`. A date that no calendar has stays a number,
    /// and is rejected as one.
    #[inline]
    pub fn write_integer(self, integer: i64, out: &mut String) {
        match self {
            Scalar::Unsigned => out.push_str(itoa::Buffer::new().format(integer.cast_unsigned())),
            Scalar::Decimal { scale } => write_decimal(integer.into(), scale, out),
            Scalar::Date if let Some(day) = datetime(integer.saturating_mul(MILLIS_IN_DAY)) => {
                write_datetime(day, out);
                out.truncate(out.len() - " 00:00:00.000".len());
            }
            Scalar::Time { per_milli } if let Some(datetime) = datetime(integer / per_milli) => {
                let start = out.len();
                write_datetime(datetime, out);
                out.drain(start..start + "yyyy-MM-dd ".len());
                out.truncate(out.trim_end_matches(".000").len());
            }
            Scalar::Timestamp { per_milli, is_utc }
                if let Some(datetime) = datetime(integer.div_euclid(per_milli)) =>
            {
                write_datetime(datetime, out);
                out.extend(is_utc.then_some('Z'));
            }
            _ => out.push_str(itoa::Buffer::new().format(integer)),
        }
    }

    /// The same for a value that is stored as `bytes`, and is no text.
    pub fn write_bytes(self, bytes: &[u8], out: &mut String) {
        if let Scalar::Decimal { scale } = self
            && let Some(unscaled) = big_endian(bytes)
        {
            return write_decimal(unscaled, scale, out);
        }
        out.push_str(if self == Scalar::Uuid { "" } else { r"\x" });
        for (index, byte) in bytes.iter().enumerate() {
            let has_dash = self == Scalar::Uuid && matches!(index, 4 | 6 | 8 | 10);
            _ = write!(out, "{}{byte:02x}", if has_dash { "-" } else { "" });
        }
    }
}

/// A whole number gets no point, since pandas keeps IDs and counts as doubles. One that may
/// have lost digits gets an exponent, so that it is not taken for an ID.
#[inline]
pub fn write_float(double: f64, out: &mut String) {
    if double.abs() > (1_u64 << 53) as f64 {
        return out.push_str(&format!("{double:e}").replace('e', "e+"));
    }
    write_double(double, out);
    out.truncate(out.strip_suffix(".0").unwrap_or(out).len());
}

fn datetime(millisecond: i64) -> Option<DateTime> {
    Some(Offset::UTC.to_datetime(timestamp(millisecond).ok()?))
}

fn big_endian(bytes: &[u8]) -> Option<i128> {
    let (first, rest) = bytes.split_first()?;
    let push = |number: i128, &byte: &u8| Some(number.checked_mul(256)? | i128::from(byte));
    rest.iter().try_fold(i128::from(first.cast_signed()), push)
}

/// Zeros at the end of the fraction are the column's, and not the value's.
fn write_decimal(unscaled: i128, scale: usize, out: &mut String) {
    let digits = format!("{:01$}", unscaled.unsigned_abs(), scale + 1);
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    let fraction = fraction.trim_end_matches('0');
    let point = if fraction.is_empty() { "" } else { "." };
    out.extend([if unscaled < 0 { "-" } else { "" }, whole, point, fraction]);
}
