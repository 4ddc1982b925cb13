//! Every source, with every command that reads records, with every flag that shapes a run.
//!
//! Each cell must give what that command gives on the source's *plain log*: a file of the records
//! that the source's own plain run writes.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::access_log;
use crate::archives::tar;
use crate::daemon::Daemon;
use crate::serve::{form, post};
use crate::server::{Reply, Server, status};
use crate::workdir::{Ran, Workdir, gzip};
use crate::wrappers::docker;

const RECORDS: usize = 90;
const LIMIT: usize = 37;
const NOW: &str = "--now 2025-01-02T00:00:00Z";
const OLD: &str = "[[stage]]\nuse = 'set'\nfields.'properties.seen' = true";
const NEW: &str = "[[stage]]\nuse = 'set'\nfields.'properties.seen' = 1\n\
                   [[stage]]\nuse = 'drop'\nwhen.distinct_id = 'u3'";
const JOB: &str = r#"{"job": {"content": [{
  "reader": {"name": "txtfilereader", "parameter": {"path": "rows.csv", "skipHeader": true}},
  "writer": {"name": "sahistorywriter", "parameter": {"type": "track", "sdkDataAddress": "log",
    "track": {"distinctIdColumn": "uid", "eventName": "Pay"},
    "column": [{"name": "uid", "index": 0}, {"name": "note", "index": 2},
      {"name": "$time", "index": 1, "dataConverters": [{"type": "Str2Long"}, {"type": "Long2Date"}]}]}}
}]}}"#;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Source {
    Files,
    /// Docker's logs in tar.gz files.
    Archive,
    Pipe,
    Following,
    LogAgent,
    AccessLog,
    Import,
    Parquet,
    Job,
    Requests,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Command {
    Run,
    DiffOfChains,
    DiffOfLogs,
    Check,
    Profile,
    MakeCase,
    Bench,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Flag {
    None,
    Checkpoint,
    Limit,
    Pace,
    Shard,
}

/// All the cells that are refused, each with its reason.
fn refusal(source: Source, command: Command, flag: Flag) -> Option<&'static str> {
    Some(match (source, command, flag) {
        (Source::Pipe, _, Flag::Shard) => "is not a file",
        (Source::Following | Source::Requests, _, Flag::Shard) => "has no end",
        (Source::Requests, _, Flag::Pace) => "answered as they come",
        (_, Command::DiffOfLogs, Flag::Shard | Flag::Checkpoint) => "may be anywhere",
        (_, Command::Bench, Flag::Checkpoint) => "one unbroken run",
        _ => return None,
    })
}

/// The type of `note` changes, and a `_track_id` comes again far from its first use.
fn record(n: usize) -> Value {
    let note = if n % 20 == 19 { json!("many") } else { json!(n) };
    json!({
        "type": "track", "event": format!("Pay{}", n % 2), "distinct_id": format!("u{}", n % 7),
        "time": time(n), "_track_id": n % 70, "time_free": true, "properties": {"note": note},
    })
}

fn time(n: usize) -> u64 {
    1_735_660_800_000 + n as u64 * 1000
}

fn lines(numbers: std::ops::Range<usize>) -> String {
    String::from_iter(numbers.map(|n| format!("{}\n", record(n))))
}

struct Cell {
    dir: Workdir,
    /// `None` is the plain log.
    source: Option<Source>,
}

impl Cell {
    fn new(source: Option<Source>, plain: &str) -> Cell {
        let requests = (0..RECORDS).map(|n| BASE64_STANDARD.encode(record(n).to_string()));
        let rows = (0..RECORDS).map(|n| format!("u{},{},\"line\n{n}\"\n", n % 7, time(n)));
        let utf16 = format!("\u{FEFF}{}", lines(50..60));
        let member = |name, numbers| (name, docker(&lines(numbers), "").into_bytes());
        let archive = |n| gzip(tar(&[member("b", n + 5..n + 15), member("a", n..n + 5)]));
        let mut dir = Workdir::new()
            .with("old.toml", OLD)
            .with("new.toml", NEW)
            .with("plain", plain)
            .with("other", plain.replace("\"u2\"", "\"v2\""))
            .with("logs/1", lines(0..30))
            .with("logs/2.gz", gzip(lines(30..50)))
            .with("logs/3", Vec::from_iter(utf16.encode_utf16().flat_map(u16::to_le_bytes)))
            .with("logs/4", lines(60..RECORDS))
            .with("agent.conf", "path=logs\npattern=*")
            .with("access", String::from_iter(requests.map(|it| access_log::line("GET", &it, "-"))))
            .with("rows.csv", format!("uid,at,note\n{}", String::from_iter(rows)))
            .with("job.json", JOB);
        for first in (0..RECORDS).step_by(15) {
            dir = dir.with(&format!("archives/{first:02}.tar.gz"), archive(first));
        }
        Cell { dir, source }
    }

