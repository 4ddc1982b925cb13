//! The rows of queries, streamed over read-only connections as the text of a [`Table`].

#![cfg_attr(not(feature = "databases"), expect(dead_code, reason = "the drivers use it"))]

mod address;
#[cfg_attr(not(feature = "databases"), path = "drivers/absent.rs")]
mod drivers;
mod split;
mod tls;
mod zone;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{io, mem, thread};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use sareplay_core::{Feed, Heading};
use sareplay_engine::{BatchWait, Error, Source};
use sareplay_reader::Progress;

pub use self::address::{Database, System};
pub use self::drivers::databases_at;
use self::drivers::{connect, failure};
pub use self::split::split_list;
pub use self::tls::{Tls, TlsMode};
use crate::{Kind, Table, TableWriter};

const NAME_AUTHORITY: &str = "name its authority with sslrootcert=FILE in a URL, or with --ssl_ca";

/// The name and the type of each column of a query.
pub type Columns = Vec<(String, Kind)>;
type Outcome<T> = Result<T, sareplay_core::Error>;

/// An open connection that cannot write.
trait Connection: Send {
    /// The columns that `sql` would give. It is not run.
    fn describe(&mut self, sql: &str) -> Outcome<Columns>;

    /// Runs `sql`, and writes its rows to `out`.
    fn dump(&mut self, sql: &str, columns: &Columns, out: &mut Dump<'_>) -> Outcome<()>;
}

/// A statement that gives rows.
pub struct Query {
    /// What stands for a file's name in the origin of its rows.
    pub name: Arc<str>,
    /// Its text.
    pub sql: String,
}

/// Queries that a database has accepted, but has not run yet.
pub struct Prepared {
    connection: Box<dyn Connection>,
    /// Each query, with its columns.
    pub queries: Vec<(Query, Columns)>,
    /// What the user should know of the connection.
    pub note: Option<String>,
    /// The certificates that it trusts, which no output may overwrite.
    pub ca_file: Option<PathBuf>,
}

impl Prepared {
    /// Connects to the first of the `alternatives` that answers, of which there is at least one.
    pub fn new(alternatives: &[Database], queries: Vec<Query>) -> Result<Prepared, Error> {
        let connect = |to: &Database| -> Result<_, Error> {
            let (connection, mode) = connect(to)?;
            Ok((connection, note(to, mode), to.tls.ca_file.clone()))
        };
        let (mut connection, note, ca_file) = connect(&alternatives[0]).or_else(|first| {
            alternatives[1..].iter().find_map(|other| connect(other).ok()).ok_or(first)
        })?;
        let mut described = Vec::new();
        for Query { name, sql } in queries {
            let sql = sql.trim_end_matches(|it: char| it == ';' || it.is_whitespace()).to_owned();
            let columns = connection.describe(&sql).map_err(|error| failure(&name, &*error))?;
            if columns.is_empty() {
                let why = "the statement gives no rows, and was not run; only a SELECT can be read";
                return Err(Error::read(name, io::Error::other(why)));
            }
            described.push((Query { name, sql }, columns));
        }
        Ok(Prepared { connection, queries: described, note, ca_file })
    }
}

fn note(to: &Database, mode: TlsMode) -> Option<String> {
    let unverified = "the database server is unverified";
    match mode {
        _ if to.system == System::Oracle || to.tls.mode == TlsMode::Disabled => None,
        TlsMode::Disabled => Some(format!("{unverified}, and offers no TLS that sareplay speaks")),
        TlsMode::Preferred | TlsMode::Required => Some(format!("{unverified}; {NAME_AUTHORITY}")),
        TlsMode::VerifyCa | TlsMode::VerifyIdentity => None,
    }
}

/// The rows of one query, on their way to the run.
struct Dump<'a> {
    rows: TableWriter,
    next: Piece,
    chunk_size: usize,
    pieces: &'a Sender<Message>,
}

#[derive(Clone)]
struct Piece {
    bytes: Vec<u8>,
    name: Arc<str>,
    heading: Arc<Heading>,
    first_line: u64,
    lines: u64,
}

/// `None` is the end.
type Message = Result<Option<Piece>, Error>;

impl Dump<'_> {
    /// Counts the row that has been written.
    #[inline]
    fn count_row(&mut self) -> Outcome<()> {
        self.next.lines += 1;
        if self.rows.bytes.len() >= self.chunk_size { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Outcome<()> {
        let bytes = mem::replace(&mut self.rows.bytes, Vec::with_capacity(self.chunk_size + 1024));
        let piece = Piece { bytes, ..self.next.clone() };
        self.next.first_line += mem::take(&mut self.next.lines);
        Ok(self.pieces.send(Ok(Some(piece))).map_err(|_| "the run has ended")?)
    }
}

/// Runs queries one after another, on a thread that waits whenever the run is behind.
pub struct Results {
    pieces: Receiver<Message>,
    progress: Progress,
}

impl Results {
    /// Gives the rows in pieces of about `chunk_size` bytes.
    pub fn start(
        prepared: Vec<Prepared>,
        chunk_size: usize,
        progress: &Progress,
    ) -> Result<Results, Error> {
        let (sender, pieces) = crossbeam_channel::bounded(4);
        let run = move || {
            let ending = prepared.into_iter().try_for_each(|it| dump_all(it, chunk_size, &sender));
            // If nobody listens, the run has already ended.
            let _ = sender.send(ending.map(|()| None));
        };
        (thread::Builder::new().name("sql".to_owned()).spawn(run))
            .map_err(|cause| Error::read("the database", cause))?;
        Ok(Results { pieces, progress: progress.clone() })
    }
}

fn dump_all(
    mut prepared: Prepared,
    chunk_size: usize,
    pieces: &Sender<Message>,
) -> Result<(), Error> {
    for (Query { name, sql }, columns) in prepared.queries {
        let heading = Arc::new(Table::heading(&columns));
        let next =
            Piece { bytes: Vec::new(), name: Arc::clone(&name), heading, first_line: 1, lines: 0 };
        let mut dump = Dump { rows: TableWriter::default(), next, chunk_size, pieces };
        let dumped = prepared.connection.dump(&sql, &columns, &mut dump);
        dumped.and_then(|()| dump.flush()).map_err(|error| failure(name, &*error))?;
    }
    Ok(())
}

impl Source for Results {
    fn fill(&mut self, feed: &mut Feed, _: BatchWait) -> Result<bool, Error> {
        match self.pieces.recv_timeout(Duration::from_millis(100)) {
            Ok(message) => {
                let Some(Piece { bytes, name, heading, first_line, lines }) = message? else {
                    return Ok(false);
                };
                self.progress.add(bytes.len());
                (feed.bytes, feed.file, feed.heading) = (bytes, name, Some(heading));
                (feed.first_line, feed.lines) = (first_line, lines);
            }
            Err(RecvTimeoutError::Timeout) => feed.bytes.clear(),
            Err(RecvTimeoutError::Disconnected) => {
                return Err(Error::read("the database", io::Error::other("its driver failed")));
            }
        }
        Ok(true)
    }
}
