//! Logs: named by their paths or by LogAgent's settings, finished or growing.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::Encoding;
use sareplay_engine::{Conflict, Error, Options, Source, Stage};
use sareplay_processors::Registry;
use sareplay_reader::{
    Bound, Bounds, Follower, Following, InputFile, JsonLines, Listing, LogAgent, Reader, Wrappers,
};
use sareplay_writer::Template;

use super::{Facts, Nature, Opened};
use crate::input::Kind;
use crate::{Input, Replay};

/// The last request of each connection for a chunk is seldom full.
const CHUNK_SIZE_FOR_SERVERS: usize = 1 << 20;

pub fn open(input: &Input, plan: &Replay, written: Vec<PathBuf>) -> Result<Opened, Error> {
    let encoding = sareplay_reader::encoding_named(&input.encoding).map_err(Error::setting)?;
    let mut facts = Facts { settings: encoding.name().to_owned(), ..Facts::default() };
    if let wrappers @ Wrappers { field, strips_prefix } = &input.wrappers
        && wrappers.are_named()
    {
        facts.settings += &format!(" {:?} {strips_prefix}", field.as_deref());
    }
    let names = match &input.kind {
        Kind::LogAgent(conf) => {
            let agent = LogAgent::load(conf)?;
            facts.title = agent.describe();
            facts.settings_files = vec![conf.clone(), agent.context_file()];
            facts.stages.extend(agent.project.as_deref().map(project_stage).transpose()?);
            facts.own_project.clone_from(&agent.project);
            Names::OfAgent(agent)
        }
        Kind::Paths(paths) => {
            facts.title = title(paths.iter().map(|path| path.display().to_string()));
            Names::Paths(paths.clone())
        }
        Kind::Files(files) => {
            facts.title = title(files.iter().map(ToString::to_string));
            facts.files.clone_from(files);
            return finished(facts.files.clone(), encoding, facts, input, plan);
        }
        _ => unreachable!("the others are no logs"),
    };

    let is_agents = matches!(names, Names::OfAgent(_));
    // With a checkpoint, logs that have places are read on as they grow, from one run to the next.
    let is_continued = (is_agents || input.has_places()) && plan.checkpoint.is_some();
    if !input.has_stdin() && (input.follows || (is_continued && plan.shard.is_none())) {
        return growing(names, written, encoding, facts, input, plan);
    }
    facts.files = match &names {
        Names::Paths(paths) => sareplay_reader::expand(paths)?,
        Names::OfAgent(agent) => agents_files(agent)?.into_iter().map(InputFile::File).collect(),
    };
    let path_of =
        |file: &InputFile| if let InputFile::File(it) = file { Some(it.clone()) } else { None };
    let within = match facts.files.iter().map(path_of).collect::<Option<Vec<_>>>() {
        Some(paths) if input.has_places() && facts.files.iter().all(InputFile::is_repeatable) => {
            bounds(input, &names)?.of(&paths, encoding)?
        }
        _ => facts.files.clone(),
    };
    finished(within, encoding, facts, input, plan)
}

fn finished(
    mut files: Vec<InputFile>,
    encoding: &'static Encoding,
    facts: Facts,
    input: &Input,
    plan: &Replay,
) -> Result<Opened, Error> {
    if let Some(shard) = plan.shard {
        files = shard.of_logs(&files, encoding)?;
    }
    let is_delivery = !plan.sending.dry_run && plan.load.is_none();
    let has_server = is_delivery && plan.outputs.iter().any(|output| output.url().is_some());
    let (mapping, progress) = (input.mapping, facts.progress.clone());
    let threads = plan.threads.unwrap_or_else(|| Options::default().threads);
    let lines = Arc::new(JsonLines(Arc::new(input.wrappers.clone())));
    let open = move || -> Box<dyn Source> {
        let reader = Reader::new(files.clone()).encoding(encoding).mapping(mapping);
        let reader = reader.framing(Arc::clone(&lines) as _).threads(threads).progress(&progress);
        Box::new(if has_server { reader.chunk_size(CHUNK_SIZE_FOR_SERVERS) } else { reader })
    };
    let mut opened = Opened::of(open(), facts);
    opened.reopen = Some(Box::new(open));
    Ok(opened)
}

