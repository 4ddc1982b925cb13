//! The flags that commands share, so that they are spelt alike everywhere.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use encoding_rs::Encoding;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use sareplay_core::{Clock, Request};
use sareplay_engine::Options;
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

    /// What processors take a file's request to have: project, token, user_agent, cookie, ip or time
    #[arg(long, value_name = "KEY=VALUE", value_parser = request_field)]
    request: Vec<(String, String)>,
}

impl Running {
    pub fn options(&self, limit: Option<u64>, context: &Context<'_>) -> Options {
        let field = |key: &str| {
            self.request.iter().rfind(|(it, _)| it == key).map(|(_, value)| value.clone())
        };
        let mut request = Request::default();
        [request.project, request.token, request.user_agent, request.cookie, request.ip] =
            ["project", "token", "user_agent", "cookie", "ip"].map(field);
        request.time = field("time").and_then(|time| time.parse().ok());
        Options {
            request: Arc::new(request),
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

impl Accounting {
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.report, &self.rejects, &self.summary].into_iter().flatten()
    }
}

fn request_field(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("give KEY=VALUE")?;
    let value = match key {
        "project" | "token" | "user_agent" | "cookie" | "ip" => value.to_owned(),
        "time" => {
            (value.parse().ok().or_else(|| value.parse().ok().map(Timestamp::as_millisecond)))
                .ok_or("a time is milliseconds since the epoch, or as for --now")?
                .to_string()
        }
        _ => return Err("the keys are project, token, user_agent, cookie, ip and time"),
    };
    Ok((key.to_owned(), value))
}
