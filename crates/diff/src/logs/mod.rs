//! Compares two logs.
//!
//! One thread walks both and passes over lines with equal bytes. The *gaps* between those go to
//! the workers, which parse and compare them. With keys, a record that has no partner in its gap is
//! sorted by key on disk, and meets its partner in a second pass.

mod aligner;
mod likeness;
mod lines;
mod pairing;
mod sorter;
mod work;

use std::io::Write;

use foldhash::HashSet;
use sareplay_core::Path;
use sareplay_core::reject::Reject;
use sareplay_engine::{Error, Options, Source};
use sareplay_scheduler::{Flow, Pipeline, Supply};

use self::aligner::Aligner;
use self::lines::Lines;
use self::pairing::Method;
use self::sorter::Sorter;
use self::work::Work;
use crate::tally::Tally;
use crate::{Lens, Report};

/// The keys of more pairs than this would take too much memory.
const MAX_TENTATIVE: usize = 14_000_000;

/// Two logs, and how to compare them.
pub struct Logs<'a> {
    /// Opens the old log and the new one, from their starts.
    pub open: &'a dyn Fn() -> [Box<dyn Source + 'a>; 2],
    /// Whether `open` may be called twice, as it may not for a pipe.
    pub can_reopen: bool,
    /// The fields by which records pair. With none, they pair by alignment.
    pub keys: &'a [Path],
    /// What counts as a difference.
    pub lens: &'a Lens,
    /// How to run. The limit is for each log.
    pub options: &'a Options,
    /// Is called often, to show progress.
    pub tick: &'a (dyn Fn() + Sync),
}

/// Where a comparison puts what it finds on the way.
pub struct Outlets<'a> {
    /// Takes the lines that cannot be read.
    pub rejects: &'a mut TakeRejects<'a>,
    /// Takes the record-by-record view, if the lens asks for one.
    pub listing: &'a mut (dyn Write + Send),
}

type TakeRejects<'a> =
    dyn FnMut(&mut dyn Iterator<Item = Reject<'_>>) -> Result<(), Error> + Send + 'a;

/// What the passes of one attempt share.
#[derive(Default)]
struct Progress {
    total: Tally,
    sorter: Sorter,
    /// The keys of the pairs that were made within a gap. Such a pair is right unless its key comes
    /// again among the records that differ.
    tentative: HashSet<u64>,
    is_refuted: bool,
    rejects_seen: usize,
    has_seen_key: bool,
    has_missed_key: bool,
}

impl Logs<'_> {
    /// Compares the logs.
    pub fn compare(&self, mut outlets: Outlets<'_>) -> Result<Report, Error> {
        // What has been listed cannot be taken back.
        let method = match self.can_reopen && self.lens.listed.is_none() {
            _ if self.keys.is_empty() => Method::InOrder,
            true => Method::Tentative,
            false => Method::Deferred,
        };
        let mut progress = self.attempt(method, 0, &mut outlets)?;
        if progress.is_refuted {
            let rejects_written = std::mem::take(&mut progress).rejects_seen;
            progress = self.attempt(Method::Deferred, rejects_written, &mut outlets)?;
        }
        // Equal lines are not read, so they may have the key.
        let is_key_missing = progress.has_missed_key && !progress.has_seen_key;
        if is_key_missing && progress.total.records.same == 0 {
            let keys = Vec::from_iter(self.keys.iter().map(|key| &**key)).join(", ");
            return Err(Error::setting(format!("no record has the key {keys}; check its path")));
        }
        Ok(Report { is_key_missing, ..progress.total.into_report(self.lens) })
    }

    fn attempt(
        &self,
        method: Method,
        rejects_written: usize,
        outlets: &mut Outlets<'_>,
    ) -> Result<Progress, Error> {
        let mut progress = Progress::default();
        let lines = (self.open)().map(|source| Lines::new(source, self.options));
        let mut aligner = Aligner::new(lines, method != Method::InOrder, &self.lens.ignored);
        self.pass(
            |work| aligner.fill(work),
            method,
            |work| {
                let unwritten = rejects_written.saturating_sub(progress.rejects_seen);
                (outlets.rejects)(&mut work.rejects().skip(unwritten))?;
                progress.rejects_seen += work.rejects().count();
                progress.total.note(self.lens, work.rejects());
                progress.commit(work, outlets.listing)
            },
        )?;
        drop(aligner);
        if progress.is_refuted {
            return Ok(progress);
        }

        let mut merger = std::mem::take(&mut progress.sorter).into_merger()?;
        let (tentative, mut is_refuted) = (std::mem::take(&mut progress.tentative), false);
        let fill = |work: &mut Work| {
            let is_filled = merger.fill(work, |key| is_refuted |= tentative.contains(&key))?;
            Ok(is_filled && !is_refuted)
        };
        self.pass(fill, Method::EqualFirst, |work| progress.commit(work, outlets.listing))?;
        Ok(Progress { is_refuted, ..progress })
    }

    fn pass(
        &self,
        mut fill: impl FnMut(&mut Work) -> Result<bool, Error> + Send,
        method: Method,
        commit: impl FnMut(&mut Work) -> Result<Flow, Error> + Send,
    ) -> Result<(), Error> {
        let Logs { keys, lens, options, tick, .. } = *self;
        Pipeline::new(|work: &mut Work| {
            options.check_stop()?;
            tick();
            work.clear();
            Ok(match fill(work)? {
                false => Supply::End,
                true if work.len() > 4 << 20 => Supply::HeavyItem,
                true => Supply::Item,
            })
        })
        .parallel(|| {
            |work: &mut Work| {
                pairing::compare(work, method, keys, lens);
                Ok(())
            }
        })
        .ordered(commit)
        .run(options.threads)
    }
}

impl Progress {
    fn commit(&mut self, work: &mut Work, listing: &mut dyn Write) -> Result<Flow, Error> {
        work.tally.flush_listing(listing)?;
        self.total.absorb(&mut work.tally);
        self.has_seen_key |= work.has_seen_key;
        self.has_missed_key |= work.has_missed_key;
        for &key in &work.tentative {
            self.is_refuted |= !self.tentative.insert(key) || self.tentative.len() > MAX_TENTATIVE;
        }
        for leftover in &work.leftovers {
            self.is_refuted |= self.tentative.contains(&leftover.key);
            self.sorter.add(leftover, work)?;
        }
        Ok(if self.is_refuted { Flow::Last } else { Flow::Continue })
    }
}
