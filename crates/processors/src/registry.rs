use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use sareplay_core::{Processor, Result};
use sareplay_engine::{Concurrency, MakeProcessor};

use crate::{Settings, stages};

/// The processors that a chain file can name.
pub struct Registry {
    pub(crate) entries: BTreeMap<String, Entry>,
}

type Configure = dyn Fn(&Settings<'_>) -> Result<(Concurrency, MakeProcessor)> + Send + Sync;

pub(crate) struct Entry {
    pub configure: Box<Configure>,
}

impl Registry {
    /// The built-in stages.
    pub fn new() -> Registry {
        stages::register(Registry { entries: BTreeMap::new() })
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
        self.add(name, |_| Concurrency::Parallel, configure)
    }

    /// Adds a processor that has state, in place of any of that name. Each run has one clone of
    /// what `configure` returns, which is given all the batches in input order.
    pub fn ordered<P: Processor + Clone + Send + 'static>(
        self,
        name: &str,
        configure: impl Fn(&Settings<'_>) -> Result<P> + Send + Sync + 'static,
    ) -> Registry {
        self.add(name, |_| Concurrency::Ordered, configure)
    }

    pub(crate) fn add<P: Processor + Clone + Send + 'static>(
        mut self,
        name: &str,
        concurrency: fn(&P) -> Concurrency,
        configure: impl Fn(&Settings<'_>) -> Result<P> + Send + Sync + 'static,
    ) -> Registry {
        let configure: Box<Configure> = Box::new(move |settings| {
            let processor = configure(settings)?;
            // The lock spares processors from being `Sync`.
            let (concurrency, pristine) = (concurrency(&processor), Mutex::new(processor));
            let make: MakeProcessor = Arc::new(move || {
                Box::new(pristine.lock().unwrap_or_else(PoisonError::into_inner).clone())
            });
            Ok((concurrency, make))
        });
        self.entries.insert(name.to_owned(), Entry { configure });
        self
    }
}

impl Default for Registry {
    fn default() -> Registry {
        Registry::new()
    }
}
