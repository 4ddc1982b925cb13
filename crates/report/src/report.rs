//! A whole report, in each of its formats.

use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;
use serde_json::value::RawValue;

use crate::account::{self, Account};
use crate::changes::{self, Changes};
use crate::document::{Block, Medium};
use crate::findings::{self, Findings};
use crate::load::{self, Load};
use crate::profile::{self, Profile};
use crate::{html, markdown};

/// The kinds of file that a report can be.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Format {
    /// For programs.
    Json,
    /// One page that needs no other file.
    Html,
    /// For a pull request.
    Markdown,
}

impl Format {
    /// The format that the extension of `path` names.
    pub fn of(path: &Path) -> Option<Format> {
        match &*path.extension()?.to_str()?.to_ascii_lowercase() {
            "json" => Some(Format::Json),
            "html" | "htm" => Some(Format::Html),
            "md" | "markdown" => Some(Format::Markdown),
            _ => None,
        }
    }
}

/// What a report is about.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    /// What differs.
    Changes(&'a Changes),
    /// What a server would make of the records.
    Findings(&'a Findings),
    /// What is in them.
    Profile(&'a Profile),
    /// How a server bore them.
    Load(&'a Load),
}

/// What one run, or all the shards of one, have found.
pub struct Report<'a> {
    /// Its heading.
    pub title: &'a str,
    /// What it is about.
    pub subject: Subject<'a>,
    /// The account of the run, which the shards of older releases lack.
    pub account: Option<&'a Account>,
    /// The part of the input that it is about, if that is one of several.
    pub shard: Option<ShardLabel>,
    /// What a shard keeps so that it can be merged.
    pub totals: Option<&'a RawValue>,
}

/// Which part of which run a file is about.
#[derive(Clone, Serialize)]
pub struct ShardLabel {
    /// As in `2/8`.
    pub shard: String,
    /// A hash that all the shards of the run have.
    pub of: String,
}

#[derive(Serialize)]
struct Stored<'a, T> {
    #[serde(flatten)]
    shard: Option<&'a ShardLabel>,
    #[serde(flatten)]
    subject: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    run: Option<&'a Account>,
    #[serde(skip_serializing_if = "Option::is_none")]
    totals: Option<&'a RawValue>,
}

#[derive(Serialize)]
struct StoredLoad<'a> {
    version: u32,
    #[serde(flatten)]
    load: &'a Load,
}

impl Report<'_> {
    /// Writes the content of its file.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match (format, self.subject) {
            (Format::Html, _) => html::draw(self.title, &self.blocks(Medium::Page), out),
            (Format::Markdown, _) => {
                out.write_all(markdown::draw(self.title, &self.blocks(Medium::Markdown)).as_bytes())
            }
            (Format::Json, Subject::Changes(changes)) => {
                self.write_json(changes::stored(changes), out)
            }
            (Format::Json, Subject::Findings(findings)) => {
                self.write_json(findings::stored(findings), out)
            }
            (Format::Json, Subject::Profile(profile)) => self.write_json(profile, out),
            (Format::Json, Subject::Load(load)) => {
                self.write_json(StoredLoad { version: 1, load }, out)
            }
        }
    }

    fn write_json(&self, subject: impl Serialize, out: &mut dyn Write) -> io::Result<()> {
        let stored =
            Stored { shard: self.shard.as_ref(), subject, run: self.account, totals: self.totals };
        let mut out = io::BufWriter::with_capacity(64 << 10, out);
        serde_json::to_writer_pretty(&mut out, &stored)?;
        writeln!(out)?;
        out.flush()
    }

    fn blocks(&self, medium: Medium) -> Vec<Block> {
        let mut blocks = Vec::from_iter(self.account.iter().flat_map(|it| it.warnings()));
        if let Some(ShardLabel { shard, .. }) = &self.shard {
            blocks.push(Block::Warning(format!("This report is partial: it is of shard {shard}.")));
        }
        let mut rejected = self.account.map_or(0, |account| account.counts.rejected);
        match self.subject {
            Subject::Changes(changes) => {
                rejected = changes.records.rejected;
                blocks.extend(changes::layout(changes, self.account, medium));
            }
            Subject::Findings(findings) => {
                blocks.extend(findings::layout(findings, self.account, medium))
            }
            Subject::Load(load) => blocks.extend(load::layout(load, medium)),
            Subject::Profile(profile) => {
                blocks.extend(profile::layout(profile, self.account, medium))
            }
        }
        let listed = self.account.map_or(&[][..], |account| &account.rejects);
        blocks.extend(account::rejects(rejected, listed, medium));
        if let Some(account) = self.account.filter(|account| !account.remarks.is_empty()) {
            blocks.push(Block::Heading("Remarks".into()));
            blocks.extend(account.remarks.iter().cloned().map(Block::Note));
        }
        blocks
    }
}
