//! Compares two logs.
//!
//! One thread walks both and passes over lines with equal bytes. The *gaps* between those go to
//! the workers, which parse and compare them. With keys, a record that has no partner in its gap is
//! a *leftover*. Those are sorted by key, and a second pass reads again the ones that differ.

mod aligner;
mod groups;
mod in_step;
mod judge;
mod leaf_hasher;
mod leftover;
mod likeness;
mod lines;
mod pairing;
mod sorter;
mod tentative;
mod texts;
mod work;

use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};

use sareplay_core::Path;
use sareplay_core::reject::Reject;
use sareplay_engine::{Error, Options, Source};
use sareplay_report::changes::{Changes, Sides};
use sareplay_scheduler::{Flow, Pipeline, Supply};

use self::aligner::Aligner;
use self::groups::Groups;
use self::leftover::Leftover;
use self::lines::Lines;
use self::pairing::Method;
use self::sorter::Sorter;
use self::tentative::Claims;
use self::texts::{Texts, temporary_error};
use self::work::Work;
use crate::Lens;
use crate::tally::Tally;

/// What a worker needs for each field in which it finds differences, with their examples.
const GROUP_WEIGHT: usize = 1000;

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
    sorter: Sorter<Leftover>,
    texts: Texts,
    claims: Claims,
    rejects_seen: usize,
    has_seen_key: bool,
    has_missed_key: bool,
}

impl Logs<'_> {
    /// Compares the logs.
    pub fn compare(&self, mut outlets: Outlets<'_>) -> Result<Changes, Error> {
        // What has been listed cannot be taken back.
        let method = match self.can_reopen && self.lens.listed.is_none() {
            _ if self.keys.is_empty() => Method::InOrder,
            true => Method::Tentative { takes_fingerprints: false },
            false => Method::Deferred,
        };
        let mut rejects_written = 0;
        let mut progress = self.attempt(method, rejects_written, &mut outlets)?;
        while let Some(method) = progress.claims.retry {
            rejects_written = rejects_written.max(std::mem::take(&mut progress).rejects_seen);
            progress = self.attempt(method, rejects_written, &mut outlets)?;
        }
        // Equal lines are not read, so they may have the key.
        let is_key_missing = progress.has_missed_key && !progress.has_seen_key;
        if is_key_missing && progress.total.records.same == 0 {
            let keys = Vec::from_iter(self.keys.iter().map(|key| &**key)).join(", ");
            return Err(Error::setting(format!("no record has the key {keys}; check its path")));
        }
        Ok(Changes { is_key_missing, sides: Sides::Logs, ..progress.total.into_changes(self.lens) })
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
            |work| Ok(aligner.fill(work)?.then(|| work.len())),
            |work| {
                pairing::compare(work, method, self.keys, self.lens);
                Ok(())
            },
            |work| {
                let unwritten = rejects_written.saturating_sub(progress.rejects_seen);
                (outlets.rejects)(&mut work.rejects().skip(unwritten))?;
                progress.rejects_seen += work.rejects().count();
                progress.claims.add(&work.claims, method).map_err(temporary_error)?;
                progress.keep_leftovers(work)?;
                progress.commit(work, outlets.listing)
            },
        )?;
        drop(aligner);
        if progress.claims.retry.is_some() {
            return Ok(progress);
        }

        let sorted = std::mem::take(&mut progress.sorter).into_sorted().map_err(temporary_error)?;
        let claims = std::mem::take(&mut progress.claims);
        let mut audit = claims.into_audit(method).map_err(temporary_error)?;
        let texts = std::mem::take(&mut progress.texts);
        let mut groups = Groups::new(sorted, &texts, self.lens, self.options);
        self.pass(
            |work| {
                let len = groups.fill(work, |key| audit.meet(key))?;
                Ok(len.filter(|_| audit.retry.is_none()))
            },
            |work| {
                texts.fetch_all(work)?;
                pairing::compare(work, Method::EqualFirst, self.keys, self.lens);
                Ok(())
            },
            |work| progress.commit(work, outlets.listing),
        )?;
        audit.check_up_to(u64::MAX).map_err(temporary_error)?;
        progress.claims.retry = audit.retry;
        Ok(progress)
    }

    /// `fill` gives the weight of what it has put in, or `None` at the end.
    fn pass(
        &self,
        mut fill: impl FnMut(&mut Work) -> Result<Option<usize>, Error> + Send,
        compare: impl Fn(&mut Work) -> Result<(), Error> + Sync,
        mut commit: impl FnMut(&mut Work) -> Result<Flow, Error> + Send,
    ) -> Result<(), Error> {
        let Logs { options, tick, .. } = *self;
        // The next work is taken to find as much as the last. The first one runs alone.
        let tally_weight = AtomicUsize::new(sareplay_scheduler::budget(options.threads) / 2);
        Pipeline::new(|work: &mut Work| {
            options.check_stop()?;
            tick();
            work.clear();
            let weight = fill(work)?.map(|len| len + tally_weight.load(Ordering::Relaxed));
            Ok(weight.map_or(Supply::End, Supply::Item))
        })
        .parallel(|| &compare)
        .ordered(|work| {
            tally_weight.store(work.tally.groups() * GROUP_WEIGHT, Ordering::Relaxed);
            commit(work)
        })
        .run(options.threads)
    }
}

impl Progress {
    fn commit(&mut self, work: &mut Work, listing: &mut dyn Write) -> Result<Flow, Error> {
        work.tally.flush_listing(listing)?;
        self.total.absorb(&mut work.tally);
        self.has_seen_key |= work.has_seen_key;
        self.has_missed_key |= work.has_missed_key;
        Ok(if self.claims.retry.is_some() { Flow::Last } else { Flow::Continue })
    }

    fn keep_leftovers(&mut self, work: &mut Work) -> Result<(), Error> {
        self.texts.keep(work)?;
        for &leftover in &work.leftovers {
            self.claims.meet(leftover.key);
            self.sorter.add(leftover).map_err(temporary_error)?;
        }
        Ok(())
    }
}
