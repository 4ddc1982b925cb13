//! Opens a CSV, XLSX or Parquet file. The flags name columns, so the header is the first row that has
//! them all.

use std::sync::Arc;

use sareplay_engine::Error;
use sareplay_tables::{Escapes, Header, HeaderRow, Kind, Known, Reading, TypedFile};

use super::files::{RowFiles, start_of, title_note};
use super::flags::{Csv, CsvAdditions, listed};
use super::table::{Supply, Table, TableColumn, Traits};
use super::{DisplayNames, Records, pinyin};
use crate::ReadContext;

pub const ENCODING_CURE: &str = "name the encoding, as in --file_encoding gbk, or set such rows \
    aside with --file_encoding utf-8";
pub const ESCAPE_CURE: &str = r"give --csv_escapechar '\', and else --csv_escapechar none";

pub fn open(
    flags: &Csv,
    additions: &CsvAdditions,
    records: &Records,
    roles: &[&str],
    context: ReadContext<'_>,
) -> Result<Table, Error> {
    let encoding = flags.file_encoding.unwrap_or(encoding_rs::UTF_8);
    let files = RowFiles::open(&flags.text.filename, encoding, context)?;
    let names = Vec::from_iter(roles.iter().copied().filter(|name| !name.starts_with('#')));
    let mut table = match files.typed(additions.sheet.as_deref(), HeaderRow::Having(&names))? {
        Some(typed) => open_typed(flags, &files, typed)?,
        None => open_text(flags, additions, &files, roles)?,
    };
    table.force("--list_type", &listed(&flags.list_type), Kind::List)?;
    table.force("--skip_identify", &listed(&flags.text.skip_identify), Kind::Text)?;
    table.display_names = flags.add_cname.then(|| display_names(flags, records)).transpose()?;
    Ok(table)
}

fn column(name: &str, kind: Option<Kind>) -> TableColumn {
    TableColumn { name: name.to_owned(), property: pinyin::property_name(name), kind }
}

fn open_typed(flags: &Csv, files: &RowFiles, typed: Vec<TypedFile>) -> Result<Table, Error> {
    let (first, reading) = (&typed[0], Reading::of_table());
    if let Some(other) = typed.iter().position(|file| file.columns != first.columns) {
        return Err(files.unlike(other, "it has other columns or types than"));
    }
    let columns = first.columns.iter().map(|(name, kind)| column(name, Some(*kind))).collect();
    let table = Table::of_text(&flags.text, files.inputs.clone(), "csv", columns, Traits::Typed)?;
    Ok(Table {
        notes: first.header_below_title.into_iter().map(title_note).collect(),
        examples: first.sheet.examples(&reading)?,
        supply: Some(Supply::Sheets(typed.into_iter().map(|file| file.sheet).collect(), reading)),
        ..table
    })
}

fn open_text(
    flags: &Csv,
    additions: &CsvAdditions,
    files: &RowFiles,
    roles: &[&str],
) -> Result<Table, Error> {
    let (first, rejected) = (&files.sheets[0], files.rejected()?);
    let encoding = flags.file_encoding.unwrap_or(encoding_rs::UTF_8);
    let (start, damage) = match rejected {
        Some(heading) => (heading.header.clone(), None),
        None => start_of(first)?,
    };
    let lists = [&flags.text.property_list, &flags.text.skip_identify].into_iter().flatten();
    let named = [roles.to_vec(), listed(lists.chain(&flags.list_type))].concat();
    let known = Known {
        delimiter: flags.csv_delimiter.as_deref(),
        quote: Some(flags.csv_quotechar).filter(|&quote| quote != 0),
        escapes: additions.csv_escapechar.unwrap_or(Escapes::Presumed(ESCAPE_CURE)),
        encoding: first.encoding,
    };
    let headers = Header::candidates(&start, known);
    let has_all = |wanted: &[&str]| {
        let is_named = |header: &Header, name: &str| {
            header.names.iter().any(|it| it == name) || name.starts_with('#')
        };
        headers.iter().find(|header| wanted.iter().all(|name| is_named(header, name)))
    };
    let Some(header) = has_all(&named).or_else(|| has_all(roles)) else {
        return Err(match (damage, headers.first()) {
            (Some(line), _) => {
                let why = format!("the text is not {}; {ENCODING_CURE}", encoding.name());
                Error::input_at(&first.input, line as u64, why)
            }
            (None, None) => Error::input(&first.input, "it has no header"),
            (None, Some(Header { text, .. })) => {
                let why = format!(
                    "no row at the top has the columns `{}`; the first is `{text:.300}`. \
                     Check their spelling, and --csv_delimiter",
                    roles.join("`, `")
                );
                Error::input(&first.input, why)
            }
        });
    };
    let (mut header, mut kinds) = (header.clone(), files.kinds()?.into_iter());
    match rejected {
        Some(_) => header.fit_rejects(kinds.len()),
        None => header.fit_rows(&start),
    }
    for (index, other) in files.sheets.iter().enumerate().skip(1) {
        let is_same = |it: &Header| (it.line, &it.text) == (header.line, &header.text);
        if !Header::candidates(&start_of(other)?.0, known).iter().any(is_same) {
            return Err(files.unlike(index, "it has another header than"));
        }
    }
    let columns = header.names.iter().map(|name| column(name, kinds.next())).collect();
    let mut table = Table::of_text(&flags.text, files.inputs.clone(), "csv", columns, Traits::Csv)?;
    table.notes.extend(header.is_below_title.then(|| title_note(header.line)));
    if header.dialect.delimiter() != known.delimiter.unwrap_or(",") {
        table.notes.push(format!("the delimiter is {:?}", header.dialect.delimiter()));
    }
    if header.text.contains('\u{FFFD}')
        && let Some(line) = damage
    {
        let why = format!(
            "the header is not {}; name the encoding, as in --file_encoding gbk",
            encoding.name()
        );
        return Err(Error::input_at(&first.input, line as u64, why));
    }
    let reading = Reading {
        format: Arc::new(header.dialect.clone()),
        header: Some(header.text.clone()),
        header_lines: if rejected.is_some() { 0 } else { header.line },
        allows_sep_line: false,
        encoding_cure: if flags.file_encoding.is_none() {
            ENCODING_CURE
        } else {
            "check --file_encoding"
        },
        is_strict: flags.file_encoding.is_none(),
    };
    Ok(Table {
        supply: Some(Supply::Sheets(files.sheets.clone(), reading)),
        header: header.for_rejects(),
        presumes_no_escapes: additions.csv_escapechar.is_none(),
        sample: u64::try_from(flags.csv_prefetch_lines).ok().filter(|&rows| rows > 0),
        ..table
    })
}

fn display_names(flags: &Csv, records: &Records) -> Result<DisplayNames, Error> {
    let refuse = |why: &str| Err(Error::setting(format!("--add_cname {why}")));
    match (flags.web_url.clone(), flags.username.clone(), flags.password.clone()) {
        _ if matches!(records, Records::Item(_) | Records::Signup(_)) => {
            refuse("is for events and profiles")
        }
        (Some(web_url), Some(username), Some(password)) => {
            Ok(DisplayNames { web_url, username, password, names: Vec::new() })
        }
        _ => refuse("needs --web_url, --username and --password"),
    }
}
