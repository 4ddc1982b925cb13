//! Validates JSON lines and indexes their spans, without copying or converting a value.
//!
//! A [`Document`] checks every line of a text in full and remembers just enough to find a member
//! of any object quickly. A bad line is ordinary data: it is marked, and its neighbours are
//! unharmed. [`explain`] then says what is wrong with it.
//!
//! [`scan`] and [`string`] read text that is already known to be valid.

mod bytes;
mod document;
mod explain;
mod first_value;
mod index;
pub mod scan;
mod snippet;
mod span;
mod stops;
pub mod string;
mod unescape;

pub use bytes::{
    common_prefix, find_any, find_special, prefetch, same_bytes, with_newest_instructions,
};
pub use document::{Container, Document, Line, Member};
pub use explain::{Flaw, explain};
pub use first_value::first_value;
pub use index::{Finder, Key};
pub use snippet::{Snippet, extend_with_first};
pub use span::Span;
pub use stops::Stops;
pub use unescape::unescape_line;

/// The deepest nesting of objects and arrays that a line may have.
pub const MAX_DEPTH: usize = 128;

/// The most objects and arrays that a line may have. That is one for each 32 bytes of the longest.
pub const MAX_CONTAINERS: usize = 1 << 19;

/// Whether `byte` is white space to JSON.
#[inline]
pub fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}
