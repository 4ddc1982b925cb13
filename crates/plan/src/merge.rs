//! Adds up the summaries, or the JSON reports, of shards.

use std::path::{Path, PathBuf};

use sareplay_check::Totals;
use sareplay_diff::Report;
use sareplay_engine::Error;
use sareplay_reader::{InputFile, Shard};
use sareplay_writer::{Destination, Target};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::accounts::is_page;
use crate::conflicts::refuse_overwriting;
use crate::summary_file::SummaryFile;

/// Writes the sum of `files`, one of each shard, to `output`. A report may become a page.
pub fn merge(files: &[PathBuf], output: &Path) -> Result<(), Error> {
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
    let text = match (first.kind, is_page(output)) {
        (Kind::Summary, true) => {
            return Err(Error::input(&first.name, "it is a summary, and only reports make a page"));
        }
        (Kind::Summary, false) => {
            sum(&files, "summary", |text| serde_json::from_str(text), SummaryFile::absorb)?
                .to_json()
        }
        (Kind::Changes, is_page) => {
            let report = sum(&files, "report of changes", Report::from_json, Report::absorb)?;
            if is_page { report.to_html("What changes in all shards") } else { report.to_json() }
        }
        (Kind::Findings, is_page) => {
            let mut all = Totals::default();
            for file in &files {
                let OfShard { totals } =
                    parse(file, "shard's report of a check", |it| serde_json::from_str(it))?;
                all.absorb(totals);
            }
            let report = all.into_report();
            if is_page {
                report.to_html("What the server would make of all shards")
            } else {
                report.to_json()
            }
        }
    };
    Destination::open(target)?.write_whole(text.as_bytes())
}

struct File {
    name: String,
    text: String,
    kind: Kind,
    shard: Option<Shard>,
}

#[derive(Clone, Copy)]
enum Kind {
    Summary,
    Changes,
    Findings,
}

#[derive(Deserialize)]
struct OfShard {
    totals: Totals,
}

fn read(input: &InputFile) -> Result<File, Error> {
    #[derive(Deserialize)]
    struct Head {
        version: Option<u64>,
        shard: Option<String>,
        records: Option<IgnoredAny>,
        findings: Option<IgnoredAny>,
    }
    let text = input.read_settings()?;
    let head: Head = serde_json::from_str(&text).map_err(|why| {
        Error::input(input, format!("it is not a summary or a JSON report: {why}"))
    })?;
    if let Some(version) = head.version.filter(|&version| version != 1) {
        return Err(Error::input(
            input,
            format!("it is of version {version}; a newer sareplay can read it"),
        ));
    }
    let shard = head.shard.map(|shard| shard.parse()).transpose();
    let shard = shard.map_err(|why| Error::input(input, format!("shard: {why}")))?;
    let kind = match (head.findings, head.records) {
        (Some(_), _) => Kind::Findings,
        (None, Some(_)) => Kind::Changes,
        (None, None) => Kind::Summary,
    };
    Ok(File { name: input.to_string(), text, kind, shard })
}

/// A sum that lacks a shard, or has one twice, would look right.
fn refuse_gaps(files: &[File]) -> Result<(), Error> {
    let Some(mut due) = files.iter().find_map(|file| file.shard).map(Shard::all) else {
        return Ok(());
    };
    for File { name, shard, .. } in files {
        let wanted = due.next();
        if *shard != wanted || wanted.is_none() {
            let found = shard.map_or("no shard".to_owned(), |it| format!("shard {it}"));
            let place = wanted.map_or("all have come".to_owned(), |it| format!("{it} is due"));
            return Err(Error::setting(format!(
                "{name} is of {found}, where {place}; give each shard once"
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
    from(&file.text).map_err(|why| Error::setting(format!("{} is not a {kind}: {why}", file.name)))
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
            .map_err(|why| Error::input(&file.name, why))?;
    }
    Ok(total)
}
