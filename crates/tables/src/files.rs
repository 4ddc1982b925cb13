//! Files of rows, and rejects files that hold rows.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use encoding_rs::Encoding;
use sareplay_core::reject::{self, Held, Rejected};
use sareplay_core::{Feed, Heading, Translation};
use sareplay_engine::{BatchWait, Error, Source};
use sareplay_reader::{InputFile, Mapping, Progress, Reader, Shard};

use crate::{Batch, CHUNK_SIZE, Format, Mapper, Reading, Skip, batch, parquet};

/// A file of rows.
#[derive(Clone)]
pub struct Sheet {
    /// Where it is.
    pub input: InputFile,
    /// Its encoding, unless it has a byte-order mark.
    pub encoding: &'static Encoding,
    /// What its rejects carry.
    pub heading: Option<Arc<Heading>>,
    /// If it is a Parquet file, the rows to read.
    pub(crate) parquet_rows: Option<Range<u64>>,
}

impl Sheet {
    /// A file of text.
    pub fn new(input: InputFile, encoding: &'static Encoding) -> Sheet {
        Sheet { input, encoding, heading: None, parquet_rows: None }
    }

    /// The first value of each column, among the rows that are near the top.
    pub fn examples(&self, reading: &Reading) -> Result<Vec<Option<String>>, Error> {
        #[derive(Default)]
        struct Examples(Mutex<Vec<Option<String>>>);
        impl Mapper for Examples {
            fn map(&self, batch: Batch<'_>) -> Result<(), Error> {
                let mut examples = self.0.lock().unwrap_or_else(PoisonError::into_inner);
                batch.for_each(|row, _| {
                    let width = examples.len().max(row.cells.len());
                    examples.resize(width, None);
                    for (example, cell) in examples.iter_mut().zip(row.cells) {
                        if example.is_none() {
                            *example = cell.as_deref().filter(|it| !it.is_empty()).map(Into::into);
                        }
                    }
                    Err(Skip::Ignored)
                })
            }
        }
        let format = Arc::clone(&reading.format);
        let mut files = Files::new(vec![self.clone()], format, &Progress::default());
        let (mut feed, examples) = (Feed::default(), Examples::default());
        files.fill(&mut feed, BatchWait::NONE)?;
        batch::translate(&mut feed, reading, &examples, &mut Translation::default())?;
        Ok(examples.0.into_inner().unwrap_or_else(PoisonError::into_inner))
    }
}

/// Reads sheets one after another.
pub struct Files {
    sheets: std::vec::IntoIter<Sheet>,
    current: Option<Box<dyn Source>>,
    /// That of the current sheet.
    heading: Option<Arc<Heading>>,
    format: Arc<dyn Format>,
    progress: Progress,
    /// How many bytes are read at a time.
    pub chunk_size: usize,
    /// Which files are mapped.
    pub mapping: Mapping,
}

impl Files {
    /// Nothing is opened yet.
    pub fn new(sheets: Vec<Sheet>, format: Arc<dyn Format>, progress: &Progress) -> Files {
        let (sheets, progress) = (sheets.into_iter(), progress.clone());
        Files {
            sheets,
            current: None,
            heading: None,
            format,
            progress,
            chunk_size: CHUNK_SIZE,
            mapping: Mapping::default(),
        }
    }

    /// Reads only the rows of this `shard`.
    pub fn keep_to(&mut self, shard: Shard) -> Result<(), Error> {
        let sheets = Vec::from_iter(&mut self.sheets);
        let inputs = Vec::from_iter(sheets.iter().map(|sheet| (&sheet.input, sheet.encoding)));
        let parts = shard.of(&inputs, Some(&(Arc::clone(&self.format) as _)))?;
        let sizes = Vec::from_iter(inputs.iter().map(|(input, _)| input.size().unwrap_or(0)));
        let mut own = Vec::new();
        for ((sheet, part), (cuts, size)) in
            sheets.into_iter().zip(parts).zip(shard.cuts(&sizes).zip(&sizes))
        {
            own.extend(match &sheet.parquet_rows {
                // Its rows are taken to be of one length.
                Some(all) => {
                    let row =
                        |cut| (u128::from(all.end) * u128::from(cut) / u128::from(*size)) as u64;
                    Some(Sheet { parquet_rows: Some(row(cuts.start)..row(cuts.end)), ..sheet })
                }
                None => part.map(|input| Sheet { input, ..sheet }),
            });
        }
        self.sheets = own.into_iter();
        Ok(())
    }
}

impl Source for Files {
    fn fill(&mut self, feed: &mut Feed, wait: BatchWait) -> Result<bool, Error> {
        loop {
            if let Some(reader) = &mut self.current
                && reader.fill(feed, wait)?
            {
                feed.heading.clone_from(&self.heading);
                return Ok(true);
            }
            self.current = None;
            let Some(Sheet { input, encoding, heading, parquet_rows }) = self.sheets.next() else {
                return Ok(false);
            };
            self.heading = heading;
            if let Some(rows) = parquet_rows {
                let rows = parquet::rows(&input, rows, self.chunk_size, &self.progress)?;
                self.current = Some(rows);
                continue;
            }
            let reader = Reader::new(vec![input])
                .encoding(encoding)
                .framing(Arc::clone(&self.format) as _)
                .chunk_size(self.chunk_size)
                .mapping(self.mapping)
                .progress(&self.progress);
            self.current = Some(Box::new(reader));
        }
    }
}

/// If `input` is a rejects file, its rows: one sheet for each run of them with the same heading.
/// Those that were kept as bytes are taken to be in `encoding`.
pub fn unpack_rejects(
    input: &InputFile,
    encoding: &'static Encoding,
) -> Result<Option<Vec<Sheet>>, Error> {
    let failed = |cause| Error::read(input, cause);
    let mut file = BufReader::new(input.open().map_err(failed)?);
    let start = file.fill_buf().map_err(failed)?;
    let mark = if start.starts_with("\u{FEFF}".as_bytes()) { 3 } else { 0 };
    if !start[mark..].starts_with(br#"{"version":"#) {
        return Ok(None);
    }
    file.consume(mark);
    let lines = (1..).zip(file.by_ref().split(b'\n'));
    let lines = lines.filter(|(_, line)| !line.as_ref().is_ok_and(|it| it.trim_ascii().is_empty()));
    let mut rejects = lines
        .map(|(number, line)| {
            let held = reject::held_by(&line?).unwrap_or(Err("it is not a reject".to_owned()));
            held.map_err(|why| io::Error::other(format!("line {number}: {why}")))
        })
        .peekable();

    let mut sheets = Vec::new();
    while let Some(next) = rejects.peek() {
        let heading = next.as_ref().map(|it| it.heading.clone()).unwrap_or_default();
        let is_alike =
            |next: &io::Result<Rejected>| !next.as_ref().is_ok_and(|it| it.heading != heading);
        let input = InputFile::copy(input, |out| {
            while let Some(next) = rejects.next_if(is_alike) {
                match next?.held {
                    Held::Text(text) => out.write_all(text.as_bytes())?,
                    Held::Bytes(bytes) => {
                        let text =
                            encoding.decode_without_bom_handling_and_without_replacement(&bytes);
                        out.write_all(text.as_deref().map_or(&bytes, str::as_bytes))?;
                    }
                }
                out.write_all(b"\n")?;
            }
            Ok(())
        })?;
        let heading = Some(heading).filter(|it| *it != Heading::default()).map(Arc::new);
        sheets.push(Sheet { heading, ..Sheet::new(input, encoding_rs::UTF_8) });
    }
    Ok(Some(sheets))
}
