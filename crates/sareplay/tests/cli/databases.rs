//! These need the servers that `scripts/integration.sh` starts.

use std::net::TcpListener;
use std::process::Command;
use std::thread;

use serde_json::{Value, json};

use crate::job::job;
use crate::workdir::{Ran, Workdir};

const PASSWORD: &str = "p@ss:w/rd";

fn variable(name: &str) -> String {
    std::env::var(name).expect("run these through scripts/integration.sh")
}

fn administer(program: &str, arguments: &[&str]) -> String {
    let done = Command::new(program).args(arguments).output().unwrap();
    assert!(done.status.success(), "{done:?}");
    String::from_utf8(done.stdout).unwrap()
}

fn mysql(sql: &str) -> String {
    let port = variable("MYSQL_TCP_PORT");
    let login = ["--no-defaults", "-h127.0.0.1", "-P", &port, "-ureplay", &format!("-p{PASSWORD}")];
    administer(
        "mariadb",
        &[&login[..], &["--default-character-set=utf8mb4", "-N", "shop", "-e", sql]].concat(),
    )
}

pub fn postgres(sql: &str) -> String {
    postgres_at(&variable("PGPORT"), sql)
}

fn postgres_at(port: &str, sql: &str) -> String {
    let address = format!("host=127.0.0.1 port={port} user=replay password={PASSWORD} dbname=shop");
    administer("psql", &["-XAtq", "-v", "ON_ERROR_STOP=1", &address, "-c", sql])
}

fn url(system: &str) -> String {
    let port = variable(if system == "mysql" { "MYSQL_TCP_PORT" } else { "PGPORT" });
    format!("jdbc:{system}://127.0.0.1:{port}/shop")
}

/// The same with the login in it.
pub fn datasource(system: &str) -> String {
    url(system).replace("//", "//replay:p%40ss%3Aw%2Frd@")
}

/// A job that runs `sql`, whose columns have these `names`.
fn query_job(system: &str, url: &str, sql: &str, names: &str) -> Workdir {
    let column = |(index, name): (usize, &str)| {
        let converters = Vec::from_iter((name == "bytes").then(|| json!({"type": "BytesArr2Str"})));
        json!({"name": name, "index": index, "dataConverters": converters})
    };
    let reader = json!({"username": "replay", "password": PASSWORD, "connection": [{"jdbcUrl": [url], "querySql": [sql]}]});
    let columns = names.split(' ').enumerate().map(column).collect();
    Workdir::new().with("job", job((system, reader), columns, json!({})).to_string())
}

