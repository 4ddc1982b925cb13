//! Jobs of the Sensors Data Writer, in the shape of DataWorks or of DataX.

mod compile;
mod database;
mod document;
mod limits;
mod mapper;
mod reader;
mod row;
mod stream;
mod txtfile;
mod variables;
mod writer;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use sareplay_core::Clock;
use sareplay_engine::{Error, SettingsError};
use sareplay_reader::InputFile;
use sareplay_tables::{CHUNK_SIZE, Rows};

use self::document::{Flaw, Node, Parsed};
pub use self::limits::{ErrorLimit, Speed};
use self::mapper::JobMapper;
use self::reader::Reader;
use self::variables::Filled;
use self::writer::Writer;
use crate::{Opened, ReadContext};

/// What a job needs from outside its file.
#[derive(Clone, Default)]
pub struct JobSettings {
    /// The values of `${name}`.
    pub variables: BTreeMap<String, String>,
    /// The URL of each DataWorks `datasource`. Others are sought in the environment.
    pub datasources: BTreeMap<String, String>,
    /// Whether to leave `time_free` off, so that the server discards old events.
    pub keeps_time_window: bool,
    /// The sheet of the XLSX files that it reads.
    pub sheet: Option<String>,
}

/// A job that has been read and checked. Nothing has been opened for it yet.
pub struct Job {
    /// Its `sdkDataAddress`.
    pub address: String,
    /// Whether that is the prefix of files, and not a URL.
    pub writes_files: bool,
    /// How many dirty rows it tolerates.
    pub error_limit: Option<ErrorLimit>,
    /// How fast it may go.
    pub speed: Speed,
    reader: Reader,
    writer: Writer,
    /// The name and text of the file, for the faults that only the rows can show.
    file: (String, String, Filled),
}

impl Job {
    /// Reads the job at `path`.
    pub fn load(path: &Path, settings: &JobSettings, clock: &Clock) -> Result<Job, Error> {
        let text = InputFile::File(path.to_owned()).read_settings()?;
        let name = path.display().to_string();
        let filled =
            Filled::new(&text, &settings.variables).map_err(|flaw| refusal(&name, &text, flaw))?;
        let parts = document::parse(&filled.text).and_then(|root| {
            let (job, reader, writer) = steps(Node::root(&root))?;
            let setting = job.get("setting");
            let speed = Speed::parse(setting.and_then(|it| it.get("speed")))?;
            let error_limit = ErrorLimit::parse(setting.and_then(|it| it.get("errorLimit")))?;
            let reader = Reader::parse(reader, settings, speed, clock)?;
            Ok((
                error_limit,
                speed,
                reader,
                writer::address(writer)?,
                Writer::parse(writer, settings, clock)?,
            ))
        });
        let (error_limit, speed, reader, (address, writes_files), writer) =
            parts.map_err(|flaw| refusal(&name, &text, filled.locate(flaw)))?;
        Ok(Job {
            address,
            writes_files,
            error_limit,
            speed,
            reader,
            writer,
            file: (name, text, filled),
        })
    }

    /// Its text, with the values of its variables.
    pub fn text(&self) -> &str {
        &self.file.2.text
    }

    /// Opens the job's reader or, in its place, the `rejects` of an earlier run.
    pub fn open(self, rejects: Option<&Path>, context: ReadContext<'_>) -> Result<Opened, Error> {
        // A throttle pays for a chunk at a time, so that should be a small part of a second.
        let per_second = [
            self.speed.bytes.map(u64::from),
            self.speed.records.map(|it| it.get().saturating_mul(32)),
        ];
        let chunk_size = per_second
            .into_iter()
            .flatten()
            .fold(CHUNK_SIZE as u64, |size, rate| size.min(rate / 10));
        let is_query = matches!(self.reader, Reader::Database(_)) && rejects.is_none();
        let rows = self.reader.open(rejects, chunk_size as usize, context)?;
        if let Some(width) = rows.width {
            let (name, text, filled) = &self.file;
            self.writer
                .check_width(width)
                .map_err(|flaw| refusal(name, text, filled.locate(flaw)))?;
        }
        let mapper = Arc::new(JobMapper::new(rows.fields, self.writer, &context.options.clock));
        let source =
            Rows { bytes: rows.bytes, reading: rows.reading, mapper: Arc::clone(&mapper) as _ };
        let remarks = Box::new(move || mapper.remarks());
        let (settings, notes) = (rows.settings, rows.notes);
        Ok(Opened { is_query, remarks, settings, notes, ..Opened::new(source, rows.inputs) })
    }
}

fn refusal(name: &str, text: &str, Flaw { at, message }: Flaw) -> Error {
    SettingsError::new(message).in_file(name).at(text, at).into()
}

/// A reader's type, in DataWorks' spelling, and its `parameter`.
type Step<'a> = (&'a str, Node<'a>);

/// The object that has `setting`, the reader, and the writer's `parameter`.
fn steps(root: Node<'_>) -> Parsed<(Node<'_>, Step<'_>, Node<'_>)> {
    let (job, reader, writer, type_key) = if let Some(steps) = root.get("steps") {
        let items = steps.items();
        let is = |step: &Node<'_>, category| {
            step.get("category").and_then(Node::scalar) == Some(category)
        };
        match items[..] {
            [reader, writer] | [writer, reader]
                if is(&reader, "reader") && is(&writer, "writer") =>
            {
                (root, reader, writer, "stepType")
            }
            _ => {
                return Err(
                    steps.flaw("expected one step of the category reader, and one of writer")
                );
            }
        }
    } else {
        let job = root
            .get("job")
            .ok_or_else(|| root.flaw("expected `steps` (DataWorks) or `job` (DataX)"))?;
        let content = job.need("content")?;
        let first = *content.items().first().ok_or_else(|| content.flaw("it is empty"))?;
        if let Some(transformer) = first.list("transformer").first() {
            return Err(transformer.flaw("transformers are not run; use converters, or --chain"));
        }
        (job, first.need("reader")?, first.need("writer")?, "name")
    };
    let (reader_type, writer_type) = (reader.need(type_key)?, writer.need(type_key)?);
    if !writer_type.text()?.trim_end_matches("writer").eq_ignore_ascii_case("sahistory") {
        return Err(writer_type.flaw("the writer must be sahistory, or sahistorywriter"));
    }
    let kind = reader_type.text()?.trim_end_matches("reader");
    let kind = Reader::TYPES.iter().find(|it| it.eq_ignore_ascii_case(kind)).ok_or_else(|| {
        reader_type.flaw(format_args!("the reader must be one of {}", Reader::TYPES.join(", ")))
    })?;
    Ok((job, (kind, reader.need("parameter")?), writer.need("parameter")?))
}
