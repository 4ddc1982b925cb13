//! The files that account for a run: its summary and its report.

use std::path::Path;

use sareplay_core::Patterns;
use sareplay_diff::Lens;
use sareplay_engine::{Chain, Error};
use sareplay_reader::Shard;
use sareplay_writer::{Destination, Target};

use crate::summary_file::SummaryFile;
use crate::{Changes, Outcome, Replay};

/// They are opened before the run, so that a wrong name does not waste it.
pub struct Accounts {
    summary: Option<Destination>,
    report: Option<Destination>,
    is_html: bool,
    /// The part of the input that they are about, if it is one of several.
    shard: Option<Shard>,
    title: String,
}

impl Accounts {
    /// `title` is that of a page.
    pub fn open(plan: &Replay, title: String) -> Result<Accounts, Error> {
        let open = |path: &Path| Destination::open(Target::new(path));
        Ok(Accounts {
            is_html: is_html(plan)?,
            summary: plan.summary.as_deref().map(open).transpose()?,
            report: plan.report.as_deref().map(open).transpose()?,
            shard: plan.shard.filter(|shard| shard.all().nth(1).is_some()),
            title,
        })
    }

    /// Writes them, so that only [`Accounts::publish`] is left. `totals` is the JSON of a check,
    /// which a shard's report keeps for `merge`.
    pub fn seal(&mut self, outcome: &Outcome, totals: Option<&str>) -> Result<(), Error> {
        if let Some(file) = self.summary.take() {
            let json = self.label(SummaryFile::of(outcome).to_json(), None);
            self.summary = Some(file.write_last(json.as_bytes())?);
        }
        let Some(file) = self.report.take() else { return Ok(()) };
        let text = match (&outcome.findings, &outcome.changes) {
            (Some(findings), _) if self.is_html => findings.to_html(&self.title),
            (Some(findings), _) => self.label(findings.to_json(), totals),
            (None, Some(changes)) if self.is_html => changes.to_html(&self.title),
            (None, Some(changes)) => self.label(changes.to_json(), None),
            (None, None) => return Ok(()),
        };
        self.report = Some(file.write_last(text.as_bytes())?);
        Ok(())
    }

    pub fn publish(self) -> Result<(), Error> {
        self.summary.into_iter().chain(self.report).try_for_each(|mut file| file.finish())
    }

    /// For a run that failed, and so has no report.
    pub fn publish_summary(mut self, outcome: &Outcome) -> Result<(), Error> {
        self.report = None;
        self.seal(outcome, None)?;
        self.publish()
    }

    /// Puts the shard first in a JSON object, and the `totals` last.
    fn label(&self, json: String, totals: Option<&str>) -> String {
        let members = json.trim_end().strip_prefix('{').and_then(|rest| rest.strip_suffix("\n}"));
        let Some((shard, members)) = self.shard.zip(members) else { return json };
        let totals = totals.map(|totals| format!(",\n  \"totals\": {totals}")).unwrap_or_default();
        format!("{{\n  \"shard\": \"{shard}\",{members}{totals}\n}}\n")
    }
}

/// Whether the report is to be a page.
pub fn is_html(plan: &Replay) -> Result<bool, Error> {
    let Some(Target::File(path)) = plan.report.as_deref().map(Target::new) else {
        return Ok(false);
    };
    if is_page(&path) {
        Ok(true)
    } else if path.extension().is_some_and(|it| it.eq_ignore_ascii_case("json")) {
        Ok(false)
    } else {
        Err(Error::setting(format!("the report {} must end in .json or .html", path.display())))
    }
}

pub fn is_page(path: &Path) -> bool {
    path.extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("html") || it.eq_ignore_ascii_case("htm"))
}

/// What counts as a difference, and how much is kept of each.
pub fn lens(changes: &Changes, plan: &Replay, chain: &Chain) -> Result<Lens, Error> {
    let patterns = |paths: &[String]| Patterns::new(paths).map_err(Error::setting);
    Ok(Lens {
        ignored: patterns(&changes.ignore)?,
        listed: changes.listing.as_ref().map(|(fields, _)| patterns(fields)).transpose()?,
        is_detailed: is_html(plan)? && !plan.check,
        ..Lens::of(chain)
    })
}
