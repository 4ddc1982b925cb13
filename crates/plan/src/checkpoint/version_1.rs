//! Migrates a checkpoint of version 1.
//!
//! That knew finite input by a count and a hash of its bytes. To find the position, those bytes are
//! read once more, and the run then goes on with the same source.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use sareplay_core::{Bookmark, Chunk, Counts, Feed};
use sareplay_engine::{
    BatchWait, Chain, CheckpointProblem, Concurrency, Ending, Error, Options, Position, Sink,
    Sinks, Snapshot, Source, Translator, replay, to_state,
};
use sareplay_reader::{Reader, bookmarks_of_version_1};
use sareplay_writer::{Extent, FileState};
use serde::Deserialize;
use xxhash_rust::xxh3::Xxh3Default;

use super::file::Found;
use super::identity::{Identity, REPORT, describe_outputs, hash, key_of};
use crate::Run;
use crate::output::Kind;
use crate::sinks::{FIRST_FILE, FIRST_SERVER, REJECTS};

#[derive(Deserialize)]
struct Head {
    identity: Hashes,
    phase: String,
    cursor: Cursor,
    counts: Counts,
    records: Option<Output>,
    rejects: Option<Output>,
    state_lens: Vec<usize>,
}

#[derive(Deserialize)]
struct Hashes {
    chain: u64,
    output: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Cursor {
    Start,
    Bytes { len: u64, hash: u64 },
    Own(String),
}

#[derive(Deserialize)]
struct Output {
    path: PathBuf,
    published: Option<PathBuf>,
    len: u64,
    inode: Option<u64>,
}

/// What the checkpoint would be in the current version. `own` is the identity of `run`.
pub fn migrate(
    found: &Found,
    own: &Identity,
    run: &mut Run,
) -> Result<(Identity, Snapshot), Error> {
    let head: Head = found.head()?;
    if head.identity.output != hash(&describe_output(run)) {
        return Err(CheckpointProblem::OtherOutput.into());
    }
    let (mut identity, mut snapshot) = (own.clone(), Snapshot::default());
    let stages =
        run.chain.stages.iter().map(|it| format!("{} {} {}\n", it.name, it.settings, key_of(it)));
    if head.identity.chain == hash(&String::from_iter(stages)) {
        let (mut lens, mut next_state) = (head.state_lens.into_iter(), found.states());
        for stage in &run.chain.stages {
            let len = if stage.concurrency == Concurrency::Ordered { lens.next() } else { None };
            snapshot.stages.push(len.map(&mut next_state).transpose()?);
        }
    } else {
        identity.stages = vec![(String::new(), 0)];
    }

    snapshot.summary.counts = head.counts;
    snapshot.ending = (head.phase != "running").then_some(Ending::EndOfInput);
    // An empty object stands for receipts that are all in their file.
    snapshot.sinks.push((FIRST_SERVER.to_owned(), b"{}".to_vec()));
    for (name, output) in [(FIRST_FILE, head.records), (REJECTS, head.rejects)] {
        snapshot
            .sinks
            .extend(output.map(|output| (name.to_owned(), to_state(&output.into_state()))));
    }
    match head.cursor {
        Cursor::Start => {}
        Cursor::Own(cursor) => {
            identity.is_growing = true;
            let position = Position::after(head.counts.read);
            snapshot.position = position.with_bookmarks(bookmarks_of_version_1(&cursor)?);
        }
        Cursor::Bytes { .. } if own.is_growing => return Err(CheckpointProblem::OtherInput.into()),
        Cursor::Bytes { len, hash } => pass_over(len, hash, run, &mut snapshot)?,
    }
    let has_accounts = own.settings.contains_key(REPORT) || run.plan.summary.is_some();
    if has_accounts && head.counts.read > 0 {
        (run.plan.on_notice)(
            "this checkpoint kept no report and no counts of stages, so those start here",
        );
    }
    Ok((identity, snapshot))
}

/// A run had one output at most, whose path was joined to the working directory as it was written.
fn describe_output(run: &Run) -> String {
    match run.plan.outputs.first().map(|output| &output.0) {
        Some(Kind::To(target)) if run.plan.outputs.len() == 1 => {
            let place = std::env::current_dir().unwrap_or_default().join(target.to_string());
            format!(
                "{} {}",
                place.display(),
                matches!(target, sareplay_writer::Target::Appended(_))
            )
        }
        _ => describe_outputs(run).concat().trim_end_matches(" debug").to_owned(),
    }
}

impl Output {
    fn into_state(self) -> FileState {
        let Output { path, published, len, inode } = self;
        match published {
            Some(name) => FileState::Staged(Extent { hidden: path, path: name, len, tail: None }),
            None => FileState::Measured { path, len, inode },
        }
    }
}

/// Reads the first `len` bytes of the run's source, and notes their records in `snapshot`.
fn pass_over(len: u64, hash: u64, run: &mut Run, snapshot: &mut Snapshot) -> Result<(), Error> {
    let source = std::mem::replace(&mut run.opened.source, Box::new(Reader::new(Vec::new())));
    let mut split = Split { source, left: Some(len), hasher: Xxh3Default::new(), ahead: None };
    let (threads, stop) = (run.options.threads, Arc::clone(&run.options.stop));
    let options = Options { threads, stop, takes_fingerprints: true, ..Options::default() };
    let mut passed = Passed(Position::default());
    let mut sinks = Sinks::default().with("position", &mut passed);
    let summary = replay(&mut split, &Chain::new(), &mut sinks, &options, None)?;
    if (split.left.take(), split.hasher.digest()) != (Some(0), hash) {
        return Err(CheckpointProblem::OtherInput.into());
    }
    snapshot.position = passed.0;
    (snapshot.summary.bytes, snapshot.summary.skipped_nuls) = (summary.bytes, summary.skipped_nuls);
    run.opened.source = Box::new(split);
    Ok(())
}

/// A source that ends once after so many bytes, and then goes on.
struct Split {
    source: Box<dyn Source>,
    /// How many there are to that end, or `None` after it.
    left: Option<u64>,
    hasher: Xxh3Default,
    /// What was read beyond it, since a pipe is not cut where it was the last time.
    ahead: Option<Feed>,
}

impl Source for Split {
    fn fill(&mut self, feed: &mut Feed, wait: BatchWait) -> Result<bool, Error> {
        let Some(left) = &mut self.left else {
            let Some(ahead) = self.ahead.take() else { return self.source.fill(feed, wait) };
            *feed = ahead;
            return Ok(true);
        };
        if *left == 0 || !self.source.fill(feed, BatchWait::NONE)? {
            return Ok(false);
        }
        if feed.text().len() as u64 > *left {
            let bytes = feed.text_mut().split_off(*left as usize);
            let lines = feed.text().iter().filter(|&&byte| byte == b'\n').count() as u64;
            self.ahead = Some(Feed {
                bytes,
                file: Arc::clone(&feed.file),
                first_line: feed.first_line + lines,
                encoding: feed.encoding,
                wrapper: feed.wrapper.clone(),
                request_lines: feed.request_lines,
                heading: feed.heading.clone(),
                ..Feed::default()
            });
        }
        let text = if feed.oversized.is_some() { b"\n" } else { feed.text() };
        self.hasher.update(text);
        *left -= text.len() as u64;
        Ok(true)
    }

    fn translator(&self) -> Option<Translator> {
        self.source.translator()
    }

    fn seek(&mut self, _: &mut BTreeMap<u64, Bookmark>) -> Result<bool, Error> {
        Ok(true)
    }
}

struct Passed(Position);

impl Sink for Passed {
    type Part = ();

    fn commit(&mut self, chunk: &Chunk, (): &mut ()) -> Result<(), Error> {
        self.0.advance(chunk);
        Ok(())
    }
}
