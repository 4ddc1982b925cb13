//! The replay that `run`, `job` and `import` all are: a source, a chain and an output.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, anyhow, bail};
use clap::Args;
use sareplay_core::Counts;
use sareplay_diff::{Ledger, Lens};
use sareplay_engine::{Chain, Lasting, Options, Position, Sink, Summary, replay};
use sareplay_importer::{ErrorLimit, Opened};
use sareplay_reader::{Progress, Shard};
use sareplay_report::terminal::thousands;
use sareplay_writer::{Address, Records, Target, Unsynced};

use super::checkpointing::{Checkpointing, Resumed, Run};
use super::flags::{Accounting, Running};
use super::notices::{Refusals, RejectNotices};
use super::outputs::{Job, Outputs};
use super::progress::Bar;
use super::resuming::{self, Appended};
use super::sending::{Projects, Sending};
use super::{Context, say, show, unless_closed};

/// The flags of a replay, apart from those of its source and its output.
#[derive(Args)]
pub struct Replaying {
    /// The chain file, or `installed` [default: no stages]
    #[arg(long, value_name = "FILE")]
    pub chain: Option<PathBuf>,

    /// Show what the chain changed, by field and stage
    #[arg(long)]
    pub diff: bool,

    /// Go on from where a stopped delivery said, or after this many records
    #[arg(long, value_name = "POSITION")]
    resume: Option<Position>,

    #[command(flatten)]
    accounting: Accounting,
    #[command(flatten)]
    pub running: Running,
    #[command(flatten)]
    pub sending: Sending,
    #[command(flatten)]
    pub checkpointing: Checkpointing,
}

/// Where the records go.
pub enum Output {
    Nowhere,
    To(Target),
    /// To a file for each day, with this prefix.
    Daily(PathBuf),
    Server(Address),
    /// To a server that only validates them.
    DryRun(Address),
}

impl Output {
    /// What the value of `-o` names.
    pub fn named(name: &Path) -> Result<Output> {
        match name.to_str().filter(|text| Address::is_meant(text)) {
            Some(url) => url.parse().map(Output::Server).map_err(|why: String| anyhow!(why)),
            None if name.to_string_lossy().contains("/sa?") => {
                bail!("start the address of a server with http:// or https://")
            }
            None => Ok(Output::To(Target::new(name))),
        }
    }

    /// The file or stream that is written first.
    pub fn target(&self, options: &Options) -> Option<Target> {
        match self {
            Output::To(target) => Some(target.clone()),
            Output::Daily(prefix) => Some(Records::of_today(prefix, &options.clock)),
            _ => None,
        }
    }

    /// The same under `--debug`, if that is given.
    pub fn debugged(self, is_debug: bool) -> Result<Output> {
        match self {
            Output::Server(address) if is_debug => Ok(Output::DryRun(address)),
            _ if is_debug => bail!("--debug needs a server's URL as the output"),
            other => Ok(other),
        }
    }
}

pub struct Flow<'a> {
    pub opened: Opened,
    pub chain: Chain,
    pub output: Output,
    pub options: Options,
    pub progress: Progress,
    /// What the source is called in a report.
    pub title: String,
    /// What else than its bytes decides which records the source gives.
    pub recipe: String,
    /// Whether the source ends when the run is asked to stop, so that all it has read goes through.
    pub is_live: bool,
    pub shard: Option<Shard>,
    /// Files of settings, which no output may overwrite.
    pub settings: Vec<PathBuf>,
    pub projects: Projects,
    pub receiver: Option<Receiver>,
    pub error_limit: Option<ErrorLimit>,
    /// What to keep out of a command that is printed.
    pub password: Option<&'a str>,
    pub started: Instant,
}

/// What a run shares with the server that is its source.
pub struct Receiver {
    pub unsynced: Unsynced,
    pub refusals: Arc<Refusals>,
}

impl Flow<'_> {
    pub fn new(opened: Opened, chain: Chain, output: Output, options: Options) -> Self {
        let title = opened.inputs.first().map(ToString::to_string).unwrap_or_default();
        Flow {
            opened,
            chain,
            output,
            options,
            progress: Progress::default(),
            title,
            recipe: String::new(),
            is_live: false,
            shard: None,
            settings: Vec::new(),
            projects: Projects::default(),
            receiver: None,
            error_limit: None,
            password: None,
            started: Instant::now(),
        }
    }
}

impl Replaying {
    /// For a command that has only these flags.
    pub fn plain(accounting: Accounting, running: Running) -> Replaying {
        Replaying {
            chain: None,
            diff: false,
            resume: None,
            accounting,
            running,
            sending: Sending::default(),
            checkpointing: Checkpointing::default(),
        }
    }

    pub fn options(&self, limit: Option<u64>, context: &Context<'_>) -> Options {
        Options {
            skip: self.resume.clone().unwrap_or_default(),
            ..self.running.options(limit, context)
        }
    }

    /// The files that these flags have a run write.
    pub fn files(&self) -> Vec<PathBuf> {
        self.accounting.files().cloned().chain(self.checkpointing.files()).collect()
    }

