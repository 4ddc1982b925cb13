//! Opens a query.

use sareplay_engine::Error;
use sareplay_tables::sql::{Database, Prepared, Query, System, Tls};
use sareplay_tables::{Kind, Reading};

use super::files::RowFiles;
use super::flags::{MySql, MySqlAdditions, Oracle, Sql, listed};
use super::table::{Supply, Table, TableColumn, Traits};
use crate::ReadContext;

pub fn open_mysql(
    flags: &MySql,
    additions: &MySqlAdditions,
    context: ReadContext<'_>,
) -> Result<Table, Error> {
    let database = Database {
        port: Some(flags.port),
        name: flags.db.clone(),
        tls: Tls::new(additions.ssl_mode.unwrap_or_default(), additions.ssl_ca.clone()),
        ..Database::new(System::MySql, &flags.host)
    };
    open(&flags.sql, database, context)
}

pub fn open_oracle(flags: &Oracle, context: ReadContext<'_>) -> Result<Table, Error> {
    open(&flags.sql, Database::new(System::Oracle, &flags.dsn), context)
}

fn open(flags: &Sql, database: Database, context: ReadContext<'_>) -> Result<Table, Error> {
    let is_oracle = database.system == System::Oracle;
    let file = flags
        .filename
        .as_ref()
        .map(|path| RowFiles::open(path, encoding_rs::UTF_8, context))
        .transpose()?;
    let (columns, supply, sql) = match &file {
        Some(files) if let Some(heading) = files.rejected()? => {
            let columns = sareplay_tables::Table::columns(heading)
                .map_err(|why| Error::input(&files.inputs[0], why))?;
            let supply = Supply::Sheets(files.sheets.clone(), Reading::of_table());
            (columns, supply, "rejects".to_owned())
        }
        Some(files) if files.sheets.len() > 1 => {
            return Err(Error::setting("--filename names several files, and a query is in one"));
        }
        _ => {
            let read = |files: &RowFiles| files.sheets[0].input.read_settings();
            let sql =
                file.as_ref().map(read).transpose()?.or(flags.sql.clone()).unwrap_or_default();
            let database =
                Database { user: flags.user.clone(), password: flags.password.clone(), ..database };
            let prepared =
                Prepared::new(&[database], vec![Query { name: "query".into(), sql: sql.clone() }])?;
            (prepared.queries[0].1.clone(), Supply::Query(prepared), sql)
        }
    };
    let (note, ca_file) = match &supply {
        Supply::Query(prepared) => (prepared.note.clone(), prepared.ca_file.clone()),
        Supply::Sheets(..) => (None, None),
    };
    let is_upper_case = !flags.case_sensitive.unwrap_or(!is_oracle);
    let columns = columns.into_iter().map(|(name, kind)| {
        let name = if is_upper_case { name.to_uppercase() } else { name };
        let kind = match kind {
            Kind::Bit => Kind::Long,
            Kind::Time => Kind::Text,
            other => other,
        };
        TableColumn { property: name.clone(), name, kind: Some(kind) }
    });
    let mut table = Table {
        supply: Some(supply),
        columns: columns.collect(),
        traits: Traits::Query { is_upper_case },
        detail: format!(
            "{}##{}",
            if is_oracle { "Oracle" } else { "MySQL" },
            sql.replace(['\t', '\n'], " ")
        ),
        inputs: file.into_iter().flat_map(|files| files.inputs).collect(),
        settings: ca_file.into_iter().collect(),
        notes: note.into_iter().collect(),
        ..Table::default()
    };
    for name in listed(&flags.bool_property_list) {
        let index = table.find("--bool_property_list", name)?;
        if let Some(kind @ (Kind::Text | Kind::Date | Kind::Bytes)) =
            table.columns[index].kind.replace(Kind::Bool)
        {
            return Err(Error::setting(format!(
                "--bool_property_list: `{name}` is a {kind} column, and must be of 1 and 0"
            )));
        }
    }
    Ok(table)
}
