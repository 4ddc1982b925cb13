//! Findings as people see them.

use super::{Example, Finding, Findings, Records};
use crate::Account;
use crate::document::{Block, Cell, Medium, Row, Table, first_rows};
use crate::text::{clipped, counted, readable, thousands};

pub fn layout(all: &Findings, account: Option<&Account>, medium: Medium) -> Vec<Block> {
    let mut blocks = Vec::new();
    if all.unchecked > 0 {
        let records = counted(all.unchecked, "record");
        blocks.push(Block::Warning(format!(
            "The chain rejected {records}, which could not be checked."
        )));
    }
    blocks.push(tiles(all, account));
    if all.findings.is_empty() {
        let no = if medium == Medium::Terminal { "no" } else { "No" };
        let rest = if all.unchecked > 0 { " in the rest" } else { "" };
        blocks.push(Block::Note(format!("{no} findings{rest}")));
    }
    for findings in all.findings.chunk_by(|a, b| a.rule == b.rule) {
        let rule = findings[0].rule;
        blocks.push(Block::Heading(format!("{}: {}", rule.effect().name(), rule.code())));
        blocks.push(Block::Note(rule.cure(&all.limits)));
        let lines = findings.iter().map(|finding| line(finding, medium));
        match medium {
            Medium::Terminal => blocks.push(Block::Table(Table::new(&[], lines))),
            Medium::Markdown => {
                let headings = ["records", "event", "field", "example", "place", "against"];
                blocks.extend(first_rows(&headings, lines, 20, "fields"));
            }
            Medium::Page => {
                let rows = findings.iter().map(|finding| fold(finding, findings.len() <= 3));
                blocks
                    .push(Block::Table(Table::new(&["effect", "field", "event", "records"], rows)));
            }
        }
    }
    blocks
}

fn tiles(all: &Findings, account: Option<&Account>) -> Block {
    let Records { checked, rejected, damaged, clashes, schema, off_plan } = all.records;
    let mut tiles = vec![
        ("same", checked, "checked"),
        ("reject", rejected, "would be refused"),
        ("cut", damaged, "would lose data"),
    ];
    let rare = [
        ("reject", clashes, "clash with earlier records"),
        ("plan", off_plan, "depart from the plan"),
        ("rejected", all.unchecked, "rejected by the chain"),
        ("same", account.map_or(0, |account| account.counts.dropped), "dropped by the chain"),
        ("same", schema, "not judged"),
    ];
    tiles.extend(rare.into_iter().filter(|&(_, count, _)| count > 0));
    Block::Tiles(tiles)
}

fn line(finding: &Finding, medium: Medium) -> Row {
    let example = finding.examples.first();
    // All the tables on a terminal start alike.
    let width = if medium == Medium::Terminal { 9 } else { 0 };
    Row::from(vec![
        Cell::Figure(format!("{:>width$}", thousands(finding.count))),
        Cell::Code(clipped(finding.event.as_deref().unwrap_or_default(), 40)),
        Cell::Name(clipped(field(finding), 60)),
        Cell::Code(example.map(|example| clipped(&value(example), 48)).unwrap_or_default()),
        Cell::Code(example.map(|example| example.place.to_string()).unwrap_or_default()),
        Cell::Code(finding.detail.as_ref().map(|it| format!("({it})")).unwrap_or_default()),
    ])
}

fn fold(finding: &Finding, is_open: bool) -> Row {
    let effect = finding.rule.effect().name();
    let examples = finding.examples.iter().map(|example| {
        Row::from(vec![
            Cell::Name(example.place.to_string()),
            Cell::Code(clipped(&value(example), 1000)),
        ])
    });
    let mut details = Vec::from_iter(finding.detail.clone().map(Block::Note));
    details.push(Block::Table(Table::new(&["place", "value"], examples)));
    let cells = vec![
        Cell::Badge(effect, effect),
        Cell::Name(clipped(field(finding), 300)),
        Cell::Code(clipped(finding.event.as_deref().unwrap_or_default(), 300)),
        Cell::count(finding.count),
    ];
    Row { cells, details, is_main: is_open, shares: Vec::new() }
}

fn field(finding: &Finding) -> &str {
    if finding.path.is_empty() { "(whole line)" } else { &finding.path }
}

fn value(example: &Example) -> String {
    example.value.as_ref().map_or("(absent)".to_owned(), |json| readable(json.value()).into_owned())
}
