//! What makes a run the same run. Only hashes are stored, so the settings may hold secrets.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use sareplay_engine::{Chain, Error, Stage};
use sareplay_writer::Target;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use crate::output::Kind;
use crate::{RejectsTo, Run, lens};

/// The name of the setting that says which reports are kept.
pub const REPORT: &str = "report";

/// The input itself is not here: the position knows its records by their content.
#[derive(Clone, Deserialize, Serialize)]
pub struct Identity {
    pub outputs: u64,
    pub is_growing: bool,
    /// By what a message calls them.
    pub settings: BTreeMap<String, u64>,
    pub stages: StageHashes,
}

/// The name and the hash of each stage.
pub type StageHashes = Vec<(String, u64)>;

impl Identity {
    pub fn of(run: &Run) -> Result<Identity, Error> {
        let Run { plan, opened, chain, .. } = run;
        let rejects =
            if let RejectsTo::File(path) = &plan.rejects { absolute(path) } else { String::new() };
        let request = &plan.request;
        let request = (
            &request.project,
            &request.token,
            &request.user_agent,
            &request.cookie,
            &request.ip,
            request.time,
        );
        let zone = plan.clock.zone().iana_name().map(String::from);
        let settings = [
            ("way of reading the input", opened.facts.settings.clone()),
            ("--now", format!("{:?}", plan.clock.fixed().map(|it| it.as_millisecond()))),
            ("--timezone", zone.unwrap_or_else(|| plan.clock.now().offset().to_string())),
            ("--request", serde_json::to_string(&request).expect("it is JSON")),
            ("--resume", run.options.skip.to_string()),
            ("--shard", plan.shard.map(|shard| shard.to_string()).unwrap_or_default()),
        ];
        let mut settings =
            BTreeMap::from_iter(settings.map(|(name, text)| (name.to_owned(), hash(&text))));
        if plan.changes.is_some() || plan.check || plan.profile.is_some() {
            let report = (
                plan.changes.as_ref().map(|changes| (&changes.ignore, lens::is_detailed(plan))),
                plan.check.then(|| (&plan.limits, plan.tracking.as_ref().map(|it| it.settings()))),
                plan.profile.as_ref().map(|profile| profile.by.as_deref()),
            );
            settings.insert(
                REPORT.to_owned(),
                hash(&serde_json::to_string(&report).expect("it is JSON")),
            );
        }
        Ok(Identity {
            outputs: hash(&format!("{}\n{rejects}", describe_outputs(run).join("\n"))),
            is_growing: opened.facts.nature.is_growing(),
            settings,
            stages: hashes_of(chain)?,
        })
    }

    /// What has changed since the `earlier` run. A report that is no longer wanted is no change.
    pub fn changes_since(&self, earlier: &Identity) -> Vec<String> {
        let mut changes = Vec::new();
        if self.stages != earlier.stages {
            let stages = self.stages.iter().zip(unchanged_stages(&self.stages, &earlier.stages));
            let new = stages
                .filter(|(_, index)| index.is_none())
                .map(|((name, _), _)| format!("`{name}`"));
            changes.push(match &Vec::from_iter(new)[..] {
                [] => "chain".to_owned(),
                names => format!("chain (in {}, or a file that is read there)", names.join(", ")),
            });
        }
        let settings =
            self.settings.iter().filter(|(name, hash)| earlier.settings.get(*name) != Some(hash));
        changes.extend(settings.map(|(name, _)| name.clone()));
        changes
    }
}

pub fn hashes_of(chain: &Chain) -> Result<StageHashes, Error> {
    chain.stages.iter().map(|stage| Ok((stage.name.clone(), hash_of_stage(stage)?))).collect()
}

/// For each of the `stages`, its index among the `earlier` ones if it has not changed since.
pub fn unchanged_stages(stages: &StageHashes, earlier: &StageHashes) -> Vec<Option<usize>> {
    let mut by_hash = BTreeMap::<u64, Vec<usize>>::new();
    for (index, (_, hash)) in earlier.iter().enumerate().rev() {
        by_hash.entry(*hash).or_default().push(index);
    }
    stages.iter().map(|(_, hash)| by_hash.get_mut(hash)?.pop()).collect()
}

/// A text for each output: the servers first, and then the others.
pub fn describe_outputs(run: &Run) -> Vec<String> {
    // What waits in a buffer goes to the server's new address, if that is mended.
    if run.plan.is_forwarder {
        return Vec::new();
    }
    let suffix = if run.plan.sending.dry_run { " debug" } else { "" };
    let servers = run.servers.names().into_iter().map(|name| name + suffix);
    let others = run.plan.outputs.iter().filter_map(|output| match &output.0 {
        Kind::To(target) => {
            let is_appended = matches!(target, Target::Appended(_));
            Some(format!("{} {is_appended}", absolute(Path::new(&target.to_string()))))
        }
        Kind::Routes { template, is_appended } => {
            Some(format!("{} routes {is_appended}", absolute(Path::new(&template.to_string()))))
        }
        Kind::Daily(prefix) => Some(format!("{} daily", absolute(prefix))),
        Kind::Server(_) | Kind::Memory | Kind::Writer(_) | Kind::OfJob => None,
    });
    servers.chain(others).collect()
}

fn absolute(path: &Path) -> String {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned()).display().to_string()
}

pub fn hash(text: &str) -> u64 {
    xxh3_64(text.as_bytes())
}

/// Something that differs with the key of a stage that masks, and does not give it away.
pub fn key_of(stage: &Stage) -> String {
    stage.mask.as_ref().map(|mask| mask.hash("key")).unwrap_or_default()
}

/// A stage from a chain file is known by the settings that decide what it does, and not by its name.
pub fn hash_of_stage(stage: &Stage) -> Result<u64, Error> {
    let name = if stage.settings.is_empty() { &*stage.name } else { "" };
    let mut settings =
        serde_json::from_str(&stage.settings).unwrap_or(Value::from(&*stage.settings));
    if let Value::Object(keys) = &mut settings {
        keys.retain(|key, _| !["name", "batch_size", "timeout"].contains(&&**key));
    }
    let mut hasher = Xxh3Default::new();
    hasher.update(format!("{name} {settings} {}", key_of(stage)).as_bytes());
    for path in stage.files.iter().filter(|path| path.is_file()) {
        add_content(path, &mut hasher).map_err(|cause| Error::read(path.display(), cause))?;
    }
    Ok(hasher.digest())
}

fn add_content(path: &Path, hasher: &mut Xxh3Default) -> io::Result<()> {
    let (mut file, mut buffer) = (File::open(path)?, vec![0; 64 << 10]);
    while let len @ 1.. = file.read(&mut buffer)? {
        hasher.update(&buffer[..len]);
    }
    Ok(())
}
