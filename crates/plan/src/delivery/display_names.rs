use std::collections::{BTreeMap, BTreeSet};

use sareplay_core::{Chunk, Value};
use sareplay_engine::{Error, Notify, Sink, State, from_state, to_state};
use sareplay_importer::DisplayNames;
use sareplay_writer::{Console, Transport};

/// Notes which events had which properties, since the console lists no others, and then names them.
pub struct Namer {
    console: Console,
    notify: Notify,
    /// The path of each property, its name and its display name.
    names: Vec<(String, String, String)>,
    /// By event, or `None` for users.
    seen: BTreeMap<Option<String>, BTreeSet<usize>>,
}

impl Namer {
    /// Logs in before anything is sent.
    pub fn new(
        wanted: DisplayNames,
        project: Option<String>,
        transport: Transport,
    ) -> Result<Namer, Error> {
        let (project, notify) = (project.unwrap_or("default".to_owned()), transport.notify.clone());
        let web_url =
            wanted.web_url.parse().map_err(|why| Error::setting(format!("--web_url: {why}")))?;
        let console =
            Console::open(web_url, project, (&wanted.username, &wanted.password), transport)?;
        let names = wanted
            .names
            .into_iter()
            .map(|(name, header)| (format!("properties.{name}"), name, header));
        Ok(Namer { console, notify, names: names.collect(), seen: BTreeMap::new() })
    }

    pub fn finish(self) -> Result<(), Error> {
        self.name_all()
            .inspect_err(|_| (self.notify)("the records are imported, but --add_cname failed"))
    }

    fn name_all(&self) -> Result<(), Error> {
        for (event, seen) in self.seen.iter().filter(|(_, seen)| !seen.is_empty()) {
            let naming = Vec::from_iter(
                seen.iter().map(|&index| (&*self.names[index].1, &*self.names[index].2)),
            );
            match event {
                Some(event) => self.console.name_event_properties(event, &naming)?,
                None => self.console.name_user_properties(&naming)?,
            }
            (self.notify)(&format!(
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

    fn restore(&mut self, state: &[u8]) -> Result<(), Error> {
        let seen: Vec<(Option<String>, Vec<String>)> = from_state(state)?;
        for (event, names) in seen {
            let indices =
                (0..self.names.len()).filter(|&index| names.contains(&self.names[index].1));
            self.seen.insert(event, indices.collect());
        }
        Ok(())
    }

    fn save(&mut self) -> Result<State, Error> {
        let names =
            |seen: &BTreeSet<usize>| Vec::from_iter(seen.iter().map(|&at| &self.names[at].1));
        Ok(to_state(&Vec::from_iter(self.seen.iter().map(|(event, seen)| (event, names(seen))))))
    }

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
