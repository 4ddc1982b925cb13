use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow};
use sareplay_core::{Chunk, Value};
use sareplay_engine::{Error, Sink};
use sareplay_importer::{Common, DisplayNames};
use sareplay_writer::{Console, Transport};

use crate::cli::flow::Output;
use crate::cli::say;

/// Notes which events had which properties, since the console lists no others, and then names them.
pub struct Namer {
    console: Console,
    /// The path of each property, its name and its display name.
    names: Vec<(String, String, String)>,
    /// By event, or `None` for users.
    seen: BTreeMap<Option<String>, BTreeSet<usize>>,
}

impl Namer {
    /// Logs in before anything is sent. Gives `None` unless the records go to a server's store.
    pub fn new(
        wanted: DisplayNames,
        output: &Output,
        common: &Common,
        transport: Transport,
    ) -> Result<Option<Namer>> {
        let Output::Server(address) = output else {
            say("--add_cname is left out, since no server stores these records");
            return Ok(None);
        };
        let project = common.project.clone().or(address.project()).unwrap_or("default".to_owned());
        let web_url = wanted.web_url.parse().map_err(|why| anyhow!("--web_url: {why}"))?;
        let console =
            Console::open(web_url, project, (&wanted.username, &wanted.password), transport)?;
        let names = wanted
            .names
            .into_iter()
            .map(|(name, header)| (format!("properties.{name}"), name, header));
        Ok(Some(Namer { console, names: names.collect(), seen: BTreeMap::new() }))
    }

    pub fn finish(self) -> Result<(), Error> {
        for (event, seen) in self.seen.iter().filter(|(_, seen)| !seen.is_empty()) {
            let naming = Vec::from_iter(
                seen.iter().map(|&index| (&*self.names[index].1, &*self.names[index].2)),
            );
            match event {
                Some(event) => self.console.name_event_properties(event, &naming)?,
                None => self.console.name_user_properties(&naming)?,
            }
            say(&format!(
                "display names set for {}: {}",
                event.as_deref().unwrap_or("users"),
                naming.len()
            ));
        }
        Ok(())
    }
}

impl Sink for Namer {
    type Part = ();

    fn commit(&mut self, chunk: &Chunk, (): &mut ()) -> Result<(), Error> {
        for record in chunk.records() {
            let seen = self
                .seen
                .entry(record.value("event").and_then(Value::as_str).map(String::from))
                .or_default();
            if seen.len() < self.names.len() {
                seen.extend(
                    (0..self.names.len())
                        .filter(|&index| record.value(&self.names[index].0).is_some()),
                );
            }
        }
        Ok(())
    }
}
