//! One example of a change, as the two records field by field.

use std::collections::BTreeMap;

use sareplay_core::{ChangeKind, Json, Value, for_each_leaf, path};

use super::layout::stage_label;
use super::{Changes, Example, Group};
use crate::document::{Block, Cell, Row, Table};
use crate::text::{clipped, counted, end_of, parted, readable};

/// How much is shown on each side of where two long values differ.
const CONTEXT: usize = 60;
const MAX_WIDTH: usize = 1000;

/// The field of the `group` comes first, and the fields that are the same are folded away.
pub fn side_by_side(changes: &Changes, group: &Group, example: &Example) -> Vec<Block> {
    let (mut differing, mut same) = (Vec::new(), Vec::new());
    for (field, [before, after]) in fields(group, example) {
        let is_noise =
            changes.noise.contains(&field) && before.map(Value::kind) == after.map(Value::kind);
        if changes.ignored.matches(&field) || is_noise {
            continue;
        }
        let name = Cell::Name(clipped(&field, 300));
        if let Some(value) = before.filter(|_| before == after && field != group.path) {
            same.push(Row::from(vec![name, Cell::Code(clipped(&readable(value), 300))]));
            continue;
        }
        let is_own = group.path.is_empty() || path::is_within(&field, &group.path);
        let blamed = example.blame.iter().find(|it| path::is_within(&field, &it.path));
        let stage = match blamed {
            _ if is_own => group.stage_label(),
            Some(blamed) => stage_label(Some(&blamed.stage), blamed.is_old),
            None => String::new(),
        };
        let [before, after] = marked([before, after]);
        let cells = vec![name, before, after, Cell::Code(stage)];
        differing.push(Row { cells, is_main: is_own && !group.path.is_empty(), ..Row::default() });
    }
    differing.sort_by_key(|row| !row.is_main);

    let places = [&example.place].into_iter().chain(&example.new_place).map(ToString::to_string);
    let mut blocks = vec![
        Block::Note(Vec::from_iter(places).join(" → ")),
        Block::Table(Table::new(&["field", "before", "after", "stage"], differing)),
    ];
    if !same.is_empty() {
        let label = counted(same.len() as u64, "unchanged field");
        blocks.push(Block::Fold(label, vec![Block::Table(Table::new(&["field", "value"], same))]));
    }
    blocks
}

/// Both values of each field in the two records or, if those were not kept, in the group's own.
fn fields<'a>(group: &Group, example: &'a Example) -> BTreeMap<String, [Option<Value<'a>>; 2]> {
    let (root, sides) = match [&example.old_record, &example.new_record] {
        records @ [Some(_), Some(_)] => ("", records),
        _ => (&*group.path, [&example.before, &example.after]),
    };
    let mut fields = BTreeMap::<_, [_; 2]>::new();
    for (side, value) in sides.into_iter().enumerate() {
        if let Some(value) = value.as_ref().map(Json::value) {
            for_each_leaf(value, &mut root.to_owned(), &mut |path, leaf| {
                fields.entry(path.to_owned()).or_default()[side] = Some(leaf)
            });
        }
    }
    // An empty object that has gained or lost its fields has not itself come or gone.
    if group.kind != ChangeKind::Retyped {
        fields.retain(|path, values| {
            let is_empty = values.iter().flatten().all(|value| value.json() == "{}");
            let is_in_both =
                || sides.iter().flat_map(|it| it.as_ref()?.value().get(path)).count() == 2;
            !(is_empty && values.contains(&None) && root.is_empty() && is_in_both())
        });
    }
    fields
}

fn marked(values: [Option<Value<'_>>; 2]) -> [Cell; 2] {
    let [before, after] = values.map(|value| value.map(readable).unwrap_or_default());
    let [before, after] = parted(&before, &after).map(|[head, middle, tail]| {
        [
            end_of(head, CONTEXT),
            clipped(&with_visible_spaces(middle), MAX_WIDTH),
            clipped(tail, CONTEXT),
        ]
    });
    [Cell::Marked("removed", before), Cell::Marked("added", after)]
}

/// The part in which two values differ. If that is nothing but spaces, they are drawn.
pub fn with_visible_spaces(middle: &str) -> String {
    if middle.bytes().all(|byte| byte == b' ') {
        "␣".repeat(middle.len())
    } else {
        middle.to_owned()
    }
}
