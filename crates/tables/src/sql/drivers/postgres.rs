//! A pooler such as PgBouncer lends its connection for one transaction at a time, so nothing that
//! is set here may outlive a transaction.

use std::io::BufRead;

use postgres::config::{SslMode, TargetSessionAttrs};
use postgres::error::SqlState;
use postgres::types::Type;
use postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{CONNECT_TIMEOUT, Columns, Connection, Database, Dump, Outcome, TlsMode};
use crate::Kind;

const PARAMETERS: [(&str, &str); 6] = [
    ("transaction_read_only", "on"),
    ("DateStyle", "ISO"),
    ("bytea_output", "hex"),
    ("extra_float_digits", "3"),
    // These two keep the rows of a table in one order, which resuming relies on.
    ("synchronize_seqscans", "off"),
    ("max_parallel_workers_per_gather", "0"),
];

pub struct Postgres {
    /// It is between transactions.
    idle: Option<Client>,
    database: Database,
}

pub fn connect(to: &Database) -> Outcome<Postgres> {
    Ok(Postgres { idle: Some(client(to)?), database: to.clone() })
}

fn client(to: &Database) -> Outcome<Client> {
    let mut config = Config::new();
    config.host(&to.host).port(to.port.unwrap_or(5432)).user(&to.user).password(&to.password);
    config.dbname(&to.name).application_name("sareplay").connect_timeout(CONNECT_TIMEOUT);
    config.ssl_mode(if to.tls.mode == TlsMode::Disabled {
        SslMode::Disable
    } else {
        SslMode::Require
    });
    config.target_session_attrs(match to.is_primary {
        Some(true) => TargetSessionAttrs::ReadWrite,
        Some(false) => TargetSessionAttrs::ReadOnly,
        None => TargetSessionAttrs::Any,
    });
    Ok(config.connect(MakeRustlsConnect::new(to.tls.client_config()?))?)
}

/// Whether the server might take the same login without TLS.
pub fn refuses_tls(error: &postgres::Error) -> bool {
    match error.code() {
        Some(code) => *code == SqlState::INVALID_AUTHORIZATION_SPECIFICATION,
        // The driver's kinds of error are private.
        None => error.to_string().contains("TLS"),
    }
}

impl Postgres {
    fn begin(&mut self) -> Outcome<Client> {
        let database = &self.database;
        let mut client = self.idle.take().map_or_else(|| client(database), Ok)?;
        client.batch_execute("BEGIN READ ONLY")?;
        let zone = database.zone.as_ref().and_then(|zone| Some(("TimeZone", zone.iana_name()?)));
        let chosen = database.parameters.iter().map(|(name, value)| (&**name, &**value));
        set_local(&mut client, zone.into_iter().chain(chosen))?;
        database.session.iter().try_for_each(|statement| client.batch_execute(statement))?;
        set_local(&mut client, PARAMETERS.into_iter())?;
        Ok(client)
    }

    fn end(&mut self, client: Client) -> Outcome<()> {
        Ok(self.idle.insert(client).batch_execute("ROLLBACK")?)
    }
}

fn set_local<'a>(
    client: &mut Client,
    parameters: impl Iterator<Item = (&'a str, &'a str)>,
) -> Outcome<()> {
    let (names, values): (Vec<_>, Vec<_>) = parameters.unzip();
    let sql =
        "SELECT set_config(name, value, true) FROM unnest($1, $2) AS parameters (name, value)";
    client.query_typed(sql, &[(&names, Type::TEXT_ARRAY), (&values, Type::TEXT_ARRAY)])?;
    Ok(())
}

impl Connection for Postgres {
    fn describe(&mut self, sql: &str) -> Outcome<Columns> {
        let mut client = self.begin()?;
        let statement = client.prepare(sql)?;
        let types = || statement.columns().iter().map(|it| (it.name(), it.type_()));
        let columns = types().map(|(name, of)| (name.to_owned(), kind(of))).collect();
        let are_built_in = types().all(|(_, of)| Type::from_oid(of.oid()).is_some());
        drop(statement);
        // The driver looks other types up with statements that it leaves on the server. A pooler
        // discards them with a connection that closes in the middle of a transaction.
        if are_built_in {
            self.end(client)?;
        }
        Ok(columns)
    }

    fn dump(&mut self, sql: &str, _: &Columns, out: &mut Dump<'_>) -> Outcome<()> {
        let mut client = self.begin()?;
        // The newline ends a comment.
        let mut rows = client.copy_out(&format!("COPY ({sql}\n) TO STDOUT"))?;
        while rows.read_until(b'\n', &mut out.rows.bytes)? > 0 {
            out.count_row()?;
        }
        drop(rows);
        self.end(client)
    }
}

fn kind(of: &Type) -> Kind {
    match *of {
        Type::INT2 | Type::INT4 | Type::INT8 | Type::OID => Kind::Long,
        Type::NUMERIC | Type::FLOAT4 | Type::FLOAT8 => Kind::Number,
        Type::MONEY => Kind::Money,
        Type::DATE | Type::TIMESTAMP | Type::TIMESTAMPTZ => Kind::Date,
        Type::TIME | Type::TIMETZ => Kind::Time,
        Type::BOOL => Kind::Bool,
        Type::BYTEA => Kind::Bytes,
        _ => Kind::Text,
    }
}