    fn is_live(&self) -> bool {
        matches!(self.source, Some(Source::Following | Source::Requests))
    }

    /// Runs `command`, in which `@` stands for the source. Live input has no end, so it is given
    /// only the records `wanted` and a limit.
    fn run(&self, command: &str, wanted: std::ops::Range<usize>) -> Ran {
        let name = match self.source {
            None => "plain",
            Some(Source::Files) => "logs",
            Some(Source::Archive) => "archives",
            Some(Source::Parquet) => {
                self.dir.run("run logs -o logs.parquet").exits(0);
                "--import 'exported -f logs.parquet'"
            }
            Some(Source::Pipe) => "-",
            Some(Source::Following) => "logs --follow",
            Some(Source::LogAgent) => "--logagent agent.conf",
            Some(Source::AccessLog) => "access",
            Some(Source::Import) => {
                "--import 'csv_event -f rows.csv -df uid -ed Pay -tf at --timestamp_unit ms'"
            }
            Some(Source::Job) => "--job job.json",
            Some(Source::Requests) => "--listen 0",
        };
        let mut command = format!("{} {NOW}", command.replace('@', name));
        if self.is_live() && !command.contains("--limit") {
            command += &format!(" --limit {}", wanted.end);
        }
        match self.source {
            Some(Source::Pipe) => self.dir.feed(&command, lines(0..RECORDS).as_bytes()),
            Some(Source::Requests) => {
                let (daemon, address) = Daemon::listening(self.dir.command(&command));
                if !wanted.is_empty() {
                    post(&address, "/sa", "", &form(Value::from_iter(wanted.map(record))))
                        .is(200, "");
                }
                daemon.wait()
            }
            _ => self.dir.run(&command),
        }
    }

    /// What `command` finds, without the places of records.
    fn result(&self, command: Command, flag: Flag) -> Value {
        let server = Server::new(|request| {
            if request.line.starts_with("GET") {
                Reply::Status(200, "Sensors Analytics is ready to receive your data!".into())
            } else {
                status(200)
            }
        });
        let run = |part: &str, flags: &str, wanted| {
            let ran =
                self.run(&format!("{} {flags}", words(command, part, &server.origin)), wanted);
            assert!(ran.status < 2, "{ran:?}");
        };
        let mut parts = vec![""];
        match flag {
            Flag::None => run("", "", 0..RECORDS),
            Flag::Limit => run("", &format!("--limit {LIMIT}"), 0..LIMIT),
            Flag::Pace => run("", "--pace 2000", 0..RECORDS),
            Flag::Checkpoint => {
                let first = if command == Command::MakeCase { "first" } else { "" };
                run(first, &format!("--checkpoint state --limit {LIMIT}"), 0..LIMIT);
                run("", "--checkpoint state", LIMIT..RECORDS);
            }
            Flag::Shard => {
                parts = vec!["1", "2", "3"];
                parts.iter().for_each(|part| run(part, &format!("--shard {part}/3"), 0..RECORDS));
            }
        }
        self.read(command, &parts, &server)
    }

