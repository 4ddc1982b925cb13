//! What a replay reads.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use sareplay_engine::Error;
use sareplay_importer::{Import, JobSettings};
use sareplay_reader::{InputFile, Mapping, Wrappers};

/// Where the records of a [`Replay`](crate::Replay) come from. Nothing is opened until it runs.
#[derive(Clone)]
pub struct Input {
    pub(crate) kind: Kind,
    pub(crate) encoding: String,
    pub(crate) wrappers: Wrappers,
    pub(crate) mapping: Mapping,
    pub(crate) follows: bool,
    pub(crate) start: Option<String>,
    pub(crate) stop: Option<String>,
    pub(crate) selection: Selection,
    pub(crate) folder: PathBuf,
    pub(crate) heeds_limits: bool,
}

/// Which of an input's records are wanted. Each part that is given must hold.
#[derive(Clone, Default, serde::Serialize)]
pub struct Selection {
    pub since: Option<String>,
    pub until: Option<String>,
    pub conditions: Vec<String>,
    pub events: Vec<String>,
    pub users: Vec<String>,
}

#[derive(Clone)]
pub enum Kind {
    Paths(Vec<PathBuf>),
    /// Logs that need no listing.
    Files(Vec<InputFile>),
    LogAgent(PathBuf),
    Job(Job),
    Import(Arc<Import>),
    Listen {
        address: String,
        token: Option<String>,
    },
}

impl Input {
    /// Logs: files, directories, globs, or `-` for standard input. They may be compressed or in
    /// archives, and any line may be from a container's log, an access log or a rejects file.
    pub fn paths(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Input {
        Input::new(Kind::Paths(paths.into_iter().map(Into::into).collect()))
    }

    /// A log on standard input.
    pub fn stdin() -> Input {
        Input::paths(["-"])
    }

    /// A log in memory, which is called `input`.
    pub fn text(log: impl Into<Vec<u8>>) -> Input {
        Input::files(vec![InputFile::Memory { name: "input".to_owned(), bytes: log.into().into() }])
    }

    /// The files that a `logagent.conf` names, in LogAgent's order.
    pub fn logagent(conf: impl Into<PathBuf>) -> Input {
        Input::new(Kind::LogAgent(conf.into()))
    }

    /// The records of a Writer job.
    pub fn job(job: Job) -> Input {
        Input::new(Kind::Job(job))
    }

    /// The records of an import, given FormatImporter's arguments with the subcommand first. Where
    /// they say that the records go is ignored.
    pub fn import(arguments: impl IntoIterator<Item = impl Into<String>>) -> Result<Input, Error> {
        let words = Vec::from_iter(arguments.into_iter().map(Into::into));
        Import::from_words(&words, Path::new("")).map(Input::parsed_import)
    }

    /// What SDKs send to `address`, which is `HOST:PORT` or a port on loopback. With a `token`, a
    /// request's URL must have it. The run goes on until it is stopped.
    pub fn listen(address: impl Into<String>, token: Option<String>) -> Input {
        Input::new(Kind::Listen { address: address.into(), token })
    }

    /// Sets the encoding of the logs that have no byte-order mark, such as `gbk`.
    pub fn encoding(self, name: impl Into<String>) -> Input {
        Input { encoding: name.into(), ..self }
    }

    /// Takes each record out of this field of its line, such as Filebeat's `message`.
    pub fn wrapped_in(mut self, field: sareplay_core::Path) -> Input {
        self.wrappers.field = Some(field);
        self
    }

    /// Leaves out what a logger has put before each record.
    pub fn strip_prefix(mut self) -> Input {
        self.wrappers.strips_prefix = true;
        self
    }

    /// Sets which files are mapped into memory.
    pub fn mapping(self, mapping: Mapping) -> Input {
        Input { mapping, ..self }
    }

    /// Keeps reading as the files grow and rotate, until the run is stopped.
    pub fn follow(self) -> Input {
        Input { follows: true, ..self }
    }

    /// Starts at `FILE`, at `FILE:OFFSET`, or at LogAgent's position if this is `context`.
    pub fn start_at(self, place: impl Into<String>) -> Input {
        Input { start: Some(place.into()), ..self }
    }

    /// Stops before such a place.
    pub fn stop_at(self, place: impl Into<String>) -> Input {
        Input { stop: Some(place.into()), ..self }
    }

    /// Drops the records before this time, such as `2025-01-01` or `2025-01-01T08:00:00Z`.
    pub fn since(mut self, time: impl Into<String>) -> Input {
        self.selection.since = Some(time.into());
        self
    }

    /// Drops the records from this time on.
    pub fn until(mut self, time: impl Into<String>) -> Input {
        self.selection.until = Some(time.into());
        self
    }

    /// Drops the records for which this SQL expression is not TRUE, as `--where` does.
    pub fn filter(mut self, expression: impl Into<String>) -> Input {
        self.selection.conditions.push(expression.into());
        self
    }

    /// Drops all records but the events with this name, or with another that is given so.
    pub fn event(mut self, name: impl Into<String>) -> Input {
        self.selection.events.push(name.into());
        self
    }

    /// Drops all records but those of the person who has this ID, or another that is given so.
    /// Signups and `identities` are followed to the person's other IDs.
    pub fn user(mut self, id: impl Into<String>) -> Input {
        self.selection.users.push(id.into());
        self
    }

    fn new(kind: Kind) -> Input {
        Input {
            kind,
            encoding: "utf-8".to_owned(),
            wrappers: Wrappers::default(),
            mapping: Mapping::default(),
            follows: false,
            start: None,
            stop: None,
            selection: Selection::default(),
            folder: PathBuf::new(),
            heeds_limits: true,
        }
    }

    pub(crate) fn has_places(&self) -> bool {
        self.start.is_some() || self.stop.is_some()
    }
}

/// What our own commands need.
#[doc(hidden)]
impl Input {
    /// Logs that have been listed already.
    pub fn files(files: Vec<InputFile>) -> Input {
        Input::new(Kind::Files(files))
    }

