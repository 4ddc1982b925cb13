//! Jobs and imports, which make records of rows.

use sareplay_engine::{Error, Options};
use sareplay_importer::{ErrorLimit, Import, ReadContext};
use sareplay_reader::Progress;

use super::{Facts, Nature, Opened, RowFacts};
use crate::output::Kind;
use crate::{Input, Job, Output, Replay};

pub fn open_job(
    job: &Job,
    input: &Input,
    plan: &Replay,
    options: &Options,
) -> Result<Opened, Error> {
    let file = input.folder.join(&job.file);
    let mut loaded = sareplay_importer::Job::load(&file, &job.settings, &options.clock)?;
    if !heeds_limits(input, plan) {
        (loaded.error_limit, loaded.speed) = (None, Default::default());
    }
    let rows = RowFacts {
        output: Some(if loaded.writes_files {
            Output(Kind::Daily(loaded.address.clone().into()))
        } else {
            Output::server(&loaded.address)
        }),
        tolerance: match loaded.error_limit {
            Some(ErrorLimit::Records(most)) => Some(most),
            Some(ErrorLimit::Fraction(_)) | None => None,
        },
        error_limit: loaded.error_limit,
        speed: loaded.speed,
        ..RowFacts::default()
    };
    let sheet = job.settings.sheet.as_deref().unwrap_or_default();
    let facts = Facts {
        title: job.file.display().to_string(),
        settings: format!("{} {}{sheet}", loaded.text(), job.settings.keeps_time_window),
        settings_files: vec![file],
        rows: Some(rows),
        ..Facts::default()
    };
    let context = context(input, plan, options, &facts.progress);
    let opened = loaded.open(job.rejects.as_deref(), context)?;
    Ok(declare(opened, facts, plan))
}

pub fn open_import(
    import: &Import,
    input: &Input,
    plan: &Replay,
    options: &Options,
) -> Result<Opened, Error> {
    let (common, progress) = (&import.common, Progress::default());
    let columns = import.plan(context(input, plan, options, &progress))?;
    let zone = options.clock.zone().iana_name().map(String::from);
    let zone = zone.unwrap_or_else(|| format!("UTC{}", options.clock.now().offset()));
    (plan.on_notice)(&format!("times are in {zone}"));
    columns.notes.iter().for_each(|note| (plan.on_notice)(note));
    let rows = RowFacts {
        skip: common.skip_cnt.into(),
        tolerance: (common.quit_on_error && heeds_limits(input, plan)).then_some(0),
        columns: columns.columns,
        problems: columns.problems,
        display_names: columns.display_names,
        greets_server: true,
        is_history: columns.opened.is_history,
        reads_tracking_plan: import.reads_tracking_plan(),
        ..RowFacts::default()
    };
    let types = plan.tracking.as_deref().filter(|_| rows.reads_tracking_plan);
    let facts = Facts {
        title: "the import".to_owned(),
        settings: import.settings.clone() + types.map_or("", |it| it.settings()),
        settings_files: import.conf_files.clone(),
        progress,
        named_project: common.project.clone(),
        rows: Some(rows),
        ..Facts::default()
    };
    Ok(declare(columns.opened, facts, plan))
}

/// The limits are there to protect whatever takes the records.
fn heeds_limits(input: &Input, plan: &Replay) -> bool {
    input.heeds_limits && !plan.outputs.is_empty()
}

fn context<'a>(
    input: &'a Input,
    plan: &'a Replay,
    options: &'a Options,
    progress: &'a Progress,
) -> ReadContext<'a> {
    ReadContext {
        folder: &input.folder,
        options,
        progress,
        mapping: input.mapping,
        shard: plan.shard,
        tracking_plan: plan.tracking.as_deref(),
    }
}

fn declare(opened: sareplay_importer::Opened, mut facts: Facts, plan: &Replay) -> Opened {
    opened.notes.iter().for_each(|note| (plan.on_notice)(note));
    facts.nature = if opened.is_query { Nature::Query } else { Nature::Finished };
    facts.files = opened.inputs;
    facts.settings_files.extend(opened.settings);
    facts.stages.extend(opened.stage);
    Opened { remarks: opened.remarks, ..Opened::of(opened.source, facts) }
}
