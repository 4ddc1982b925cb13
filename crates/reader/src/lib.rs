//! Reads files, directories, globs and pipes, compressed or not, as a [`Source`] of chunks.

mod access_logs;
mod by_products;
mod cutter;
mod decode;
mod follow;
mod framing;
mod inputs;
mod listing;
mod logagent;
mod pace;
pub mod receiver;
mod settings;
mod shard;
mod stream;
mod unpack;
mod utf16;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use encoding_rs::{Encoding, UTF_8};
use sareplay_core::Feed;
use sareplay_engine::{Error, Patience, Source};

pub use crate::access_logs::WithAccessLogs;
pub use crate::by_products::DotFiles;
use crate::cutter::Cutter;
pub use crate::decode::encoding_named;
pub use crate::follow::{Bound, Follower, Following, Listing};
pub use crate::framing::Framing;
use crate::framing::JsonLines;
pub use crate::inputs::Input;
pub use crate::listing::{expand, files_at, list, nothing_at, once_each};
pub use crate::logagent::LogAgent;
pub use crate::pace::Paced;
pub use crate::settings::read_settings;
pub use crate::shard::{Part, Shard};
use crate::stream::Stream;

/// Reads inputs one after another. A chunk never spans two of them.
pub struct Reader {
    inputs: std::vec::IntoIter<Input>,
    current: Option<(Arc<str>, Cutter)>,
    encoding: &'static Encoding,
    framing: Arc<dyn Framing>,
    chunk_size: usize,
    progress: Progress,
}

impl Reader {
    /// A reader of UTF-8 `inputs`. Each is opened when its turn comes.
    pub fn new(inputs: Vec<Input>) -> Reader {
        Reader {
            inputs: inputs.into_iter(),
            current: None,
            encoding: UTF_8,
            framing: Arc::new(JsonLines),
            // Less costs system calls, and more falls out of a core's L2 cache.
            chunk_size: 256 << 10,
            progress: Progress::default(),
        }
    }

    /// Sets the encoding of the inputs that have no byte-order mark.
    pub fn encoding(self, encoding: &'static Encoding) -> Reader {
        Reader { encoding, ..self }
    }

    /// Reads rows, which end where `framing` says, in place of JSON.
    pub fn framing(self, framing: Arc<dyn Framing>) -> Reader {
        Reader { framing, ..self }
    }

    /// Sets how many bytes are read at a time.
    pub fn chunk_size(self, bytes: usize) -> Reader {
        Reader { chunk_size: bytes.max(1), ..self }
    }

    /// Counts in `progress`, which other readers may count in too.
    pub fn with_progress(self, progress: Progress) -> Reader {
        Reader { progress, ..self }
    }

    /// A view of how far this reader has come.
    pub fn progress(&self) -> Progress {
        self.progress.clone()
    }
}

impl Source for Reader {
    fn fill(&mut self, feed: &mut Feed, patience: Patience) -> Result<bool, Error> {
        let (name, cutter) = match &mut self.current {
            Some((name, cutter)) if !cutter.is_finished() => (name, cutter),
            current => {
                let Some(input) = self.inputs.next() else { return Ok(false) };
                let stream = Stream::open(&input, self.encoding, self.progress.clone())
                    .map_err(|cause| Error::read(&input, cause))?;
                let first_line = if let Input::Part(part) = &input { part.first_line } else { 1 };
                let cutter =
                    Cutter::new(stream, Arc::clone(&self.framing), self.chunk_size, first_line);
                let (name, cutter) = current.insert((input.to_string().into(), cutter));
                (name, cutter)
            }
        };
        feed.file = Arc::clone(name);
        cutter.fill(feed, patience).map_err(|cause| Error::read(name, cause))?;
        Ok(true)
    }
}

/// How far a [`Reader`] has come.
#[derive(Clone, Debug, Default)]
pub struct Progress(Arc<AtomicU64>);

impl Progress {
    /// The bytes read so far, before decompression.
    pub fn bytes(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }

    /// Starts again from nothing.
    pub fn reset(&self) {
        self.0.store(0, Ordering::Relaxed);
    }

    /// Counts more bytes as read.
    pub fn add(&self, bytes: usize) {
        self.0.fetch_add(bytes as u64, Ordering::Relaxed);
    }
}
