//! Reads a chain file.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use sareplay_engine::{Chain, Concurrency, Error, OnError, Stage};
use sareplay_reader::read_settings;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::problem::Problem;
use crate::when::{self, Conditional, read};
use crate::{Registry, Settings};

impl Registry {
    /// Reads the chain file at `path`, and configures its stages.
    pub fn load_chain(&self, path: impl AsRef<Path>) -> Result<Chain, Error> {
        let path = path.as_ref();
        self.parse_chain(&read_settings(path)?, path)
    }

    /// Configures the stages in `text`, as if it were the file at `path`.
    pub fn parse_chain(&self, text: &str, path: &Path) -> Result<Chain, Error> {
        let folder = path.parent().unwrap_or(path);
        self.chain(text, folder).map_err(|problem| problem.in_file(path, text).into())
    }

    fn chain(&self, text: &str, folder: &Path) -> Result<Chain, Problem> {
        let mut chain = Chain::default();
        for (key, value) in DeTable::parse(text)?.into_inner() {
            if key.get_ref() != "stage" {
                return Err(Problem::unknown(key.span(), "key", key.get_ref(), &["stage"]));
            }
            let misshapen = || Problem::at(key.span(), "start each stage with [[stage]]");
            for stage in value.get_ref().as_array().ok_or_else(misshapen)? {
                if chain.stages.len() == Chain::MAX_LEN {
                    let message = format!("a chain has at most {} stages", Chain::MAX_LEN);
                    return Err(Problem::at(stage.span(), message));
                }
                let table = stage.get_ref().as_table().ok_or_else(misshapen)?;
                let settings = read::<serde_json::Value>(stage).unwrap_or_default().to_string();
                let mut stage =
                    self.stage(Spanned::new(stage.span(), table.clone()), &chain, folder)?;
                stage.settings = settings;
                chain.stages.push(stage);
            }
        }
        Ok(chain)
    }

    fn stage(
        &self,
        mut table: Spanned<DeTable<'_>>,
        earlier: &Chain,
        folder: &Path,
    ) -> Result<Stage, Problem> {
        let header = table.span();
        let mut take = |key: &str| table.get_mut().remove(key);
        let used = take("use").ok_or_else(|| {
            Problem::at(
                header.clone(),
                r#"this stage names no processor; add one, as in use = "map""#,
            )
        })?;
        let processor: String = read(&used)?;
        let entry = self.entry(&processor).ok_or_else(|| {
            let known: Vec<_> = self.manuals().into_iter().map(|(name, _)| name).collect();
            let problem = Problem::unknown(used.span(), "processor", &processor, &known);
            Problem { unknown_processor: Some(processor.clone()), ..problem }
        })?;
        let name = unique_name(take("name"), &processor, earlier)?;
        let condition = take("when").as_ref().map(when::parse).transpose()?;
        let batch_size = take("batch_size").as_ref().map(read).transpose()?;
        let timeout = take("timeout").as_ref().map(timeout).transpose()?;
        let on_error = take("on_error").as_ref().map(on_error).transpose()?;

        let settings = Settings::new(table, folder);
        let mut stage =
            (entry.configure)(&settings).map_err(|error| match error.downcast::<Problem>() {
                Ok(problem) => *problem,
                Err(other) => Problem::at(header.clone(), format!("stage `{name}`: {other}")),
            })?;
        stage.reads.extend(entry.read_keys.iter().flat_map(|key| settings.paths_at(key)));
        stage.files = settings.finish()?;
        if on_error == Some(OnError::Original)
            && (stage.mask.is_some() || stage.concurrency == Concurrency::Ordered)
        {
            let why = if stage.mask.is_some() {
                "which would not be masked"
            } else {
                "since it keeps state"
            };
            return Err(Problem::at(
                header,
                format!("stage `{name}` cannot pass on the original, {why}; remove its on_error"),
            ));
        }
        stage.on_error = on_error.unwrap_or(stage.on_error);
        if let Some(condition) = condition {
            stage.reads.splice(..0, condition.paths().iter().cloned());
            let (make, on_error, pristine) = (stage.make, stage.on_error, Mutex::new(condition));
            stage.make = Arc::new(move || {
                let condition = pristine.lock().unwrap_or_else(PoisonError::into_inner).clone();
                Box::new(Conditional { condition, on_error, processor: make() })
            });
        }
        let mut known = foldhash::HashSet::default();
        stage.reads.retain(|path| known.insert(path.to_string()));

        (stage.name, stage.is_repeatable) = (name, entry.is_repeatable);
        stage.batch_size = batch_size.unwrap_or(stage.batch_size);
        stage.timeout = timeout.unwrap_or(stage.timeout);
        Ok(stage)
    }
}

fn unique_name(
    given: Option<Spanned<DeValue<'_>>>,
    processor: &str,
    earlier: &Chain,
) -> Result<String, Problem> {
    let Some(given) = given else { return Ok(earlier.free_name(processor)) };
    let name: String = read(&given)?;
    if earlier.free_name(&name) != name {
        return Err(Problem::at(given.span(), "an earlier stage has this name; choose another"));
    }
    Ok(name)
}

fn timeout(value: &Spanned<DeValue<'_>>) -> Result<Duration, Problem> {
    let duration = match value.get_ref().as_str() {
        Some(text) => {
            text.parse::<jiff::SignedDuration>().ok().and_then(|time| time.try_into().ok())
        }
        None => read(value).ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
    };
    duration.ok_or_else(|| {
        Problem::at(value.span(), r#"a timeout is a number of seconds, or text such as "250ms""#)
    })
}

fn on_error(value: &Spanned<DeValue<'_>>) -> Result<OnError, Problem> {
    match &*read::<String>(value)? {
        "reject" => Ok(OnError::Reject),
        "original" => Ok(OnError::Original),
        "stop" => Ok(OnError::Stop),
        other => {
            Err(Problem::unknown(value.span(), "on_error", other, &["reject", "original", "stop"]))
        }
    }
}
