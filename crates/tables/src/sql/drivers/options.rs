//! The options of a database's URL. Each is honoured, known to be harmless, or refused.
//!
//! The names and meanings are those of Connector/J 5.1 and 8, pgJDBC and libpq.

use std::mem;

use super::{Database, System};
use crate::sql::split::split_list;
use crate::sql::tls::{Tls, TlsMode, key};
use crate::sql::zone::{ServerZone, zone_named};

/// These tune a driver, concern writing, or are overridden by DataX. No row depends on them.
const HARMLESS: &str = "allowLoadLocalInfile allowMultiQueries allowPublicKeyRetrieval allowUrlInLocalInfile \
    allowEncodingChanges alwaysSendSetIsolation ApplicationName assumeMinServerVersion autoDeserialize autosave \
    characterEncoding characterSetResults charset client_encoding connectionAttributes createDatabaseIfNotExist \
    defaultFetchSize defaultRowFetchSize dontTrackOpenResources elideSetAutoCommits enabledTLSProtocols \
    failOverReadOnly hostRecheckSeconds interactiveClient jdbcCompliantTruncation maintainTimeStats \
    maxAllowedPacket maxReconnects netTimeoutForStreamingResults noAccessToProcedureBodies noDatetimeStringSync \
    nullCatalogMeansCurrent nullDatabaseMeansCurrent nullNamePatternMatchesAll pgbouncer \
    pinGlobalTxToPhysicalConnection preferQueryMode profileSQL protocolVersion queriesBeforeRetryMaster \
    queriesBeforeRetrySource relaxAutoCommit retriesAllDown roundRobinLoadBalance secondsBeforeRetryMaster \
    secondsBeforeRetrySource sendFractionalSeconds stringtype tinyInt1isBit tlsVersions transformedBitIsBoolean \
    useAffectedRows useCompression useCursorFetch useInformationSchema useLocalSessionState \
    useLocalTransactionState useOldAliasMetadataBehavior useServerPrepStmts useUnicode yearIsDateType \
    zeroDateTimeBehavior";

/// So are the options with one of these in their [`key`].
const HARMLESS_PARTS: &str = "autoreconnect binarytransfer buffersize cache keepalive loadbalance logger \
    loglevel prepare prepstmt readonly rewritebatched slowquer tcp timeout";

/// MySQL's, which people copy into PostgreSQL's URLs, where they do nothing.
const ZONE_OPTIONS: &str =
    "serverTimezone useLegacyDatetimeCode useTimezone useJDBCCompliantTimezoneShift";

/// The options that have not been taken yet, as they were spelt.
struct Options(Vec<(String, String)>);

pub fn apply(options: Vec<(String, String)>, database: &mut Database) -> Result<(), String> {
    let mut options = Options(options);
    for (name, field) in [("user", &mut database.user), ("password", &mut database.password)] {
        if let Some(value) = options.take(name) {
            *field = value;
        }
    }
    database.tls = tls(&mut options, database.system)?;
    match database.system {
        System::Postgres => postgres(&mut options, database)?,
        _ => mysql(&mut options, database)?,
    }
    options.take(HARMLESS);
    let is_harmless = |name| HARMLESS_PARTS.split(' ').any(|part| key(name).contains(part));
    match options.0.iter().find(|(name, _)| !is_harmless(name)) {
        Some((name, value)) => Err(unknown(name, value)),
        None => Ok(()),
    }
}

fn unknown(name: &str, value: &str) -> String {
    // It could be the rest of a password.
    if value.is_empty() || name.contains('@') {
        return "the URL has an option that is not NAME=VALUE; percent-encode any & or ? in a password".into();
    }
    let cure = if key(name).contains("trust") {
        "name the authority's PEM file with sslrootcert=FILE instead"
    } else {
        "take it out if the rows and the login do not depend on it"
    };
    format!("the URL's option `{name}` is not supported; {cure}")
}

fn tls(options: &mut Options, system: System) -> Result<Tls, String> {
    let is_postgres = system == System::Postgres;
    let ssl = options.flag("ssl")?;
    let use_ssl = options.flag("useSSL")?;
    let is_required = options.flag("requireSSL")? == Some(true) || use_ssl.or(ssl) == Some(true);
    let verifies = options.flag("verifyServerCertificate")? == Some(true);
    let trusts_all = options.flag("trustServerCertificate")? == Some(true)
        || options.take_if("sslfactory", "org.postgresql.ssl.NonValidatingFactory");
    let mode = match options.take("sslMode") {
        Some(mode) => mode.parse().map_err(|why| format!("the URL's `sslmode`: {why}"))?,
        None if is_postgres && ssl == Some(true) && !trusts_all => TlsMode::VerifyIdentity,
        None if !is_postgres && use_ssl.or(ssl) == Some(false) => TlsMode::Disabled,
        None if verifies => TlsMode::VerifyCa,
        None if is_required => TlsMode::Required,
        None => TlsMode::Preferred,
    };
    Ok(Tls::new(mode, options.take("sslrootcert serverSslCert ssl-ca").map(Into::into)))
}

