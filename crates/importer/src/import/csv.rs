//! Opens a CSV file. The flags name columns, so the header is the first row that has them all.

use std::sync::Arc;

use sareplay_core::Feed;
use sareplay_engine::{BatchWait, Error, Source};
use sareplay_reader::{Mapping, Reader};
use sareplay_tables::{Dialect, Escapes, Header, Kind, Known, Reading};

use super::flags::{Csv, CsvAdditions, listed};
use super::table::{Supply, Table, TableColumn, TextFile, Traits};
use super::{DisplayNames, Records, pinyin};
use crate::ReadContext;

const ENCODING_CURE: &str = "name the encoding, as in --file_encoding gbk, or set such rows \
    aside with --file_encoding utf-8";
pub const ESCAPE_CURE: &str = r"give --csv_escapechar '\', and else --csv_escapechar none";

pub fn open(
    flags: &Csv,
    additions: &CsvAdditions,
    records: &Records,
    context: ReadContext<'_>,
) -> Result<Table, Error> {
    let encoding = flags.file_encoding.unwrap_or(encoding_rs::UTF_8);
    let file = TextFile::open(&flags.text.filename, encoding, context)?;
    let (start, damage) = match &file.rejected {
        Some(heading) => (heading.header.clone(), None),
        None => start_of(&file)?,
    };
    let roles = Vec::from_iter(records.roles().into_iter().map(|(_, column)| column));
    let lists = [&flags.text.property_list, &flags.text.skip_identify].into_iter().flatten();
    let named = [roles.clone(), listed(lists.chain(&flags.list_type))].concat();
    let known = Known {
        delimiter: flags.csv_delimiter.as_deref(),
        quote: Some(flags.csv_quotechar).filter(|&quote| quote != 0),
        escapes: additions.csv_escapechar.unwrap_or(Escapes::Presumed(ESCAPE_CURE)),
        encoding: file.sheet.encoding,
    };
    let headers = Header::candidates(&start, known);
    let has_all = |wanted: &[&str]| {
        let is_named = |header: &Header, name: &str| {
            header.names.iter().any(|it| it == name) || name.starts_with('#')
        };
        headers.iter().find(|header| wanted.iter().all(|name| is_named(header, name)))
    };
    let Some(header) = has_all(&named).or_else(|| has_all(&roles)) else {
        return Err(match (damage, headers.first()) {
            (Some(line), _) => {
                let why = format!("the text is not {}; {ENCODING_CURE}", encoding.name());
                Error::input_at(&file.input, line as u64, why)
            }
            (None, None) => Error::input(&file.input, "it has no header"),
            (None, Some(Header { text, .. })) => {
                let why = format!(
                    "no row at the top has the columns `{}`; the first is `{text:.300}`. \
                     Check their spelling, and --csv_delimiter",
                    roles.join("`, `")
                );
                Error::input(&file.input, why)
            }
        });
    };
    let (mut header, mut kinds) = (header.clone(), file.kinds()?.into_iter());
    match file.rejected {
        Some(_) => header.fit_rejects(kinds.len()),
        None => header.fit_rows(&start),
    }
    let column = |name: &String| TableColumn {
        name: name.clone(),
        property: pinyin::property_name(name),
        kind: kinds.next(),
    };
    let columns = header.names.iter().map(column).collect();
    let mut table = Table::of_text(&flags.text, file.input, "csv", columns, Traits::Csv)?;
    table.force("--list_type", &listed(&flags.list_type), Kind::List)?;
    table.force("--skip_identify", &listed(&flags.text.skip_identify), Kind::Text)?;
    if header.is_below_title {
        table
            .notes
            .push(format!("the header is on line {}; what is above it is left out", header.line));
    }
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
        return Err(Error::input_at(&table.inputs[0], line as u64, why));
    }
    let reading = Reading {
        format: Arc::new(header.dialect.clone()),
        header: Some(header.text.clone()),
        header_lines: if file.rejected.is_some() { 0 } else { header.line },
        allows_sep_line: false,
        encoding_cure: if flags.file_encoding.is_none() {
            ENCODING_CURE
        } else {
            "check --file_encoding"
        },
        is_strict: flags.file_encoding.is_none(),
    };
    Ok(Table {
        supply: Some(Supply::Sheets(vec![file.sheet], reading)),
        header: header.for_rejects(),
        presumes_no_escapes: additions.csv_escapechar.is_none(),
        sample: u64::try_from(flags.csv_prefetch_lines).ok().filter(|&rows| rows > 0),
        display_names: flags.add_cname.then(|| display_names(flags, records)).transpose()?,
        ..table
    })
}

/// The text of the file's first chunk, and the first line in it that is not in the encoding.
fn start_of(file: &TextFile) -> Result<(String, Option<usize>), Error> {
    let (mut feed, sheet) = (Feed::default(), &file.sheet);
    let mut reader = Reader::new(vec![sheet.input.clone()])
        .encoding(sheet.encoding)
        .mapping(Mapping::Never)
        .framing(Arc::new(Dialect::new(",", sheet.encoding)));
    reader.fill(&mut feed, BatchWait::NONE)?;
    let (text, is_damaged) = feed.encoding.decode_with_bom_removal(feed.text());
    let damage =
        text.find('\u{FFFD}').filter(|_| is_damaged).map(|at| text[..at].split('\n').count());
    Ok((text.into_owned(), damage))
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
