//! Draws blocks as one page that needs no other file. Text from logs is only ever data in it.

mod tables;

use std::fmt::Write;
use std::io;

use crate::document::{Block, Chart, Tag};
use crate::text::{printable, thousands};

pub(crate) fn draw(title: &str, blocks: &[Block], out: &mut dyn io::Write) -> io::Result<()> {
    let head = format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" \
         content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n\
         <title>{title} · sareplay</title>\n<style>\n{}</style>\n<main>\n<h1>{title}</h1>\n",
        include_str!("style.css"),
        title = shown(title),
    );
    out.write_all(head.as_bytes())?;
    blocks.iter().try_for_each(|block| writeln!(out, "{}", draw_block(block)))?;
    write!(out, "</main>\n<script>\n{}</script>\n</html>\n", include_str!("filters.js"))
}

fn draw_all(blocks: &[Block]) -> String {
    blocks.iter().map(|block| draw_block(block) + "\n").collect()
}

fn draw_block(block: &Block) -> String {
    match block {
        Block::Heading(text) => format!("<h2>{}</h2>", shown(text)),
        Block::Note(text) => format!("<p class=\"note\">{}</p>", shown(text)),
        Block::Warning(text) => format!("<p class=\"warning\">{}</p>", shown(text)),
        Block::Tiles(tiles) => {
            let tiles = tiles.iter().map(|&(tone, count, what)| {
                let tone = if count == 0 { "same" } else { tone };
                format!("<li class=\"{tone}\"><b>{}</b> {what}</li>", thousands(count))
            });
            format!("<ul class=\"tiles\">{}</ul>", String::from_iter(tiles))
        }
        Block::Key(tones) => {
            let entries = tones.iter().map(|tone| format!("<li class=\"{tone}\">{tone}</li>"));
            format!("<ul class=\"key\" aria-label=\"Key\">{}</ul>", String::from_iter(entries))
        }
        Block::Table(table) => tables::draw(table),
        Block::Filtered(table) => tables::draw_with_filters(table),
        Block::Chart(chart) => draw_chart(chart),
        Block::Fold(label, blocks) => format!(
            "<details class=\"fold\"><summary>{}</summary>{}</details>",
            shown(label),
            draw_all(blocks)
        ),
        Block::Tagged(tags, blocks) => {
            format!("<div data-tags=\"{}\">{}</div>", data::<[Tag]>(tags), draw_all(blocks))
        }
    }
}

fn draw_chart(Chart { caption, columns, end }: &Chart) -> String {
    let highest = columns.iter().map(|&(_, count)| count).max().unwrap_or(0);
    let (start, mut bars) = (columns.first().map_or("", |(start, _)| start), String::new());
    for (label, count) in columns {
        let title = format!("{}: {}", shown(label), thousands(*count));
        bars += &format!("<span title=\"{title}\">{}</span>", column(*count, highest));
    }
    let caption = format!("{} (the highest is {})", shown(caption), thousands(highest));
    format!(
        "<figure><figcaption>{caption}</figcaption>\
         <div class=\"chart\" role=\"img\" aria-label=\"{caption}\">{bars}</div>\
         <div class=\"axis\"><span>{}</span> <span>{}</span></div></figure>",
        shown(start),
        shown(end)
    )
}

/// One column of a chart.
fn column(count: u64, highest: u64) -> String {
    match count {
        0 => String::new(),
        _ => format!("<i style=\"height:{:.1}%\"></i>", 100.0 * count as f64 / highest as f64),
    }
}

/// `value` as JSON, for a quoted attribute.
fn data<T: serde::Serialize + ?Sized>(value: &T) -> String {
    escape(&serde_json::to_string(value).expect("it is JSON"))
}

/// `text` as markup in which every character can be seen.
fn shown(text: &str) -> String {
    escape(&printable(text))
}

/// `text` for the content or a quoted attribute of an HTML or XML element. Control characters,
/// which XML cannot hold at all, become their Rust escapes.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '<' | '>' | '&' | '"' | '\'' => {
                write!(escaped, "&#{};", u32::from(character)).expect("a string takes any text")
            }
            '\n' => escaped.push('\n'),
            '\0'..' ' | '\u{FFFE}' | '\u{FFFF}' => escaped.extend(character.escape_default()),
            _ => escaped.push(character),
        }
    }
    escaped
}
