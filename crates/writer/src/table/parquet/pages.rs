//! Encodes the values of one column in a row group as pages.
//!
//! The library's own encoder wants each string in an allocation of its own, and would look it up in
//! a dictionary again. [`Cells`] has done that already, so here the pages are only laid out.

use std::io;

use parquet::basic::{CompressionCodec, Encoding};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;
use sareplay_converters::number;
use sareplay_core::Value;
use sareplay_parser::string;

use super::cells::Cells;
use super::schema::io_error;
use super::shape::ColumnType;

const ZSTD_LEVEL: i32 = 1;

/// Where the pages of a column are among the bytes of its row group, and what they hold.
#[derive(Clone, Copy)]
pub struct Pages {
    pub kind: ColumnType,
    start: usize,
    /// After the page of the dictionary, if there is one.
    data_start: usize,
    end: usize,
    unpacked_len: usize,
    /// How many values there are, with nulls and empty lists.
    levels: usize,
    nulls: usize,
    /// The least and the greatest integer, by which a query can pass over the row group.
    range: Option<(i64, i64)>,
}

#[derive(Default)]
pub struct Encoder {
    zstd: Option<zstd::bulk::Compressor<'static>>,
    /// The page that is being laid out.
    page: Vec<u8>,
}

impl Encoder {
    /// Appends to `out` the pages for so many `rows`, of which some have these `cells`.
    pub fn encode(
        &mut self,
        cells: &Cells,
        rows: usize,
        kind: ColumnType,
        out: &mut Vec<u8>,
    ) -> io::Result<Pages> {
        let (start, nulls) = (out.len(), rows - cells.rows().len());
        let (mut levels, mut unpacked_len, mut range) = (rows, 0, None);
        let indexes =
            cells.indexes().filter(|_| !matches!(kind, ColumnType::Bool | ColumnType::List));
        if indexes.is_some() {
            range = write_plain(cells.entries(), kind, &mut self.page);
            let num_values = cells.entries().len() as u32;
            unpacked_len += self.flush(out, |buf| Page::DictionaryPage {
                buf,
                num_values,
                encoding: Encoding::PLAIN,
                is_sorted: false,
            })?;
        }

        let (data_start, page) = (out.len(), &mut self.page);
        if kind == ColumnType::List {
            levels = write_lists(cells, rows, page);
        } else {
            write_presence(cells.rows(), rows, page);
            match indexes {
                Some(indexes) => write_indexes(indexes, cells.entries().len(), page),
                None => range = write_plain(values(cells).into_iter(), kind, page),
            }
        }
        unpacked_len += self.flush(out, |buf| Page::DataPage {
            buf,
            num_values: levels as u32,
            encoding: if indexes.is_some() { Encoding::RLE_DICTIONARY } else { Encoding::PLAIN },
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        })?;
        Ok(Pages { kind, start, data_start, end: out.len(), unpacked_len, levels, nulls, range })
    }

    /// Compresses the page, and appends it with its header. Gives their length before compression.
    fn flush(
        &mut self,
        out: &mut Vec<u8>,
        describe: impl FnOnce(bytes::Bytes) -> Page,
    ) -> io::Result<usize> {
        let zstd = match &mut self.zstd {
            Some(zstd) => zstd,
            none => none.insert(zstd::bulk::Compressor::new(ZSTD_LEVEL)?),
        };
        zstd.include_checksum(true)?;
        let page =
            CompressedPage::new(describe(zstd.compress(&self.page)?.into()), self.page.len());
        self.page.clear();
        let mut tracked = TrackedWrite::new(out);
        let written = SerializedPageWriter::new(&mut tracked).write_page(page).map_err(io_error)?;
        tracked.into_inner().map_err(io_error)?;
        Ok(written.uncompressed_size)
    }
}

impl Pages {
    /// What the footer says of them.
    pub fn describe(
        self,
        column: &ColumnDescPtr,
        rows: usize,
    ) -> parquet::errors::Result<ColumnCloseResult> {
        let has_dictionary = self.data_start > self.start;
        let mut encodings = vec![Encoding::PLAIN, Encoding::RLE];
        encodings.extend(has_dictionary.then_some(Encoding::RLE_DICTIONARY));
        let mut metadata = ColumnChunkMetaData::builder(column.clone())
            .set_compression_codec(CompressionCodec::ZSTD)
            .set_encodings(encodings)
            .set_num_values(self.levels as i64)
            .set_total_compressed_size((self.end - self.start) as i64)
            .set_total_uncompressed_size(self.unpacked_len as i64)
            .set_dictionary_page_offset(has_dictionary.then_some(self.start as i64))
            .set_data_page_offset(self.data_start as i64);
        if let Some((least, greatest)) = self.range {
            let nulls = Some(self.nulls as u64);
            metadata = metadata.set_statistics(Statistics::int64(
                Some(least),
                Some(greatest),
                None,
                nulls,
                false,
            ));
        }
        Ok(ColumnCloseResult {
            bytes_written: (self.end - self.start) as u64,
            rows_written: rows as u64,
            metadata: metadata.build()?,
            bloom_filter: None,
            column_index: None,
            offset_index: None,
        })
    }
}

/// The value of each row that has one.
fn values(cells: &Cells) -> Vec<Value<'_>> {
    let entries = Vec::from_iter(cells.entries());
    match cells.indexes() {
        Some(indexes) => indexes.iter().map(|&index| entries[usize::from(index)]).collect(),
        None => entries,
    }
}

