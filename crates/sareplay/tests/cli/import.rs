use serde_json::json;

use crate::server::{Reply, Request, Server, status};
use crate::workdir::{Ran, Workdir, gzip};

const PROFILES: &str = "import csv_profile -df uid -f in --now 2025-01-01T00:00:00Z";
const EVENTS: &str = "import csv_event -df uid -ed Visit -tf at -f in -O out --overwrite";
const HITS: &str = r#"import nginx_event -f in -O out --overwrite -df __request_param_u -ed Hit -tf time_local -F '$remote_addr [${time_local}] "$request" "$http_referer" $status'"#;

fn file(content: impl AsRef<[u8]>) -> Workdir {
    Workdir::new().with("in", content)
}

/// The value of `v` in each record, for a column with these cells.
#[track_caller]
fn values(cells: &[&str], flags: &str) -> String {
    let dir = file(String::from_iter(
        ["uid;v\n".to_owned()].into_iter().chain(cells.iter().map(|it| format!("u;{it}\n"))),
    ));
    let ran = dir.run(&format!("{PROFILES} -O out {flags}"));
    if ran.status == 0 { dir.column("out", "/properties/v") } else { ran.stderr }
}

#[test]
fn types() {
    for (cells, flags, expected) in [
        (&["true", "1"][..], "", r#"["true","1"]"#),
        (&["1", "2024-03-01"], "", r#"["1","2024-03-01"]"#),
        (&[".5", "5.", " 12 ", "-0", "1E+3"], "", "[0.5,5,12,0,1000]"),
        (&["1", "１２"], "", r#"["1","１２"]"#),
        (&["1", "1.0e999"], "", r#"["1","1.0e999"]"#),
        (&["9007199254740992", "-1.5"], "", "[9007199254740992,-1.5]"),
        (&["9007199254740993"], "", r#"["9007199254740993"]"#),
        (&["1,2,3"], "", r#"["1,2,3"]"#),
        (
            &["2024年3月1日", "2024.3.1 1:02 PM"],
            "",
            r#"["2024-03-01 00:00:00.0","2024-03-01 13:02:00.0"]"#,
        ),
        (&["0017", "0089"], "--column_type v=number", "[17,89]"),
        (&["1", "FALSE"], "--column_type '#2=bool'", "[true,false]"),
        (&["1.234,5", "7"], "--decimal_mark ,", "[1234.5,7]"),
        (&["1,234.5", "7.5"], "--decimal_mark .", "[1234.5,7.5]"),
        (&["01/03/2024"], "--date_format %d/%m/%Y", r#"["2024-03-01 00:00:00.0"]"#),
        (&["19,9"], "-i v", r#"["19,9"]"#),
    ] {
        assert_eq!(values(cells, flags), expected);
    }
    assert!(values(&["7", "19,9"], "").contains("line 3: \"19,9\" has a comma before decimals or between thousands; say which with --decimal_mark"));
    assert!(values(&["01/03/2024"], "").contains("--date_format"));
    assert!(
        values(&["1", "007"], "--csv_prefetch_lines 1")
            .contains("in:3: column `v`: expected a number")
    );
    assert!(values(&[&"长".repeat(8192)], "").contains("over 8191 characters"));
}

#[test]
fn a_file_from_a_spreadsheet_equals_a_clean_one() {
    let clean = "uid,加入,note\nu1,2024-03-01 10:00:00,\"a\nb\"\nu2,2024-12-09,x\n";
    let run = |ran: Ran| ran.exits(0).replace("csv##-", "csv##in");
    let expected = run(file(clean).run(&format!("{PROFILES} -O -")));
    let saved = "\u{FEFF}\r\nMembers;;;\r\n;;;\r\n uid ; 加入;note ;\r\nu1;2024/3/1 10:00;\"a\r\nb\";\r\n  \r\n;;;\r\nu2;2024/12/9;x;";
    let utf16 = Vec::from_iter(saved.replace(';', "\t").encode_utf16().flat_map(u16::to_le_bytes));
    for bytes in [saved.into(), saved.replace(";\r\n", ";\r").into(), utf16, gzip(clean)] {
        assert_eq!(run(file(&bytes).run(&format!("{PROFILES} -O -"))), expected);
        assert_eq!(run(Workdir::new().feed(&format!("{PROFILES} -O - -f -"), &bytes)), expected);
    }
}

#[test]
fn quoted_newlines_span_no_chunks() {
    let rows = (0..9000).map(|n| format!("u{n},\"line,\n\"\"{n}\"\"\n\",{}\" nail\n", n % 9));
    let dir = file(format!("uid,note,size\n{},x,y\n", String::from_iter(rows)));
    let [one, many] = [1, 4].map(|threads| {
        dir.run(&format!("{PROFILES} -O - --rejects r --threads {threads}"))
            .says("in:27002")
            .exits(1)
    });
    assert!(
        one == many
            && one.lines().count() == 9000
            && one.contains(r#""line,\n\"8999\"\n","size":"8\" nail""#)
    );
}

#[test]
fn times() {
    for (cell, flags, expected) in [
        ("2024-03-01 10:00:00 +0000", "-fm '%Y-%m-%d %H:%M:%S %z'", 1_709_287_200_000_i64),
        ("2024-03-01T10:00:00.5Z", "", 1_709_287_200_500),
        ("1988-07-01 00:00:00", "", 583_686_000_000),
        ("2024-03-01 10:00:00", "--timezone UTC", 1_709_287_200_000),
        ("999999999.25", "--timestamp_unit s", 999_999_999_250),
        ("0", "--timestamp_unit ms", 0),
    ] {
        let dir = file(format!("uid,at\nu,{cell}\n"));
        dir.run(&format!("{EVENTS} {flags}")).exits(0);
        assert_eq!(dir.json("out")["time"], expected, "{cell}");
    }
    file("uid,at\nu,1709287200\n").run(EVENTS).says("--timestamp_unit").exits(2);
    file("uid,at\nu,2024-03-01\nu,03/01/2024 10:00\n")
        .run(EVENTS)
        .says("line 3")
        .says("--timestamp_format")
        .exits(2);
    let dir = file("uid,at\nu,2024-03-01 10:00:00\nu,\n");
    Ran::from(dir.command(EVENTS).env("TZ", "Asia/Tokyo").spawn().unwrap())
        .says("Asia/Tokyo")
        .says("in:3: column `at`: it is empty")
        .exits(1);
    assert_eq!(dir.json("out")["time"], 1_709_254_800_000_i64);
}

#[test]
fn ids_that_would_merge_users_are_rejected() {
    let dir = file("uid,v\nNULL,1\n1.38001E+10,2\nu,NULL\nuid,v\n");
    dir.run(&format!("{PROFILES} -O out --ignore_value NULL")).says("--ignore_value").exits(1);
    assert!(
        dir.json("out")["properties"] == json!({})
            && dir.read("out.rejects.jsonl").contains("spreadsheet has rounded")
    );
}

#[test]
fn rejects_are_imported_again_with_the_types_of_their_file() {
    let dir = file("Title\nuid;城市;zip\nu1;京;010\n;\"沪\n市\";200\n");
    dir.run(&format!("{PROFILES} -O out")).exits(1);
    dir.write("mended", dir.read("out.rejects.jsonl").replace(r#""raw":";"#, r#""raw":"u2;"#));
    dir.run(&format!("{PROFILES} -O out -f mended")).says("appending to out").exits(0);
    assert_eq!(
        dir.column("out", "/properties"),
        r#"[{"chengshi":"京","zip":"010"},{"chengshi":"沪\n市","zip":"200"}]"#
    );
    dir.run(&format!("{PROFILES} -O out -Q")).says("--skip_cnt 1").exits(1);
    assert_eq!(dir.names(), ["in", "mended", "out", "out.2.rejects.jsonl", "out.rejects.jsonl"]);
    dir.run(&format!("{PROFILES} -O in")).says("is also the input").exits(2);
}

#[test]
fn the_preview_lists_every_problem_and_writes_nothing() {
    let dir = file("uid,事件,时间,id,,价格,空\nu1,a,b,1,x,9.5,\n,a,b,2,,1,\nu3,a\n");
    let server = Server::new(|_| status(200));
    insta::assert_snapshot!(
        dir.run(&format!("{PROFILES} -l {}/sa --preview", server.origin)).exits(1)
    );
    assert!(server.requests().is_empty() && dir.names() == ["in"]);
    dir.run(&format!("{PROFILES} -O out --rename 时间=period --rename id=row --rename '#5=mark'"))
        .exits(1);
    assert_eq!(
        dir.json("out")["properties"],
        json!({"shijian": "a", "period": "b", "row": 1, "mark": "x", "jiage": 9.5})
    );
}

#[test]
fn arguments_are_read_as_argparse_reads_them() {
    let dir = file("uid,v\nu,-1\n").with("conf", "password: @x\r\nlog_level: info\r\n");
    dir.run("import csv_profile -d uid -fin -QD -Oout @conf -p @y --ignore_value -1 --pro-ject")
        .says("--pro-ject")
        .exits(2);
    dir.run("import csv_profile -d uid -fin -QD -Oout @conf -p @y --ignore_value -1 --li v --proj a -j b").exits(0);
    assert!(dir.json("out")["project"] == "b" && dir.json("out")["properties"] == json!({}));
    for (arguments, says) in [
        ("-df uid --file in -O o", "--file is ambiguous"),
        ("-dfuid -f in -O o", "unexpected argument"),
        ("-df uid -f in -O o --prev", "unexpected argument"),
        ("-df uid -f in", "--url, --output_file or -o"),
        ("-df uid -f absent -O o", "cannot read absent"),
        ("-df id -f in -O o", "no row at the top has the columns `id`"),
        ("-df uid -f in -O o -pl v,w", "no column `w`"),
        ("-df uid -f in -O o --csv_quotechar ab", "one ASCII character"),
        ("-df uid -f in http://u:hush@h/sa?token=hush", "http://u:***@h/sa?token=***"),
        ("@absent", "cannot read absent"),
    ] {
        dir.run(&format!("import csv_profile {arguments}")).says(says).exits(2);
    }
    assert_eq!(
        dir.run("import --help").exits(0).lines().filter(|line| line.contains(" from ")).count(),
        17
    );
    assert!(dir.run("import oracle_event -h").exits(0).contains("(-dsn)"));
}

#[test]
fn urls_in_logs() {
    let line = |request: &str, referer: &str| {
        format!("10.0.0.1, 10.0.0.2 [01/Mar/2024:02:00:00 +0000] \"{request}\" \"{referer}\" 200\n")
    };
    let log = [
        line("GET //a/b;x=1?u=a&q=%B1%B1 HTTP/1.1", "http://h/%E4%B8%AD?k=R%26D"),
        line("GET /logo.gif?u=a HTTP/1.0", "-"),
        line("", "-"),
        line("GET /?u=b", "-").replace("200", "200 512"),
    ];
    let dir = file(
        [
            log.concat().as_bytes(),
            b"10.0.0.3 [01/Mar/2024:02:00:00 +0000] \"GET /?u=c\" \"\xFF\" 200",
        ]
        .concat(),
    );
    let ran = dir.run(&format!(r#"{HITS} -pl __request_path,__request_param_q,__request_param_z -fp '.*\.gif$' -fp '"x"' -if '$remote_addr'"#));
    ran.says("kept percent-encoded")
        .says("\"x\" matches no line")
        .says("no line has `__request_param_z`")
        .says("4 read")
        .exits(1);
    assert_eq!(dir.column("out.rejects.jsonl", "/line"), "[3,4]");
    let first = &dir.json_lines("out")[0];
    assert!(first["time"] == 1_709_258_400_000_i64 && first["properties"]["$ip"] == "10.0.0.1");
    assert!(
        first["properties"]["__request_path"] == "//a/b"
            && first["properties"]["__request_param_q"] == "%B1%B1"
    );
    dir.run(&format!("{HITS} -pl __http_referer_path,__http_referer_param_k -pc path,k --limit 1"))
        .exits(0);
    assert!(dir.read("out").contains(r#""path":"/中","k":"R&D""#));
    dir.write("in", "a 1.1.1.1, 2.2.2.2 200 0.1\nb - 2.2.2.2 200 0.1\n");
    dir.run(
        "import nginx_profile -f in -O out --overwrite -df u -F '$u $via $status $took' -pl via",
    )
    .says("$status would be `2.2.2.2`")
    .exits(1);
    assert_eq!(dir.json("out")["properties"]["via"], "1.1.1.1, 2.2.2.2");
    dir.run(&format!("{HITS} -pl staus")).says("no column `staus`").exits(2);
}

fn console(request: &Request) -> Reply {
    let listed = json!([{"name": "chengshi", "id": 8}, {"name": "Visit", "id": 3}]);
    let reply = match request.line.split(['?', ' ']).nth(1).unwrap() {
        "/debug" => {
            return Reply::Status(
                200,
                "Sensors Analytics is ready to receive your data!\n".to_owned(),
            );
        }
        "/api/auth/login" if !request.body.contains("hush") => return status(401),
        "/api/auth/login" => json!({"token": "T"}),
        "/api/event/3/properties" => json!({"event": listed}),
        _ => listed,
    };
    Reply::Status(200, reply.to_string())
}

#[test]
fn display_names_are_set_only_after_a_real_import() {
    let (dir, server) = (file("uid,城市,plain\nu,京,1\n"), Server::new(console));
    let flags =
        format!("-df uid -f in -ac -w {0} -u admin -p hush -l {0}/sa?project=url", server.origin);
    dir.run(&format!("import csv_profile {flags} -D"))
        .says("1 valid")
        .says("--add_cname is left out")
        .exits(0);
    dir.run(&format!("import csv_profile {flags} -p wrong")).says("refused the login").exits(2);
    assert!(
        server.requests().iter().all(|it| it.line.contains("/debug") || it.line.contains("login"))
    );
    dir.run(&format!("import csv_profile {flags}")).exits(0);
    dir.run(&format!("import csv_event {flags} -ed Visit -j own")).exits(0);
    let posts = server
        .requests()
        .into_iter()
        .filter(|it| it.body.contains("cname") && it.headers["sensorsdata-token"] == "T");
    assert_eq!(
        Vec::from_iter(posts.map(|it| it.line + " " + &it.body)),
        [
            r#"POST /api/property/user/properties?project=url {"property":[{"cname":"城市","property_id":8}]}"#,
            r#"POST /api/event/3/meta?project=own {"event_id":3,"property":[{"cname":"城市","property_id":8}]}"#,
        ]
    );
}

#[test]
fn only_a_sensors_data_server_is_sent_to() {
    let server = Server::new(|_| Reply::Status(200, "<h1>Welcome</h1>".to_owned()));
    file("uid\nu\n").run(&format!("{PROFILES} -l {}/sa", server.origin)).says("Welcome").exits(2);
    assert!(server.stored().is_empty());
}

#[test]
fn an_output_that_is_named_as_in_other_commands_is_replaced() {
    let dir = Workdir::new().with("users.csv", "uid,city\nu1,Wuhan\n").with("out.jsonl", "old\n");
    dir.run("import csv_profile -f users.csv -df uid -o out.jsonl").exits(0);
    assert_eq!(dir.json("out.jsonl")["properties"]["city"], "Wuhan");
}
