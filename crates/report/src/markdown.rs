//! Draws blocks as GitHub's Markdown, in which text from a log can be no markup, link or mention.

use crate::document::{Block, Cell, Table};
use crate::text::{printable, thousands};

/// GitHub takes 65,536 characters in a comment.
const MAX_LEN: usize = 60_000;

pub fn draw(title: &str, blocks: &[Block]) -> String {
    let mut out = format!("### {}\n", prose(title));
    for block in blocks {
        let text = match block {
            Block::Heading(text) => format!("#### {}\n", prose(text)),
            Block::Note(text) => prose(text) + "\n",
            Block::Warning(text) => format!("> **Warning:** {}\n", prose(text)),
            Block::Tiles(tiles) => {
                let tile = |&(_, count, what)| format!("**{}** {what}", thousands(count));
                Vec::from_iter(tiles.iter().map(tile)).join(" · ") + "\n"
            }
            Block::Table(table) | Block::Filtered(table) => draw_table(table),
            _ => continue,
        };
        if out.len() + text.len() > MAX_LEN {
            return out
                + "\nThe rest is too long for a comment. A page or a JSON report has it all.\n";
        }
        out = out + "\n" + &text;
    }
    out
}

fn draw_table(table: &Table) -> String {
    let mut columns = table.used_columns();
    columns.retain(|&at| table.has_text(at));
    let line = |cell: &dyn Fn(usize) -> String| {
        format!("| {} |\n", Vec::from_iter(columns.iter().map(|&at| cell(at))).join(" | "))
    };
    let mut out = line(&|at| table.headings[at].to_owned());
    out += &line(&|at| if table.is_numeric(at) { "--:" } else { "---" }.to_owned());
    for row in &table.rows {
        out += &line(&|at| match &row.cells[at] {
            Cell::Code(text) | Cell::Name(text) => in_cell(&code(text)),
            other => in_cell(&prose(&other.text())),
        });
    }
    out
}

/// Our own words stay as they are, and any word that might mean something becomes code.
fn prose(text: &str) -> String {
    let is_plain = |word: &str| {
        let bare = word.trim_end_matches([':', ',', '.', ';']);
        let is_harmless = |it: char| it.is_alphanumeric() || ",.'%()-→…".contains(it);
        bare.chars().all(is_harmless) && !bare.to_lowercase().contains("www.")
    };
    let text = printable(text);
    let words = text.split(' ').map(|word| match word {
        _ if is_plain(word) => word.to_owned(),
        _ => code(word.strip_prefix('`').and_then(|it| it.strip_suffix('`')).unwrap_or(word)),
    });
    Vec::from_iter(words).join(" ")
}

/// A code span, whose fence is longer than any run of backticks in `text`.
fn code(text: &str) -> String {
    if text.is_empty() {
        return String::new();
    }
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest + 1);
    let pad = if text.starts_with(['`', ' ']) || text.ends_with(['`', ' ']) { " " } else { "" };
    format!("{fence}{pad}{}{pad}{fence}", printable(text))
}

/// Parsers disagree on whether a bar after two backslashes ends a cell, so none is left there.
fn in_cell(markdown: &str) -> String {
    markdown.replace("\\|", "\\\\u{7c}").replace('|', "\\|")
}

#[test]
fn text_from_a_log_stays_text() {
    let cases = [
        ("plain, and 苹果.", "plain, and 苹果."),
        ("ask @team <b>x</b> [a](b) #1", "ask `@team` `<b>x</b>` `[a](b)` `#1`"),
        ("www.shop.example http://x :smile:", "`www.shop.example` `http://x` `:smile:`"),
        ("a`b `` \n\u{202E}", "``a`b``  `\\n\\u{202e}`"),
    ];
    for (text, markdown) in cases {
        assert_eq!(prose(text), markdown);
    }
    assert_eq!(in_cell(&code("`a|b\\|c")), "`` `a\\|b\\\\u{7c}c ``");
}
