use std::fmt;

use jiff::tz::TimeZone;

use super::tls::Tls;
use super::zone::ServerZone;

/// A make of database.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum System {
    /// MySQL or MariaDB.
    MySql,
    /// PostgreSQL.
    Postgres,
    /// Oracle.
    Oracle,
}

/// How to reach a database. It displays without its login.
#[derive(Clone)]
pub struct Database {
    /// Its make.
    pub system: System,
    /// For Oracle, the whole connect string.
    pub host: String,
    /// Its port, unless that is the usual one.
    pub port: Option<u16>,
    /// The database to use.
    pub name: String,
    /// The login.
    pub user: String,
    /// Its password.
    pub password: String,
    /// How to protect the connection.
    pub tls: Tls,
    /// Whether a PostgreSQL server must be the primary, or must not be.
    pub is_primary: Option<bool>,
    /// PostgreSQL's parameters, by name.
    pub parameters: Vec<(String, String)>,
    /// The zone of the run.
    pub zone: Option<TimeZone>,
    /// The zone that the server's times are in.
    pub server_zone: ServerZone,
    /// Statements to run first.
    pub session: Vec<String>,
}

impl Database {
    /// A database with no login yet.
    pub fn new(system: System, host: &str) -> Database {
        Database {
            system,
            host: host.to_owned(),
            port: None,
            name: String::new(),
            user: String::new(),
            password: String::new(),
            tls: Tls::default(),
            is_primary: None,
            parameters: Vec::new(),
            zone: None,
            server_zone: ServerZone::OfRun,
            session: Vec::new(),
        }
    }
}

impl fmt::Display for Database {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let system = ["MySQL", "PostgreSQL", "Oracle"][self.system as usize];
        write!(out, "{system} at {}", self.host)?;
        self.port.map_or(Ok(()), |port| write!(out, ":{port}"))
    }
}
