//! Writes a flat table as Parquet.
//!
//! The workers encode each row group with the types that its own values need, and it waits in a
//! temporary file. Once all are known, so are the types of the table. The few row groups that had
//! another type for a column are encoded again.

mod cells;
mod pages;
mod schema;
mod shape;

use std::io::{self, Read, Write};
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use foldhash::HashMap;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use sareplay_core::Chunk;
use sareplay_engine::Error;
use sareplay_reader::SharedFile;
use sareplay_tables::flat::{self, Field};

use self::cells::Cells;
use self::pages::{Encoder, Pages};
use self::shape::{ColumnType, Shape};
use super::fields::Fields;
use super::spool::{Spool, file_beside};
use crate::Destination;

/// A row group has the records of so many bytes of the spool, or those that take so much memory.
const MAX_GROUP_LEN: u64 = 32 << 20;
const MAX_GROUP_MEMORY: usize = 10 << 20;

/// The encoded columns of some records.
struct RowGroup {
    /// Where the records are in the spool.
    records: Range<u64>,
    rows: usize,
    /// By the numbers of their fields.
    columns: HashMap<usize, Pages>,
    /// Where their bytes are in the temporary file.
    place: Range<u64>,
}

#[derive(Default)]
struct Worker {
    chunk: Chunk,
    encoder: Encoder,
}

/// A row group that a worker has made.
struct Encoded {
    records: Range<u64>,
    rows: usize,
    columns: Vec<(Field, Shape, Pages)>,
    bytes: Vec<u8>,
}

pub fn check_built() -> Result<(), Error> {
    Ok(())
}

pub fn write(spool: &Spool<'_>, out: &mut Destination) -> Result<(), Error> {
    let failed = |cause| spool.failure(cause);
    let mut file = file_beside(spool.target).map_err(failed)?;
    let (mut fields, mut shapes) = (Fields::default(), HashMap::<Field, Shape>::default());
    let mut groups = Vec::<RowGroup>::new();
    spool.for_each(
        &spool.ranges(MAX_GROUP_LEN)?,
        |worker: &mut Worker, range| {
            let (mut rest, mut made) = (range.clone(), Vec::new());
            while !rest.is_empty() {
                made.push(worker.encode(spool, &mut rest, None)?);
            }
            Ok(made)
        },
        |_, made| {
            for Encoded { records, rows, columns: own, bytes } in made {
                let mut columns = HashMap::default();
                for (field, shape, pages) in own {
                    columns.insert(fields.number_of(&field), pages);
                    shapes.entry(field).or_default().add(shape);
                }
                let start = groups.last().map_or(0, |last| last.place.end);
                let place = start..start + bytes.len() as u64;
                groups.push(RowGroup { records, rows, columns, place });
                fields.check_len().and_then(|()| file.write_all(&bytes)).map_err(failed)?;
            }
            Ok(())
        },
    )?;

    let mut columns = Vec::new();
    for (name, field) in flat::lay_out(&fields.all.clone()) {
        let kind = shapes.get(&field).copied().unwrap_or_default().column_type(&field);
        columns.push(Column { name, number: fields.number_of(&field), field, kind });
    }
    assemble(spool, &groups, &SharedFile::new(file), &columns, out)
}

/// A column of the whole table.
struct Column {
    name: String,
    field: Field,
    number: usize,
    kind: ColumnType,
}

