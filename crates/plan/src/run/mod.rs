//! A plan that is ready to run.

mod execute;
mod resolve;
mod stopped;

use std::path::PathBuf;
use std::sync::Arc;

use sareplay_engine::{Chain, Error, Options};
use sareplay_importer::Column;
use sareplay_reader::InputFile;
use sareplay_writer::Target;

pub(crate) use self::resolve::{files_written, options_for, whole_chain};
use self::resolve::{first_options, needs_rerun, settle};
use crate::conflicts::{self};
use crate::delivery::Servers;
use crate::monitor::Monitor;
use crate::older::Older;
use crate::rejects::Choice;
use crate::route_guard::RouteGuard;
use crate::source::{Nature, Opened};
use crate::{Baseline, Changes, Replay};

/// A plan whose input is open, and whose parts go together.
pub struct Run {
    /// Its outputs are now those that will be written.
    pub(crate) plan: Replay,
    pub(crate) opened: Opened,
    /// The old log, if two are compared.
    pub(crate) old: Option<Opened>,
    /// What a profile is held against.
    pub(crate) older: Option<Older>,
    /// With the stages that the input and the outputs add.
    pub(crate) chain: Chain,
    pub(crate) options: Options,
    pub(crate) rejects: Choice,
    pub(crate) servers: Servers,
    pub(crate) guard: RouteGuard,
}

impl Run {
    pub(crate) fn open(mut plan: Replay) -> Result<Run, Error> {
        if plan.pace.is_some_and(|speed| !(speed.is_finite() && speed > 0.0)) {
            return Err(Error::setting("the pace must be a number above 0"));
        }
        if !plan.is_forwarder {
            plan.monitor = Monitor::default();
        }
        if let Some(load) = &plan.load {
            load.check(&plan)?;
        } else if plan.report.is_some() && !plan.check && plan.profile.is_none() {
            plan.changes.get_or_insert_with(Changes::default);
        }
        if let Some(file) = &plan.tracking_plan {
            plan.tracking = Some(Arc::new(sareplay_processors::read_toml(file)?));
        }
        let options = first_options(&plan);
        let named = files_written(&plan, None)
            .into_iter()
            .filter_map(|(_, it)| it.path().map(PathBuf::from));
        let named = Vec::from_iter(named);
        let old = match plan.baseline() {
            Some(Baseline::Log(input, _)) => {
                Some(Opened::new(input, &plan, &options, named.clone())?)
            }
            _ => None,
        };
        let opened = Opened::new(&plan.input, &plan, &options, named)?;
        plan.outputs =
            plan.outputs.iter().map(|it| settle(it, &opened)).collect::<Result<_, _>>()?;

        let mut chain = whole_chain(&plan, &opened);
        let servers = Servers::new(&plan, &opened.facts, &mut chain)?;
        let opened = servers.loop_input(opened, &plan)?;
        if needs_rerun(&plan) {
            chain.add_rerun();
        }
        let rejects = Choice::new(&plan, chain.has_mask())?;
        let older = Older::open(&plan, &files_written(&plan, Some(&rejects)))?;
        let options = options_for(options, &plan, &opened);
        let guard = RouteGuard::default();
        let mut run = Run { plan, opened, old, older, chain, options, rejects, servers, guard };
        run.check()?;
        Ok(run)
    }

    fn check(&mut self) -> Result<(), Error> {
        let Run { plan, opened, old, chain, rejects, guard, .. } = self;
        let mut inputs = vec![(&plan.input, &*opened)];
        if let (Some(Baseline::Log(input, _)), Some(old)) = (plan.baseline(), &*old) {
            inputs.push((input, old));
        }
        let facts = || inputs.iter().map(|(_, opened)| &opened.facts);
        let settings = facts().flat_map(|facts| &facts.settings_files);
        let settings = settings
            .chain(chain.files())
            .chain(&plan.protected)
            .chain(&plan.sending.ca_file)
            .chain(&plan.tracking_plan);
        let records = facts().flat_map(|facts| facts.files.iter().cloned());
        let read = Vec::from_iter(records.chain(settings.cloned().map(InputFile::File)));
        let written = files_written(plan, Some(rejects));
        conflicts::check(plan, &inputs, chain, (&read, &written))?;
        if plan.outputs.iter().any(|output| output.routes().is_some()) {
            *guard = RouteGuard::new(&read, &written);
        }
        rejects.outdated.take_if(|path| conflicts::find(&read, &Target::new(path)).is_some());
        Ok(())
    }

    /// The chain, with the stages that the input and the outputs add.
    pub fn chain(&self) -> &Chain {
        &self.chain
    }

    /// How many of its first stages the input has added.
    pub fn input_stages(&self) -> usize {
        self.opened.facts.stages.len()
    }

    /// Whether the input is rows, and not a log.
    pub fn has_rows(&self) -> bool {
        self.opened.source.translator().is_some()
    }

    /// The files that hold the records, if they are all there and can be read again.
    pub fn finished_files(&self) -> Option<&[InputFile]> {
        let facts = &self.opened.facts;
        let has_files = !facts.files.is_empty() && facts.files.iter().all(InputFile::is_repeatable);
        (facts.nature == Nature::Finished && has_files).then_some(&facts.files)
    }

    /// The same run with no stages but those of its input.
    pub fn without_chain(mut self) -> Run {
        self.plan.chain = Chain::new();
        self.chain = whole_chain(&self.plan, &self.opened);
        self
    }

    /// How many workers there are.
    pub fn threads(&self) -> std::num::NonZero<usize> {
        self.options.threads
    }

    /// What becomes of each column of an import.
    pub fn columns(&self) -> &[Column] {
        self.opened.facts.rows.as_ref().map_or(&[], |rows| &rows.columns)
    }

    /// Why an import must not be run. Once they are taken, it is run all the same.
    pub fn take_problems(&mut self) -> Vec<String> {
        self.opened
            .facts
            .rows
            .as_mut()
            .map(|rows| std::mem::take(&mut rows.problems))
            .unwrap_or_default()
    }

    pub(crate) fn refuse_problems(&mut self) -> Result<(), Error> {
        let mut problems = self.take_problems();
        if problems.is_empty() {
            return Ok(());
        }
        problems.push("nothing was imported; --preview shows what each column becomes".to_owned());
        Err(Error::setting(problems.join("\n")))
    }

    /// That of its report.
    pub(crate) fn title(&self) -> String {
        let (input, chain) = (&self.opened.facts.title, self.plan.chain_title.as_deref());
        match (&self.old, self.plan.baseline()) {
            (Some(old), _) => format!("{} → {input}", old.facts.title),
            _ if self.plan.load.is_some() => {
                format!("{} under the load of {input}", self.servers.names().concat())
            }
            _ if self.plan.profile.is_some() => format!("What is in {input}"),
            _ if let Some(file) = self.plan.tracking_plan.as_ref().filter(|_| self.plan.check) => {
                format!("How {input} keeps to {}", file.display())
            }
            _ if self.plan.check => format!("What the server would make of {input}"),
            (None, Some(Baseline::Chain(_))) => {
                format!("{} on {input}", chain.unwrap_or("Two chains"))
            }
            (None, _) => format!("What {} changes in {input}", chain.unwrap_or("the chain")),
        }
    }
}
