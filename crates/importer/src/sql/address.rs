use std::fmt;

use jiff::tz::TimeZone;

use super::tls::Tls;
use super::zone::ServerZone;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum System {
    MySql,
    Postgres,
    Oracle,
}

/// How to reach a database. It displays without its login.
#[derive(Clone)]
pub struct Database {
    pub system: System,
    /// For Oracle, the whole connect string.
    pub host: String,
    pub port: Option<u16>,
    pub name: String,
    pub user: String,
    pub password: String,
    pub tls: Tls,
    /// Whether a PostgreSQL server must be the primary, or must not be.
    pub is_primary: Option<bool>,
    /// PostgreSQL's parameters, by name.
    pub parameters: Vec<(String, String)>,
    /// The zone of the run.
    pub zone: Option<TimeZone>,
    pub server_zone: ServerZone,
    /// Statements to run first.
    pub session: Vec<String>,
}

impl Database {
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