    /// Runs `flow` and accounts for it. `after` is given each chunk once the outputs have it.
    pub fn run(&self, flow: Flow<'_>, after: impl Sink<Part: 'static>) -> Result<Summary> {
        let Flow {
            opened: Opened { mut source, inputs, settings, stage, notes, remarks },
            mut chain,
            output,
            mut options,
            ..
        } = flow;
        notes.iter().for_each(|note| say(note));
        chain.stages.splice(..0, stage);
        let mut delivery = match &output {
            Output::Server(to) => {
                self.sending.open(to, false, flow.projects, &mut chain, &options)?
            }
            Output::DryRun(to) => {
                self.sending.open(to, true, flow.projects, &mut chain, &options)?
            }
            _ => self.sending.refuse().map(|()| None)?,
        };
        // One worker is always waiting for the server.
        options.threads = options.threads.saturating_add(delivery.is_some().into());
        let target = output.target(&options);
        let settings =
            self.chain.iter().chain(self.sending.files()).chain(&flow.settings).chain(&settings);
        let settings = Vec::from_iter(settings.map(|path| Some(path.as_path())));
        let job = Job {
            inputs: &inputs,
            settings: &settings,
            output: Some(&output),
            chain: &chain,
            options: &options,
        };
        let read = job.files_read();
        let mut outputs = Outputs::open(&self.accounting, job)?;
        outputs.shard = flow.shard;
        let (mut written, mut rejects) = (target.clone(), outputs.rejects.target().clone());
        let all = Vec::from_iter(
            self.accounting.files().map(|path| Target::new(path)).chain(target.clone()),
        );
        let run = Run {
            read: &read,
            written: &all,
            chain: &mut chain,
            options: &mut options,
            delivery: delivery.as_mut(),
            recipe: &flow.recipe,
            output: &output,
            records: written.as_mut(),
            rejects: &mut rejects,
        };
        let (mut keeper, earlier) = match self.checkpointing.resume(source, run)? {
            Resumed::Finished(summary) => return Ok(summary),
            Resumed::From { source: moved, keeper, earlier } => {
                source = moved;
                (keeper, earlier)
            }
        };
        if keeper.is_some() {
            outputs.rejects.redirect(rejects);
        }
        if flow.is_live {
            outputs.rejects = outputs.rejects.immediate(true);
            options.stop = Arc::default();
        }
        let mut records = match &output {
            Output::Daily(prefix) => Some(Records::daily(prefix.clone(), options.clock.clone())?),
            _ => written.map(Records::open).transpose()?,
        };
        if let Some(Receiver { unsynced, refusals }) = &flow.receiver {
            outputs.refusals = Arc::clone(refusals);
            outputs.rejects.note_in(unsynced);
            records.iter_mut().try_for_each(|records| records.note_in(unsynced))?;
        }

        let is_to_stdout = target == Some(Target::Stdout);
        let lens = Lens { is_detailed: outputs.is_html, ..Lens::of(&chain) };
        let mut ledger = (self.diff || outputs.has_report()).then(|| Ledger::new(lens, io::sink()));
        let bar = Bar::new(&inputs, flow.progress)
            .filter(|_| !(flow.is_live || is_to_stdout && io::stdout().is_terminal()));
        let mut appended = matches!(target, Some(Target::Appended(_)))
            .then(|| Appended::new(options.skip.clone()));
        let notices = flow
            .is_live
            .then(|| RejectNotices::new(outputs.rejects.target().to_string(), chain.has_mask()));
        // A chunk that is not delivered leaves no rejects, since a resumed run will make them.
        let outlets = ((&mut delivery, &mut outputs.rejects), (&mut records, &mut appended));
        let sink = (Lasting((outlets, ((&mut ledger, notices), &mut keeper))), (after, bar));
        let result = replay(&mut *source, &chain, sink, &options);
        drop(source);
        let lasting =
            delivery.as_ref().map(|it| (it.position(), it.counts(), "the server acknowledged"));
        let lasting = lasting
            .or(appended.as_ref().map(|it| (&it.position, it.counts, "the output has gained")));
        let say_how_to_resume = || {
            if keeper.is_some() {
                say("the same command goes on from the checkpoint");
            } else if let Some((position, counts, has_taken)) = lasting.filter(|_| !flow.is_live) {
                say(&format!("{has_taken} {} records", thousands(counts.written)));
                resuming::say_how(position, flow.password);
            }
        };
        let has_other_results = outputs.has_accounts() || self.diff || flow.receiver.is_some();
        let mut summary = result.map_err(|error| {
            say_how_to_resume();
            // The run's own error is the one to report.
            let _ = lasting.map(|(_, counts, _)| outputs.finish_early(counts));
            unless_closed(error, target.as_ref().filter(|_| !has_other_results))
        })?;

        summary.counts += earlier;
        let Counts { read, added, written, dropped, .. } = summary.counts;
        let exceeded = flow.error_limit.filter(|limit| limit.is_exceeded(&summary));
        let report = ledger.map(Ledger::finish).unwrap_or_default();
        let chain_name =
            self.chain.as_ref().map_or("an empty chain".to_owned(), |it| it.display().to_string());
        let title = format!("What {chain_name} changes in {}", flow.title);
        outputs.finish(records.filter(|_| exceeded.is_none()), &summary, |is_html| {
            if is_html { report.to_html(&title) } else { report.to_json() }
        })?;

        if let Some(ErrorLimit::Records(_)) = exceeded {
            say_how_to_resume();
        }
        keeper.filter(|_| exceeded.is_none()).map(|keeper| keeper.finish()).transpose()?;

        let outcome =
            if let Output::DryRun(_) = output { "valid, and not stored" } else { "written" };
        let mut counts = vec![(read, "read"), (written, outcome), (dropped, "dropped")];
        if added > 0 {
            counts.insert(1, (added, "added"));
        }
        outputs.print(&counts, &summary, flow.started);
        remarks().iter().for_each(|remark| say(remark));
        match (self.diff, is_to_stdout) {
            (true, true) => report.to_text().lines().for_each(say),
            (true, false) => show(&report.to_text())?,
            (false, _) => {}
        }
        let withheld = if let Some(Target::File(path)) = target {
            format!(", so {} was not made", path.display())
        } else {
            String::new()
        };
        exceeded
            .map_or(Ok(()), |limit| bail!("the dirty rows are over the job's {limit}{withheld}"))?;
        Ok(summary)
    }
}
