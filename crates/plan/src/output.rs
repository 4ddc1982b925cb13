//! Where the records of a replay go.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use sareplay_core::Clock;
use sareplay_engine::Error;
use sareplay_writer::{Named, Records, TableFormat, Target, Template};

/// One place for the records of a [`Replay`](crate::Replay). Each output gets them all.
#[derive(Clone)]
pub struct Output(pub(crate) Kind);

#[derive(Clone)]
pub enum Kind {
    To(Target),
    /// A file for each day, with this prefix.
    Daily(PathBuf),
    Routes {
        template: Template,
        is_appended: bool,
    },
    Server(String),
    Memory,
    Writer(SharedWriter),
    OfJob,
}

pub type SharedWriter = Arc<Mutex<dyn Write + Send>>;

impl Output {
    /// A file, which appears when the run has finished. A name that ends in `.gz` or `.zst`
    /// compresses it, and one in `.csv` or `.parquet` makes it a flat table. If the input grows,
    /// the file is appended to.
    pub fn file(path: impl AsRef<Path>) -> Output {
        Output(Kind::To(Target::new(path.as_ref())))
    }

    /// A file that keeps what it has, and gains the records as they pass.
    pub fn append(path: impl AsRef<Path>) -> Output {
        Output(Kind::To(Target::new(path.as_ref()).appended()))
    }

    /// A file for each value of some fields, as in `out/{project}/{time:%Y-%m-%d}.jsonl`. They appear
    /// when the run has finished. If the input grows, they are appended to.
    pub fn template(template: &str) -> Result<Output, Error> {
        match Template::parse(template) {
            Ok(Named::File(path)) => Ok(Output::file(path)),
            Ok(Named::Template(template)) => {
                Ok(Output(Kind::Routes { template, is_appended: false }))
            }
            Err(why) => Err(Error::setting(format!("the output {template}: {why}"))),
        }
    }

    /// Standard output.
    pub fn stdout() -> Output {
        Output(Kind::To(Target::Stdout))
    }

    /// A Sensors Data server, as in `http://HOST:8106/sa?project=NAME`. A record that it would
    /// discard is rejected, and so reaches no other output either.
    pub fn server(url: impl Into<String>) -> Output {
        Output(Kind::Server(url.into()))
    }

    /// [`Outcome::records`](crate::Outcome::records).
    pub fn memory() -> Output {
        Output(Kind::Memory)
    }

    /// Any writer, which is given whole lines as they pass. After a crash it is given again those
    /// that came after the last checkpoint.
    pub fn writer(writer: impl Write + Send + 'static) -> Output {
        Output(Kind::Writer(Arc::new(Mutex::new(writer))))
    }

    /// Wherever the input, which is a job, says that its records go.
    pub fn of_job() -> Output {
        Output(Kind::OfJob)
    }

    /// What the value of `-o` names: a server if it is a URL, and else a template or a file.
    pub fn named(name: impl AsRef<Path>) -> Result<Output, Error> {
        let text = name.as_ref().to_string_lossy();
        let scheme = text.trim_start().split_once("://").map(|(scheme, _)| scheme);
        if scheme.is_some_and(|scheme| scheme.bytes().all(|byte| byte.is_ascii_alphanumeric())) {
            Ok(Output::server(text))
        } else if text.contains("/sa?") {
            Err(Error::setting("start the address of a server with http:// or https://"))
        } else {
            name.as_ref().to_str().map_or_else(|| Ok(Output::file(&name)), Output::template)
        }
    }

    /// The name that errors give it, if it is a pipe, a device or standard output.
    #[doc(hidden)]
    pub fn stream_name(&self) -> Option<String> {
        match &self.0 {
            Kind::To(stream @ (Target::Stdout | Target::Device(_))) => Some(stream.to_string()),
            _ => None,
        }
    }

    /// The file or stream that is written first.
    pub(crate) fn target(&self, clock: &Clock) -> Option<Target> {
        match &self.0 {
            Kind::To(target) => Some(target.clone()),
            Kind::Daily(prefix) => Some(Records::of_today(prefix, clock)),
            _ => None,
        }
    }

    /// The name or the template of its files.
    pub(crate) fn file_name(&self) -> Option<PathBuf> {
        match &self.0 {
            Kind::To(target) => target.path().map(PathBuf::from),
            Kind::Routes { template, .. } => Some(template.to_string().into()),
            _ => None,
        }
    }

    pub(crate) fn table_format(&self) -> Option<TableFormat> {
        TableFormat::of(&self.file_name()?)
    }

    pub(crate) fn routes(&self) -> Option<&Template> {
        if let Kind::Routes { template, .. } = &self.0 { Some(template) } else { None }
    }

    pub(crate) fn url(&self) -> Option<&str> {
        if let Kind::Server(url) = &self.0 { Some(url) } else { None }
    }

    /// Whether it keeps the records of earlier runs, and of one that fails.
    pub(crate) fn is_lasting(&self) -> bool {
        matches!(
            self.0,
            Kind::To(Target::Appended(_))
                | Kind::Daily(_)
                | Kind::Routes { is_appended: true, .. }
                | Kind::Server(_)
        )
    }

    /// Whether its records are out of our hands before the run has finished.
    pub(crate) fn is_immediate(&self) -> bool {
        !matches!(
            self.0,
            Kind::To(Target::File(_)) | Kind::Routes { is_appended: false, .. } | Kind::Memory
        )
    }
}