    /// An import whose arguments have been read.
    pub fn parsed_import(import: Import) -> Input {
        Input::new(Kind::Import(Arc::new(import)))
    }

    /// Starts the relative paths of a job or an import at `folder`, and names files from there.
    pub fn within(self, folder: &Path) -> Input {
        Input { folder: folder.to_owned(), ..self }
    }

    /// Ignores what a job or an import says of its speed and of stopping at rejects.
    pub fn ignoring_limits(self) -> Input {
        Input { heeds_limits: false, ..self }
    }

    /// Whether any of it is standard input.
    pub fn has_stdin(&self) -> bool {
        matches!(&self.kind, Kind::Paths(paths) if paths.iter().any(|path| path == "-"))
    }

    /// Whether it has no end but a stop.
    pub fn is_live(&self) -> bool {
        self.follows || self.has_senders()
    }

    /// Whether it is requests, whose senders wait for an answer.
    pub fn has_senders(&self) -> bool {
        matches!(self.kind, Kind::Listen { .. })
    }
}

/// A job of the Sensors Data Writer, from DataWorks or DataX.
#[derive(Clone)]
pub struct Job {
    pub(crate) file: PathBuf,
    pub(crate) settings: JobSettings,
    pub(crate) rejects: Option<PathBuf>,
}

impl Job {
    /// The job in `file`.
    pub fn new(file: impl Into<PathBuf>) -> Job {
        Job { file: file.into(), settings: JobSettings::default(), rejects: None }
    }

    /// Gives `${name}` a value.
    pub fn variable(mut self, name: impl Into<String>, value: impl Into<String>) -> Job {
        self.settings.variables.insert(name.into(), value.into());
        self
    }

    /// Gives the URL of a DataWorks datasource.
    pub fn datasource(mut self, name: impl Into<String>, url: impl Into<String>) -> Job {
        self.settings.datasources.insert(name.into(), url.into());
        self
    }

    /// Leaves `time_free` off, so that the server's limit on the age of events holds.
    pub fn without_time_free(mut self) -> Job {
        self.settings.keeps_time_window = true;
        self
    }

    /// Names the sheet of the XLSX files that it reads.
    pub fn sheet(mut self, name: impl Into<String>) -> Job {
        self.settings.sheet = Some(name.into());
        self
    }

    /// Reads the rows in this rejects file, in place of the job's reader.
    pub fn rejects(self, file: impl Into<PathBuf>) -> Job {
        Job { rejects: Some(file.into()), ..self }
    }
}
