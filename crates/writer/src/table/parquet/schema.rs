//! The types of columns in Parquet's terms.

use std::io;
use std::sync::Arc;

use parquet::basic::{LogicalType, Repetition, Type as Physical};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::{Type, TypePtr};

use super::shape::{ColumnType, PRECISION};

pub fn of<'a>(columns: impl Iterator<Item = (&'a str, ColumnType)>) -> Result<TypePtr> {
    let fields = columns.map(|(name, kind)| column(name, kind, Repetition::OPTIONAL));
    let root = Type::group_type_builder("schema").with_fields(fields.collect::<Result<_>>()?);
    root.build().map(Arc::new)
}

fn column(name: &str, kind: ColumnType, repetition: Repetition) -> Result<TypePtr> {
    let primitive = |physical, logical| {
        let builder = Type::primitive_type_builder(name, physical);
        builder.with_repetition(repetition).with_logical_type(logical)
    };
    let built = match kind {
        ColumnType::Bool => primitive(Physical::BOOLEAN, None).build(),
        ColumnType::Integer => primitive(Physical::INT64, None).build(),
        ColumnType::Double => primitive(Physical::DOUBLE, None).build(),
        ColumnType::Text => primitive(Physical::BYTE_ARRAY, Some(LogicalType::String)).build(),
        ColumnType::Json => primitive(Physical::BYTE_ARRAY, Some(LogicalType::Json)).build(),
        ColumnType::Decimal { scale } => {
            let (scale, precision) = (scale as i32, PRECISION as i32);
            primitive(Physical::FIXED_LEN_BYTE_ARRAY, Some(LogicalType::decimal(scale, precision)))
                .with_length(size_of::<i128>() as i32)
                .with_precision(precision)
                .with_scale(scale)
                .build()
        }
        ColumnType::List => {
            let element = column("element", ColumnType::Text, Repetition::REQUIRED)?;
            let list = Type::group_type_builder("list").with_repetition(Repetition::REPEATED);
            Type::group_type_builder(name)
                .with_repetition(repetition)
                .with_logical_type(Some(LogicalType::List))
                .with_fields(vec![Arc::new(list.with_fields(vec![element]).build()?)])
                .build()
        }
    };
    built.map(Arc::new)
}

/// A full disk says so in its own words.
pub fn io_error(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => match cause.downcast() {
            Ok(cause) => *cause,
            Err(other) => io::Error::other(other),
        },
        other => io::Error::other(other),
    }
}
