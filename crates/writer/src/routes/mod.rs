//! Writes each record to the file that a [`Template`] names for it. Such a file is a *route*.

mod appending;
mod cases;
mod sorting;
mod spelling;
mod staging;
mod template;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use jiff::tz::TimeZone;
use sareplay_core::Chunk;
use sareplay_engine::{Error, Preparer, Sink, State, from_state, to_state};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use self::appending::Appending;
use self::cases::Cases;
use self::sorting::Sorted;
use self::spelling::ABSENT;
use self::staging::{Staging, Tables};
pub use self::template::{Named, Template};
use crate::bulk::BLOCK;
use crate::compression::{Compression, Compressor};
use crate::file::journaled::GATHERING;
use crate::{Keeping, TableFormat, Tabulation, Taken, Unsynced};

const MAX_FILES: usize = 10_000;
const MAX_OPEN: usize = 64;
/// Once all routes together hold this much, they are all written.
const MAX_HELD: usize = 24 << 20;
/// A route that is appended to no longer counts once it has had no record for so long.
const IDLE: Duration = Duration::from_secs(3600);

/// Is asked before a file is made, and may refuse it.
pub type Guard = Arc<dyn Fn(&Path) -> Result<(), Error> + Send + Sync>;

/// Writes records in the format that the end of the template names.
pub struct Routes {
    template: Template,
    zone: TimeZone,
    guard: Guard,
    keeping: Option<Keeping>,
    store: Store,
    routes: Vec<Route>,
    by_name: HashMap<Arc<str>, usize>,
    cases: Cases,
    compression: Option<Compression>,
    compressor: Compressor,
    /// The routes that have had records since all were last written.
    waiting: Vec<usize>,
    /// The memory of their buffers.
    held: usize,
    /// When an appending run with a checkpoint next writes them.
    due: Instant,
    taken: Taken,
}

enum Store {
    Staging(Staging),
    Appending(Appending),
}

struct Route {
    /// As the template gives it, and as the file is called.
    name: Arc<str>,
    settled: String,
    /// Bytes for the file, and after those, text that is yet to be compressed.
    ready: Vec<u8>,
    text: Vec<u8>,
    is_waiting: bool,
    last_used: Instant,
}

/// What a checkpoint keeps.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
enum Saved {
    /// The name and the length of each file.
    Staged(Vec<(Arc<str>, u64)>),
    /// The generation of the journal.
    Appended(u64),
}

impl Routes {
    /// Makes the template's folder. Times are named as they read in `zone`.
    pub fn open(
        template: Template,
        is_appended: bool,
        zone: TimeZone,
        guard: Guard,
        tabulation: Tabulation,
        keeping: Option<Keeping>,
    ) -> Result<Routes, Error> {
        let (root, failed) = (template.folder(), |cause| Error::write(&template, cause));
        std::fs::create_dir_all(root).map_err(failed)?;
        let name = PathBuf::from(template.to_string());
        let format = TableFormat::of(&name);
        let compression = Compression::of(&name).filter(|_| format.is_none());
        let store = if is_appended {
            let journal = keeping.as_ref().map(|keeping| keeping.journal.clone());
            Store::Appending(Appending::new(root, compression.is_none(), journal))
        } else {
            let tag = keeping
                .as_ref()
                .map(|it| xxh3_64_with_seed(template.to_string().as_bytes(), it.tag));
            let mut staging = Staging::open(root, tag).map_err(failed)?;
            let keeps_spools = keeping.as_ref().is_some_and(|keeping| keeping.has_limit);
            staging.tables = format.map(|format| Tables { format, tabulation, keeps_spools });
            Store::Staging(staging)
        };
        Ok(Routes {
            template,
            zone,
            guard,
            keeping,
            store,
            routes: Vec::new(),
            by_name: HashMap::default(),
            cases: Cases::default(),
            compression,
            compressor: Compressor::default(),
            waiting: Vec::new(),
            held: 0,
            due: Instant::now(),
            taken: Taken::default(),
        })
    }