fn postgres(options: &mut Options, database: &mut Database) -> Result<(), String> {
    options.take(ZONE_OPTIONS);
    // These leave the choice to the driver.
    for (name, value) in
        [("channelBinding", "prefer"), ("channelBinding", "disable"), ("gssEncMode", "disable")]
    {
        options.take_if(name, value);
    }
    database.parameters = parameters(&options.take("options").unwrap_or_default())?;
    let schema = options.take("currentSchema");
    database.parameters.extend(schema.map(|schema| ("search_path".to_owned(), schema)));
    let wanted = options.take("targetServerType target_session_attrs").unwrap_or_default();
    database.is_primary = match key(&wanted).as_str() {
        "primary" | "master" | "readwrite" => Some(true),
        "secondary" | "slave" | "standby" | "readonly" => Some(false),
        other if matches!(other, "" | "any") || other.starts_with("prefer") => None,
        _ => {
            return Err(format!(
                "the URL asks for a `{wanted}` server; give primary, secondary or any"
            ));
        }
    };
    Ok(())
}

/// Reads `-c NAME=VALUE --NAME=VALUE`, in which a backslash escapes a space.
fn parameters(arguments: &str) -> Result<Vec<(String, String)>, String> {
    let (mut words, mut word, mut characters) = (Vec::new(), String::new(), arguments.chars());
    while let Some(character) = characters.next() {
        match character {
            '\\' => word.extend(characters.next()),
            ' ' if word == "-c" => {}
            ' ' => words.push(mem::take(&mut word)),
            _ => word.push(character),
        }
    }
    words.push(word);
    let parameter = |word: &String| {
        let (name, value) = word.strip_prefix("-c").or(word.strip_prefix("--"))?.split_once('=')?;
        Some((name.replace('-', "_"), value.to_owned()))
    };
    let parameters = words.iter().filter(|word| !word.is_empty()).map(parameter);
    parameters
        .collect::<Option<_>>()
        .ok_or("the URL's `options` can only be -c NAME=VALUE".to_owned())
}

fn mysql(options: &mut Options, database: &mut Database) -> Result<(), String> {
    if let Some(collation) = options.take("connectionCollation") {
        database
            .session
            .push(format!("SET collation_connection = `{}`", collation.replace('`', "``")));
    }
    if let Some(variables) = options.take("sessionVariables") {
        database.session.push(format!("SET {}", split_list(&variables, ';').join(", ")));
    }
    database.server_zone = server_zone(options)?;
    Ok(())
}

/// Connector/J 8 reads times in the `serverTimezone`. 5.1, which DataX has, must be told to.
fn server_zone(options: &mut Options) -> Result<ServerZone, String> {
    options.flag("useJDBCCompliantTimezoneShift")?;
    options.take_if("forceConnectionTimeZoneToSession", "false");
    let (old_name, new_name) = (options.take("serverTimezone"), options.take("connectionTimeZone"));
    let says_convert = [
        options.flag("useLegacyDatetimeCode")?.map(|is_legacy| !is_legacy),
        options.flag("useTimezone")?,
        options.flag("preserveInstants")?,
    ];
    let converts = says_convert.into_iter().flatten().max().or(new_name.is_some().then_some(true));
    let name = new_name.or(old_name).unwrap_or("SERVER".to_owned());
    Ok(match (converts, name.to_ascii_uppercase().as_str()) {
        (Some(false), _) | (_, "LOCAL") | (None, "SERVER") => ServerZone::OfRun,
        (Some(true), "SERVER") => ServerZone::OfServer,
        (Some(true), _) => ServerZone::Named(zone_named(&name)?),
        (None, _) => ServerZone::Unsettled(zone_named(&name)?),
    })
}

impl Options {
    /// Removes the options that have any of the `names`, and gives the value of the last.
    fn take(&mut self, names: &str) -> Option<String> {
        let keys = Vec::from_iter(names.split(' ').map(key));
        self.0.extract_if(.., |(name, _)| keys.contains(&key(name))).last().map(|(_, value)| value)
    }

    /// Removes an option if it has this value.
    fn take_if(&mut self, name: &str, value: &str) -> bool {
        self.0.extract_if(.., |it| key(&it.0) == key(name) && key(&it.1) == key(value)).count() > 0
    }

    fn flag(&mut self, name: &str) -> Result<Option<bool>, String> {
        let read = |value: String| match key(&value).as_str() {
            "true" | "yes" | "1" | "" => Ok(true),
            "false" | "no" | "0" => Ok(false),
            _ => Err(format!("the URL's `{name}` must be true or false")),
        };
        self.take(name).map(read).transpose()
    }
}