fn growing(
    names: Names,
    written: Vec<PathBuf>,
    encoding: &'static Encoding,
    facts: Facts,
    input: &Input,
    plan: &Replay,
) -> Result<Opened, Error> {
    // A name that gives no file is a mistake, unless a rotation may have taken the file away.
    let is_resumed = plan.checkpoint.as_ref().is_some_and(|checkpoint| checkpoint.file.exists());
    match &names {
        _ if is_resumed => {}
        Names::OfAgent(_) if input.follows => {}
        Names::OfAgent(agent) => drop(agents_files(agent)?),
        Names::Paths(paths) => {
            let may_fill =
                |path: &Path| path.is_dir() || path.to_string_lossy().contains(['*', '?', '[']);
            let due = paths.iter().filter(|path| !(input.follows && may_fill(path)));
            sareplay_reader::expand(&Vec::from_iter(due.cloned()))?;
        }
    }
    let how = Following {
        until: input.follows.then(|| Arc::clone(&plan.stop)),
        bounds: bounds(input, &names)?,
        accepts_loss: plan.checkpoint.as_ref().is_some_and(|checkpoint| checkpoint.accept_changes),
        encoding,
        lines: JsonLines(Arc::new(input.wrappers.clone())),
        progress: facts.progress.clone(),
        notify: Arc::clone(&plan.on_notice),
    };
    let templates = plan.outputs.iter().filter_map(|output| output.routes().cloned()).collect();
    let followed = Followed { names, written, templates };
    // Before any output is opened, which would change the file.
    if followed.written.iter().any(|own| own.exists()) || !followed.templates.is_empty() {
        followed.files()?;
    }
    let mut follower = Follower::new(Box::new(followed), how);
    let backlog = (plan.metrics.is_some() || plan.is_forwarder).then(|| follower.backlog());
    let facts = Facts { nature: Nature::Growing, ..facts };
    Ok(Opened { backlog, ..Opened::of(Box::new(follower), facts) })
}

/// What names the files.
enum Names {
    Paths(Vec<PathBuf>),
    OfAgent(LogAgent),
}

struct Followed {
    names: Names,
    written: Vec<PathBuf>,
    templates: Vec<Template>,
}

impl Followed {
    fn is_written(&self, file: &Path) -> bool {
        self.templates.iter().any(|template| template.could_name(file))
            || self.written.iter().any(|own| {
                (own.file_name() == file.file_name() || own.is_symlink())
                    && same_file::is_same_file(own, file).unwrap_or(false)
            })
    }
}

impl Listing for Followed {
    fn files(&self) -> Result<Vec<PathBuf>, Error> {
        let (mut files, named) = match &self.names {
            Names::Paths(paths) => (sareplay_reader::list(paths)?, &paths[..]),
            Names::OfAgent(agent) => (agent.files()?, &[][..]),
        };
        // They lie beside the output of `serve`, and hold what must not go on.
        files.retain(|file| !is_rejects_file(file) || named.contains(file));
        match files.iter().find(|file| self.is_written(file)) {
            Some(own) => Err(Conflict::FollowsItself { file: own.display().to_string() }.into()),
            None => Ok(files),
        }
    }

    fn is_own(&self, path: &Path) -> bool {
        is_rejects_file(path) || self.is_written(path)
    }
}

fn is_rejects_file(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(b".rejects.jsonl")
}

fn agents_files(agent: &LogAgent) -> Result<Vec<PathBuf>, Error> {
    let files = agent.files()?;
    if files.is_empty() {
        return Err(Error::input(agent.describe(), "no file matches LogAgent's `pattern`"));
    }
    Ok(files)
}

fn bounds(input: &Input, names: &Names) -> Result<Bounds, Error> {
    let bound = |place: &Option<String>| match (place.as_deref(), names) {
        (None, _) => Ok(None),
        (Some("context"), Names::OfAgent(agent)) => agent.position().map(Some),
        (Some("context"), _) => Err(Error::setting("the place `context` needs --logagent")),
        (Some(place), _) => Ok(Some(Bound::from(place))),
    };
    Ok(Bounds { start: bound(&input.start)?, stop: bound(&input.stop)? })
}

/// LogAgent's `project` overwrites every record's.
fn project_stage(name: &str) -> Result<Stage, Error> {
    // JSON's strings are TOML's too.
    let name = serde_json::Value::from(name);
    let text = format!(
        "[[stage]]\nuse = 'set'\nname = 'project'\nbatch_size = 1\nfields.project = {name}"
    );
    Ok(Registry::new().parse_chain(&text, Path::new(""))?.stages.remove(0))
}

fn title(mut names: impl ExactSizeIterator<Item = String>) -> String {
    let first = names.next().unwrap_or_default();
    if names.len() == 0 { first } else { format!("{first} and {} more", names.len()) }
}