    /// Notes in `unsynced` each time that a file is appended to, unless a checkpoint syncs it anyway.
    pub fn note_in(&mut self, unsynced: &Unsynced) {
        if let Store::Appending(appending) = &mut self.store {
            appending.unsynced.get_or_insert_with(|| unsynced.clone());
        }
    }

    /// The template, and what the files have gained, if they are appended to.
    pub fn taken(&self) -> Option<(&Template, &Taken)> {
        matches!(self.store, Store::Appending(_)).then_some((&self.template, &self.taken))
    }

    /// A line for people, if every record lacked a field of the template.
    pub fn remark(&self) -> Option<String> {
        let is_absent =
            !self.routes.is_empty() && self.routes.iter().all(|it| it.name.contains(ABSENT));
        is_absent
            .then(|| format!("every record lacks a field of {}; check its paths", self.template))
    }

    #[cold]
    fn forget_idle(&mut self) -> Result<(), Error> {
        let is_idle = |route: &Route| route.last_used.elapsed() >= IDLE;
        if matches!(self.store, Store::Appending(_)) && self.routes.iter().any(is_idle) {
            self.write_all()?;
            self.routes.retain(|route| !is_idle(route));
            self.by_name = self.routes.iter().map(|it| Arc::clone(&it.name)).zip(0..).collect();
        }
        Ok(())
    }

    /// Adds the route with this `name`, of which a checkpoint has `len` bytes.
    #[cold]
    fn add(&mut self, name: &Arc<str>, len: u64) -> Result<(), Error> {
        if self.routes.len() == MAX_FILES {
            return Err(Error::setting(format!(
                "{} names over 10,000 files; use a field with fewer values, or a longer period",
                self.template
            )));
        }
        let settled = self.cases.settle(self.template.folder(), name, self.template.extension());
        let path = self.template.path(&settled);
        (self.guard)(&path)?;
        if let Store::Staging(staging) = &mut self.store {
            staging.add(path, len)?;
        }
        let (name, last_used, (ready, text)) =
            (Arc::clone(name), Instant::now(), Default::default());
        self.by_name.insert(Arc::clone(&name), self.routes.len());
        self.routes.push(Route { name, settled, ready, text, is_waiting: false, last_used });
        Ok(())
    }

    /// Gives the route at `index` more `bytes`, and writes its whole blocks.
    fn give(&mut self, index: usize, mut bytes: &[u8], is_compressed: bool) -> Result<(), Error> {
        let route = &mut self.routes[index];
        self.held -= route.ready.capacity() + route.text.capacity();
        if self.compression.is_some() && !is_compressed {
            route.text.extend_from_slice(std::mem::take(&mut bytes));
        }
        if let Some(how) = self.compression.filter(|_| is_compressed || route.text.len() >= BLOCK) {
            route.compress(how, &mut self.compressor)?;
        }
        if let Store::Staging(staging) = &mut self.store {
            let ready_end = staging.len(index) + route.ready.len() as u64;
            let last_boundary = (ready_end + bytes.len() as u64) / BLOCK as u64 * BLOCK as u64;
            if last_boundary > staging.len(index) {
                let (now, later) = bytes.split_at(last_boundary.saturating_sub(ready_end) as usize);
                staging.write(index, [&route.ready, now])?;
                route.ready.clear();
                bytes = later;
            }
        }
        route.ready.extend_from_slice(bytes);
        self.held += route.ready.capacity() + route.text.capacity();
        if !std::mem::replace(&mut route.is_waiting, true) {
            self.waiting.push(index);
        }
        Ok(())
    }

