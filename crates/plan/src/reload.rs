//! Loads the chain of a live run again, on a thread of its own, while the old one goes on.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use sareplay_engine::{Chain, Concurrency, Conflict, Error, NextChain, Notify, Successor};
use sareplay_reader::InputFile;

use crate::checkpoint::{StageHashes, hashes_of, unchanged_stages};
use crate::conflicts::{Written, refuse_overwriting};
use crate::monitor::Monitor;
use crate::run::files_written;
use crate::{Baseline, Run};

const POLL: Duration = Duration::from_millis(20);

/// Lets a live run change its chain between two chunks. The stages that have not changed keep
/// their state. If the new chain does not load, that is told as a notice, and the old one goes on.
#[derive(Clone)]
#[non_exhaustive]
pub struct Reload {
    /// Set this to have the chain loaded again.
    pub asked: Arc<AtomicBool>,
    load: Arc<dyn Fn() -> sareplay_core::Result<Chain> + Send + Sync>,
}

impl Reload {
    /// Each time that it is [`asked`](Reload::asked), `load` gives the chain.
    pub fn new(load: impl Fn() -> sareplay_core::Result<Chain> + Send + Sync + 'static) -> Reload {
        Reload { asked: Arc::default(), load: Arc::new(load) }
    }
}

/// Its thread ends when it is dropped.
#[derive(Default)]
pub struct Reloading {
    /// Those of a chain that has taken over, until the checkpoint has them.
    new_hashes: Arc<Mutex<Option<StageHashes>>>,
    has_ended: Arc<AtomicBool>,
}

struct Reloader {
    reload: Reload,
    /// The latest whole chain, and where in it the user's own stages are.
    chain: Chain,
    own: Range<usize>,
    hashes: StageHashes,
    new_hashes: Arc<Mutex<Option<StageHashes>>>,
    next_chain: NextChain,
    written: Vec<Written>,
    was_masked: bool,
    has_checkpoint: bool,
    has_changes: bool,
    monitor: Monitor,
    notify: Notify,
}

impl Reloading {
    pub fn start(run: &Run) -> Result<Reloading, Error> {
        let (Run { plan, chain, options, rejects, .. }, reloading) = (run, Reloading::default());
        // Two chains that are compared are each a fixed point of reference.
        let is_one_chain = !matches!(plan.baseline(), Some(Baseline::Chain(_)));
        let Some(reload) = plan.reload.clone().filter(|_| plan.input.is_live() && is_one_chain)
        else {
            return Ok(reloading);
        };
        let mut reloader = Reloader {
            reload,
            chain: chain.clone(),
            own: run.input_stages()..run.input_stages() + plan.chain.stages.len(),
            hashes: hashes_of(chain)?,
            new_hashes: Arc::clone(&reloading.new_hashes),
            next_chain: options.next_chain.clone(),
            written: files_written(plan, Some(rejects)),
            was_masked: chain.has_mask(),
            has_checkpoint: plan.checkpoint.is_some(),
            has_changes: plan.changes.is_some(),
            monitor: plan.monitor.clone(),
            notify: Arc::clone(&plan.on_notice),
        };
        let has_ended = Arc::clone(&reloading.has_ended);
        thread::spawn(move || {
            while !has_ended.load(Ordering::Relaxed) {
                reloader.poll();
                thread::sleep(POLL);
            }
        });
        Ok(reloading)
    }

    /// Those of the chain, if it has been replaced since the last call.
    pub fn take_hashes(&self) -> Option<StageHashes> {
        self.new_hashes.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

impl Drop for Reloading {
    fn drop(&mut self) {
        self.has_ended.store(true, Ordering::Relaxed);
    }
}

impl Reloader {
    fn poll(&mut self) {
        if self.next_chain.is_waiting() || !self.reload.asked.swap(false, Ordering::Relaxed) {
            return;
        }
        let offered = sareplay_engine::panic::catch(|| self.offer());
        if let Err(why) = offered.and_then(|offered| offered.map_err(|why| why.to_string())) {
            self.monitor.count_reload(false);
            let message = format!("the chain was not reloaded, and the old one goes on: {why}");
            message.lines().for_each(|line| (self.notify)(line));
        }
    }

    fn offer(&mut self) -> sareplay_core::Result {
        let own = (self.reload.load)()?;
        self.check(&own)?;
        let (mut chain, len) = (self.chain.clone(), own.stages.len());
        chain.stages.splice(self.own.clone(), own.stages);
        let hashes = hashes_of(&chain)?;
        let earlier = unchanged_stages(&hashes, &self.hashes);
        let (monitor, notify) = (self.monitor.clone(), Arc::clone(&self.notify));
        let mut pairs = chain.stages.iter().zip(&self.chain.stages);
        if hashes == self.hashes && pairs.all(|(new, old)| new.settings == old.settings) {
            monitor.count_reload(true);
            notify("the chain is as it was");
            return Ok(());
        }

        self.own.end = self.own.start + len;
        let mut notice = "the chain was reloaded".to_owned();
        for (stage, earlier) in
            chain.stages[self.own.clone()].iter().zip(&earlier[self.own.clone()])
        {
            if stage.concurrency == Concurrency::Ordered {
                let fate = if earlier.is_some() { "keeps its state" } else { "starts afresh" };
                notice += &format!("; stage `{}` {fate}", stage.name);
            }
        }
        if self.has_changes {
            notice += "; the report of changes starts afresh";
        }
        (self.chain, self.hashes) = (chain.clone(), hashes.clone());
        let new_hashes = Arc::clone(&self.new_hashes);
        let on_start = Box::new(move || {
            *new_hashes.lock().unwrap_or_else(PoisonError::into_inner) = Some(hashes);
            monitor.count_reload(true);
            notify(&notice);
        });
        self.next_chain.offer(Successor { chain, earlier, on_start });
        Ok(())
    }

    /// Refuses a chain that the run would not have been started with.
    fn check(&self, chain: &Chain) -> sareplay_core::Result {
        if chain.has_mask() && !self.was_masked {
            return Err(
                "a chain that masks keeps its rejects elsewhere, so it needs a restart".into()
            );
        }
        if let Some(stage) = chain.stage_that_cannot_save().filter(|_| self.has_checkpoint) {
            return Err(Conflict::CannotSave { stage: stage.name.clone() }.into());
        }
        let read = Vec::from_iter(chain.files().cloned().map(InputFile::File));
        Ok(refuse_overwriting(&read, &self.written)?)
    }
}
