use oracle::sql_type::{OracleType, Timestamp};

use super::{Columns, Connection, Database, Dump, Outcome};
use crate::Kind;

pub fn connect(to: &Database) -> Outcome<oracle::Connection> {
    let connection = oracle::Connection::connect(&to.user, &to.password, &to.host)?;
    for statement in to.session.iter().map(String::as_str).chain(["SET TRANSACTION READ ONLY"]) {
        connection.execute(statement, &[])?;
    }
    Ok(connection)
}

impl Connection for oracle::Connection {
    /// The driver describes a query only by opening it. It refuses to open anything else.
    fn describe(&mut self, sql: &str) -> Outcome<Columns> {
        let rows = self.query(sql, &[])?;
        let described = rows.column_info().iter().map(|column| {
            let (name, of) = (column.name(), column.oracle_type());
            let kind = kind(of)
                .ok_or_else(|| format!("the column {name} is {of}; cast it in the query"))?;
            Ok((name.to_owned(), kind))
        });
        described.collect()
    }

    fn dump(&mut self, sql: &str, columns: &Columns, out: &mut Dump<'_>) -> Outcome<()> {
        for row in self.statement(sql).fetch_array_size(1024).build()?.query(&[])? {
            for (value, &(_, kind)) in row?.sql_values().iter().zip(columns) {
                match kind {
                    _ if value.is_null()? => out.rows.null(),
                    Kind::Bytes => out.rows.binary(&value.get::<Vec<u8>>()?),
                    Kind::Date => out.rows.text(value.get::<Timestamp>()?.to_string().as_bytes()),
                    _ => out.rows.text(value.get::<String>()?.as_bytes()),
                }
            }
            out.rows.end_row();
            out.count_row()?;
        }
        Ok(())
    }
}

fn kind(of: &OracleType) -> Option<Kind> {
    use OracleType::*;
    Some(match of {
        Number(..) | Float(_) | BinaryFloat | BinaryDouble | Int64 | UInt64 => Kind::Number,
        Varchar2(_) | NVarchar2(_) | Char(_) | NChar(_) | CLOB | NCLOB | Long | Rowid => Kind::Text,
        Date | Timestamp(_) | TimestampTZ(_) | TimestampLTZ(_) => Kind::Date,
        Raw(_) | BLOB | LongRaw => Kind::Bytes,
        Boolean => Kind::Bool,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use sareplay_converters::date::year_first;

    use super::*;

    #[test]
    fn maps_types() {
        for (of, expected) in [
            (OracleType::Number(10, 0), Some(Kind::Number)),
            (OracleType::NVarchar2(9), Some(Kind::Text)),
            (OracleType::CLOB, Some(Kind::Text)),
            (OracleType::Date, Some(Kind::Date)),
            (OracleType::Raw(16), Some(Kind::Bytes)),
            (OracleType::IntervalYM(2), None),
        ] {
            assert_eq!(kind(&of), expected, "{of}");
        }
    }

    #[test]
    fn its_timestamps_can_be_read() {
        let plain = Timestamp::new(2021, 7, 1, 12, 34, 56, 789_000_000).unwrap();
        let zone = sareplay_core::Clock::default().zone().clone();
        let read = |it: Timestamp| year_first(&it.to_string()).unwrap().millisecond(&zone);
        assert_eq!(read(plain), Some(1_625_114_096_789));
        assert_eq!(read(plain.and_tz_hm_offset(9, 0).unwrap()), Some(1_625_110_496_789));
    }
}
