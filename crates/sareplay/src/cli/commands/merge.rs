use std::path::PathBuf;

use anyhow::{Context as _, Result, anyhow, ensure};
use clap::Args;
use sareplay_diff::Report;
use sareplay_reader::{Input, Shard};
use sareplay_writer::{Destination, Target};
use serde_json::Value;

use crate::cli::{Outcome, overlap, summary, unless_closed};

/// Add up the summaries, or the JSON reports, of shards
#[derive(Args)]
#[command(after_help = "Example:\n  sareplay merge report.1.json report.2.json -o report.html")]
pub struct Merge {
    /// One file of each shard
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,

    /// Where the sum goes; a report may be .html
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
}

impl Merge {
    pub(in crate::cli) fn run(self) -> Result<Outcome> {
        // One at a time, so that a shard which is given twice is noticed.
        let inputs =
            self.files.chunks(1).map(sareplay_reader::expand).collect::<Result<Vec<_>, _>>()?;
        let (inputs, target) = (inputs.concat(), Target::new(&self.output));
        overlap::refuse(&inputs, &[("output", Some(&target))])?;
        let mut files = inputs.iter().map(read).collect::<Result<Vec<_>>>()?;
        files.sort_by_key(|file| file.shard);
        refuse_gaps(&files)?;
        let is_html = self
            .output
            .extension()
            .is_some_and(|it| it.eq_ignore_ascii_case("html") || it.eq_ignore_ascii_case("htm"));
        let text = if files[0].is_report {
            let report = sum(&files, "report of changes", Report::from_json, Report::absorb)?;
            if is_html { report.to_html("What changes in all shards") } else { report.to_json() }
        } else {
            ensure!(!is_html, "only reports make a page, and {} is not one", files[0].name);
            sum(&files, "summary", |text| serde_json::from_str(text), summary::Stored::absorb)?
                .to_json()
        };
        let written = Destination::open(target.clone())?.write_whole(text.as_bytes());
        written.map_err(|error| unless_closed(error, Some(&target)))?;
        Ok(Outcome::Clean)
    }
}

struct File {
    name: String,
    text: String,
    is_report: bool,
    shard: Option<Shard>,
}

fn read(input: &Input) -> Result<File> {
    let text = input.read_settings()?;
    let json: Value = serde_json::from_str(&text)
        .with_context(|| format!("{input} is not a summary or a JSON report"))?;
    let version = json["version"].as_u64().unwrap_or(1);
    ensure!(version == 1, "{input} is of version {version}; a newer sareplay can read it");
    let shard = json["shard"]
        .as_str()
        .map(str::parse)
        .transpose()
        .map_err(|why| anyhow!("{input}: shard: {why}"))?;
    Ok(File { shard, name: input.to_string(), text, is_report: json.get("records").is_some() })
}

/// A sum that lacks a shard, or has one twice, would look right.
fn refuse_gaps(files: &[File]) -> Result<()> {
    let Some(mut due) = files.iter().find_map(|file| file.shard).map(Shard::all) else {
        return Ok(());
    };
    for File { name, shard, .. } in files {
        let (wanted, found) =
            (due.next(), shard.map_or("no shard".to_owned(), |it| format!("shard {it}")));
        let place = wanted.map_or("all have come".to_owned(), |it| format!("{it} is due"));
        ensure!(
            *shard == wanted && wanted.is_some(),
            "{name} is of {found}, where {place}; give each shard once"
        );
    }
    due.next().map_or(Ok(()), |shard| Err(anyhow!("shard {shard} is missing")))
}

fn sum<T>(
    files: &[File],
    kind: &str,
    parse: impl Fn(&str) -> serde_json::Result<T>,
    absorb: fn(&mut T, T) -> Result<(), &'static str>,
) -> Result<T> {
    let parse =
        |file: &File| parse(&file.text).with_context(|| format!("{} is not a {kind}", file.name));
    let mut total = parse(&files[0])?;
    for file in &files[1..] {
        absorb(&mut total, parse(file)?).map_err(|why| anyhow!("{}: {why}", file.name))?;
    }
    Ok(total)
}
