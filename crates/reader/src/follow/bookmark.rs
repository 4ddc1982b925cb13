//! What a checkpoint keeps of each log.

use std::collections::BTreeMap;

use sareplay_core::Bookmark;
use sareplay_engine::{CheckpointProblem, Error};
use serde::{Deserialize, Serialize};

use super::log::{Content, Stamp};
use crate::listing::FileId;
use crate::trail::Trail;

#[derive(Deserialize, Serialize)]
pub struct Stored {
    /// The name of its file. Checkpoints of version 1 lack it.
    pub name: Option<String>,
    pub id: FileId,
    pub content: Content,
    pub stamp: Stamp,
    /// Whether the file had no more to read, as of that stamp.
    pub is_drained: bool,
    pub standing: Standing,
}

/// What may have become of a log since its bookmark was stored.
#[derive(Clone, Copy, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// It may have gained lines, and it is an error if they cannot be found.
    Live,
    /// It had left the inputs and been read to its end, but its writer may not have noticed yet.
    Leaving,
    /// Nothing: its content had left its file for good.
    Orphan,
}

impl Stored {
    pub fn to_bookmark(&self) -> Bookmark {
        serde_json::value::to_raw_value(self).expect("a bookmark is JSON")
    }

    pub fn from_bookmark(bookmark: &Bookmark) -> Result<Stored, Error> {
        sareplay_engine::from_state(bookmark.get().as_bytes())
    }
}

/// The bookmarks for what a checkpoint of version 1 says of followed files.
pub fn bookmarks_of_version_1(cursor: &str) -> Result<BTreeMap<u64, Bookmark>, Error> {
    #[derive(Deserialize)]
    struct Cursor {
        tracked: Vec<Entry>,
        orphans: Vec<Entry>,
    }
    #[derive(Deserialize)]
    struct Entry {
        #[serde(alias = "of")]
        id: FileId,
        trail: Trail,
    }
    let Cursor { tracked, orphans } =
        serde_json::from_str(cursor).or(Err(CheckpointProblem::Damaged))?;
    let tracked = tracked.into_iter().map(|entry| (entry, Standing::Live));
    let entries = tracked.chain(orphans.into_iter().map(|entry| (entry, Standing::Orphan)));
    let bookmarks = entries.map(|(Entry { id, trail }, standing)| {
        let content = if trail.offset == 0 { Content::Unknown } else { Content::Read(trail) };
        let stamp = Stamp::default();
        Stored { name: None, id, content, stamp, is_drained: false, standing }.to_bookmark()
    });
    Ok((0..).zip(bookmarks).collect())
}
