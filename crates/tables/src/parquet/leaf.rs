//! Reads the values of one *leaf*: a column as Parquet stores it, with no other inside it.
//!
//! Each value has two *levels*. Its definition says how much of the path to it is not null, and its
//! repetition at which list on that path it is a further element.

use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{ByteArray, DataType, FixedLenByteArray, Int96};
use parquet::errors::{ParquetError, Result};

use super::scalar::{Scalar, write_float};

pub struct Leaf {
    reader: ColumnReader,
    pub scalar: Scalar,
    max_definition: i16,
    /// Of the rows that have been read ahead.
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
    values: Values,
    next_level: usize,
    next_value: usize,
}

/// Only those of the leaf's own type are used.
#[derive(Default)]
struct Values {
    bools: Vec<bool>,
    ints: Vec<i32>,
    longs: Vec<i64>,
    stamps: Vec<Int96>,
    floats: Vec<f32>,
    doubles: Vec<f64>,
    arrays: Vec<ByteArray>,
    fixed: Vec<FixedLenByteArray>,
}

/// Calls `$function` with the reader of `$leaf` and the values of its type.
macro_rules! with_type {
    ($leaf:expr, $function:ident($($argument:expr),*)) => {{
        let values = &mut $leaf.values;
        match &mut $leaf.reader {
            ColumnReader::BoolColumnReader(it) => $function(it, &mut values.bools, $($argument),*),
            ColumnReader::Int32ColumnReader(it) => $function(it, &mut values.ints, $($argument),*),
            ColumnReader::Int64ColumnReader(it) => $function(it, &mut values.longs, $($argument),*),
            ColumnReader::Int96ColumnReader(it) => $function(it, &mut values.stamps, $($argument),*),
            ColumnReader::FloatColumnReader(it) => $function(it, &mut values.floats, $($argument),*),
            ColumnReader::DoubleColumnReader(it) => $function(it, &mut values.doubles, $($argument),*),
            ColumnReader::ByteArrayColumnReader(it) => $function(it, &mut values.arrays, $($argument),*),
            ColumnReader::FixedLenByteArrayColumnReader(it) => $function(it, &mut values.fixed, $($argument),*),
        }
    }};
}

impl Leaf {
    pub fn new(reader: ColumnReader, scalar: Scalar, max_definition: i16) -> Leaf {
        Leaf {
            reader,
            scalar,
            max_definition,
            definitions: Vec::new(),
            repetitions: Vec::new(),
            values: Values::default(),
            next_level: 0,
            next_value: 0,
        }
    }

    /// Reads so many more `rows` ahead, in place of the last ones.
    pub fn read_ahead(&mut self, rows: usize) -> Result<()> {
        fn read<T: DataType>(
            reader: &mut ColumnReaderImpl<T>,
            values: &mut Vec<T::T>,
            rows: usize,
            [definitions, repetitions]: [&mut Vec<i16>; 2],
        ) -> Result<usize> {
            values.clear();
            Ok(reader.read_records(rows, Some(definitions), Some(repetitions), values)?.0)
        }
        self.definitions.clear();
        self.repetitions.clear();
        (self.next_level, self.next_value) = (0, 0);
        let found = with_type!(self, read(rows, [&mut self.definitions, &mut self.repetitions]))?;
        if found == rows {
            Ok(())
        } else {
            Err(ParquetError::General("a column ends early".into()))
        }
    }

    /// The definition of the next value.
    #[inline(always)]
    pub fn definition(&self) -> i16 {
        self.definitions.get(self.next_level).copied().unwrap_or(0)
    }

    /// Its repetition, which is 0 at the start of a row.
    #[inline(always)]
    pub fn repetition(&self) -> i16 {
        self.repetitions.get(self.next_level).copied().unwrap_or(0)
    }

    /// Passes over a value that is not defined.
    #[inline(always)]
    pub fn skip(&mut self) {
        self.next_level += 1;
    }

    /// Takes the next value, and gives its text unless it is null. `room` is only to work in.
    #[inline(always)]
    pub fn next<'a>(&'a mut self, room: &'a mut String) -> Option<&'a [u8]> {
        let is_null = self.definition() < self.max_definition;
        self.next_level += 1;
        if is_null {
            return None;
        }
        let (values, scalar, at) = (&self.values, self.scalar, self.next_value);
        self.next_value += 1;
        room.clear();
        match &self.reader {
            ColumnReader::ByteArrayColumnReader(_)
                if matches!(scalar, Scalar::Text | Scalar::Json) =>
            {
                return Some(values.arrays[at].data());
            }
            ColumnReader::BoolColumnReader(_) => {
                return Some(if values.bools[at] { b"true" } else { b"false" });
            }
            ColumnReader::Int32ColumnReader(_) if scalar == Scalar::Unsigned => {
                scalar.write_integer(values.ints[at].cast_unsigned().into(), room);
            }
            ColumnReader::Int32ColumnReader(_) => {
                scalar.write_integer(values.ints[at].into(), room)
            }
            ColumnReader::Int64ColumnReader(_) => scalar.write_integer(values.longs[at], room),
            ColumnReader::Int96ColumnReader(_) => {
                scalar.write_integer(values.stamps[at].to_millis(), room)
            }
            // pandas writes NaN for no value.
            ColumnReader::FloatColumnReader(_) if values.floats[at].is_nan() => return None,
            ColumnReader::DoubleColumnReader(_) if values.doubles[at].is_nan() => return None,
            ColumnReader::FloatColumnReader(_) => room.push_str(&values.floats[at].to_string()),
            ColumnReader::DoubleColumnReader(_) => write_float(values.doubles[at], room),
            ColumnReader::ByteArrayColumnReader(_) => {
                scalar.write_bytes(values.arrays[at].data(), room)
            }
            ColumnReader::FixedLenByteArrayColumnReader(_) => {
                scalar.write_bytes(values.fixed[at].data(), room)
            }
        }
        Some(room.as_bytes())
    }
}
