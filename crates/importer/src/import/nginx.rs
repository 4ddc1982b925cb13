//! Opens an nginx log. Its columns are those that the flags name.

use std::sync::Arc;

use sareplay_engine::Error;
use sareplay_tables::{Kind, LogFormat, Reading};

use super::Records;
use super::files::RowFiles;
use super::flags::{Nginx, listed};
use super::table::{Supply, Table, TableColumn, Traits};
use crate::ReadContext;

pub fn open(
    flags: &Nginx,
    records: &Records,
    roles: &[&str],
    context: ReadContext<'_>,
) -> Result<Table, Error> {
    let mut format = LogFormat::new(&flags.log_format).map_err(Error::setting)?;
    format.ignored.clone_from(&flags.text.ignore_value);
    let usual_ip = Some("remote_addr").filter(|name| format.has_variable(name));
    let ip = flags.ip_from.as_deref().or(usual_ip).filter(|_| matches!(records, Records::Event(_)));
    let (properties, kept) = (listed(&flags.text.property_list), listed(&flags.text.skip_identify));
    let url_fields = Vec::from_iter(
        listed([&flags.url_fields]).into_iter().map(|it| it.trim_start_matches('$')),
    );

    let mut names: Vec<&str> = Vec::new();
    for name in roles.iter().chain(&properties).chain(&kept).copied().chain(ip) {
        let name = name.trim_start_matches('$');
        if !names.contains(&name) {
            format.add_column(name, &url_fields).map_err(Error::setting)?;
            names.push(name);
        }
    }
    flags
        .filter_path
        .iter()
        .try_for_each(|pattern| format.add_filter(pattern))
        .map_err(Error::setting)?;

    let files = RowFiles::open(&flags.text.filename, encoding_rs::UTF_8, context)?;
    let earlier = files.rejected()?.into_iter().flat_map(|heading| heading.header.split(','));
    let earlier = Vec::from_iter(earlier.zip(files.kinds()?));
    let columns = Vec::from_iter(names.iter().map(|&name| TableColumn {
        name: name.to_owned(),
        property: name.to_owned(),
        kind: earlier.iter().find(|(it, _)| *it == name).map(|&(_, kind)| kind),
    }));
    let mut table = Table::of_text(&flags.text, files.inputs, "Nginx", columns, Traits::Log)?;
    table.force("--skip_identify", &kept, Kind::Text)?;
    let (keys, chosen) =
        (listed(&flags.property_list_cnames), table.chosen.get_or_insert_default());
    if !keys.is_empty() && keys.len() != chosen.len() {
        let (keys, columns) = (keys.len(), chosen.len());
        return Err(Error::setting(format!(
            "--property_list_cnames has {keys} names for {columns} columns; give one for each"
        )));
    }
    for (&index, key) in chosen.iter().zip(keys) {
        table.columns[index].property = key.to_owned();
    }

    let format = Arc::new(format);
    let encoding_cure = "convert the log with iconv";
    let reading = Reading {
        format: Arc::clone(&format) as _,
        header: None,
        header_lines: 0,
        allows_sep_line: false,
        encoding_cure,
        is_strict: false,
    };
    Ok(Table {
        supply: Some(Supply::Sheets(files.sheets, reading)),
        header: names.join(","),
        ip: ip.map(|name| table.find("--ip_from", name)).transpose()?,
        remarks: Some(Box::new(move || format.remarks())),
        ..table
    })
}
