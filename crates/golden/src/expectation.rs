//! Compares a result with the one that was expected, and records one.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use sareplay_core::reject::Reject;
use sareplay_core::{Result, path};
use sareplay_diff::{Lens, Logs, Outlets};
use sareplay_engine::{Error, Options, Source};
use sareplay_reader::{InputFile, Reader};
use sareplay_report::changes::Changes;
use sareplay_report::text::{clipped, printable};
use sareplay_writer::{Destination, Target};
use serde::Deserialize;

use crate::replaying::Files;

const REJECTS_SHOWN: usize = 10;

/// How `actual` differs from `expected`, which is empty if it does not. `changes`, which is what
/// the chain did to its input, names the stages.
pub fn differences(
    expected: &Files,
    actual: &Files,
    changes: &Changes,
    lens: &Lens,
    options: &Options,
) -> Result<String> {
    let open = || {
        [expected, actual].map(|files| {
            Box::new(Reader::new(vec![InputFile::File(files.records.clone())])) as Box<dyn Source>
        })
    };
    let mut refuse = |rejects: &mut dyn Iterator<Item = Reject<'_>>| {
        rejects.next().map_or(Ok(()), |first| {
            Err(Error::input_at(first.origin.file, first.origin.line, first.reason))
        })
    };
    let logs = Logs { open: &open, can_reopen: true, keys: &[], lens, options, tick: &|| {} };
    let mut report =
        logs.compare(Outlets { rejects: &mut refuse, listing: &mut std::io::sink() })?;
    for group in report.groups.iter_mut().filter(|group| !group.path.is_empty()) {
        let mut makers = changes.groups.iter().filter(|it| path::is_within(&group.path, &it.path));
        group.stage = makers.next_back().and_then(|change| change.stage.clone());
    }
    let mut text = if report.records.differ() { report.to_text() } else { String::new() };

    let (expected, actual) = (read_rejects(&expected.rejects)?, read_rejects(&actual.rejects)?);
    for (what, own, other) in
        [("no longer rejected", &expected, &actual), ("newly rejected", &actual, &expected)]
    {
        for reject in surplus(own, other).take(REJECTS_SHOWN) {
            let StoredReject { file, line, stage, reason, .. } = reject;
            text += &format!(
                "  {what}: {}\n",
                printable(&clipped(&format!("{file}:{line} by `{stage}`: {reason}"), 200))
            );
        }
    }
    Ok(text)
}

/// Writes `actual` as the expectation. Nothing else ever writes one.
pub fn record(expected: &Files, actual: &Files) -> Result {
    for (to, from) in [(&expected.records, &actual.records), (&expected.rejects, &actual.rejects)] {
        if from.exists() {
            Destination::open(Target::new(to))?.write_whole(&fs::read(from)?)?;
        } else if to.exists() {
            fs::remove_file(to).map_err(|cause| Error::write(to.display(), cause))?;
        }
    }
    Ok(())
}

#[derive(Deserialize)]
struct StoredReject {
    file: String,
    line: u64,
    stage: String,
    reason: String,
    raw: Option<String>,
    raw_base64: Option<String>,
}

impl StoredReject {
    /// Our own wording may change between releases, and the place of a panic with any edit.
    fn identity(&self) -> impl Ord {
        let reason =
            (self.stage != "read" && !self.reason.starts_with("panicked")).then_some(&self.reason);
        (&self.file, self.line, &self.stage, reason, &self.raw, &self.raw_base64)
    }
}

/// Those of `own` that `other` has no match for.
fn surplus<'a>(
    own: &'a [StoredReject],
    other: &'a [StoredReject],
) -> impl Iterator<Item = &'a StoredReject> {
    let mut matches = std::collections::BTreeMap::new();
    other.iter().for_each(|reject| *matches.entry(reject.identity()).or_insert(0_i64) += 1);
    own.iter().filter(move |reject| {
        let left = matches.entry(reject.identity()).or_insert(0);
        *left -= 1;
        *left < 0
    })
}

fn read_rejects(path: &Path) -> Result<Vec<StoredReject>, Error> {
    let text = match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        other => other.map_err(|cause| Error::read(path.display(), cause))?,
    };
    let rejects =
        serde_json::Deserializer::from_str(text.trim_start_matches('\u{FEFF}')).into_iter();
    rejects.collect::<Result<_, _>>().map_err(|cause| Error::read(path.display(), cause.into()))
}