/// Writes the `groups`, whose bytes are in `file`, with the types of these `columns`.
fn assemble(
    spool: &Spool<'_>,
    groups: &[RowGroup],
    file: &SharedFile,
    columns: &[Column],
    out: &mut Destination,
) -> Result<(), Error> {
    let failed = |error| spool.failure(schema::io_error(error));
    let schema = schema::of(columns.iter().map(|it| (&*it.name, it.kind))).map_err(failed)?;
    let properties = WriterProperties::builder().set_created_by("sareplay".to_owned()).build();
    let mut writer =
        SerializedFileWriter::new(out.writer(), schema, Arc::new(properties)).map_err(failed)?;
    let descriptors = writer.schema_descr().columns().to_vec();
    let types = HashMap::from_iter(columns.iter().map(|it| (it.field.clone(), it.kind)));
    spool.for_each(
        groups,
        |worker: &mut Worker, group| worker.settle(spool, group, file, columns, &types),
        |group, (pages, bytes)| {
            let (mut row_group, bytes) =
                (writer.next_row_group().map_err(failed)?, Bytes::from(bytes));
            for (pages, descriptor) in pages.into_iter().zip(&descriptors) {
                let column = pages.describe(descriptor, group.rows).map_err(failed)?;
                row_group.append_column(&bytes, column).map_err(failed)?;
            }
            row_group.close().map(drop).map_err(failed)
        },
    )?;
    writer.close().map(drop).map_err(failed)
}

impl Worker {
    /// Takes a row group off `range`. With the `types` of the table, it is all of `range`.
    fn encode(
        &mut self,
        spool: &Spool<'_>,
        range: &mut Range<u64>,
        types: Option<&HashMap<Field, ColumnType>>,
    ) -> Result<Encoded, Error> {
        let (Worker { chunk, encoder }, mut columns) = (self, Vec::new());
        let (start, mut fields, mut rows) = (range.start, Fields::default(), 0);
        let is_full = |columns: &[Cells]| {
            types.is_none() && columns.iter().map(Cells::memory).sum::<usize>() >= MAX_GROUP_MEMORY
        };
        while !is_full(&columns) && spool.read(range, chunk)? {
            for record in chunk.records() {
                fields.visit(
                    record,
                    #[inline(always)]
                    |number, value| {
                        if number == columns.len() {
                            columns.push(Cells::default());
                        }
                        columns[number].set(rows, value);
                    },
                );
                rows += 1;
            }
            fields.check_len().map_err(|cause| spool.failure(cause))?;
        }

        let (rows, mut bytes, mut encoded) = (rows as usize, Vec::new(), Vec::new());
        for (field, cells) in fields.all.into_iter().zip(columns) {
            let shape = Shape::of(cells.entries());
            let kind = types.map_or(shape.column_type(&field), |types| types[&field]);
            let pages = encoder.encode(&cells, rows, kind, &mut bytes);
            encoded.push((field, shape, pages.map_err(|cause| spool.failure(cause))?));
        }
        Ok(Encoded { records: start..range.start, rows, columns: encoded, bytes })
    }

    /// The pages of `group` for each of the table's `columns`, and their bytes.
    fn settle(
        &mut self,
        spool: &Spool<'_>,
        group: &RowGroup,
        file: &SharedFile,
        columns: &[Column],
        types: &HashMap<Field, ColumnType>,
    ) -> Result<(Vec<Pages>, Vec<u8>), Error> {
        let failed = |cause: io::Error| spool.failure(cause);
        let mut found =
            Vec::from_iter(columns.iter().map(|it| group.columns.get(&it.number).copied()));
        let fits = |(pages, column): (&Option<Pages>, &Column)| {
            pages.is_none_or(|pages| pages.kind == column.kind)
        };
        let mut bytes = Vec::new();
        if found.iter().zip(columns).all(fits) {
            let Range { start, end } = group.place;
            file.at(start).take(end - start).read_to_end(&mut bytes).map_err(failed)?;
        } else {
            let again = self.encode(spool, &mut group.records.clone(), Some(types))?;
            let own = HashMap::from_iter(again.columns.into_iter().map(|it| (it.0, it.2)));
            found = Vec::from_iter(columns.iter().map(|column| own.get(&column.field).copied()));
            bytes = again.bytes;
        }
        let mut all = Vec::new();
        for (pages, column) in found.into_iter().zip(columns) {
            let mut nulls =
                || self.encoder.encode(&Cells::default(), group.rows, column.kind, &mut bytes);
            all.push(pages.map_or_else(&mut nulls, Ok).map_err(failed)?);
        }
        Ok((all, bytes))
    }
}
