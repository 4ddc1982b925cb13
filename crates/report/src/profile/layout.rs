//! A profile as people see it.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::fields::{self, types_in_words};
use super::{
    Counted, Drift, DriftKind, Event, Older, Presence, Profile, Timeline, TroubleKind, Type,
};
use crate::Account;
use crate::document::{Block, Cell, Chart, Medium, Row, Table, first_rows};
use crate::examples::ShortNames;
use crate::text::{clipped, counted, percent, thousands};

/// How many rows a terminal has for all the tables together, and the least for each.
const SCREEN_ROWS: usize = 30;
const LEAST_ROWS: usize = 5;
/// How many fields of events a page has, and how many of all its fields open on their values.
const PAGE_FIELDS: usize = 6000;
const PAGE_FOLDS: usize = 2000;

pub fn layout(profile: &Profile, account: Option<&Account>, medium: Medium) -> Vec<Block> {
    let mut blocks = overview(profile, account);
    let (worst, mut rest) = match medium {
        Medium::Terminal => (SCREEN_ROWS / 2, SCREEN_ROWS),
        Medium::Markdown => (50, usize::MAX),
        Medium::Page => (3000, usize::MAX),
    };
    let mut problems = drift(profile, worst, medium);
    problems.extend(trouble(profile, worst, medium));
    for block in &problems {
        rest =
            rest.saturating_sub(if let Block::Table(table) = block { table.rows.len() } else { 0 });
    }
    blocks.extend(problems);
    if profile.records == 0 {
        blocks.push(Block::Note("no records".into()));
    } else if medium == Medium::Page {
        blocks.extend(profile.timeline.iter().flat_map(|it| timeline(it, &profile.timezone)));
        blocks.extend(for_page(profile));
    } else {
        let for_events = (rest / 5 * 2).clamp(LEAST_ROWS, 50).min(profile.events.len());
        let for_fields = rest.saturating_sub(for_events).clamp(LEAST_ROWS, 50);
        let hint = if medium == Medium::Terminal { "; --all lists them, by event" } else { "" };
        blocks.extend(events(profile, for_events, medium));
        blocks.push(Block::Heading("Fields".into()));
        let lines = fields::lines(&profile.fields, profile.records);
        blocks.extend(first_rows(&fields::HEADINGS, lines, for_fields, &format!("fields{hint}")));
    }
    blocks
}

pub fn full_layout(profile: &Profile) -> Vec<Block> {
    let mut blocks = overview(profile, None);
    blocks.extend(drift(profile, usize::MAX, Medium::Terminal));
    blocks.extend(trouble(profile, usize::MAX, Medium::Terminal));
    blocks.extend(events(profile, usize::MAX, Medium::Terminal));
    for event in &profile.events {
        let by = event.by.as_ref().map(|value| format!(", by {value}")).unwrap_or_default();
        blocks.push(Block::Heading(format!("{}{by}", event.name())));
        blocks.push(Block::Table(Table::new(
            &fields::HEADINGS,
            fields::lines(&event.fields, event.count),
        )));
    }
    blocks
}

fn overview(profile: &Profile, account: Option<&Account>) -> Vec<Block> {
    let mut names = Vec::from_iter(profile.events.iter().map(|it| (&it.kind, it.name())));
    names.sort();
    names.dedup();
    let is_estimated = profile.has_estimated_users();
    let mut tiles = vec![
        ("records", profile.records, "records"),
        ("same", names.len() as u64, "types and events"),
        ("same", profile.fields.len() as u64, "fields"),
        ("same", profile.users, if is_estimated { "users, estimated" } else { "users" }),
    ];
    let dropped = account.map_or(0, |account| account.counts.dropped);
    let rare = [("removed", dropped, "dropped"), ("rejected", profile.rejected, "rejected")];
    tiles.extend(rare.into_iter().filter(|&(_, count, _)| count > 0));
    let mut blocks = vec![Block::Tiles(tiles)];
    if profile.truncated {
        let text = "There are too many names, so the later ones are counted together as (other events), \
                    (other values) or (other fields). Narrow the input, as with --event.";
        blocks.push(Block::Warning(text.into()));
    }
    blocks
}

