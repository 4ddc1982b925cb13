//! Changes as people see them.

use sareplay_core::{ChangeKind, Difference, Json, Origin};

use super::side_by_side::{side_by_side, with_visible_spaces};
use super::{Changes, Example, Group, Records, Share, Sides, StageShare};
use crate::Account;
use crate::document::{Block, Cell, Medium, Row, Table, Tag, Tone, first_rows};
use crate::examples::ShortNames;
use crate::text::{clipped, counted, end_of, parted, printable, readable};

const VALUE_WIDTH: usize = 28;
/// How many examples a page has in all, unless there are more groups than that.
const PAGE_EXAMPLES: usize = 1500;

pub fn layout(changes: &Changes, account: Option<&Account>, medium: Medium) -> Vec<Block> {
    let mut blocks = Vec::new();
    if medium != Medium::Terminal {
        blocks.extend(balance(changes, account));
    }
    if changes.groups.is_empty() {
        let rejects = match (changes.records.rejected, changes.sides) {
            (0, _) => String::new(),
            (count, Sides::Chains) => format!("; both chains reject {}", counted(count, "record")),
            _ => ", apart from the rejects".to_owned(),
        };
        let no = if medium == Medium::Terminal { "no" } else { "No" };
        blocks.push(Block::Note(format!("{no} differences{rejects}")));
    } else if medium == Medium::Terminal {
        let headings = ["", "records", "field", "stage", "example", ""];
        blocks.push(Block::Table(Table::new(&headings, lines(changes, medium))));
    } else {
        blocks.extend(by_stage(&changes.by_stage));
        blocks.push(Block::Heading("Changes by field".into()));
        if medium == Medium::Page {
            blocks.push(Block::Filtered(folds(changes)));
        } else {
            let headings = ["kind", "records", "field", "stage", "example", "place"];
            blocks.extend(first_rows(&headings, lines(changes, medium), 50, "groups"));
        }
    }
    if !changes.noise.is_empty() {
        let note = "Two runs of the old chain differ in these, so only their presence and types are compared.";
        blocks.extend([Block::Heading("Noise".into()), Block::Note(note.into())]);
        let rows = changes.noise.iter().map(|path| Row::from(vec![Cell::Name(clipped(path, 100))]));
        blocks.extend(first_rows(&["field"], rows, 50, "fields"));
    }
    blocks
}

fn balance(changes: &Changes, account: Option<&Account>) -> Vec<Block> {
    let Records { same, changed, added, removed, rejected } = changes.records;
    let mut tiles = vec![
        ("same", same, "same"),
        ("changed", changed, "changed"),
        ("added", added, "added"),
        ("removed", removed, "removed"),
    ];
    let (run, compared) = match (account, changes.sides) {
        (Some(account), Sides::Input) => (account, ["The run", "Output against input"]),
        (Some(account), Sides::Chains) => (account, ["The new chain", "New against old"]),
        (None, _) | (_, Sides::Logs) => {
            tiles.push(("rejected", rejected, "rejected"));
            return vec![Block::Tiles(tiles)];
        }
    };
    let [first, second] = compared.map(|text| Block::Heading(text.into()));
    vec![first, run.tiles(), second, Block::Tiles(tiles)]
}

fn by_stage(shares: &[StageShare]) -> Vec<Block> {
    let Some(most) = shares.iter().map(|share| share.records).max() else { return Vec::new() };
    let rows = shares.iter().map(|&StageShare { ref stage, is_old, records }| {
        let bar = Cell::Bar(vec![("records", records)], most);
        Row::from(vec![Cell::Name(stage_label(Some(stage), is_old)), bar, Cell::count(records)])
    });
    let mut blocks = vec![Block::Heading("Changes by stage".into())];
    blocks.extend(first_rows(&["stage", "", "records"], rows, 50, "stages"));
    blocks
}

/// One line for each group, with its first example.
fn lines(changes: &Changes, medium: Medium) -> impl ExactSizeIterator<Item = Row> {
    let examples = changes.groups.iter().flat_map(|group| &group.examples);
    let places = examples.flat_map(|it| it.new_place.iter().chain([&it.place]));
    let names = ShortNames::new(places.map(|place| &*place.file));
    changes.groups.iter().map(move |group| {
        let example = group.examples.first();
        let has_values = !group.path.is_empty() || group.kind == ChangeKind::Changed;
        let kind = if medium == Medium::Terminal { sign(group.kind) } else { tone(group.kind) };
        Row::from(vec![
            Cell::Badge(tone(group.kind), kind),
            Cell::count(group.count),
            Cell::Name(clipped(group.field(), 60)),
            Cell::Code(group.stage_label()),
            Cell::Code(example.filter(|_| has_values).map(values).unwrap_or_default()),
            Cell::Code(
                example.map(|it| names.of(&it.place.file, it.place.line)).unwrap_or_default(),
            ),
        ])
    })
}

