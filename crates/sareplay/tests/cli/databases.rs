//! These need the servers that `scripts/integration.sh` starts.

use std::process::Command;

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
    let address = format!(
        "host=127.0.0.1 port={} user=replay password={PASSWORD} dbname=shop",
        variable("PGPORT")
    );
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
        &(url("mysql") + "?serverTimezone=GMT-1"),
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
fn tls_to_a_database_is_verified() {
    for system in ["mysql", "postgresql"] {
        let run = |more: &str| {
            query_job(system, &format!("{}?sslmode=require{more}", url(system)), "SELECT 1", "uid")
                .run("job job -o out")
        };
        run("").says("certificate").exits(2);
        run(&format!("&sslrootcert={}", variable("DATABASE_CERTIFICATE")))
            .says("1 written")
            .exits(0);
    }
}
