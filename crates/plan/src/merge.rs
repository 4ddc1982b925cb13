//! Adds up the summaries, or the JSON reports, of shards.

use std::path::{Path, PathBuf};

use sareplay_engine::Error;
use sareplay_reader::{InputFile, Shard};
use sareplay_report::changes::Changes;
use sareplay_report::profile::Profile;
use sareplay_report::{Account, Format, Report, Subject};
use sareplay_writer::{Destination, Target};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::conflicts::refuse_overwriting;
use crate::older::ProfilePart;
use crate::summary_file::SummaryFile;

/// Several times the largest report that the limits on groups and fields allow.
pub(crate) const MAX_REPORT_LEN: u64 = 512 << 20;

/// Writes the sum of `files`, one of each shard, to `output`. A report takes the format that its
/// name gives, and a profile becomes a tracking plan in a `.toml`. Says whether a profile has drift.
pub fn merge(files: &[PathBuf], output: &Path) -> Result<bool, Error> {
    let mut inputs = Vec::new();
    // One at a time, so that a shard which is given twice is noticed.
    for file in files.chunks(1) {
        inputs.extend(sareplay_reader::expand(file)?);
    }
    let target = Target::new(output);
    refuse_overwriting(&inputs, &[("output", target.clone())])?;
    let mut files = inputs.iter().map(read).collect::<Result<Vec<_>, _>>()?;
    files.sort_by_key(|file| file.shard);
    refuse_gaps(&files)?;

    let first = files.first().ok_or_else(|| Error::setting("there is nothing to merge"))?;
    if let Some(File { input, .. }) = files.iter().find(|file| file.of != first.of) {
        let why = format!(
            "it is a shard of other input, another selection or another chain than {}",
            first.input
        );
        return Err(Error::input(input, why));
    }
    let is_plan = output.extension().is_some_and(|it| it == "toml");
    let format = Format::of(output).unwrap_or(Format::Json);
    let account = files.iter().map(|file| file.account.clone()).reduce(|sum, next| {
        let (mut sum, next) = sum.zip(next)?;
        sum.absorb(next);
        Some(sum)
    });
    let account = account.flatten();
    let report = |title, subject| {
        let report =
            Report { title, subject, account: account.as_ref(), shard: None, totals: None };
        Destination::open(target.clone())?
            .write_last_with(|out| report.write(format, out))?
            .finish()
    };
    let write = |text: String| Destination::open(target.clone())?.write_whole(text.as_bytes());
    let mut has_drift = false;
    match first.kind {
        Kind::Profile => {
            let profile = profile(&files, account.as_ref().map_or(0, |it| it.counts.rejected))?;
            has_drift = profile.drift.as_ref().is_some_and(|drift| !drift.is_empty());
            if is_plan {
                write(sareplay_profile::tracking_plan(&profile)?)
            } else {
                report("What is in all shards", Subject::Profile(&profile))
            }
        }
        _ if is_plan => {
            return Err(Error::input(&first.input, "only profiles make a tracking plan"));
        }
        Kind::Summary if format != Format::Json => {
            return Err(Error::input(&first.input, "it is a summary, which can only be JSON"));
        }
        Kind::Summary => write(
            sum(&files, "summary", |text| serde_json::from_str(text), SummaryFile::absorb)?
                .to_json(),
        ),
        Kind::Changes => {
            let changes = sum(&files, "report of changes", Changes::from_json, Changes::absorb)?;
            report("What changes in all shards", Subject::Changes(&changes))
        }
        Kind::Findings => {
            let mut all = sareplay_check::Totals::default();
            for file in &files {
                all.absorb(totals(file, "shard's report of a check")?);
            }
            report(
                "What the server would make of all shards",
                Subject::Findings(&all.into_findings()),
            )
        }
    }?;
    Ok(has_drift)
}

fn profile(files: &[File], rejected: u64) -> Result<Profile, Error> {
    let mut sum = None;
    for file in files {
        let ProfilePart { totals: own, scope, older } = totals(file, "shard's profile")?;
        let sum = sum.get_or_insert_with(|| ProfilePart {
            totals: sareplay_profile::Totals::like(&own),
            scope,
            older,
        });
        sum.totals.absorb(own).map_err(|why| Error::input(&file.input, why))?;
    }
    Ok(sum.expect("there is a file").into_profile(rejected, false))
}

