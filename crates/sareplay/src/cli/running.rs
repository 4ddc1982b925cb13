//! Runs a plan, and prints its outcome.

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use sareplay_core::Counts;
use sareplay_engine::Sinks;
use sareplay_plan::{Outcome, Output, Replay, Run};
use sareplay_report::text::{size, thousands};

use super::{Context, Exit, resuming, say, show, unless_closed};

/// Numbers of records, each with what is said of them.
pub type Tally = Vec<(u64, &'static str)>;

/// A plan that is open, with what the printing needs to know of it.
pub struct Started {
    pub run: Run,
    /// What to keep out of a command that is printed.
    pub password: Option<String>,
    printer: Printer,
}

struct Printer {
    started: Instant,
    outputs: usize,
    is_to_stdout: bool,
    is_dry_run: bool,
    /// The name of the stream that is the command's only result, if one is.
    only_result: Option<String>,
}

impl Started {
    pub fn new(mut plan: Replay, context: &Context<'_>) -> Result<Started> {
        if plan.input.is_live() {
            let asked = plan.reload.as_ref().map(|reload| Arc::clone(&reload.asked));
            context.interrupt.note_hangup_in(asked.unwrap_or_default())?;
        }
        let streams = Vec::from_iter(plan.outputs.iter().filter_map(Output::stream_name));
        let is_to_stdout =
            streams.iter().any(|name| Some(name) == Output::stdout().stream_name().as_ref());
        let is_listing = plan.changes.as_ref().is_some_and(|changes| changes.listing.is_some());
        let is_typed = plan.input.has_stdin() && io::stdin().is_terminal();
        if is_listing || is_typed || (is_to_stdout && io::stdout().is_terminal()) {
            plan.on_progress = None;
        }
        let has_accounts =
            plan.summary.is_some() || plan.report.is_some() || plan.changes.is_some();
        let is_alone = plan.outputs.len() == 1 && !has_accounts && !plan.input.has_senders();
        let printer = Printer {
            started: Instant::now(),
            outputs: plan.outputs.len(),
            is_to_stdout,
            is_dry_run: plan.sending.dry_run,
            only_result: streams.into_iter().next().filter(|_| is_alone),
        };
        Ok(Started { run: plan.open()?, password: None, printer })
    }

    /// Runs it with these `other` sinks, and prints the counts that `tally` picks.
    pub fn finish(self, others: Sinks<'_>, tally: impl Fn(&Outcome) -> Tally) -> Result<Outcome> {
        let Started { run, password, printer } = self;
        match run.run(others) {
            Ok(outcome) => {
                printer.print(&tally(&outcome), &outcome);
                Ok(outcome)
            }
            Err(error) => {
                resuming::say_how(&error, printer.outputs, password.as_deref());
                if let Some(outcome) = error.outcome() {
                    printer.print(&tally(outcome), outcome);
                }
                Err(unless_closed(error.into_kind(), printer.only_result.as_deref()))
            }
        }
    }

    /// The same for a command whose result is records. It prints the changes if it `shows_changes`.
    pub fn write(self, others: Sinks<'_>, shows_changes: bool) -> Result<Outcome> {
        let Printer { is_dry_run, is_to_stdout, .. } = self.printer;
        let outcome = self.finish(others, |outcome| {
            let Counts { read, added, written, dropped, .. } = outcome.counts;
            let mut tally = vec![(read, "read")];
            tally.extend((added > 0).then_some((added, "added")));
            tally.push((written, if is_dry_run { "valid, and not stored" } else { "written" }));
            tally.push((dropped, "dropped"));
            tally
        })?;
        match outcome.changes.as_ref().filter(|_| shows_changes) {
            Some(changes) if is_to_stdout => changes.to_text().lines().for_each(say),
            Some(changes) => show(&changes.to_text())?,
            None => {}
        }
        Ok(outcome)
    }

    /// Whether the records go to standard output.
    pub fn is_to_stdout(&self) -> bool {
        self.printer.is_to_stdout
    }
}

/// How a command ends whose result is records.
pub fn exit_of(outcome: &Outcome) -> Exit {
    Exit::findings_if(outcome.counts.rejected > 0 && !outcome.tolerates_rejects)
}

impl Printer {
    /// Prints the `tally` and the rejects, and then whatever else deserves a line.
    fn print(&self, tally: &Tally, outcome: &Outcome) {
        let tally = tally.iter().map(|&(count, what)| format!("{} {what}   ", thousands(count)));
        let file = outcome.rejects_file.as_ref().map(|file| format!(" ({})", file.display()));
        let seconds = self.started.elapsed().as_secs_f64();
        let decimals = if seconds < 0.1 { 3 } else { 1 };
        say(&format!(
            "{}{} rejected{}   {} in {seconds:.decimals$} s",
            String::from_iter(tally),
            thousands(outcome.counts.rejected),
            file.unwrap_or_default(),
            size(outcome.bytes)
        ));
        if let Some(first) = outcome.rejects.first() {
            say(&format!("first reject: {first}"));
            let mut by_stage =
                outcome.stages.iter().filter(|stage| stage.counts.rejected > 0).peekable();
            if by_stage.peek().is_some_and(|stage| stage.counts.rejected < outcome.counts.rejected)
            {
                for stage in by_stage {
                    say(&format!(
                        "stage `{}` rejected {}",
                        stage.name,
                        thousands(stage.counts.rejected)
                    ));
                }
            }
            if outcome.is_masked {
                say("the rejects are not masked");
            }
        }
        if outcome.is_at_limit
            && (outcome.changes.is_some()
                || outcome.findings.is_some()
                || outcome.profile.is_some())
        {
            say("this is partial: it stopped at --limit");
        }
        if let nuls @ 1.. = outcome.skipped_nuls {
            say(&format!("skipped {} NUL bytes that stood before records", thousands(nuls)));
        }
        for stage in outcome.stages.iter().filter(|stage| stage.passed_as_given > 0) {
            let failed = thousands(stage.passed_as_given);
            say(&format!("stage `{}` failed on {failed} and passed them on", stage.name));
        }
        if let total @ 1.. = outcome.refused_requests.values().sum() {
            let each = outcome.refused_requests.iter();
            let each = each.map(|(status, &count)| format!("{} with {status}", thousands(count)));
            say(&format!(
                "requests refused: {} ({})",
                thousands(total),
                Vec::from_iter(each).join(", ")
            ));
        }
        if let Some(traffic) = outcome.traffic.as_ref().filter(|traffic| traffic.retries > 0) {
            say(&traffic.to_text());
        }
        outcome.remarks.iter().for_each(|remark| say(remark));
    }
}
