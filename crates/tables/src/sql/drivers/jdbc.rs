//! Reads a database's URL. Errors do not quote it, as it may have a login.

use percent_encoding::percent_decode_str;
use url::Url;

use super::{Database, System, options};

const SHAPE: &str = "it looks like mysql://USER:PASSWORD@HOST:3306/DATABASE, \
    with any of @ / # ? in the password percent-encoded";

/// Reads a JDBC URL, or one without its `jdbc:`, into one alternative for each of its hosts.
pub fn databases_at(text: &str) -> Result<Vec<Database>, String> {
    let text = text.trim().trim_start_matches("jdbc:");
    if let Some(rest) = text.strip_prefix("oracle:thin:") {
        return Ok(vec![oracle(rest)]);
    }
    let (scheme, rest) = text.split_once("://").unwrap_or_default();
    let system = match scheme.to_ascii_lowercase().as_str() {
        "mysql" | "mysql:loadbalance" | "mysql:replication" => System::MySql,
        "mariadb" | "mariadb:loadbalance" | "mariadb:replication" | "mariadb:sequential" => {
            System::MySql
        }
        "postgres" | "postgresql" => System::Postgres,
        _ => return Err(format!("the URL is not of MySQL, PostgreSQL or Oracle; {SHAPE}")),
    };
    let (authority, tail) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let (login, hosts) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
    let at_host = |host: &str| at_one_host(system, &format!("sql://{login}{}{tail}", host.trim()));
    hosts.split(',').map(at_host).collect()
}

fn at_one_host(system: System, text: &str) -> Result<Database, String> {
    let url =
        Url::parse(text).map_err(|error| format!("the database's URL has an {error}; {SHAPE}"))?;
    let host = url.host_str().ok_or_else(|| format!("the database's URL has no host; {SHAPE}"))?;
    if url.fragment().is_some() {
        return Err(format!("the database's URL has a #; {SHAPE}"));
    }
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let mut database = Database {
        port: url.port(),
        name: decoded(url.path().trim_start_matches('/')),
        user: decoded(url.username()),
        password: decoded(url.password().unwrap_or_default()),
        ..Database::new(system, host.trim_matches(['[', ']']))
    };
    options::apply(url.query_pairs().into_owned().collect(), &mut database)?;
    Ok(database)
}

/// `[USER/PASSWORD]@` and then `//HOST:PORT/SERVICE`, `HOST:PORT:SID` or a descriptor.
fn oracle(text: &str) -> Database {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sql::TlsMode;

    fn only(url: &str) -> Database {
        databases_at(url).unwrap().remove(0)
    }

    fn refusal(url: &str) -> String {
        databases_at(url).err().unwrap()
    }

    #[test]
    fn each_host_is_an_alternative() {
        for url in [
            "jdbc:mysql:loadbalance://u:a,b@one:1,[::1]:2,three/shop",
            "postgres://u:a,b@one:1, [::1]:2,three/shop",
        ] {
            let all = databases_at(url).unwrap();
            let places = Vec::from_iter(all.iter().map(|it| (&*it.host, it.port)));
            assert_eq!(places, [("one", Some(1)), ("::1", Some(2)), ("three", None)]);
            assert!(all.iter().all(|it| it.password == "a,b" && it.name == "shop"));
        }
    }

    #[test]
    fn tls_options_mean_what_the_drivers_say() {
        use TlsMode::*;
        for (url, mode) in [
            ("mysql://h/d", Preferred),
            ("mysql://h/d?useSSL=false", Disabled),
            ("mysql://h/d?useSSL=no&verifyServerCertificate=true", Disabled),
            ("mysql://h/d?useSSL=yes", Required),
            ("mysql://h/d?requireSSL=true&verifyServerCertificate=false", Required),
            ("mysql://h/d?useSSL=true&verifyServerCertificate=true", VerifyCa),
            ("mysql://h/d?useSSL=false&sslMode=VERIFY_IDENTITY", VerifyIdentity),
            ("mysql://h/d?ssl-mode=REQUIRED&sslrootcert=ca.pem", VerifyCa),
            ("postgresql://h/d?useSSL=false&ssl=false", Preferred),
            ("postgresql://h/d?ssl", VerifyIdentity),
            ("postgresql://h/d?ssl=true&sslmode=require", Required),
            (
                "postgresql://h/d?ssl=true&sslfactory=org.postgresql.ssl.NonValidatingFactory",
                Required,
            ),
            ("postgresql://h/d?sslrootcert=ca.pem", VerifyCa),
            ("postgresql://h/d?sslmode=disable&sslrootcert=ca.pem", Disabled),
        ] {
            assert_eq!(only(url).tls.mode, mode, "{url}");
        }
    }

    #[test]
    fn options_become_settings() {
        let url =
            r"postgresql://h/d?currentSchema=a,b&options=-c%20x.y=1\%202 -cz=3 --work-mem=4MB";
        let expected = [("x.y", "1 2"), ("z", "3"), ("work_mem", "4MB"), ("search_path", "a,b")];
        assert_eq!(only(url).parameters, expected.map(|(name, value)| (name.into(), value.into())));
        let url = "mysql://h/d?sessionVariables=sql_mode='A;B';@n=1&useUnicode=true&characterEncoding=utf8";
        assert_eq!(only(url).session, ["SET sql_mode='A;B', @n=1"]);
    }

    #[test]
    fn other_options_are_refused_without_quoting_a_login() {
        assert!(refusal("mysql://h/d?maxRows=5").contains("`maxRows`"));
        assert!(refusal("mysql://h/d?currentSchema=s").contains("`currentSchema`"));
        assert!(refusal("mysql://h/d?useSSL=maybe").contains("`useSSL`"));
        assert!(refusal("postgresql://h/d?sslmode=requier").contains("verify-full"));
        assert!(refusal("postgresql://h/d?options=-e").contains("-c NAME=VALUE"));
        for url in
            ["mysql://u:1?hush@h/d", "mysql://h/d?password=a&hush", "mysql://h/d?password=a#hush"]
        {
            assert!(!refusal(url).contains("hush"), "{url}");
        }
    }
}