/// What a file says of itself. The rest is read when it is due, so that only one is in memory.
struct File {
    input: InputFile,
    kind: Kind,
    shard: Option<Shard>,
    /// Tells the shards of one run from those of another.
    of: Option<String>,
    account: Option<Account>,
}

#[derive(Clone, Copy)]
enum Kind {
    Summary,
    Changes,
    Findings,
    Profile,
}

fn read(input: &InputFile) -> Result<File, Error> {
    #[derive(Deserialize)]
    struct Head {
        version: Option<u64>,
        shard: Option<String>,
        of: Option<String>,
        records: Option<IgnoredAny>,
        findings: Option<IgnoredAny>,
        events: Option<IgnoredAny>,
        read: Option<IgnoredAny>,
        latency_ms: Option<IgnoredAny>,
        run: Option<Account>,
    }
    let input = if input.is_repeatable() {
        input.clone()
    } else {
        InputFile::copy(input, |to| std::io::copy(&mut input.open()?, to).map(drop))?
    };
    let head: Head = serde_json::from_str(&input.read_text(MAX_REPORT_LEN)?).map_err(|why| {
        Error::input(&input, format!("it is not a summary or a JSON report: {why}"))
    })?;
    if let Some(version) = head.version.filter(|&version| version != 1) {
        return Err(Error::input(
            input,
            format!("it is of version {version}; a newer sareplay can read it"),
        ));
    }
    let shard = head.shard.map(|shard| shard.parse()).transpose();
    let shard = shard.map_err(|why| Error::input(&input, format!("shard: {why}")))?;
    let kind = match (head.events, head.findings, head.records) {
        _ if head.read.is_some() => Kind::Summary,
        _ if head.latency_ms.is_some() => {
            return Err(Error::input(input, "it is a load test's report; merge the summaries"));
        }
        (Some(_), ..) => Kind::Profile,
        (_, Some(_), _) => Kind::Findings,
        (.., Some(_)) => Kind::Changes,
        _ => Kind::Summary,
    };
    Ok(File { input, kind, shard, of: head.of, account: head.run })
}

fn totals<T: DeserializeOwned>(file: &File, kind: &str) -> Result<T, Error> {
    #[derive(Deserialize)]
    struct OfShard<T> {
        totals: T,
    }
    parse(file, kind, |text| serde_json::from_str(text)).map(|OfShard { totals }| totals)
}

/// A sum that lacks a shard, or has one twice, would look right.
fn refuse_gaps(files: &[File]) -> Result<(), Error> {
    let Some(mut due) = files.iter().find_map(|file| file.shard).map(Shard::all) else {
        return Ok(());
    };
    for File { input, shard, .. } in files {
        let wanted = due.next();
        if *shard != wanted || wanted.is_none() {
            let found = shard.map_or("no shard".to_owned(), |it| format!("shard {it}"));
            let place = wanted.map_or("all have come".to_owned(), |it| format!("{it} is due"));
            return Err(Error::setting(format!(
                "{input} is of {found}, where {place}; give each shard once"
            )));
        }
    }
    due.next().map_or(Ok(()), |shard| Err(Error::setting(format!("shard {shard} is missing"))))
}

fn parse<T>(
    file: &File,
    kind: &str,
    from: impl Fn(&str) -> serde_json::Result<T>,
) -> Result<T, Error> {
    from(&file.input.read_text(MAX_REPORT_LEN)?)
        .map_err(|why| Error::setting(format!("{} is not a {kind}: {why}", file.input)))
}

fn sum<T>(
    files: &[File],
    kind: &str,
    from: impl Fn(&str) -> serde_json::Result<T>,
    absorb: fn(&mut T, T) -> Result<(), &'static str>,
) -> Result<T, Error> {
    let mut total = parse(&files[0], kind, &from)?;
    for file in &files[1..] {
        absorb(&mut total, parse(file, kind, &from)?)
            .map_err(|why| Error::input(&file.input, why))?;
    }
    Ok(total)
}