/// Appends `values`, which fit `kind`. Gives their range if they are integers.
fn write_plain<'a>(
    values: impl Iterator<Item = Value<'a>>,
    kind: ColumnType,
    out: &mut Vec<u8>,
) -> Option<(i64, i64)> {
    const FITS: &str = "the type of a column fits its values";
    let (values, mut range) = (values.map(Value::json), None);
    match kind {
        ColumnType::Bool => pack(&Vec::from_iter(values.map(|it| u8::from(it == "true"))), 1, out),
        ColumnType::Integer => {
            for integer in values.map(|json| json.parse::<i64>().expect(FITS)) {
                let (least, greatest) = range.unwrap_or((integer, integer));
                range = Some((integer.min(least), integer.max(greatest)));
                out.extend(integer.to_le_bytes());
            }
        }
        ColumnType::Double => {
            values.for_each(|json| out.extend(json.parse::<f64>().expect(FITS).to_le_bytes()));
        }
        ColumnType::Decimal { scale } => {
            for plain in values.map(|json| number::decimal(json.into()).expect(FITS)) {
                let (whole, fraction) = plain.split_once('.').unwrap_or((&plain, ""));
                let unscaled: i128 = format!("{whole}{fraction:0<scale$}").parse().expect(FITS);
                out.extend(unscaled.to_be_bytes());
            }
        }
        ColumnType::Text | ColumnType::List => {
            values.for_each(|json| write_bytes(&string::decode(json), out));
        }
        ColumnType::Json => values.for_each(|json| write_bytes(json, out)),
    }
    range
}

#[inline]
fn write_bytes(text: &str, out: &mut Vec<u8>) {
    out.extend_from_slice(&(text.len() as u32).to_le_bytes());
    out.extend_from_slice(text.as_bytes());
}

/// Appends the levels and the elements of lists, and says how many levels there are.
fn write_lists(cells: &Cells, rows: usize, out: &mut Vec<u8>) -> usize {
    // Each distinct list is encoded once: where its elements are, and how many it has.
    let (mut encoded, mut lists) = (Vec::new(), Vec::new());
    for list in cells.entries() {
        let (start, mut len) = (encoded.len(), 0);
        write_plain(list.elements().inspect(|_| len += 1), ColumnType::Text, &mut encoded);
        lists.push((start..encoded.len(), len));
    }
    let (mut repetitions, mut definitions, mut elements) = (Vec::new(), Vec::new(), Vec::new());
    let mut present = cells.rows().iter().enumerate().peekable();
    for row in 0..rows as u32 {
        repetitions.push(0);
        let Some((place, _)) = present.next_if(|(_, own)| **own == row) else {
            definitions.push(0);
            continue;
        };
        let (bytes, len) = &lists[cells.indexes().map_or(place, |it| it[place].into())];
        elements.extend_from_slice(&encoded[bytes.clone()]);
        definitions.push(if *len == 0 { 1 } else { 2 });
        for _ in 1..*len {
            repetitions.push(1);
            definitions.push(2);
        }
    }
    write_levels(&repetitions, 1, out);
    write_levels(&definitions, 2, out);
    out.append(&mut elements);
    definitions.len()
}

/// Appends the levels which say that only the `present` ones of so many `rows` have a value.
fn write_presence(present: &[u32], rows: usize, out: &mut Vec<u8>) {
    with_length(out, |out| {
        if present.is_empty() || present.len() == rows {
            write_varint(rows << 1, out);
            return out.push(u8::from(!present.is_empty()));
        }
        write_run_header(rows, out);
        let start = out.len();
        out.resize(start + rows.div_ceil(8), 0);
        present.iter().for_each(|&row| out[start + row as usize / 8] |= 1 << (row % 8));
    });
}

fn write_levels(levels: &[u8], width: usize, out: &mut Vec<u8>) {
    with_length(out, |out| {
        write_run_header(levels.len(), out);
        pack(levels, width, out);
    });
}

/// Indexes take whole bytes, which zstd then packs better than their own bits would.
fn write_indexes(indexes: &[u16], entries: usize, out: &mut Vec<u8>) {
    let width = if entries <= 256 { 1 } else { 2 };
    out.push(8 * width as u8);
    write_run_header(indexes.len(), out);
    let end = out.len() + indexes.len().next_multiple_of(8) * width;
    if width == 1 {
        out.extend(indexes.iter().map(|&index| index as u8));
    } else {
        out.extend(indexes.iter().flat_map(|index| index.to_le_bytes()));
    }
    out.resize(end, 0);
}

/// Starts a run of `len` packed numbers, which come in groups of eight.
fn write_run_header(len: usize, out: &mut Vec<u8>) {
    write_varint(len.div_ceil(8) << 1 | 1, out);
}

/// Appends `numbers` of `width` bits each, which is 1 or 2.
fn pack(numbers: &[u8], width: usize, out: &mut Vec<u8>) {
    for group in numbers.chunks(8) {
        let bits = group.iter().rfold(0, |bits: u16, &number| bits << width | u16::from(number));
        out.extend_from_slice(&bits.to_le_bytes()[..width]);
    }
}

fn with_length(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    out.extend([0; 4]);
    write(out);
    let len = (out.len() - start - 4) as u32;
    out[start..start + 4].copy_from_slice(&len.to_le_bytes());
}

fn write_varint(mut number: usize, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}