fn drift(profile: &Profile, limit: usize, medium: Medium) -> Vec<Block> {
    let Some(drift) = &profile.drift else { return Vec::new() };
    let headings = ["kind", "event", "field", "before", "after", "example", "place"];
    let examples = drift.iter().chain(&profile.doubtful).flat_map(|it| &it.example);
    let names = ShortNames::new(examples.map(|example| &*example.file));
    let row = |drift| drift_row(drift, &names, medium);
    let since = profile.older.as_ref().map(|Older { name, records, rejected }| match rejected {
        0 => format!(" since {name} ({})", counted(*records, "record")),
        _ => format!(
            " since {name} ({}, and {} rejected)",
            counted(*records, "record"),
            thousands(*rejected)
        ),
    });
    let mut blocks = vec![Block::Heading(format!("Drift{}", since.unwrap_or_default()))];
    if drift.is_empty() {
        blocks.push(Block::Note("none".into()));
    } else {
        blocks.extend(first_rows(&headings, drift.iter().map(row), limit, "changes"));
    }
    if !profile.doubtful.is_empty() {
        let heading = format!(
            "Too few records to tell: {}",
            counted(profile.doubtful.len() as u64, "change")
        );
        let rows = first_rows(
            &headings,
            profile.doubtful.iter().map(row),
            (limit / 3).min(1000),
            "changes",
        );
        if medium == Medium::Page {
            blocks.push(Block::Fold(heading, rows));
        } else {
            blocks.push(Block::Heading(heading));
            blocks.extend(rows);
        }
    }
    blocks
}

fn drift_row(drift: &Drift, names: &ShortNames<'_>, medium: Medium) -> Row {
    let kind = match drift.kind {
        DriftKind::Retyped => "retyped",
        DriftKind::Removed => "removed",
        DriftKind::Added => "added",
        DriftKind::Presence => "presence",
    };
    let side = |&Presence { count, of, ref types, datetimes }: &Presence| match drift.kind {
        DriftKind::Retyped if datetimes > 0 => {
            format!("{} ({} dates)", types_in_words(types), percent(datetimes, count))
        }
        DriftKind::Retyped => types_in_words(types),
        _ => format!("{} of {}", thousands(count), thousands(of)),
    };
    let example = drift.example.as_ref();
    Row::from(vec![
        Cell::Badge(kind, kind),
        Cell::Code(medium.clip(&drift.event, 40)),
        Cell::Name(if drift.path.is_empty() {
            "(whole event)".into()
        } else {
            medium.clip(&drift.path, 50)
        }),
        Cell::Text(side(&drift.before)),
        Cell::Text(side(&drift.after)),
        Cell::Code(example.map(|it| medium.clip(it.value.as_str(), 20)).unwrap_or_default()),
        Cell::Code(example.map(|it| names.of(&it.file, it.line)).unwrap_or_default()),
    ])
}

fn trouble(profile: &Profile, limit: usize, medium: Medium) -> Vec<Block> {
    if profile.trouble.is_empty() {
        return Vec::new();
    }
    let variants = profile.trouble.iter().flat_map(|trouble| &trouble.variants);
    let (names, mut rows) = (ShortNames::new(variants.map(|it| &*it.example.file)), Vec::new());
    for trouble in &profile.trouble {
        let mut problem = match trouble.kind {
            TroubleKind::MixedTypes => "mixed types",
            TroubleKind::MixedCase => "mixed case",
            TroubleKind::OnlyNull => "only null",
        };
        for variant in &trouble.variants {
            rows.push(Row::from(vec![
                Cell::Text(std::mem::take(&mut problem).into()),
                Cell::Name(medium.clip(&variant.path, 50)),
                Cell::Badge(variant.kind.name(), variant.kind.name()),
                Cell::count(variant.count),
                Cell::Code(first_few(&variant.events, if medium == Medium::Page { 10 } else { 2 })),
                Cell::Code(first_few(&variant.by, if medium == Medium::Page { 50 } else { 5 })),
                Cell::Code(medium.clip(variant.example.value.as_str(), 20)),
                Cell::Code(names.of(&variant.example.file, variant.example.line)),
            ]));
        }
    }
    let headings = ["problem", "field", "type", "records", "events", "by", "example", "place"];
    let mut blocks = vec![Block::Heading("Trouble".into())];
    blocks.extend(first_rows(&headings, rows.into_iter(), limit, "rows"));
    blocks
}

