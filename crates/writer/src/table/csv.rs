//! Writes a flat table as CSV. One pass finds the columns, and another writes the rows.

use sareplay_core::Chunk;
use sareplay_engine::Error;
use sareplay_tables::flat;

use super::fields::Fields;
use super::spool::Spool;
use crate::Destination;
use crate::compression::{Compression, Compressor};

/// A row may be far longer than its record, if the table has many columns.
const MAX_TASK_CELLS: u64 = 4 << 20;
const MAX_TASK_LEN: u64 = 512 << 10;
const SHORTEST_RECORD: u64 = 16;

#[derive(Default)]
struct Worker {
    chunk: Chunk,
    /// They are numbered as the columns are.
    fields: Option<Fields>,
    compressor: Compressor,
}

pub fn write(
    spool: &Spool<'_>,
    compression: Option<Compression>,
    out: &mut Destination,
) -> Result<(), Error> {
    let (found, is_ascii) = survey(spool)?;
    // Without this mark, Excel reads the file in the encoding of its locale.
    let mut header = String::from(if is_ascii { "" } else { "\u{FEFF}" });
    let mut fields = Fields::default();
    for (name, field) in flat::lay_out(&found.all) {
        header += if fields.number_of(&field) == 0 { "" } else { "," };
        flat::csv::write_text(&name, &mut header);
    }
    out.write(&compressed(header + "\n", compression, &mut Compressor::default())?)?;

    let width = fields.all.len();
    let task_len = MAX_TASK_LEN.min(MAX_TASK_CELLS * SHORTEST_RECORD / width as u64);
    spool.for_each(
        &spool.ranges(task_len)?,
        |worker: &mut Worker, range| {
            let own = worker.fields.get_or_insert_with(|| fields.clone());
            let (mut range, mut text) = (range.clone(), String::with_capacity(task_len as usize));
            while spool.read(&mut range, &mut worker.chunk)? {
                write_rows(&worker.chunk, own, &mut text);
            }
            compressed(text, compression, &mut worker.compressor)
        },
        |_, bytes| out.write(&bytes),
    )
}

/// The fields of the records, and whether all their text is ASCII.
fn survey(spool: &Spool<'_>) -> Result<(Fields, bool), Error> {
    let (mut all, mut is_all_ascii) = (Fields::default(), true);
    let unicode_escape = memchr::memmem::Finder::new(br"\u");
    spool.for_each(
        &spool.ranges(8 * MAX_TASK_LEN)?,
        |chunk: &mut Chunk, range| {
            let (mut range, mut fields, mut is_ascii) = (range.clone(), Fields::default(), true);
            while spool.read(&mut range, chunk)? {
                for record in chunk.records() {
                    fields.visit(record, |_, _| {});
                    let json = record.whole().json().as_bytes();
                    is_ascii = is_ascii && json.is_ascii() && unicode_escape.find(json).is_none();
                }
                fields.check_len().map_err(|cause| spool.failure(cause))?;
            }
            Ok((fields.all, is_ascii))
        },
        |_, (fields, is_ascii)| {
            fields.iter().for_each(|field| _ = all.number_of(field));
            is_all_ascii &= is_ascii;
            all.check_len().map_err(|cause| spool.failure(cause))
        },
    )?;
    Ok((all, is_all_ascii))
}

fn write_rows(chunk: &Chunk, fields: &mut Fields, out: &mut String) {
    let mut row = vec![None; fields.all.len()];
    for record in chunk.records() {
        fields.visit(record, |column, value| row[column] = Some(value));
        for cell in &mut row {
            if let Some(value) = cell.take() {
                flat::csv::write(value, out);
            }
            out.push(',');
        }
        out.pop();
        out.push('\n');
    }
}

fn compressed(
    text: String,
    compression: Option<Compression>,
    compressor: &mut Compressor,
) -> Result<Vec<u8>, Error> {
    let Some(how) = compression else { return Ok(text.into_bytes()) };
    let mut bytes = Vec::new();
    compressor.compress(how, text.as_bytes(), &mut bytes).map(|()| bytes)
}
