use std::fmt;
use std::path::PathBuf;

use jiff::tz::{Offset, TimeZone};
use percent_encoding::percent_decode_str;
use url::Url;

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
    /// Whether to insist on TLS, which is always verified.
    pub has_tls: bool,
    /// The certificates to trust, in place of the public ones.
    pub ca_file: Option<PathBuf>,
    /// PostgreSQL's search path.
    pub schema: Option<String>,
    /// The zone of PostgreSQL's session.
    pub zone: Option<String>,
    /// The zone of MySQL's times, if it is not that of the run.
    pub server_zone: Option<TimeZone>,
    /// Statements to run first.
    pub session: Vec<String>,
}

impl Database {
    pub fn new(system: System, host: &str) -> Database {
        let (port, name, user, password, has_tls, ca_file, schema, zone, server_zone, session) =
            Default::default();
        Database {
            system,
            host: host.to_owned(),
            port,
            name,
            user,
            password,
            has_tls,
            ca_file,
            schema,
            zone,
            server_zone,
            session,
        }
    }

    /// Reads a JDBC URL, or one without its `jdbc:`. Errors do not quote it, as it may have a login.
    pub fn from_url(text: &str) -> Result<Database, String> {
        let text = text.trim().trim_start_matches("jdbc:");
        if let Some(rest) = text.strip_prefix("oracle:thin:") {
            return Ok(Database::of_oracle(rest));
        }
        let shape = "it looks like mysql://USER:PASSWORD@HOST:3306/DATABASE, \
            with any of @ / # ? in the password percent-encoded";
        let url = Url::parse(text)
            .map_err(|error| format!("the database's URL has an {error}; {shape}"))?;
        let system = match url.scheme() {
            "mysql" | "mariadb" => System::MySql,
            "postgres" | "postgresql" => System::Postgres,
            _ => return Err(format!("the URL is not of MySQL, PostgreSQL or Oracle; {shape}")),
        };
        let host =
            url.host_str().ok_or_else(|| format!("the database's URL has no host; {shape}"))?;
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let mut database = Database {
            port: url.port(),
            name: decoded(url.path().trim_start_matches('/')),
            user: decoded(url.username()),
            password: decoded(url.password().unwrap_or_default()),
            ..Database::new(system, host.trim_matches(['[', ']']))
        };
        for (key, value) in url.query_pairs() {
            match (&*key.to_ascii_lowercase(), &*value.to_ascii_lowercase()) {
                ("user", _) => database.user = value.into_owned(),
                ("password", _) => database.password = value.into_owned(),
                ("servertimezone" | "connectiontimezone", "local") => {}
                ("servertimezone" | "connectiontimezone", _) => {
                    database.server_zone = Some(zone_named(&value)?)
                }
                ("currentschema", _) => database.schema = Some(value.into_owned()),
                ("sslrootcert" | "serversslcert", _) => {
                    database.ca_file = Some(value.into_owned().into())
                }
                ("ssl" | "usessl" | "requiressl", "true" | "") => database.has_tls = true,
                ("sslmode", mode) => {
                    database.has_tls = mode.starts_with("require") || mode.starts_with("verify")
                }
                _ => {}
            }
        }
        Ok(database)
    }

    /// `[USER/PASSWORD]@` and then `//HOST:PORT/SERVICE`, `HOST:PORT:SID` or a descriptor.
    fn of_oracle(text: &str) -> Database {
        let (login, place) = text.rsplit_once('@').unwrap_or(("", text));
        let (user, password) = login.split_once('/').unwrap_or((login, ""));
        let place = match Vec::from_iter(place.split(':'))[..] {
            [host, port, sid] if !place.contains(['/', '(']) => format!(
                "(DESCRIPTION=(ADDRESS=(PROTOCOL=TCP)(HOST={host})(PORT={port}))(CONNECT_DATA=(SID={sid})))"
            ),
            _ => place.to_owned(),
        };
        Database {
            user: user.into(),
            password: password.into(),
            ..Database::new(System::Oracle, &place)
        }
    }
}

/// A name, or an offset such as `GMT+8`, whose plus a query turns into a space.
fn zone_named(name: &str) -> Result<TimeZone, String> {
    let offset = || {
        let offset = name.trim_start_matches("GMT").trim_start_matches("UTC").trim_start();
        let (hours, minutes) = offset.split_once(':').unwrap_or((offset, "0"));
        let minutes =
            i32::from(minutes.parse::<u8>().ok()?) * if hours.starts_with('-') { -1 } else { 1 };
        Offset::from_seconds(i32::from(hours.parse::<i8>().ok()?) * 3600 + minutes * 60).ok()
    };
    (offset().map(TimeZone::fixed).or_else(|| TimeZone::get(name).ok())).ok_or_else(|| {
        format!("the URL's zone `{name}` is not known; give one such as Asia/Shanghai")
    })
}

impl fmt::Display for Database {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let system = ["MySQL", "PostgreSQL", "Oracle"][self.system as usize];
        write!(out, "{system} at {}", self.host)?;
        self.port.map_or(Ok(()), |port| write!(out, ":{port}"))
    }
}
