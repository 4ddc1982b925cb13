//! The flags that commands share, so that they are spelt alike everywhere.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use encoding_rs::Encoding;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use sareplay_core::Clock;
use sareplay_engine::{Chain, Options};
use sareplay_reader::{Input, Reader};

use super::Context;

#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub struct Reading {
    /// Stop after this many records
    #[arg(long, value_name = "N")]
    pub limit: Option<u64>,

    /// The encoding of inputs that have no byte-order mark, such as gbk
    #[arg(long, value_name = "NAME", default_value = "utf-8", value_parser = sareplay_reader::encoding_named)]
    pub encoding: &'static Encoding,
}

impl Reading {
    pub fn reader(&self, inputs: &[Input]) -> Reader {
        Reader::new(inputs.to_vec()).encoding(self.encoding)
    }
}

#[derive(Args)]
pub struct Workers {
    /// How many workers to run [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<usize>>,
}

impl Workers {
    pub fn options(&self, limit: Option<u64>, context: &Context<'_>) -> Options {
        let usual = Options::default();
        let (threads, stop) =
            (self.threads.unwrap_or(usual.threads), Arc::clone(&context.interrupt.stop));
        Options { threads, limit, stop, ..usual }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Running")]
pub struct Running {
    #[command(flatten)]
    workers: Workers,

    /// The time to take for the present, such as 2025-01-01T08:00:00+08:00
    #[arg(long, value_name = "TIME")]
    pub now: Option<Timestamp>,

    /// The zone of dates that name none [default: Asia/Shanghai]
    #[arg(long, value_name = "ZONE", value_parser = TimeZone::get)]
    pub timezone: Option<TimeZone>,
}

impl Running {
    pub fn options(&self, limit: Option<u64>, context: &Context<'_>) -> Options {
        Options {
            clock: Clock::new(
                self.now,
                self.timezone.clone().unwrap_or_else(|| Clock::default().zone().clone()),
            ),
            ..self.workers.options(limit, context)
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Accounting")]
pub struct Accounting {
    /// Write the changes or findings to this file, as .json or .html
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,

    /// Where rejected records go [default: OUTPUT.rejects.jsonl, or a new dated file]
    #[arg(long, value_name = "FILE")]
    pub rejects: Option<PathBuf>,

    /// Write the counts of records to this file, as JSON
    #[arg(long, value_name = "FILE")]
    pub summary: Option<PathBuf>,
}

impl Context<'_> {
    /// The chain in `file`, or the empty one.
    pub fn chain(&self, file: Option<&Path>) -> anyhow::Result<Chain> {
        Ok(file.map(|file| self.registry.load_chain(file)).transpose()?.unwrap_or_default())
    }
}
