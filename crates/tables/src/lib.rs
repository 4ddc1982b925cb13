//! Typed rows from CSV files, nginx logs and databases. What records they become is not decided here.

mod batch;
pub mod cells;
mod csv;
pub mod decorations;
mod files;
pub mod flat;
mod header;
pub mod infer;
mod kind;
mod lookup;
mod nginx;
mod rows;
pub mod sql;
mod table;
mod transcode;

pub use self::batch::{Batch, Row, Skip};
pub use self::csv::{Blank, Dialect, Escapes, delimiter};
pub use self::files::{Files, Sheet, unpack_rejects};
pub use self::header::{Header, Known};
pub use self::kind::Kind;
pub use self::lookup::{Column, CsvSpelling, CsvTable, KeyedRows};
pub use self::nginx::LogFormat;
use self::rows::whole_lines;
pub use self::rows::{CHUNK_SIZE, Cell, Format, Mapper, Reading, Rows, Split};
pub use self::table::{Table, TableWriter};
