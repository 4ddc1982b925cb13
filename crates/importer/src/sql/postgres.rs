use std::io::BufRead;

use postgres::config::SslMode;
use postgres::types::Type;
use postgres::{Client, Config, NoTls};
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{CONNECT_TIMEOUT, Columns, Connection, Database, Dump, Outcome};
use crate::rows::Kind;

const SETTINGS: [(&str, &str); 6] = [
    ("default_transaction_read_only", "on"),
    ("DateStyle", "ISO"),
    ("bytea_output", "hex"),
    ("extra_float_digits", "3"),
    // These two keep the rows of a table in one order, which resuming relies on.
    ("synchronize_seqscans", "off"),
    ("max_parallel_workers_per_gather", "0"),
];

pub fn connect(to: &Database) -> Outcome<Client> {
    let mut config = Config::new();
    config.host(&to.host).port(to.port.unwrap_or(5432)).user(&to.user).password(&to.password);
    config.dbname(&to.name).application_name("sareplay").connect_timeout(CONNECT_TIMEOUT);
    let mut client = match to.has_tls {
        true => config.ssl_mode(SslMode::Require).connect(tls(to)?)?,
        false => config.connect(NoTls)?,
    };
    to.session.iter().try_for_each(|statement| client.batch_execute(statement))?;
    let chosen = [("TimeZone", to.zone.as_deref()), ("search_path", to.schema.as_deref())];
    let chosen = chosen.into_iter().filter_map(|(name, value)| Some((name, value?)));
    for (name, value) in SETTINGS.into_iter().chain(chosen) {
        client.execute("SELECT set_config($1, $2, false)", &[&name, &value])?;
    }
    Ok(client)
}

fn tls(to: &Database) -> Outcome<MakeRustlsConnect> {
    let mut roots = RootCertStore::empty();
    match &to.ca_file {
        Some(path) => {
            let unreadable = |error| format!("cannot read {}: {error}", path.display());
            for root in CertificateDer::pem_file_iter(path).map_err(unreadable)? {
                roots.add(root.map_err(unreadable)?)?;
            }
        }
        None => roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned()),
    }
    let config = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into());
    let config = config.with_safe_default_protocol_versions()?.with_root_certificates(roots);
    Ok(MakeRustlsConnect::new(config.with_no_client_auth()))
}

impl Connection for Client {
    fn describe(&mut self, sql: &str) -> Outcome<Columns> {
        let statement = self.prepare(sql)?;
        Ok(statement.columns().iter().map(|it| (it.name().to_owned(), kind(it.type_()))).collect())
    }

    fn dump(&mut self, sql: &str, _: &Columns, out: &mut Dump<'_>) -> Outcome<()> {
        // The newline ends a comment.
        let mut rows = self.copy_out(&format!("COPY ({sql}\n) TO STDOUT"))?;
        while rows.read_until(b'\n', &mut out.rows.bytes)? > 0 {
            out.count_row()?;
        }
        Ok(())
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