/// The properties of the first record, as they are written and without the presets.
fn properties(dir: &Workdir) -> String {
    let out = dir.read("out");
    out.lines()
        .next()
        .unwrap()
        .split_once(r#""$lib_version":"3.2.0","#)
        .unwrap()
        .1
        .rsplit_once("3.2.0\",")
        .unwrap()
        .1
        .to_owned()
}

#[test]
#[ignore = "needs scripts/integration.sh"]
fn mysql_types() {
    mysql(
        r"CREATE OR REPLACE TABLE kinds (uid DECIMAL(22), big BIGINT UNSIGNED, price DECIMAL(6,2), ratio DOUBLE, flag BIT(1),
        bits BIT(9), at DATETIME(6), zero DATE, clock TIME, y YEAR, note TEXT, bytes BLOB, j JSON);
        INSERT INTO kinds VALUES (1234567890123456789012, 18446744073709551615, 12.5, 1e20, 1, 257, '1988-07-01 00:00:00.047999',
        '0000-00-00', '12:34:56', 2021, 'a\tb\n\\N😀', '神策', '[1]'), (2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '', NULL, NULL)",
    );
    let names = "uid big price ratio flag bits at zero clock y note bytes j";
    let dir = query_job("mysql", &url("mysql"), "SELECT * FROM kinds;", names);
    dir.run("job job -o out").exits(0);
    assert_eq!(dir.column("out", "/distinct_id"), r#"["1234567890123456789012","2"]"#);
    assert_eq!(dir.json_lines("out")[1]["properties"].as_object().unwrap().len(), 3);
    insta::assert_snapshot!(properties(&dir));

    let zoned = query_job(
        "mysql",
        &(url("mysql") + "?serverTimezone=GMT-1&useLegacyDatetimeCode=false"),
        "SELECT uid, at FROM kinds",
        "uid at",
    );
    zoned.run("job job -o out").exits(0);
    assert!(properties(&zoned).contains("1988-07-01 10:00:00.047"));

    let import = format!(
        "import mysql_profile -i 127.0.0.1 -P {} -u replay -p {PASSWORD} -d shop -O out --overwrite",
        variable("MYSQL_TCP_PORT")
    );
    dir.run(&format!("{import} -df uid -q 'SELECT * FROM kinds'"))
        .says("column `bytes` is binary")
        .exits(2);
    dir.write("query", "\u{FEFF}SELECT uid, price, flag, flag + 0 AS gift, at, clock, note FROM kinds UNION ALL SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL;\r\n");
    dir.run(&format!("{import} -df Uid -f query -bp gift --case_sensitive false"))
        .says("query:3: column `UID`")
        .exits(1);
    assert_eq!(dir.column("out", "/properties"), json!([
        {"PRICE": 12.5, "FLAG": 1, "GIFT": true, "AT": "1988-07-01 00:00:00.047", "CLOCK": "12:34:56", "NOTE": "a\tb\n\\N😀"},
        {"NOTE": ""},
    ]).to_string());
    dir.write("mended", dir.read("out.rejects.jsonl").replace(r#""raw":"\\N"#, r#""raw":"7"#));
    dir.run(&format!("{import} -df uid -f mended -P 1")).exits(0);
    assert_eq!(dir.json("out")["distinct_id"], "7");

    let events = import.replace("mysql_profile", "mysql_event -df u -ed Visit -tf t");
    dir.run(&format!(
        "{events} -q 'SELECT 1 u, 1709258400 t UNION SELECT 2, 1709258400123 UNION SELECT 3, 0'"
    ))
    .says("--timestamp_unit")
    .exits(1);
    assert_eq!(dir.column("out", "/time"), "[1709258400000,1709258400123]");
}

#[test]
#[ignore = "needs scripts/integration.sh"]
fn postgres_types() {
    let sql = r"SELECT 7::int2, 12.50::numeric, 0.1::float4, (-1234.5)::money, true, NULL::bool, '2021-07-01 12:34:56.789999'::timestamp,
        '2021-07-01 00:00Z'::timestamptz, '1900-01-01 00:00'::timestamptz, '12:34:56'::time, E'a\tb\n\\N😀', '神策'::bytea, ARRAY[1, 2] -- all";
    let dir = query_job(
        "postgresql",
        &url("postgresql"),
        sql,
        "uid price ratio money flag none at zoned old clock note bytes list",
    );
    dir.run("job job -o out").exits(0);
    insta::assert_snapshot!(properties(&dir));

    let dir =
        query_job("postgresql", &url("postgresql"), "VALUES (1, 'NaN'::numeric), (2, 1)", "uid n");
    dir.run("job job -o out").says("query 1:1: column `n`: expected a number").exits(1);
    dir.write("mended", dir.read("out.rejects.jsonl").replace(r"\tNaN", r"\t5"));
    dir.run("job job --from-rejects mended -o out").exits(0);
    assert_eq!(dir.json("out")["properties"]["n"], 5);
}

#[test]
#[ignore = "needs scripts/integration.sh"]
fn connections_cannot_write() {
    mysql("CREATE OR REPLACE TABLE kept (uid INT) ENGINE=MyISAM; INSERT INTO kept VALUES (1)");
    postgres("DROP TABLE IF EXISTS kept; CREATE TABLE kept AS SELECT 1 AS uid");
    for (system, count) in [("mysql", mysql as fn(&str) -> String), ("postgresql", postgres)] {
        for sql in [
            "DELETE FROM kept",
            "DELETE FROM kept RETURNING uid",
            "SELECT 1; DELETE FROM kept",
            "DROP TABLE kept",
        ] {
            query_job(system, &url(system), sql, "uid")
                .run("job job -o out")
                .says("cannot read query 1")
                .exits(2);
            assert_eq!(count("SELECT COUNT(*) FROM kept"), "1\n", "{system}: {sql}");
        }
    }
}

#[test]
#[ignore = "needs scripts/integration.sh"]
fn tables_of_a_datasource() {
    mysql(
        "CREATE OR REPLACE TABLE t_01 AS SELECT seq AS uid FROM seq_1_to_30000; CREATE OR REPLACE TABLE t_02 AS SELECT 5 AS uid",
    );
    postgres(
        "DROP TABLE IF EXISTS t_01, t_02; CREATE TABLE t_01 AS SELECT generate_series(1, 30000) AS uid; CREATE TABLE t_02 AS SELECT 5 AS uid",
    );
    for system in ["mysql", "postgresql"] {
        let reader = json!({"column": ["uid"], "where": "uid > ${least}", "connection": [{"datasource": "my-shop", "table": ["t_[01-02]"]}]});
        let writer = json!({"type": "user", "sdkDataAddress": "log", "user": {"distinctIdColumn": "uid"}, "column": [{"name": "uid", "index": 0}]});
        let steps = [(system, "reader", reader), ("sahistory", "writer", writer)];
        let steps = Value::from_iter(steps.map(
            |(kind, category, it)| json!({"stepType": kind, "category": category, "parameter": it}),
        ));
        let dir = Workdir::new().with("job", json!({"steps": steps}).to_string());
        let (command, url) = ("job job -o out -Dleast=1", datasource(system));
        dir.run(command).says("SAREPLAY_DATASOURCE_MY_SHOP").exits(2);
        dir.run(&format!("{command} --datasource my-shop={url}")).says("30,000 written").exits(0);
        Ran::from(dir.command(command).env("SAREPLAY_DATASOURCE_MY_SHOP", &url).spawn().unwrap())
            .exits(0);
        let ran =
            dir.run(&format!("{command} --datasource my-shop={}", url.replace("p%40", "hush")));
        assert!(
            ran.status == 2 && ran.stderr.contains("replay") && !ran.stderr.contains("hush"),
            "{ran:?}"
        );
        query_job(system, &self::url(system), "SELECT 1", "uid n")
            .run("job job")
            .says("past the reader's 1 columns")
            .exits(2);
    }
}

#[test]
#[ignore = "needs scripts/integration.sh"]
fn a_query_that_fails_midway_leaves_no_output() {
    let sql = "SELECT 1000000 / (50000 - n) FROM generate_series(1, 60000) n";
    let dir = query_job("postgresql", &url("postgresql"), sql, "uid");
    dir.run("job job -o out").says("division by zero").exits(2);
    assert_eq!(dir.names(), ["job"]);
}

#[test]
#[ignore = "needs scripts/integration.sh"]
fn a_list_of_tables_is_read_one_by_one() {
    mysql(
        "CREATE OR REPLACE TABLE l_a AS SELECT 1 AS uid; CREATE OR REPLACE TABLE l_b AS SELECT 2 AS uid",
    );
    let reader = json!({"column": ["*"], "connection": [{"jdbcUrl": [datasource("mysql")], "table": ["l_a, l_b"]}]});
    let job = job(("mysql", reader), json!([{"name": "uid", "index": 0}]), json!({}));
    let dir = Workdir::new().with("job", job.to_string());
    dir.run("job job -o out").exits(0);
    assert_eq!(dir.column("out", "/distinct_id"), r#"["1","2"]"#);
}

/// The first cell of a query, as an ID.
#[track_caller]
fn first_cell(system: &str, url: &str, sql: &str) -> (String, Ran) {
    let dir = query_job(system, url, sql, "uid");
    let ran = dir.run("job job -o out");
    let cell =
        (ran.status == 0).then(|| dir.json("out")["distinct_id"].as_str().unwrap().to_owned());
    (cell.unwrap_or_default(), ran)
}

#[test]
#[ignore = "needs scripts/integration.sh"]
fn url_options_are_honoured() {
    postgres(
        "DROP SCHEMA IF EXISTS annex CASCADE; CREATE SCHEMA annex; CREATE TABLE annex.visits AS SELECT 'annex'::text",
    );
    // The first host hangs up on everyone.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let first = format!("//{},", listener.local_addr().unwrap());
    thread::spawn(move || listener.incoming().for_each(drop));
    let two_hosts = |system| url(system).replace("//", &first);
    for (system, options, sql, expected) in [
        ("postgresql", "options=-c search_path=annex", "TABLE visits", "annex"),
        ("postgresql", "currentSchema=annex&targetServerType=primary", "TABLE visits", "annex"),
        ("postgresql", "targetServerType=secondary", "SELECT 1", ""),
        (
            "mysql",
            "sessionVariables=@a=2;@b=3&useUnicode=true",
            "SELECT CAST(@a * @b AS CHAR)",
            "6",
        ),
        ("mysql", "connectionCollation=utf8mb4_bin", "SELECT 'a' = 'A'", "0"),
    ] {
        let (cell, ran) = first_cell(system, &format!("{}?{options}", two_hosts(system)), sql);
        assert_eq!(cell, expected, "{options}: {ran:?}");
    }
}

#[test]
#[ignore = "needs scripts/integration.sh"]
fn a_server_timezone_that_drivers_read_differently_must_be_settled() {
    let time = |options: &str, time: &str| {
        let sql = format!("SELECT 1, CAST('{time} 10:00' AS DATETIME)");
        let dir = query_job("mysql", &format!("{}?{options}", url("mysql")), &sql, "uid at");
        let ran = dir.run("job job -o out");
        if ran.status == 0 { properties(&dir) } else { ran.stderr }
    };
    for (options, day, expected) in [
        (
            "serverTimezone=UTC",
            "2024-03-01",
            "in UTC, the URL's serverTimezone, as Connector/J 8 does, or in Asia/Shanghai",
        ),
        ("serverTimezone=UTC&useTimezone=true", "2024-03-01", "18:00:00"),
        ("serverTimezone=UTC&useLegacyDatetimeCode=true", "2024-03-01", "10:00:00"),
        ("connectionTimeZone=UTC", "2024-03-01", "18:00:00"),
        (
            "useLegacyDatetimeCode=false&sessionVariables=time_zone='-01:00'",
            "2024-03-01",
            "19:00:00",
        ),
        ("serverTimezone=CTT", "1988-07-01", "10:00:00"),
        ("serverTimezone=GMT+0800", "2024-03-01", "10:00:00"),
        ("serverTimezone=GMT+0800", "1988-07-01", "useTimezone=true"),
    ] {
        let found = time(options, day);
        assert!(found.contains(expected), "{options}: {found}");
    }
    assert_eq!(first_cell("mysql", &(url("mysql") + "?serverTimezone=UTC"), "SELECT 7").0, "7");
}

#[test]
#[ignore = "needs scripts/integration.sh"]
fn a_pooled_connection_is_left_as_it_was_found() {
    postgres(
        "DROP TABLE IF EXISTS pooled; DROP TYPE IF EXISTS mood; CREATE TYPE mood AS ENUM ('glad'); CREATE TABLE pooled (uid INT)",
    );
    let port = variable("PGBOUNCER_PORT");
    let state = || {
        postgres_at(
            &port,
            "INSERT INTO pooled VALUES (1); \
            SELECT count(*) FROM pg_prepared_statements; SELECT name FROM pg_settings WHERE source = 'session' AND name <> 'application_name'",
        )
    };
    let before = state();
    let url = format!("jdbc:postgresql://127.0.0.1:{port}/shop?options=-c search_path=public");
    for (sql, expected) in
        [("SELECT 7", "7"), ("SELECT 'glad'::mood", "glad"), ("SELECT 1 / 0", "")]
    {
        let (cell, ran) = first_cell("postgresql", &url, sql);
        assert_eq!((&*cell, state()), (expected, before.clone()), "{ran:?}");
    }
    // This one has no TLS.
    first_cell("postgresql", &url, "SELECT 7").1.says("offers no TLS");
    first_cell("postgresql", &(url + "&sslmode=require"), "SELECT 7").1.says("TLS").exits(2);
}

/// The servers have the certificates that their packages make.
#[test]
#[ignore = "needs scripts/integration.sh"]
fn tls_modes_with_stock_certificates() {
    let mysql_url = format!("jdbc:mysql://127.0.0.1:{}/shop", variable("STOCK_MYSQL_PORT"));
    let is_encrypted = [
        "SELECT variable_value <> '' FROM performance_schema.session_status WHERE variable_name = 'Ssl_cipher'",
        "SELECT ssl::int FROM pg_stat_ssl WHERE pid = pg_backend_pid()",
    ];
    let [mysql_ca, postgres_ca] = ["STOCK_MYSQL_CA", "STOCK_POSTGRES_CA"].map(variable);
    for (system, url, sql, ca, other_ca) in [
        ("mysql", &mysql_url, is_encrypted[0], &mysql_ca, &postgres_ca),
        ("postgresql", &url("postgresql"), is_encrypted[1], &postgres_ca, &mysql_ca),
    ] {
        for (options, expected, warnings) in [
            ("", "1", 1),
            ("useSSL=yes&verifyServerCertificate=false", "1", 1),
            ("sslmode=require", "1", 1),
            ("sslMode=DISABLED", "0", 0),
            ("sslMode=VERIFY_CA", "", 0),
            (&format!("sslMode=VERIFY_CA&sslrootcert={ca}"), "1", 0),
            (&format!("sslMode=REQUIRED&sslrootcert={ca}"), "1", 0),
            (&format!("sslMode=REQUIRED&sslrootcert={other_ca}"), "", 0),
            (&format!("sslrootcert={other_ca}"), "", 0),
            (&format!("sslmode=verify-full&sslrootcert={ca}"), "", 0),
        ] {
            let (cell, ran) = first_cell(system, &format!("{url}?{options}"), sql);
            assert_eq!(
                (&*cell, ran.stderr.matches("unverified").count()),
                (expected, warnings),
                "{system} {options}: {ran:?}"
            );
            assert!(!cell.is_empty() || ran.stderr.contains("certificate"), "{ran:?}");
        }
    }
    let dir = Workdir::new().with("query", is_encrypted[0].replace(" FROM", " AS uid FROM"));
    let port = variable("STOCK_MYSQL_PORT");
    let import = format!(
        "import mysql_profile -i 127.0.0.1 -P {port} -u replay -p {PASSWORD} -d shop -df uid -f query -O out"
    );
    dir.run(&import).says("unverified").exits(0);
    dir.run(&format!("{import} --ssl_mode disabled")).exits(0);
    dir.run(&format!("{import} --ssl_ca {mysql_ca}")).exits(0);
    dir.run(&format!("{import} --ssl_ca {postgres_ca}")).says("certificate").exits(2);
    assert_eq!(dir.column("out", "/distinct_id"), r#"["1","0","1"]"#);
}

#[test]
#[ignore = "needs scripts/integration.sh"]
fn a_certificate_that_names_its_host_passes_the_strictest_mode() {
    let options =
        format!("?sslMode=VERIFY_IDENTITY&sslrootcert={}", variable("DATABASE_CERTIFICATE"));
    assert_eq!(first_cell("mysql", &(url("mysql") + &options), "SELECT 7").0, "7");
}
