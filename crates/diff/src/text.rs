//! The report as a table, and differences as a list.

use std::path::Path;

use sareplay_core::{ChangeKind, Difference, Json, Origin};
use sareplay_report::terminal::{clipped, printable, readable, table, thousands};

use crate::{Example, Group, Report};

const VALUE_WIDTH: usize = 28;

impl Report {
    /// The report for people: one line for each group, with its first example.
    pub fn to_text(&self) -> String {
        if self.groups.is_empty() {
            let rejects = if self.records.rejected > 0 { ", apart from the rejects" } else { "" };
            return format!("no differences{rejects}\n");
        }
        let stage =
            if self.groups.iter().any(|group| group.stage.is_some()) { "stage" } else { "" };
        let mut rows = vec![["", "records", "field", stage, "example", ""].map(String::from)];
        rows.extend(self.groups.iter().map(|group| self.row(group)));
        table(&rows, &[1])
    }

    fn row(&self, group: &Group) -> [String; 6] {
        let example = group.examples.first();
        let is_whole = group.path.is_empty();
        [
            sign(group.kind).to_owned(),
            thousands(group.count),
            if is_whole { "(whole record)".to_owned() } else { clipped(&group.path, 60) },
            stage_label(group.stage.clone(), group.is_old_stage),
            example.filter(|_| !is_whole).map(values).unwrap_or_default(),
            example
                .map(|at| format!("{}:{}", self.short_name(&at.place.file), at.place.line))
                .unwrap_or_default(),
        ]
    }

    /// The file's name alone, unless another file in the report has that name too.
    fn short_name<'a>(&self, file: &'a str) -> &'a str {
        fn name(file: &str) -> &str {
            Path::new(file).file_name().and_then(|name| name.to_str()).unwrap_or(file)
        }
        let mut others = self
            .groups
            .iter()
            .flat_map(|group| &group.examples)
            .flat_map(|it| [Some(&it.place), it.new_place.as_ref()])
            .flatten();
        let is_ambiguous =
            others.any(|other| other.file != file && other.file.ends_with(name(file)));
        if is_ambiguous { file } else { name(file) }
    }
}

pub fn stage_label(name: Option<String>, is_old: bool) -> String {
    name.unwrap_or_default() + if is_old { " (old)" } else { "" }
}

/// Adds one difference to the record-by-record view, under a heading if it has `origins`.
pub fn list(
    origins: Option<(Origin<'_>, Option<Origin<'_>>)>,
    difference: Difference<'_>,
    stage: &str,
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
    let parts = [sign(difference.kind()), difference.path, &values.join(" -> "), stage];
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

fn values(example: &Example) -> String {
    let show = |json: &Option<Json>| json.as_ref().map(|json| readable(json.value()));
    match (show(&example.before), show(&example.after)) {
        (Some(before), Some(after)) => {
            let (before, after) = from_difference(&before, &after);
            format!("{} -> {}", clipped(&before, VALUE_WIDTH), clipped(&after, VALUE_WIDTH))
        }
        (before, after) => clipped(&before.or(after).unwrap_or_default(), 2 * VALUE_WIDTH),
    }
}

/// Leaves out a shared start that is so long that it would hide where two values differ.
fn from_difference(before: &str, after: &str) -> (String, String) {
    let shared = before.chars().zip(after.chars()).take_while(|(a, b)| a == b).count();
    let is_clipped = |text: &str| clipped(text, VALUE_WIDTH) != text;
    let skip = if is_clipped(before) || is_clipped(after) { shared.saturating_sub(6) } else { 0 };
    let rest = |text: &str| match skip {
        ..4 => text.to_owned(),
        _ => ['…'].into_iter().chain(text.chars().skip(skip)).collect(),
    };
    (rest(before), rest(after))
}
