//! Reads the rows of a Parquet file, a few hundred at a time.

mod leaf;
mod nested;
mod pages;
mod scalar;

use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use parquet::column::reader::get_column_reader;
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::reader::{FileReader, SerializedFileReader};
use sareplay_core::{Feed, MAX_MEMBERS};
use sareplay_engine::{BatchWait, Error, Source, panic};
use sareplay_reader::{Expansion, InputFile, Progress};

use self::leaf::Leaf;
use self::nested::Node;
use self::pages::FilledPages;
use self::scalar::Scalar;
use crate::{Kind, Sheet, TableWriter, TypedFile};

/// About so many values are read ahead, which stay in a core's cache.
const VALUES_AHEAD: u64 = 8 << 10;
const MIN_ROWS_AHEAD: u64 = 16;
/// The most elements that the lists of one column may have in a row group.
const MAX_ELEMENTS: u64 = 1 << 26;

struct ParquetFile {
    reader: SerializedFileReader<File>,
    /// One for each column.
    nodes: Vec<Node>,
    /// One for each leaf.
    scalars: Vec<Scalar>,
}

pub fn open(input: &InputFile) -> Result<TypedFile, Error> {
    let file = ParquetFile::open(input)?;
    let metadata = file.reader.metadata();
    let fields = metadata.file_metadata().schema().get_fields();
    let column = |(node, field): (&Node, &Arc<parquet::schema::types::Type>)| {
        let kind = node.as_leaf().map_or(Kind::Json, |leaf| file.scalars[leaf].kind());
        (field.name().to_owned(), kind)
    };
    let rows = metadata.row_groups().iter().map(rows_in).fold(0, u64::saturating_add);
    Ok(TypedFile {
        sheet: Sheet {
            parquet_rows: Some(0..rows),
            ..Sheet::new(input.clone(), encoding_rs::UTF_8)
        },
        columns: file.nodes.iter().zip(fields).map(column).collect(),
        header_below_title: None,
    })
}

/// The source of these `rows`, in feeds of about `chunk_size` bytes.
pub fn rows(
    input: &InputFile,
    rows: Range<u64>,
    chunk_size: usize,
    progress: &Progress,
) -> Result<Box<dyn Source>, Error> {
    Ok(Box::new(Rows {
        file: ParquetFile::open(input)?,
        name: input.to_string().into(),
        wanted: rows,
        chunk_size,
        progress: progress.clone(),
        next_group: 0,
        next_row: 0,
        group: Group::default(),
    }))
}

impl ParquetFile {
    fn open(input: &InputFile) -> Result<ParquetFile, Error> {
        let open = || {
            let reader = SerializedFileReader::new(input.open()?).map_err(damaged)?;
            let (metadata, expansion) =
                (reader.metadata(), Expansion::of(input.size().unwrap_or(0)));
            metadata.row_groups().iter().try_for_each(|group| check_size(group, &expansion))?;
            let (schema, writer) =
                (metadata.file_metadata().schema_descr(), metadata.file_metadata().created_by());
            let nodes = Node::all(schema.root_schema().get_fields());
            if nodes.is_empty() || !nodes.iter().all(Node::has_leaves) {
                return Err(damaged("a column of it has no type"));
            }
            let scalars = schema
                .columns()
                .iter()
                .map(|it| Scalar::of(it, writer.unwrap_or_default()))
                .collect();
            Ok(ParquetFile { reader, nodes, scalars })
        };
        guarded(open).map_err(|cause| Error::read(input, cause))
    }
}

fn check_size(group: &RowGroupMetaData, expansion: &Expansion) -> io::Result<()> {
    for column in group.columns() {
        expansion.add(column.uncompressed_size().unsigned_abs())?;
        let elements = column.num_values().unsigned_abs().saturating_sub(rows_in(group));
        if elements > MAX_ELEMENTS.min(rows_in(group).saturating_mul(16 * MAX_MEMBERS as u64)) {
            let name = column.column_path();
            return Err(io::Error::other(format!("the lists of its column {name} are too long")));
        }
    }
    Ok(())
}