/// One row for each group, which opens on its examples.
fn folds(changes: &Changes) -> Table {
    let most = changes.groups.iter().map(|group| group.count).max().unwrap_or(0);
    let first_field = changes.groups.iter().position(|group| !group.path.is_empty()).unwrap_or(0);
    let room = (PAGE_EXAMPLES / changes.groups.len()).max(1);
    let rows = changes.groups.iter().enumerate().map(|(index, group)| {
        // One of each event comes before a second of any.
        let examples = (0..3).flat_map(|round| {
            group.events.iter().filter_map(move |share| Some((share, share.examples.get(round)?)))
        });
        let details = examples.take(room).map(|(share, example)| {
            Block::Tagged(tags(group, share), side_by_side(changes, group, example))
        });
        Row {
            cells: vec![
                Cell::Badge(tone(group.kind), tone(group.kind)),
                Cell::Name(clipped(group.field(), 300)),
                Cell::Code(group.stage_label()),
                Cell::Bar(vec![(tone(group.kind), group.count)], most),
                Cell::count(group.count),
            ],
            details: details.collect(),
            is_main: index == first_field,
            shares: group.events.iter().map(|share| (tags(group, share), share.count)).collect(),
        }
    });
    Table::new(&["kind", "field", "stage", "", "records"], rows)
}

fn tags(group: &Group, share: &Share) -> Vec<Tag> {
    let mut tags = vec![("stage", group.stage_label()), ("kind", tone(group.kind).to_owned())];
    tags.extend(share.renamed.iter().chain([&share.event]).map(|name| ("event", name.clone())));
    tags
}

impl Group {
    fn field(&self) -> &str {
        if self.path.is_empty() { "(whole record)" } else { &self.path }
    }

    pub(super) fn stage_label(&self) -> String {
        stage_label(self.stage.as_deref(), self.is_old_stage)
    }
}

pub(super) fn stage_label(name: Option<&str>, is_old: bool) -> String {
    format!("{}{}", name.unwrap_or_default(), if is_old { " (old)" } else { "" })
}

/// Adds one difference to the record-by-record view, under a heading if it has `origins`. The
/// `stage` is its name, and whether it is an old chain's.
pub fn list(
    origins: Option<(Origin<'_>, Option<Origin<'_>>)>,
    difference: Difference<'_>,
    (stage, is_old): (Option<&str>, bool),
    out: &mut String,
) {
    let mut line = |text: String| *out += &(printable(&text) + "\n");
    match origins {
        Some((old, Some(new))) => line(format!("{old} -> {new}")),
        Some((only, None)) => line(only.to_string()),
        None => {}
    }
    let values =
        Vec::from_iter([difference.before, difference.after].into_iter().flatten().map(readable));
    let stage = stage_label(stage, is_old);
    let parts = [sign(difference.kind()), difference.path, &values.join(" -> "), &stage];
    line(String::from_iter(
        parts.iter().filter(|part| !part.is_empty()).flat_map(|part| ["  ", part]),
    ));
}

fn sign(kind: ChangeKind) -> &'static str {
    match kind {
        ChangeKind::Added => "+",
        ChangeKind::Changed | ChangeKind::Retyped => "~",
        ChangeKind::Removed => "-",
    }
}

fn tone(kind: ChangeKind) -> Tone {
    match kind {
        ChangeKind::Added => "added",
        ChangeKind::Changed => "changed",
        ChangeKind::Retyped => "retyped",
        ChangeKind::Removed => "removed",
    }
}

fn values(example: &Example) -> String {
    let show = |json: &Option<Json>| json.as_ref().map(|json| readable(json.value()).into_owned());
    let (before, after) = match (show(&example.before), show(&example.after)) {
        (Some(before), Some(after)) => (before, after),
        (before, after) => return clipped(&before.or(after).unwrap_or_default(), 2 * VALUE_WIDTH),
    };
    let is_clipped = [&before, &after].iter().any(|text| clipped(text, VALUE_WIDTH) != **text);
    let [before, after] = parted(&before, &after).map(|[head, middle, tail]| {
        // A long start that they share would hide where they differ.
        let is_long = is_clipped && head.chars().count() >= 10;
        let head = if is_long { end_of(head, 6) } else { head.to_owned() };
        clipped(&[&*head, &with_visible_spaces(middle), tail].concat(), VALUE_WIDTH)
    });
    format!("{before} -> {after}")
}
