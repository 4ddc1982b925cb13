//! The sinks of a run, and their order.

use std::io::{self, Write};
use std::sync::{Arc, PoisonError};

use sareplay_check::Checker;
use sareplay_core::Chunk;
use sareplay_diff::Ledger;
use sareplay_engine::{Error, Preparer, Sink, Sinks, State};
use sareplay_profile::Profiler;
use sareplay_reader::Backlog;
use sareplay_writer::{
    Keeping, Rate, Records, Rejects, Routes, Table, Tabulation, Taken, Throttle,
};

use crate::checkpoint::OpenCheckpoint;
use crate::delivery::Servers;
use crate::monitor::Monitor;
use crate::notices::Meter;
use crate::output::{Kind, SharedWriter};
use crate::rejects::Collector;
use crate::source::Receiver;
use crate::{Run, lens};

/// The names under which a checkpoint keeps the states of sinks.
pub const REJECTS: &str = "rejects";
pub const FIRST_FILE: &str = "file 1";
pub const FIRST_SERVER: &str = "server 1";
pub const CHANGES: &str = "changes";
pub const FINDINGS: &str = "findings";
pub const PROFILE: &str = "profile";

/// Whether the sink with this `name` writes, and does not only count.
pub fn is_output(name: &str) -> bool {
    name == REJECTS
        || ["file ", "table ", "routes ", "server "].iter().any(|it| name.starts_with(it))
}

pub struct RunSinks {
    pub servers: Servers,
    pub rejects: Option<Rejects>,
    pub files: Vec<Records>,
    pub tables: Vec<Table>,
    pub routes: Vec<Routes>,
    pub lines: Vec<Lines>,
    pub collector: Collector,
    pub ledger: Option<Ledger<'static>>,
    pub checker: Option<Checker>,
    pub profiler: Option<Profiler>,
    throttle: Option<Throttle>,
    meter: Option<Meter>,
    monitor: Option<Monitor>,
    backlog: Option<Backlog>,
}

impl RunSinks {
    /// Takes the servers out of `run`. No file is opened yet.
    pub fn new(run: &mut Run, kept: Option<&OpenCheckpoint>) -> Result<RunSinks, Error> {
        let Run { plan, opened, chain, rejects: choice, servers, guard, options, .. } = run;
        let keeping =
            |journal: &str| -> Option<Keeping> { kept.map(|kept| kept.keeping(journal, plan)) };
        let mut servers = std::mem::take(servers);
        servers.connect(plan, &opened.facts, |index| keeping(&OpenCheckpoint::receipts(index)))?;

        let (mut files, mut routes, mut lines) = (Vec::new(), Vec::new(), Vec::new());
        let mut tables = Vec::new();
        let tabulation = Tabulation { threads: options.threads, stop: Arc::clone(&plan.stop) };
        for output in &plan.outputs {
            let keeping = keeping(&OpenCheckpoint::undo(files.len() + routes.len() + 1));
            match &output.0 {
                Kind::To(target) if let Some(format) = output.table_format() => {
                    tables.push(Table::open(target.clone(), format, tabulation.clone(), keeping)?);
                }
                Kind::To(target) => files.push(Records::new(target.clone(), keeping)?),
                Kind::Daily(prefix) => {
                    files.push(Records::daily(prefix.clone(), plan.clock.clone(), keeping)?)
                }
                Kind::Routes { template, is_appended } => {
                    let (zone, guard) =
                        (plan.clock.zone().clone(), guard.for_template(routes.len()));
                    routes.push(Routes::open(
                        template.clone(),
                        *is_appended,
                        zone,
                        guard,
                        tabulation.clone(),
                        keeping,
                    )?);
                }
                Kind::Memory => lines.push(Lines::Memory(Vec::new())),
                Kind::Writer(writer) => lines.push(Lines::Writer(Shared(Arc::clone(writer)))),
                Kind::Server(_) | Kind::OfJob => {}
            }
        }
        let mut rejects = match choice.file.clone() {
            Some(file) => Some(Rejects::new(file, chain, keeping(&OpenCheckpoint::undo(0)))?),
            None => None,
        };
        if let Some(unsynced) = opened.receiver.as_ref().map(Receiver::unsynced) {
            files.iter_mut().for_each(|file| file.note_in(unsynced));
            routes.iter_mut().for_each(|routes| routes.note_in(unsynced));
            rejects.iter_mut().for_each(|rejects| rejects.note_in(unsynced));
        }

        let ledger = match &plan.changes {
            Some(changes) => Some(Ledger::new(lens::lens(changes, plan, chain)?, listing(changes))),
            None => None,
        };
        let (limits, clock) = (plan.limits.clone(), plan.clock.clone());
        let checker = plan.check.then(|| {
            Checker::new(chain, limits, clock, plan.shard.is_some())
                .with_plan(plan.tracking.clone())
        });
        let profiler = plan.profile.as_ref().map(|it| Profiler::new(it.by.clone(), &plan.clock));
        let throttle = opened.facts.rows.as_ref().map(|rows| {
            Throttle::new(
                Rate { records: rows.speed.records, bytes: rows.speed.bytes },
                Arc::clone(&plan.stop),
            )
        });
        let meter = plan.on_progress.clone().filter(|_| !plan.input.is_live()).map(|on_progress| {
            let meter = Meter::new(
                on_progress,
                vec![opened.facts.progress.clone()],
                opened.facts.files.iter(),
            );
            meter.of_part(|total| {
                plan.shard.map_or(total, |it| it.share(total).end - it.share(total).start)
            })
        });
        let collector = Collector::new(choice.is_in_memory, chain);
        let is_watched = plan.metrics.is_some() || opened.receiver.is_some();
        let mut monitor = is_watched.then(|| plan.monitor.clone());
        if let Some(monitor) = &mut monitor {
            monitor.set_chain(chain);
            opened.backlog.iter().for_each(|backlog| monitor.watch(0, backlog.clone()));
        }
        Ok(RunSinks {
            servers,
            rejects,
            files,
            tables,
            routes,
            lines,
            collector,
            ledger,
            checker,
            profiler,
            throttle,
            meter,
            monitor,
            backlog: opened.backlog.clone(),
        })
    }

