use jiff::Timestamp;
use jiff::tz::TimeZone;
use mysql::consts::ColumnType;
use mysql::prelude::Queryable;
use mysql::{Column, Conn, DriverError, Error, OptsBuilder, SslOpts, Value};

use super::{CONNECT_TIMEOUT, Columns, Connection, Database, Dump, Outcome, TlsMode};
use crate::Kind;
use crate::sql::zone::{self, ServerZone, in_zone};

const BINARY_CHARSET: u16 = 63;

pub struct MySql {
    connection: Conn,
    server_zone: ServerZone,
    run_zone: TimeZone,
}

pub fn connect(to: &Database) -> Outcome<MySql> {
    // The driver's errors would not name the file.
    to.tls.trusted()?;
    // The driver takes the process's provider, and panics if a user's crate has left it a choice.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let tls = SslOpts::default()
        .with_root_cert_path(to.tls.ca_file.clone())
        .with_danger_accept_invalid_certs(to.tls.mode < TlsMode::VerifyCa)
        .with_danger_skip_domain_validation(to.tls.mode < TlsMode::VerifyIdentity);
    let options = OptsBuilder::new()
        .ip_or_hostname(Some(&to.host))
        .tcp_port(to.port.unwrap_or(3306))
        .db_name(Some(&to.name).filter(|name| !name.is_empty()))
        .user(Some(&to.user))
        .pass(Some(&to.password))
        .prefer_socket(false)
        .max_allowed_packet(Some(1 << 30))
        .tcp_connect_timeout(Some(CONNECT_TIMEOUT))
        .tcp_keepalive_time_ms(Some(60_000))
        .ssl_opts((to.tls.mode != TlsMode::Disabled).then_some(tls));
    let mut connection = Conn::new(options)?;
    let read_only = "SET SESSION TRANSACTION READ ONLY";
    let before = ["SET NAMES utf8mb4", read_only];
    let after = [
        "SET character_set_client = utf8mb4, character_set_results = utf8mb4",
        // A slow receiver holds the rows up, and by default the server gives up after a minute.
        "SET net_write_timeout = 86400",
        read_only,
    ];
    for statement in before.into_iter().chain(to.session.iter().map(String::as_str)).chain(after) {
        connection.query_drop(statement)?;
    }
    let run_zone = to.zone.clone().unwrap_or(TimeZone::UTC);
    Ok(MySql { connection, server_zone: to.server_zone.clone(), run_zone })
}

/// Whether the server might take the same login without TLS. Old ones offer only old versions.
pub fn refuses_tls(error: &Error) -> bool {
    use DriverError::{ConnectTimeout, CouldNotConnect};
    !matches!(error, Error::MySqlError(_) | Error::DriverError(ConnectTimeout | CouldNotConnect(_)))
}

impl MySql {
    /// Only a query with times needs to know their zone.
    fn settle_zone(&mut self) -> Outcome<()> {
        match &self.server_zone {
            ServerZone::OfServer => {
                let sql = "SELECT IF(@@time_zone = 'SYSTEM', @@system_time_zone, @@time_zone)";
                let name: String = self.connection.query_first(sql)?.unwrap_or_default();
                let zone =
                    zone::zone_named(&name).map_err(|why| format!("the server's zone {why}"))?;
                self.server_zone = ServerZone::Named(zone);
            }
            ServerZone::Unsettled(zone) if zone::differ(zone, &self.run_zone) => {
                return Err(zone::two_readings("its times", zone, &self.run_zone).into());
            }
            _ => {}
        }
        Ok(())
    }
}

/// The instant that `text` is, unless it is to be read in the zone of the run.
fn instant(text: &[u8], of_server: &ServerZone, of_run: &TimeZone) -> Outcome<Option<Timestamp>> {
    match of_server {
        ServerZone::Named(zone) => Ok(in_zone(text, zone)),
        // Zones that agree today, such as GMT+8 and Asia/Shanghai, have not always agreed.
        ServerZone::Unsettled(zone)
            if zone != of_run && in_zone(text, zone) != in_zone(text, of_run) =>
        {
            Err(zone::two_readings(&String::from_utf8_lossy(text), zone, of_run).into())
        }
        _ => Ok(None),
    }
}

impl Connection for MySql {
    fn describe(&mut self, sql: &str) -> Outcome<Columns> {
        use ColumnType::{MYSQL_TYPE_DATETIME, MYSQL_TYPE_TIMESTAMP};
        let statement = self.connection.prep(sql)?;
        let columns = statement.columns();
        if columns
            .iter()
            .any(|it| matches!(it.column_type(), MYSQL_TYPE_DATETIME | MYSQL_TYPE_TIMESTAMP))
        {
            self.settle_zone()?;
        }
        Ok(columns.iter().map(|it| (it.name_str().into_owned(), kind(it))).collect())
    }

    fn dump(&mut self, sql: &str, columns: &Columns, out: &mut Dump<'_>) -> Outcome<()> {
        let result = self.connection.query_iter(sql)?;
        let is_bits = |column: &Column| column.column_type() == ColumnType::MYSQL_TYPE_BIT;
        let are_bits = Vec::from_iter(result.columns().as_ref().iter().map(is_bits));
        for row in result {
            let row = row?;
            for (index, (&(_, kind), &is_bits)) in columns.iter().zip(&are_bits).enumerate() {
                match row.as_ref(index) {
                    Some(Value::Bytes(bytes)) if is_bits => {
                        let number =
                            bytes.iter().fold(0_u64, |number, &byte| number << 8 | u64::from(byte));
                        out.rows.text(itoa::Buffer::new().format(number).as_bytes());
                    }
                    Some(Value::Bytes(bytes)) if kind == Kind::Bytes => out.rows.binary(bytes),
                    Some(Value::Bytes(text))
                        if kind == Kind::Date
                            && let Some(instant) =
                                instant(text, &self.server_zone, &self.run_zone)? =>
                    {
                        out.rows.text(instant.to_string().as_bytes());
                    }
                    Some(Value::Bytes(text)) => out.rows.text(text),
                    _ => out.rows.null(),
                }
            }
            out.rows.end_row();
            out.count_row()?;
        }
        Ok(())
    }
}

fn kind(column: &Column) -> Kind {
    use ColumnType::*;
    match column.column_type() {
        MYSQL_TYPE_BIT if column.column_length() == 1 => Kind::Bit,
        MYSQL_TYPE_TINY | MYSQL_TYPE_SHORT | MYSQL_TYPE_INT24 | MYSQL_TYPE_LONG
        | MYSQL_TYPE_LONGLONG | MYSQL_TYPE_YEAR | MYSQL_TYPE_BIT => Kind::Long,
        MYSQL_TYPE_DECIMAL | MYSQL_TYPE_NEWDECIMAL | MYSQL_TYPE_FLOAT | MYSQL_TYPE_DOUBLE => {
            Kind::Number
        }
        MYSQL_TYPE_DATE | MYSQL_TYPE_NEWDATE | MYSQL_TYPE_DATETIME | MYSQL_TYPE_TIMESTAMP => {
            Kind::Date
        }
        MYSQL_TYPE_TIME => Kind::Time,
        MYSQL_TYPE_JSON | MYSQL_TYPE_NULL => Kind::Text,
        _ if column.character_set() == BINARY_CHARSET => Kind::Bytes,
        _ => Kind::Text,
    }
}
