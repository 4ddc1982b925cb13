//! The flags that say where records come from.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use clap::{ArgGroup, Args};
use encoding_rs::Encoding;
use sareplay_plan::{Input, Job};

use super::Selection;

/// Any source. A command that has these takes its logs as paths, unless one of `other` is given.
#[derive(Args)]
#[command(next_help_heading = "Reading", group = ArgGroup::new("other").args(["logagent", "job", "import", "listen"]))]
pub struct Source {
    /// Read the files that this logagent.conf names, in LogAgent's order
    #[arg(long, value_name = "CONF")]
    logagent: Option<PathBuf>,

    /// Read the records of this Writer job
    #[arg(long, value_name = "FILE")]
    job: Option<PathBuf>,

    #[command(flatten)]
    variables: Variables,

    /// Read the records of an import, as in --import 'csv_profile -f users.csv -df uid'
    #[arg(long, value_name = "ARGUMENTS")]
    import: Option<String>,

    /// Read what SDKs send to this port on loopback, or to HOST:PORT, until Ctrl-C
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<String>,

    #[command(flatten)]
    token: Token,

    /// Keep reading as the files grow and rotate, until Ctrl-C; an output file is appended to
    #[arg(long)]
    follow: bool,

    /// Start at FILE, at FILE:OFFSET, or at LogAgent's position if this is `context`
    #[arg(long, value_name = "PLACE")]
    start: Option<String>,

    /// Stop before such a place
    #[arg(long, value_name = "PLACE")]
    stop: Option<String>,

    /// The encoding of logs that have no byte-order mark, such as gbk [default: utf-8]
    #[arg(long, value_name = "NAME", value_parser = sareplay_reader::encoding_named)]
    encoding: Option<&'static Encoding>,

    /// Take each record out of this field of its line, such as Filebeat's `message`
    #[arg(long, value_name = "PATH")]
    unwrap: Option<sareplay_core::Path>,

    /// Leave out what log4j or syslog has put before each record, up to the line's first {
    #[arg(long)]
    strip_prefix: bool,

    #[command(flatten)]
    mapping: Mapping,

    #[command(flatten)]
    selection: Selection,
}

impl Source {
    /// Whether a flag names the source, in place of paths.
    pub fn is_named(&self) -> bool {
        self.logagent.is_some()
            || self.job.is_some()
            || self.import.is_some()
            || self.listen.is_some()
    }

    /// The source that a flag names, or else the logs at `paths`.
    pub fn input(&self, paths: &[PathBuf]) -> Result<Input> {
        anyhow::ensure!(
            self.job.is_some() || self.variables.is_empty(),
            "-D, --params, --datasource and --sheet are for a job; name one with --job"
        );
        let mut input = self.read(if let Some(conf) = &self.logagent {
            Input::logagent(conf)
        } else if let Some(file) = &self.job {
            Input::job(self.variables.apply(Job::new(file))?)
        } else if let Some(arguments) = &self.import {
            Input::import(
                shlex::split(arguments).context("--import has a quote that is not closed")?,
            )?
        } else if let Some(address) = &self.listen {
            Input::listen(address, self.token.token.clone())
        } else {
            Input::paths(paths)
        });
        if self.follow {
            input = input.follow();
        }
        input = self.start.iter().fold(input, Input::start_at);
        Ok(self.stop.iter().fold(input, Input::stop_at))
    }

    /// `input`, under the flags that hold for any log.
    pub fn read(&self, mut input: Input) -> Input {
        input = self.encoding.iter().map(|encoding| encoding.name()).fold(input, Input::encoding);
        input = self.unwrap.iter().cloned().fold(input, Input::wrapped_in);
        if self.strip_prefix {
            input = input.strip_prefix();
        }
        self.selection.apply(self.mapping.apply(input))
    }
}

#[derive(Args)]
pub struct Mapping {
    /// Map every finished plain file into memory [default: those for which that is as fast]
    #[arg(long, overrides_with = "no_mmap")]
    mmap: bool,

    /// Read every file, and map none
    #[arg(long)]
    no_mmap: bool,
}

impl Mapping {
    pub fn apply(&self, input: Input) -> Input {
        input.mapping(if self.mmap {
            sareplay_reader::Mapping::Always
        } else if self.no_mmap {
            sareplay_reader::Mapping::Never
        } else {
            sareplay_reader::Mapping::Auto
        })
    }
}

/// What a job needs from outside its file.
#[derive(Args)]
pub struct Variables {
    /// The value of a job's variable; may be repeated
    #[arg(short = 'D', value_name = "NAME=VALUE")]
    define: Vec<String>,

    /// Variables as DataX takes them: "-Dname=value -Dother=value"
    #[arg(short, long, value_name = "DEFINITIONS", allow_hyphen_values = true)]
    params: Vec<String>,

    /// The database of a DataWorks datasource [default: $SAREPLAY_DATASOURCE_<NAME>]
    #[arg(long, value_name = "NAME=URL")]
    datasource: Vec<String>,

    /// The sheet of the XLSX files that a job reads [default: the one that has data]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
}

impl Variables {
    /// Errors do not quote a value, which may be a password.
    pub fn apply(&self, mut job: Job) -> Result<Job> {
        const CURE: &str = "give each variable as -DNAME=VALUE";
        let mut definitions = Vec::new();
        for params in &self.params {
            for word in shlex::split(params).context("--params has a quote that is not closed")? {
                definitions.push(word.strip_prefix("-D").context(CURE)?.to_owned());
            }
        }
        for definition in definitions.iter().chain(&self.define) {
            let (name, value) = definition.split_once('=').context(CURE)?;
            job = job.variable(name, value);
        }
        for text in &self.datasource {
            let (name, url) =
                text.split_once('=').context("give a datasource as --datasource NAME=URL")?;
            job = job.datasource(name, url);
        }
        Ok(self.sheet.iter().fold(job, Job::sheet))
    }

    fn is_empty(&self) -> bool {
        self.define.is_empty()
            && self.params.is_empty()
            && self.datasource.is_empty()
            && self.sheet.is_none()
    }
}

/// For a command that listens unless it is told otherwise.
#[derive(Args)]
#[command(next_help_heading = "Receiving")]
pub struct Listening {
    /// A port on loopback, where 0 is any free one, or HOST:PORT
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8106")]
    listen: String,

    #[command(flatten)]
    token: Token,
}

impl Listening {
    pub fn input(&self) -> Input {
        Input::listen(&self.listen, self.token.token.clone())
    }
}

#[derive(Args)]
struct Token {
    /// Take only the requests that have this token in their URL
    #[arg(long, env = "SAREPLAY_TOKEN", hide_env_values = true, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    token: Option<String>,
}