fn rows_in(group: &RowGroupMetaData) -> u64 {
    group.num_rows().max(0).cast_unsigned()
}

struct Rows {
    file: ParquetFile,
    name: Arc<str>,
    wanted: Range<u64>,
    chunk_size: usize,
    progress: Progress,
    next_group: usize,
    next_row: u64,
    group: Group,
}

/// The row group that is being read.
#[derive(Default)]
struct Group {
    leaves: Vec<Leaf>,
    /// The row of the file at which it ends, and that up to which it has been read ahead.
    end: u64,
    ahead: u64,
    rows_at_once: u64,
}

impl Source for Rows {
    fn fill(&mut self, feed: &mut Feed, _: BatchWait) -> Result<bool, Error> {
        let mut table = TableWriter { bytes: std::mem::take(&mut feed.bytes) };
        table.bytes.clear();
        let first = self.next_row.max(self.wanted.start);
        guarded(|| self.write_rows(&mut table)).map_err(|cause| Error::read(&self.name, cause))?;
        (feed.bytes, feed.file) = (table.bytes, Arc::clone(&self.name));
        (feed.first_line, feed.lines) = (first + 1, self.next_row.saturating_sub(first));
        Ok(!feed.bytes.is_empty())
    }
}

impl Rows {
    fn write_rows(&mut self, table: &mut TableWriter) -> io::Result<()> {
        let (mut room, mut json) = (String::new(), Vec::new());
        while table.bytes.len() < self.chunk_size
            && self.wanted.end > self.next_row.max(self.wanted.start)
        {
            if self.next_row == self.group.ahead {
                self.read_ahead().map_err(damaged)?;
                continue;
            }
            let leaves = &mut self.group.leaves[..];
            for node in &self.file.nodes {
                let text = match node.as_leaf() {
                    Some(leaf) => leaves[leaf].next(&mut room),
                    None => {
                        json.clear();
                        node.write(leaves, &mut room, &mut json).then_some(&json[..])
                    }
                };
                match text {
                    Some(text) => table.text(text),
                    None => table.null(),
                }
            }
            table.end_row();
            if self.next_row < self.wanted.start {
                table.bytes.clear();
            }
            self.next_row += 1;
        }
        Ok(())
    }

    fn read_ahead(&mut self) -> parquet::errors::Result<()> {
        if self.next_row == self.group.end {
            return self.start_group();
        }
        let Group { leaves, end, ahead, rows_at_once } = &mut self.group;
        *ahead = (*end).min(self.next_row + *rows_at_once);
        leaves.iter_mut().try_for_each(|leaf| leaf.read_ahead((*ahead - self.next_row) as usize))
    }

    fn start_group(&mut self) -> parquet::errors::Result<()> {
        let reader = self.file.reader.get_row_group(self.next_group)?;
        let (metadata, rows) = (reader.metadata(), rows_in(reader.metadata()));
        let end = self.next_row + rows;
        self.next_group += 1;
        let mut leaves = Vec::new();
        if end <= self.wanted.start {
            self.next_row = end;
        } else {
            self.progress.add(metadata.compressed_size().max(0) as usize);
            for (index, (column, &scalar)) in
                metadata.columns().iter().zip(&self.file.scalars).enumerate()
            {
                let max_definition = column.column_descr().max_def_level();
                let pages = Box::new(FilledPages(reader.get_column_page_reader(index)?));
                let values = get_column_reader(column.column_descr_ptr(), pages);
                leaves.push(Leaf::new(values, scalar, max_definition));
            }
        }
        let values: u64 = metadata.columns().iter().map(|it| it.num_values().unsigned_abs()).sum();
        let rows_at_once = (VALUES_AHEAD / values.div_ceil(rows.max(1)).max(1)).max(MIN_ROWS_AHEAD);
        self.group = Group { leaves, end, ahead: self.next_row, rows_at_once };
        Ok(())
    }
}

/// The library trusts some of what a file says, and panics if that is false.
fn guarded<T>(work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    panic::catch(work).map_err(|_| damaged("its parts do not agree"))?
}

fn damaged(error: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("its Parquet data is damaged or cut off: {error}"))
}