    /// The sinks in the order in which each chunk reaches them, and in which their results appear.
    pub fn in_order<'a>(
        &'a mut self,
        others: Sinks<'a>,
        receiver: Option<&'a mut Receiver>,
    ) -> Sinks<'a> {
        let mut sinks = Sinks::default();
        // A server is the likeliest to fail. A chunk at which it fails must leave no other
        // trace, since a resumed run will read that chunk again.
        self.servers.add_sinks(&mut sinks);
        // An output that appeared before its rejects would look whole.
        if let Some(rejects) = &mut self.rejects {
            sinks.push(REJECTS, rejects);
        }
        for (number, file) in (1..).zip(&mut self.files) {
            sinks.push(format!("file {number}"), file);
        }
        for (number, table) in (1..).zip(&mut self.tables) {
            sinks.push(format!("table {number}"), table);
        }
        for (number, routes) in (1..).zip(&mut self.routes) {
            sinks.push(format!("routes {number}"), routes);
        }
        for (number, lines) in (1..).zip(&mut self.lines) {
            sinks.push(format!("lines {number}"), lines);
        }
        sinks.push("first rejects", &mut self.collector);
        if let Some(ledger) = &mut self.ledger {
            sinks.push(CHANGES, ledger);
        }
        if let Some(checker) = &mut self.checker {
            sinks.push(FINDINGS, checker);
        }
        if let Some(profiler) = &mut self.profiler {
            sinks.push(PROFILE, profiler);
        }
        sinks.append(others);
        // A sender that has its answer deletes its records.
        if let Some(receiver) = receiver {
            receiver.add_sinks(&mut sinks);
        }
        if let Some(throttle) = &mut self.throttle {
            sinks.push("throttle", throttle);
        }
        if let Some(meter) = &mut self.meter {
            sinks.push("progress", meter);
        }
        if let Some(monitor) = &mut self.monitor {
            sinks.push("monitor", monitor);
        }
        if let Some(backlog) = &mut self.backlog {
            sinks.push("backlog", backlog);
        }
        sinks
    }

    /// For each output that keeps what it is given: its name, whether it is a server, and what it has.
    pub fn taken(&mut self) -> Vec<(String, bool, &Taken)> {
        let servers = self.servers.taken().into_iter().map(|(name, taken)| (name, true, taken));
        let files = self
            .files
            .iter()
            .filter_map(|file| Some((file.target().to_string(), false, file.taken()?)));
        let routes = self.routes.iter().filter_map(Routes::taken);
        let routes = routes.map(|(template, taken)| (template.to_string(), false, taken));
        servers.chain(files).chain(routes).collect()
    }
}

/// Where the record-by-record view of `changes` goes.
pub fn listing(changes: &crate::Changes) -> Box<dyn Write + Send> {
    match &changes.listing {
        Some((_, writer)) => Box::new(Shared(Arc::clone(writer))),
        None => Box::new(io::sink()),
    }
}

/// A writer that the plan has too.
pub struct Shared(SharedWriter);

impl Write for Shared {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).flush()
    }
}

/// An output within the program.
pub enum Lines {
    Memory(Vec<String>),
    Writer(Shared),
}

impl Sink for Lines {
    type Part = Vec<u8>;

    fn restore(&mut self, state: &[u8]) -> Result<(), Error> {
        if let Lines::Memory(records) = self {
            *records = String::from_utf8_lossy(state).lines().map(String::from).collect();
        }
        Ok(())
    }

    fn save(&mut self) -> Result<State, Error> {
        Ok(match self {
            Lines::Memory(records) => records.join("\n").into_bytes(),
            Lines::Writer(_) => State::new(),
        })
    }

    fn preparer(&self) -> Preparer<Vec<u8>> {
        Box::new(|chunk, text| {
            text.clear();
            chunk.write(text);
            Ok(())
        })
    }

    fn commit(&mut self, _: &Chunk, text: &mut Vec<u8>) -> Result<(), Error> {
        match self {
            Lines::Memory(records) => {
                records.extend(String::from_utf8_lossy(text).lines().map(String::from));
                Ok(())
            }
            Lines::Writer(_) if text.is_empty() => Ok(()),
            Lines::Writer(writer) => {
                let written = writer.write_all(text).and_then(|()| writer.flush());
                written.map_err(|cause| Error::write("to the writer", cause))
            }
        }
    }
}
