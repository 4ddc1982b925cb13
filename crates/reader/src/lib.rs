//! The sources of a run. A source is made of layers, from the bottom:
//!
//! 1. A *store* has the bytes: a file that is read or mapped, a pipe, or a file that is followed.
//! 2. *Decoding* undoes compression, opens archives, and turns UTF-16 into UTF-8.
//! 3. The *cutter* cuts that text into chunks of whole records or rows.
//! 4. On the workers, the [`Wrappers`] take off what other programs have put around each line.
//!
//! A [`Reader`] does this for finished input, and a [`Follower`] for files that grow. The
//! `receiver` takes requests, which need no cutting.

mod ahead;
mod archive;
mod bound;
mod by_products;
mod cutter;
mod decode;
mod expansion;
mod follow;
mod framing;
mod input_file;
mod listing;
mod logagent;
mod mapped;
mod oversized;
mod pipe;
mod progress;
mod queue;
mod reader;
#[cfg(feature = "serve")]
pub mod receiver;
mod settings;
mod shard;
mod shared_file;
mod signature;
mod stream;
mod tail;
mod timer;
mod trail;
mod unpack;
mod utf16;
mod window;
mod wrappers;

pub use crate::archive::unarchive;
pub use crate::bound::{Bound, Bounds};
pub use crate::by_products::DotFiles;
pub use crate::decode::encoding_named;
pub use crate::expansion::Expansion;
pub use crate::follow::{Backlog, Follower, Following, Listing, bookmarks_of_version_1};
pub use crate::framing::{Framing, JsonLines};
pub use crate::input_file::{InputFile, Part};
pub use crate::listing::{expand, files_at, list, nothing_at, once_each};
pub use crate::logagent::LogAgent;
pub use crate::mapped::Mapping;
pub use crate::progress::Progress;
pub use crate::reader::Reader;
pub use crate::settings::read_settings;
pub use crate::shard::Shard;
pub use crate::shared_file::SharedFile;
pub use crate::signature::Signature;
pub use crate::wrappers::Wrappers;
pub use pipe::widen_pipe;
