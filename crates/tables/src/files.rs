//! Files of rows, and rejects files that hold rows.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;

use encoding_rs::Encoding;
use sareplay_core::reject::{self, Held, Rejected};
use sareplay_core::{Feed, Heading};
use sareplay_engine::{BatchWait, Error, Source};
use sareplay_reader::{InputFile, Mapping, Progress, Reader, Shard};

use super::{CHUNK_SIZE, Format};

/// A file of rows.
#[derive(Clone)]
pub struct Sheet {
    /// Where it is.
    pub input: InputFile,
    /// Its encoding, unless it has a byte-order mark.
    pub encoding: &'static Encoding,
    /// What its rejects carry.
    pub heading: Option<Arc<Heading>>,
}

/// Reads sheets one after another.
pub struct Files {
    sheets: std::vec::IntoIter<Sheet>,
    current: Option<(Reader, Option<Arc<Heading>>)>,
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
        let own = sheets.into_iter().zip(parts);
        let own = own.filter_map(|(sheet, part)| Some(Sheet { input: part?, ..sheet }));
        self.sheets = Vec::from_iter(own).into_iter();
        Ok(())
    }
}

impl Source for Files {
    fn fill(&mut self, feed: &mut Feed, wait: BatchWait) -> Result<bool, Error> {
        loop {
            if let Some((reader, heading)) = &mut self.current
                && reader.fill(feed, wait)?
            {
                feed.heading.clone_from(heading);
                return Ok(true);
            }
            let Some(Sheet { input, encoding, heading }) = self.sheets.next() else {
                return Ok(false);
            };
            let reader = Reader::new(vec![input])
                .encoding(encoding)
                .framing(Arc::clone(&self.format) as _)
                .chunk_size(self.chunk_size)
                .mapping(self.mapping)
                .progress(&self.progress);
            self.current = Some((reader, heading));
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
        sheets.push(Sheet { input, encoding: encoding_rs::UTF_8, heading });
    }
    Ok(Some(sheets))
}
