//! The makes of database, and the URLs that name them.

mod jdbc;
mod mysql;
mod options;
#[cfg(feature = "oracle")]
mod oracle;
mod postgres;
mod verifier;

use std::io;
use std::time::Duration;

use sareplay_engine::Error;

pub use self::jdbc::databases_at;
use super::{Columns, Connection, Database, Dump, NAME_AUTHORITY, Outcome, System, Tls, TlsMode};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

/// Also gives the mode that the connection has.
pub(super) fn connect(to: &Database) -> Result<(Box<dyn Connection>, TlsMode), Error> {
    let connected: Outcome<Box<dyn Connection>> = match to.system {
        System::MySql => mysql::connect(to).map(|it| Box::new(it) as _),
        System::Postgres => postgres::connect(to).map(|it| Box::new(it) as _),
        #[cfg(feature = "oracle")]
        System::Oracle => oracle::connect(to).map(|it| Box::new(it) as _),
        #[cfg(not(feature = "oracle"))]
        System::Oracle => {
            return Err(sareplay_core::NotBuilt { what: "Oracle", feature: "oracle" }.into());
        }
    };
    match connected {
        Ok(connection) => Ok((connection, to.tls.mode)),
        Err(error) if to.tls.mode == TlsMode::Preferred && refuses_tls(&error) => {
            connect(&Database { tls: Tls::new(TlsMode::Disabled, None), ..to.clone() })
        }
        Err(error) => Err(failure(to, &*error)),
    }
}

fn refuses_tls(error: &sareplay_core::Error) -> bool {
    error.downcast_ref().is_some_and(mysql::refuses_tls)
        || error.downcast_ref().is_some_and(postgres::refuses_tls)
}

/// What a driver's `error` means for the database or the query of this `name`.
pub fn failure(name: impl ToString, error: &(dyn std::error::Error + 'static)) -> Error {
    let cause = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
    let message = match cause.downcast_ref() {
        Some(::mysql::Error::MySqlError(from_server)) => from_server.to_string(),
        Some(::mysql::Error::CodecError(from_codec)) => from_codec.to_string(),
        Some(::mysql::Error::DriverError(from_driver)) => from_driver.to_string(),
        _ => cause.to_string(),
    };
    let cure = match &message {
        it if it.contains("UnknownIssuer") => format!("; {NAME_AUTHORITY}"),
        it if it.contains("not valid for name") => {
            "; the mode verify-ca does not check the name".to_owned()
        }
        _ => String::new(),
    };
    Error::read(name, io::Error::other(message.replace('\n', " ") + &cure))
}
