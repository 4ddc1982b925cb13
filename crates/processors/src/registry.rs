use sareplay_core::{Processor, Result};
use sareplay_engine::{Concurrency, Stage};

use crate::{Settings, stages};

/// The processors that a chain file can name.
pub struct Registry {
    entries: Vec<Entry>,
}

type Configure = dyn Fn(&Settings<'_>) -> Result<Stage> + Send + Sync;

pub(crate) struct Entry {
    name: String,
    manual: String,
    pub configure: Box<Configure>,
    /// The keys of its settings that name fields which it reads.
    pub read_keys: &'static [&'static str],
    /// See [`Stage::is_repeatable`].
    pub is_repeatable: bool,
}

impl Registry {
    /// The built-in stages.
    pub fn new() -> Registry {
        let mut registry = stages::register(Registry { entries: Vec::new() });
        for entry in &mut registry.entries {
            // These run code of the user's.
            entry.is_repeatable = !["convert", "jar"].contains(&&*entry.name);
        }
        registry
    }

    /// Adds a processor that remembers nothing of other records, in place of any of that name.
    ///
    /// `configure` is called once for each stage that uses it, and each worker gets a clone of
    /// what it returns.
    pub fn parallel<P: Processor + Clone + Send + 'static>(
        self,
        name: &str,
        configure: impl Fn(&Settings<'_>) -> Result<P> + Send + Sync + 'static,
    ) -> Registry {
        self.add(name, configure, |_, _| {})
    }

    /// Adds a processor that has state, in place of any of that name. Each run has one clone of
    /// what `configure` returns, which is given all the batches in input order.
    pub fn ordered<P: Processor + Clone + Send + 'static>(
        self,
        name: &str,
        configure: impl Fn(&Settings<'_>) -> Result<P> + Send + Sync + 'static,
    ) -> Registry {
        self.add(name, configure, |_, stage| stage.concurrency = Concurrency::Ordered)
    }

    /// Says what `sareplay processors` prints for the processor that was added last. The first line
    /// is its summary.
    pub fn about(mut self, manual: &str) -> Registry {
        self.entries.last_mut().into_iter().for_each(|entry| manual.clone_into(&mut entry.manual));
        self
    }

    /// The name and the manual of each processor, in name order.
    pub fn manuals(&self) -> Vec<(&str, &str)> {
        let mut manuals =
            Vec::from_iter(self.entries.iter().map(|entry| (&*entry.name, &*entry.manual)));
        manuals.sort_by_key(|(name, _)| name.to_lowercase());
        manuals
    }

    /// `declare` says how the stage differs from a parallel one.
    pub(crate) fn add<P: Processor + Clone + Send + 'static>(
        mut self,
        name: &str,
        configure: impl Fn(&Settings<'_>) -> Result<P> + Send + Sync + 'static,
        declare: fn(&P, &mut Stage),
    ) -> Registry {
        let configure: Box<Configure> = Box::new(move |settings| {
            let processor = configure(settings)?;
            let mut stage = Stage::parallel("", processor.clone());
            declare(&processor, &mut stage);
            Ok(stage)
        });
        self.entries.retain(|entry| entry.name != name);
        let (name, manual) = (name.to_owned(), String::new());
        self.entries.push(Entry { name, manual, configure, read_keys: &[], is_repeatable: false });
        self
    }

    /// Says which keys of the processor that was added last name fields that it reads.
    pub(crate) fn reading(mut self, keys: &'static [&'static str]) -> Registry {
        self.entries.last_mut().into_iter().for_each(|entry| entry.read_keys = keys);
        self
    }

    pub(crate) fn entry(&self, name: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.name == name)
    }
}

impl Default for Registry {
    fn default() -> Registry {
        Registry::new()
    }
}
