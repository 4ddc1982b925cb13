//! Records, their edits, and the processor trait. Nothing here knows of files or threads.
//!
//! A [`Chunk`] owns a run of input lines. A [`Processor`] sees them as [`Record`]s: borrowed bytes
//! plus edits. Edits go to an append-only log, which is spliced into the input to write the
//! output, and read to say what changed.

mod chunk;
mod clock;
mod compare;
mod convert;
mod decode;
mod edits;
mod fields;
pub mod framing;
mod identity;
mod leaves;
mod not_built;
mod number;
mod object;
pub mod path;
mod patterns;
mod processor;
mod record;
mod redact;
pub mod reject;
mod suggestion;
mod value;

pub use chunk::{
    Bookmark, Change, Chunk, Counts, Digest, Fate, Feed, Heading, MappedText, NoRecord, Origin,
    Pairing, Pass, RequestLines, StageCounts, StageId, Trace, Translation, Twin, Unreadable,
    Unwrapped, View, Wrapper,
};
pub use clock::Clock;
pub use compare::{ChangeKind, Difference, Differences, compare};
pub use convert::{FromJson, ToJson, ValueError, WritesValidJson};
pub use leaves::for_each_leaf;
pub use not_built::NotBuilt;
pub use number::Decimal;
pub use object::Indexed;
pub use path::{AsPath, Path};
pub use patterns::Patterns;
pub use processor::{Batch, Error, Fatal, Processor, Result};
pub use record::{Record, Request};
pub use suggestion::suggestion;
pub use value::{Json, Kind, Value};

/// The most bytes that the text of one record may have.
pub const MAX_RECORD_LEN: usize = 16 << 20;

/// The most members that a record may have, at all depths together.
pub const MAX_MEMBERS: usize = 50_000;
