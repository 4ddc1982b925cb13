//! Where the records of a case come from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use encoding_rs::Encoding;
use sareplay_core::{Feed, Result};
use sareplay_engine::{Error, Options, Patience, Source, Translator};
use sareplay_importer::{Import, Job, JobSettings, Opened, Surroundings};
use sareplay_reader::{Input, Progress, Reader, WithAccessLogs};

use crate::case::{Case, EXPECTED, EXPECTED_REJECTS, SETTINGS};

pub enum Feeder {
    Logs(PathBuf, &'static Encoding),
    /// A job file, and its variables.
    Job(PathBuf, BTreeMap<String, String>),
    /// The arguments of `import`.
    Import(Vec<String>),
}

impl Case {
    /// Wherever a job or an import says that its records go is ignored.
    pub fn open(&self, options: &Options) -> Result<Opened> {
        let (folder, progress) = (&*self.folder, &Progress::default());
        let around = Surroundings { folder, options, progress };
        let opened = match &self.feeder {
            Feeder::Logs(input, encoding) => {
                let inputs = self.logs(input)?;
                Opened::new(WithAccessLogs(Reader::new(inputs.clone()).encoding(encoding)), inputs)
            }
            Feeder::Job(file, variables) => {
                let settings =
                    JobSettings { variables: variables.clone(), ..JobSettings::default() };
                Job::load(&folder.join(file), &settings, &options.clock)?.open(None, around)?
            }
            Feeder::Import(words) => {
                let (import, _) =
                    Import::parse(words, folder, clap::Command::new("import"), |it| it)?;
                if import.common.skip_cnt > 0 {
                    return Err("a case reads all of its input; remove skip_cnt".into());
                }
                let plan = import.plan(around)?;
                plan.problems.first().map_or(Ok(plan.opened), |problem| Err(problem.clone()))?
            }
        };
        Ok(Opened { source: Box::new(Relative(opened.source, self.folder.clone())), ..opened })
    }

    /// A glob or a directory must not feed a case its own files.
    fn logs(&self, input: &Path) -> Result<Vec<Input>, Error> {
        let own = [SETTINGS, EXPECTED, EXPECTED_REJECTS].map(|name| self.folder.join(name));
        let own = Vec::from_iter(
            own.iter().chain(&self.chain).filter_map(|path| path.canonicalize().ok()),
        );
        let is_own = |path: &Path| path.canonicalize().is_ok_and(|path| own.contains(&path));
        let mut inputs = sareplay_reader::expand(&[self.folder.join(input)])?;
        inputs.retain(|input| !matches!(input, Input::File(path) if is_own(path)));
        Ok(inputs)
    }
}

/// Names inputs from the case's folder, so that the case is the same wherever it is run from.
struct Relative(Box<dyn Source>, PathBuf);

impl Source for Relative {
    fn fill(&mut self, feed: &mut Feed, patience: Patience) -> Result<bool, Error> {
        let is_filled = self.0.fill(feed, patience)?;
        if let Ok(name) = Path::new(&*feed.file).strip_prefix(&self.1) {
            feed.file = name.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/").into();
        }
        Ok(is_filled)
    }

    fn translator(&self) -> Option<Translator> {
        self.0.translator()
    }
}