    /// Writes all that the routes hold.
    fn write_all(&mut self) -> Result<(), Error> {
        let started = Instant::now();
        for index in self.waiting.drain(..) {
            let route = &mut self.routes[index];
            if let Some(how) = self.compression {
                route.compress(how, &mut self.compressor)?;
            }
            let bytes = std::mem::take(&mut route.ready);
            (route.text, route.is_waiting, route.last_used) = (Vec::new(), false, started);
            match &mut self.store {
                Store::Staging(staging) => staging.write(index, [&bytes, &[]])?,
                Store::Appending(appending) => appending.write(&route.settled, &bytes)?,
            }
        }
        // Each write costs a sync of the journal.
        (self.held, self.due) = (0, Instant::now() + GATHERING.max(4 * started.elapsed()));
        Ok(())
    }
}

impl Route {
    fn compress(&mut self, how: Compression, compressor: &mut Compressor) -> Result<(), Error> {
        if !self.text.is_empty() {
            let mut compressed = Vec::new();
            compressor.compress(how, &self.text, &mut compressed)?;
            self.ready.extend_from_slice(&compressed);
            self.text.clear();
        }
        Ok(())
    }
}

impl Sink for Routes {
    type Part = Sorted;

    fn restore(&mut self, state: &[u8]) -> Result<(), Error> {
        match (from_state(state)?, &self.store, &self.keeping) {
            (Saved::Staged(files), ..) => {
                files.iter().try_for_each(|(name, len)| self.add(name, *len))
            }
            (Saved::Appended(generation), Store::Appending(appending), Some(keeping)) => {
                appending.undo(generation, &keeping.aside)
            }
            (Saved::Appended(_), ..) => Ok(()),
        }
    }

    fn preparer(&self) -> Preparer<Sorted> {
        let (template, zone, compression) =
            (self.template.clone(), self.zone.clone(), self.compression);
        Box::new(move |chunk, sorted| sorted.fill(chunk, &template, &zone, compression))
    }

    fn commit(&mut self, chunk: &Chunk, sorted: &mut Sorted) -> Result<(), Error> {
        // A chunk for which one file is refused must reach none, since its senders will send it again.
        if self.routes.len() + sorted.groups().count() > MAX_FILES {
            self.forget_idle()?;
        }
        for (name, ..) in sorted.groups() {
            if !self.by_name.contains_key(name) {
                self.add(name, 0)?;
            }
        }
        for (name, bytes, is_compressed) in sorted.groups() {
            self.give(self.by_name[name], bytes, is_compressed)?;
        }
        let is_appended = matches!(self.store, Store::Appending(_));
        let is_due = is_appended && (self.keeping.is_none() || Instant::now() >= self.due);
        if is_due || self.held > MAX_HELD {
            self.write_all()?;
        }
        if is_appended {
            self.taken.add(chunk);
        }
        Ok(())
    }

    fn save(&mut self) -> Result<State, Error> {
        self.write_all()?;
        Ok(to_state(&match &mut self.store {
            Store::Staging(staging) => {
                staging.sync().map_err(|cause| Error::write(&self.template, cause))?;
                let routes = self.routes.iter().enumerate();
                Saved::Staged(
                    routes.map(|(at, it)| (Arc::clone(&it.name), staging.len(at))).collect(),
                )
            }
            Store::Appending(appending) => {
                appending.sync()?;
                Saved::Appended(appending.journal.as_mut().map_or(0, |it| it.next_generation()))
            }
        }))
    }

    fn stored(&mut self) -> Result<(), Error> {
        match &mut self.store {
            Store::Appending(Appending { journal: Some(journal), .. }) => journal.clear(),
            _ => Ok(()),
        }
    }

    fn seal(&mut self) -> Result<(), Error> {
        self.write_all()?;
        if let Store::Staging(staging) = &mut self.store { staging.seal() } else { Ok(()) }
    }

    fn publish(&mut self) -> Result<(), Error> {
        if let Store::Staging(staging) = &mut self.store { staging.publish() } else { Ok(()) }
    }
}
