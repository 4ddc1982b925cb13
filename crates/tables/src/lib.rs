//! Typed rows from CSV, XLSX and Parquet files, nginx logs and databases. What records they become is not decided here.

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
#[cfg_attr(not(feature = "parquet"), path = "parquet/absent.rs")]
mod parquet;
mod rows;
pub mod sql;
mod table;
mod transcode;
mod typed;
#[cfg_attr(not(feature = "xlsx"), path = "xlsx/absent.rs")]
mod xlsx;

pub use self::batch::{Batch, Row, Skip};
pub use self::csv::{Blank, Dialect, Escapes, delimiter};
pub use self::files::{Files, Sheet, unpack_rejects};
pub use self::header::{Header, Known};
pub use self::kind::Kind;
pub use self::lookup::{Column, KeyedRows, LookupSpelling, LookupTable};
pub use self::nginx::LogFormat;
pub use self::rows::{CHUNK_SIZE, Cell, Format, Mapper, Reading, Rows, Split, whole_lines};
pub use self::table::{Table, TableWriter};
pub use self::typed::{HeaderRow, TypedFile};