    fn read(&self, command: Command, parts: &[&str], server: &Server) -> Value {
        let dir = &self.dir;
        let joined = |name: &str| {
            Vec::from_iter(parts.iter().flat_map(|it| dir.bytes(&name.replace('#', it))))
        };
        let report = |list: &str, keys: [&str; 3]| {
            if parts.len() > 1 {
                dir.run("merge report?.json -o report.json").exits(0);
            }
            let report = dir.json("report.json");
            let entries = report[list].as_array().unwrap().iter();
            json!([report["records"], Vec::from_iter(entries.map(|it| keys.map(|key| &it[key])))])
        };
        match command {
            Command::Run => {
                let (text, mut unpacked) =
                    (String::from_utf8(joined("out#")).unwrap(), String::new());
                flate2::read::MultiGzDecoder::new(&joined("out#.gz")[..])
                    .read_to_string(&mut unpacked)
                    .unwrap();
                assert_eq!(unpacked, text);
                assert!(
                    server
                        .stored()
                        .into_iter()
                        .eq(text.lines().map(|it| it.parse::<Value>().unwrap()))
                );
                text.into()
            }
            Command::DiffOfChains | Command::DiffOfLogs => {
                report("changes", ["path", "count", "stage"])
            }
            Command::Check => report("findings", ["code", "path", "count"]),
            Command::Profile => {
                let mut events = report("events", ["event", "count", "users"]);
                events[0] = json!([events[0], report("fields", ["path", "types", "commonest"])]);
                events
            }
            // The kinds of the whole are those of its parts.
            Command::MakeCase => {
                let text = String::from_utf8(joined("case#/input.jsonl")).unwrap();
                let kind = |line: &str| {
                    let record: Value = line.parse().unwrap();
                    json!([record["event"], record["distinct_id"] == "u3"]).to_string()
                };
                match parts.len() {
                    1 => text.into(),
                    _ => json!(std::collections::BTreeSet::from_iter(text.lines().map(kind))),
                }
            }
            Command::Bench => {
                let records =
                    |part: &&str| dir.json(&format!("timings{part}"))["records"].as_u64().unwrap();
                parts.iter().map(records).sum::<u64>().into()
            }
        }
    }
}

/// The command, whose results have `part` in their names.
fn words(command: Command, part: &str, origin: &str) -> String {
    match command {
        Command::Run => {
            format!(
                "run @ --chain new.toml -o out{part} -o out{part}.gz -o {origin}/sa --no-check --connections 1"
            )
        }
        Command::DiffOfChains => {
            format!("diff @ --old old.toml --new new.toml --report report{part}.json")
        }
        Command::DiffOfLogs => format!("diff @ other --report report{part}.json"),
        Command::Check => format!("check @ --chain old.toml --report report{part}.json"),
        Command::Profile => format!("profile @ --chain new.toml --report report{part}.json"),
        Command::MakeCase => format!("test case{part} --chain new.toml --from @"),
        Command::Bench => {
            format!("bench @ --chain new.toml --runs 1 --warmup 0 --save timings{part}")
        }
    }
}

fn every_cell_of(source: Source) {
    let plain = Cell::new(Some(source), "").run("run @", 0..RECORDS).exits(0);
    assert_eq!(plain.lines().count(), RECORDS);
    let commands = [
        Command::Run,
        Command::DiffOfChains,
        Command::DiffOfLogs,
        Command::Check,
        Command::Profile,
        Command::MakeCase,
        Command::Bench,
    ];
    for command in commands {
        let of_plain = |flag| Cell::new(None, &plain).result(command, flag);
        let whole = of_plain(Flag::None);
        for flag in [Flag::None, Flag::Checkpoint, Flag::Limit, Flag::Pace, Flag::Shard] {
            println!("{source:?} {command:?} {flag:?}");
            let cell = Cell::new(Some(source), &plain);
            if let Some(reason) = refusal(source, command, flag) {
                let flags = match flag {
                    Flag::Checkpoint => "--checkpoint state",
                    Flag::Pace => "--pace 2",
                    _ => "--shard 1/2",
                };
                let server = Server::new(|_| status(200));
                let command = format!("{} {flags}", words(command, "", &server.origin));
                cell.run(&command, 0..0).says(reason).exits(2);
                continue;
            }
            let wanted = match (command, flag) {
                (_, Flag::Limit) | (Command::MakeCase, Flag::Shard) => of_plain(flag),
                _ => whole.clone(),
            };
            assert_eq!(cell.result(command, flag), wanted);
        }
    }
}

#[test]
fn files() {
    every_cell_of(Source::Files);
}

#[test]
fn a_pipe() {
    every_cell_of(Source::Pipe);
}

#[test]
fn followed_files() {
    every_cell_of(Source::Following);
}

#[test]
fn logagents_files() {
    every_cell_of(Source::LogAgent);
}

#[test]
fn an_access_log() {
    every_cell_of(Source::AccessLog);
}

#[test]
fn an_import() {
    every_cell_of(Source::Import);
}

#[test]
fn an_archive() {
    every_cell_of(Source::Archive);
}

#[test]
fn a_parquet_file() {
    every_cell_of(Source::Parquet);
}

#[test]
fn a_job() {
    every_cell_of(Source::Job);
}

#[test]
fn requests() {
    every_cell_of(Source::Requests);
}
