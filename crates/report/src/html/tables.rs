//! Draws tables. One whose rows open is a list of `details`, which a keyboard works with no script.

use std::collections::{BTreeMap, BTreeSet};

use super::{column, data, draw_all, escape, shown};
use crate::document::{Cell, Row, Table};
use crate::text::thousands;

pub fn draw(table: &Table) -> String {
    if table.rows.iter().all(|row| row.details.is_empty() && row.shares.is_empty()) {
        draw_plain(table)
    } else {
        draw_folded(table)
    }
}

pub fn draw_with_filters(table: &Table) -> String {
    let mut filters = BTreeMap::<_, BTreeSet<_>>::new();
    let tags = table.rows.iter().flat_map(|row| &row.shares).flat_map(|(tags, _)| tags);
    for (name, value) in tags.filter(|(_, value)| !value.is_empty()) {
        filters.entry(name).or_default().insert(value);
    }
    let selects = filters.into_iter().map(|(name, values)| {
        let option = |it: &String| format!("<option value=\"{}\">{}</option>", escape(it), shown(it));
        format!(
            "<label>{name} <select name=\"{name}\"><option value=\"\">all</option>{}</select></label>",
            String::from_iter(values.into_iter().map(option))
        )
    });
    format!(
        "<form id=\"filters\">{}</form><p id=\"filtered\" role=\"status\"></p>{}",
        String::from_iter(selects),
        draw(table)
    )
}

fn draw_plain(table: &Table) -> String {
    let columns = columns(table);
    let mut out = String::from("<table><thead><tr>");
    for Column { role, heading, .. } in &columns {
        out += &format!("<th scope=\"col\" class=\"{role}\">{heading}</th>");
    }
    out += "</tr></thead><tbody>";
    for row in &table.rows {
        out += if row.is_main { "<tr class=\"main\">" } else { "<tr>" };
        out.extend(columns.iter().map(|column| draw_cell("td", column, row)));
        out += "</tr>\n";
    }
    out + "</tbody></table>"
}

fn draw_folded(table: &Table) -> String {
    let columns = columns(table);
    let headings =
        columns.iter().map(|it| format!("<span class=\"{}\">{}</span>", it.role, it.heading));
    let mut out =
        format!("<div class=\"rows\"><div class=\"head\">{}</div>", String::from_iter(headings));
    for row in &table.rows {
        let cells = String::from_iter(columns.iter().map(|column| draw_cell("span", column, row)));
        let shares = match &row.shares[..] {
            [] => String::new(),
            shares => format!(" data-shares=\"{}\"", data(shares)),
        };
        out += &match &row.details[..] {
            [] => format!("<div class=\"line\"{shares}>{cells}</div>\n"),
            details => format!(
                "<details{shares}{}><summary class=\"line\">{cells}</summary><div class=\"inside\">{}</div></details>\n",
                if row.is_main { " open" } else { "" },
                draw_all(details)
            ),
        };
    }
    out + "</div>"
}

struct Column {
    index: usize,
    heading: &'static str,
    /// The class that sets its width and its alignment.
    role: &'static str,
}

fn columns(table: &Table) -> Vec<Column> {
    let column = |index| Column { index, heading: table.headings[index], role: role(table, index) };
    table.used_columns().into_iter().map(column).collect()
}

fn role(table: &Table, column: usize) -> &'static str {
    match table.rows.iter().map(|row| &row.cells[column]).find(|cell| !cell.is_empty()) {
        Some(Cell::Name(_)) => "name",
        Some(Cell::Figure(_)) => "figure",
        Some(Cell::Badge(..)) => "tag",
        Some(Cell::Bar(..) | Cell::Sparkline(_)) => "picture",
        Some(Cell::Marked(..)) => "value",
        _ => "words",
    }
}

/// On a narrow screen a cell shows its own label.
fn draw_cell(element: &str, &Column { index, heading, role }: &Column, row: &Row) -> String {
    let content = match &row.cells[index] {
        cell if cell.is_empty() => String::new(),
        Cell::Text(text) | Cell::Figure(text) => shown(text),
        Cell::Code(text) | Cell::Name(text) => format!("<code>{}</code>", shown(text)),
        Cell::Badge(tone, text) => format!("<span class=\"badge {tone}\">{text}</span>"),
        Cell::Bar(parts, whole) => draw_bar(parts, *whole),
        Cell::Sparkline(counts) => {
            let highest = counts.iter().copied().max().unwrap_or(0);
            let bars =
                counts.iter().map(|&count| format!("<span>{}</span>", column(count, highest)));
            format!("<span class=\"chart\" aria-hidden=\"true\">{}</span>", String::from_iter(bars))
        }
        Cell::Marked(tone, parts) => {
            let [head, middle, tail] = parts.each_ref().map(|part| shown(part));
            let mark = if *tone == "removed" { "del" } else { "ins" };
            format!("<code>{head}<{mark}>{middle}</{mark}>{tail}</code>")
        }
    };
    format!("<{element} class=\"{role}\" data-label=\"{heading}\">{content}</{element}>")
}

fn draw_bar(parts: &[(&str, u64)], whole: u64) -> String {
    let parts = || parts.iter().filter(|&&(_, count)| count > 0);
    let pieces = parts().map(|&(tone, count)| {
        format!(
            "<i class=\"{tone}\" style=\"width:{:.1}%\"></i>",
            100.0 * count as f64 / whole as f64
        )
    });
    let label =
        Vec::from_iter(parts().map(|&(tone, count)| format!("{} {tone}", thousands(count))));
    format!(
        "<span class=\"bar\" role=\"img\" aria-label=\"{label}\" title=\"{label}\" data-whole=\"{whole}\">{}</span>",
        String::from_iter(pieces),
        label = label.join(", ")
    )
}
