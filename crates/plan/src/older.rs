//! The older log that a profile is held against.

use std::collections::BTreeSet;
use std::io::{BufReader, Read};

use sareplay_engine::{Conflict, Error, Position, Sinks};
use sareplay_profile::Totals;
use sareplay_reader::InputFile;
use sareplay_report::profile::Profile;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::conflicts::{Written, refuse_overwriting};
use crate::input::{Kind, Selection};
use crate::merge::MAX_REPORT_LEN;
use crate::{Input, Profiling, RejectsTo, Replay, Run};

pub enum Older {
    Log(Box<Run>),
    /// The JSON report of an earlier profile, with its name.
    Saved(String, Box<Profile>),
}

/// What the report of a profile's shard keeps for `merge`. Drift is only found in the whole.
#[derive(Deserialize, Serialize)]
pub struct ProfilePart {
    pub totals: Totals,
    pub scope: Option<String>,
    pub older: Option<(String, Profile)>,
}

impl Older {
    /// That of `plan`, if it has one. It must be none of the files that are `written`.
    pub fn open(plan: &Replay, written: &[Written]) -> Result<Option<Older>, Error> {
        let Some(input) = plan.profile.as_ref().and_then(|it| it.against.as_ref()) else {
            return Ok(None);
        };
        if input.has_stdin() && plan.input.has_stdin() {
            return Err(Conflict::SharedStdin.into());
        }
        if let Some((file, profile)) = saved(input)? {
            refuse_overwriting(std::slice::from_ref(&file), written)?;
            if profile.scope != scope(plan) {
                let why = "it was saved with another --event, --where, --user or masking, which would look like \
                           drift; give the same here, or give the older log itself";
                return Err(Error::input(file, why));
            }
            return Ok(Some(Older::Saved(file.to_string(), Box::new(profile))));
        }
        let written =
            written.iter().filter_map(|(role, target)| Some((*role, target.path()?.to_owned())));
        // The older log is of other days.
        let selection = Selection { since: None, until: None, ..input.selection.clone() };
        let older = Replay {
            input: Input { selection, ..input.clone() },
            outputs: Vec::new(),
            sending: Default::default(),
            rejects: RejectsTo::Nowhere,
            changes: None,
            check: false,
            tracking_plan: None,
            profile: Some(Profiling::default()),
            report: None,
            summary: None,
            checkpoint: None,
            resume: Position::default(),
            pace: None,
            shard: None,
            on_progress: None,
            also_written: written.collect(),
            ..plan.clone()
        };
        Ok(Some(Older::Log(Box::new(older.open()?))))
    }

    /// Its name and its profile.
    pub fn into_profile(self) -> Result<(String, Profile), Error> {
        match self {
            Older::Saved(name, profile) => Ok((name, *profile)),
            Older::Log(run) => {
                let name = run.opened.facts.title.clone();
                let outcome = run.run(Sinks::default()).map_err(|error| error.into_kind())?;
                Ok((name, outcome.profile.expect("it was asked for")))
            }
        }
    }
}

impl ProfilePart {
    /// The profile, with its drift unless it `is_part` of a whole.
    pub fn into_profile(self, rejected: u64, is_part: bool) -> Profile {
        let mut profile = Profile { scope: self.scope, ..self.totals.into_profile(rejected) };
        if let Some((name, older)) = self.older.filter(|_| !is_part) {
            sareplay_profile::find_drift(name, &older, &mut profile);
        }
        profile
    }
}

/// See [`Profile::scope`].
pub fn scope(plan: &Replay) -> Option<String> {
    let Selection { conditions, events, users, .. } = &plan.input.selection;
    let lists = [conditions, events, users].map(BTreeSet::from_iter);
    let is_narrowed = lists.iter().any(|list| !list.is_empty()) || plan.chain.has_mask();
    let text = serde_json::to_string(&(lists, plan.chain.has_mask())).expect("it is JSON");
    is_narrowed.then(|| format!("{:016x}", xxh3_64(text.as_bytes())))
}

/// The profile, if `input` is one of our reports and not a log.
fn saved(input: &Input) -> Result<Option<(InputFile, Profile)>, Error> {
    #[derive(Deserialize)]
    struct Head {
        version: u32,
        #[expect(dead_code, reason = "no record has it")]
        records: IgnoredAny,
        shard: Option<String>,
    }
    let Kind::Paths(paths) = &input.kind else { return Ok(None) };
    let [path] = &paths[..] else { return Ok(None) };
    let (file, mut start) = (InputFile::File(path.clone()), Vec::new());
    let is_read =
        path.is_file() && file.open().and_then(|it| it.take(200).read_to_end(&mut start)).is_ok();
    let (start, ..) = encoding_rs::UTF_8.decode(&start);
    let starts_as_report = start.contains("\"version\"") && start.contains("\"records\"");
    // Another program may have sorted its keys. A log fails this at the end of its first record.
    let parses = |file| serde_json::from_reader::<_, Head>(BufReader::new(file)).is_ok();
    if !is_read || !(starts_as_report || file.open().is_ok_and(parses)) {
        return Ok(None);
    }
    let text = file.read_text(MAX_REPORT_LEN)?;
    let why = match serde_json::from_str::<Head>(&text) {
        // No line of a log is a lone brace with those keys after it.
        Err(why) if start.lines().next() == Some("{") => format!("the report is damaged: {why}"),
        Err(_) => return Ok(None),
        Ok(Head { shard: Some(shard), .. }) => {
            format!("it is of shard {shard} alone; merge the shards first")
        }
        Ok(Head { version: Profile::VERSION, .. }) => match serde_json::from_str(&text) {
            Ok(profile) => return Ok(Some((file, profile))),
            Err(why) => format!("it is a report, but not a profile: {why}"),
        },
        Ok(Head { version, .. }) => {
            format!("it is of version {version}; a newer sareplay can read it")
        }
    };
    Err(Error::input(file, why))
}
