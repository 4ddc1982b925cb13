use jiff::Timestamp;
use jiff::tz::TimeZone;
use mysql::consts::ColumnType;
use mysql::prelude::Queryable;
use mysql::{Column, Conn, OptsBuilder, SslOpts, Value};
use sareplay_converters::date::year_first;

use super::{CONNECT_TIMEOUT, Columns, Connection, Database, Dump, Outcome};
use crate::rows::Kind;

const BINARY_CHARSET: u16 = 63;

pub struct MySql {
    connection: Conn,
    zone: Option<TimeZone>,
}

pub fn connect(to: &Database) -> Outcome<MySql> {
    let tls = SslOpts::default().with_root_cert_path(to.ca_file.clone());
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
        .ssl_opts(to.has_tls.then_some(tls));
    let mut connection = Conn::new(options)?;
    // A slow receiver holds the rows up, and by default the server gives up after a minute.
    let ours = [
        "SET NAMES utf8mb4",
        "SET SESSION net_write_timeout = 86400",
        "SET SESSION TRANSACTION READ ONLY",
    ];
    for statement in [ours[2]].into_iter().chain(to.session.iter().map(String::as_str)).chain(ours)
    {
        connection.query_drop(statement)?;
    }
    Ok(MySql { connection, zone: to.server_zone.clone() })
}

impl Connection for MySql {
    fn describe(&mut self, sql: &str) -> Outcome<Columns> {
        let statement = self.connection.prep(sql)?;
        Ok(statement.columns().iter().map(|it| (it.name_str().into_owned(), kind(it))).collect())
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
                            && let Some(instant) = in_zone(text, self.zone.as_ref()) =>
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

/// A day by itself is in no zone.
fn in_zone(text: &[u8], zone: Option<&TimeZone>) -> Option<Timestamp> {
    let zone = zone.filter(|_| text.contains(&b':'))?;
    Timestamp::from_millisecond(year_first(str::from_utf8(text).ok()?)?.millisecond(zone)?).ok()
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