fn first_few(values: &[Counted<impl ToString>], len: usize) -> String {
    let mut names =
        Vec::from_iter(values.iter().take(len).map(|it| clipped(&it.value.to_string(), 24)));
    names.extend((values.len() > len).then(|| format!("+{}", values.len() - len)));
    names.join(", ")
}

const EVENT_HEADINGS: [&str; 8] = ["event", "by", "type", "", "records", "users", "first", "last"];

fn events(profile: &Profile, limit: usize, medium: Medium) -> Vec<Block> {
    let rows = profile.events.iter().map(|event| Row::from(event_cells(profile, event, medium)));
    let mut blocks = vec![events_heading(profile)];
    blocks.extend(first_rows(&EVENT_HEADINGS, rows, limit, "rows"));
    blocks
}

fn events_heading(profile: &Profile) -> Block {
    let by = profile.by.as_ref().map(|path| format!(" by {path}")).unwrap_or_default();
    Block::Heading(format!("Events{by}, with times in {}", profile.timezone))
}

fn event_cells(profile: &Profile, event: &Event, medium: Medium) -> Vec<Cell> {
    let zone = TimeZone::get(&profile.timezone).unwrap_or(TimeZone::UTC);
    let time = |time: Option<i64>| {
        let time = time.and_then(|it| Timestamp::from_millisecond(it).ok());
        Cell::Text(
            time.map(|it| zone.to_datetime(it).strftime("%F %T").to_string()).unwrap_or_default(),
        )
    };
    let users = event.fields.iter().find(|field| field.path == "distinct_id");
    let kind = event.kind.as_deref().filter(|&kind| kind != event.name());
    vec![
        Cell::Name(medium.clip(event.name(), 40)),
        Cell::Code(event.by.as_ref().map(|it| medium.clip(it.as_str(), 30)).unwrap_or_default()),
        Cell::Code(clipped(kind.unwrap_or_default(), 20)),
        Cell::Bar(vec![("records", event.count)], profile.events[0].count),
        Cell::count(event.count),
        Cell::Figure(users.map(fields::distinct).unwrap_or_default()),
        time(event.first),
        time(event.last),
    ]
}

fn timeline(timeline: &Timeline, zone: &str) -> Vec<Block> {
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute"), (1, "second")];
    let (len, unit) =
        units.into_iter().find(|(len, _)| timeline.seconds >= *len).unwrap_or(units[3]);
    let span = counted((timeline.seconds / len) as u64, unit);
    let chart = Chart {
        caption: format!("Each column is {span}, in {zone}"),
        columns: timeline.edges.iter().cloned().zip(timeline.counts.iter().copied()).collect(),
        end: timeline.edges.last().cloned().unwrap_or_default(),
    };
    let mut blocks = vec![Block::Heading("Records over time".into()), Block::Chart(chart)];
    if timeline.outside > 0 {
        let all = timeline.outside + timeline.counts.iter().sum::<u64>();
        let (records, share) =
            (counted(timeline.outside, "record"), percent(timeline.outside, all));
        blocks.push(Block::Note(format!(
            "It leaves out {records} ({share}) whose time is far from the rest."
        )));
    }
    blocks
}

/// The events, each of which opens on its fields, and then the fields of all.
fn for_page(profile: &Profile) -> Vec<Block> {
    let types = [Type::Number, Type::String, Type::Boolean, Type::Array, Type::Object, Type::Null];
    let key = || Block::Key(types.map(Type::name).to_vec());
    let (mut room, mut listed) = (PAGE_FOLDS, 0);
    let all = fields::folds(&profile.fields, profile.records, &mut room);
    let events = profile.events.iter().map(|event| {
        listed += event.fields.len();
        let details = if listed <= PAGE_FIELDS {
            vec![key(), Block::Table(fields::folds(&event.fields, event.count, &mut room))]
        } else {
            vec![Block::Note(
                "The page has no room for its fields. Profile it with --event, or as JSON.".into(),
            )]
        };
        Row { details, ..Row::from(event_cells(profile, event, Medium::Page)) }
    });
    vec![
        events_heading(profile),
        Block::Note(
            "Open an event for its fields, and a field for its values. ~ marks an estimate.".into(),
        ),
        Block::Table(Table::new(&EVENT_HEADINGS, events)),
        Block::Heading("Fields of all records".into()),
        key(),
        Block::Table(all),
    ]
}
