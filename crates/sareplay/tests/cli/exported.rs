//! What a server has exported.

use serde_json::{Value, json};

use crate::archives::zip;
use crate::workdir::{Workdir, log_of};

const EVENTS: &str = "\
event,user_id,distinct_id,time,date,day,$receive_time,$is_login_id,$track_signup_original_id,$os_version,price,tags,type,paid_at,unused
$SignUp,41,007,2025-01-01 00:00:00.123,2025-01-01,20089,1735660801200,1,a1,17,,,,,
Pay,41,007,2025-01-01 00:00:01,2025-01-01,20089,1735660801200,0,,,19.90,\"a\nb\",vip,2024-03-01 10:00:00.047000000,
Pay,42,u2,2025-01-01 00:00:02,2025-01-01,20089,1735660801200,,,,1,c,,,
";

fn events() -> Vec<Value> {
    let event = |kind, name, id, time: i64, properties| {
        let time = 1_735_660_800_000 + time;
        json!({"type": kind, "event": name, "distinct_id": id, "time": time, "time_free": true, "properties": properties})
    };
    let mut signup = event(
        "track_signup",
        "$SignUp",
        "007",
        123,
        json!({"$is_login_id": true, "$os_version": "17"}),
    );
    signup["original_id"] = json!("a1");
    let paid = json!({"$is_login_id": false, "price": 19.9, "tags": ["a", "b"], "type": "vip", "paid_at": "2024-03-01 10:00:00.047"});
    vec![
        signup,
        event("track", "Pay", "007", 1000, paid),
        event("track", "Pay", "u2", 2000, json!({"price": 1, "tags": ["c"]})),
    ]
}

#[track_caller]
fn import(file: impl AsRef<[u8]>, more: &str) -> Vec<Value> {
    let dir = Workdir::new().with("in", file);
    dir.run(&format!("import exported -f in -O out --now 2025-01-02T00:00:00Z {more}")).exits(0);
    dir.json_lines("out")
}

#[test]
fn rows_of_events_become_their_records_in_any_format() {
    let flat = [
        json!({"event": "$SignUp", "user_id": 41, "distinct_id": "007", "time": "2025-01-01 00:00:00.123", "$is_login_id": 1, "$track_signup_original_id": "a1", "$os_version": 17, "price": null}),
        json!({"event": "Pay", "distinct_id": "007", "time": 1_735_660_801_000_i64, "$is_login_id": 0, "price": 19.9, "tags": "a\nb", "type": "vip", "paid_at": "2024-03-01 10:00:00.047"}),
        json!({"event": "Pay", "distinct_id": "u2", "time": "2024-12-31T16:00:02Z", "day": 20089, "price": 1, "tags": "c"}),
    ];
    let wrapped = flat.iter().map(|row| {
        let (columns, data): (Vec<_>, Vec<_>) = row.as_object().unwrap().iter().unzip();
        json!({"code": "SUCCESS", "request_id": "r1", "data": {"data": data, "columns": columns}})
    });
    let with_nulls =
        EVENTS.replace(",,", ",NULL,").replace(",,", ",NULL,").replace(",\n", ",NULL\n");
    for file in [
        EVENTS.into(),
        format!("\u{FEFF}{}", EVENTS.replace('\n', "\r\n")).into(),
        EVENTS.replace(',', "\t").into(),
        with_nulls.into(),
        zip(&[("export/events.csv", EVENTS.into())]),
        log_of(wrapped).into(),
        log_of(flat).into_bytes(),
    ] {
        assert_eq!(import(&file, ""), events(), "{}", String::from_utf8_lossy(&file));
    }
}

#[test]
fn a_column_of_only_0_and_1_is_refused_until_its_type_is_told() {
    let rows = "event,distinct_id,time,gift,count\nPay,u,2025-01-01,1,1\nPay,u,2025-01-01,0,2\nPay,,2025-01-01,0,1\n";
    let dir = Workdir::new().with("in", rows).with("plan.toml", "[events.Pay]\ngift = 'bool'");
    let import = |more: &str| dir.run(&format!("import exported -f in -O out --overwrite {more}"));
    import("").says("column `gift` has only 0 and 1").exits(2);
    let preview = dir.run("import exported -f in --preview").exits(1);
    assert!(preview.contains("properties.count") && preview.contains("only 0 and 1"), "{preview}");
    assert_eq!(dir.names(), ["in", "plan.toml"]);
    for (more, gifts) in
        [("--column_type gift=number", "[1,0]"), ("--plan plan.toml", "[true,false]")]
    {
        import(more).exits(1);
        assert_eq!(dir.column("out", "/properties/gift"), gifts);
    }
    // The rejects keep the types of all the rows.
    dir.write("mended", dir.read("out.rejects.jsonl").replace("Pay,,", "Pay,u,"));
    dir.run("import exported -f mended -O more").exits(0);
    assert_eq!(dir.json("more")["properties"], json!({"gift": false, "count": 1}));
}

#[test]
fn rows_of_users_become_profiles() {
    let records = import(
        "id,first_id,second_id,age,user_tag_rich,$identity_mobile\n41,a1,u1,30,1,138\n42,a2,,,,\n",
        "-j shop",
    );
    let expected = json!([
        {"type": "profile_set", "distinct_id": "u1", "time": 1_735_776_000_000_i64, "project": "shop", "identities": {"$identity_mobile": "138"}, "properties": {"age": 30, "$is_login_id": true}},
        {"type": "profile_set", "distinct_id": "a2", "time": 1_735_776_000_000_i64, "project": "shop", "properties": {}},
    ]);
    assert_eq!(Value::from(records), expected);
}

#[test]
fn a_dump_of_the_topic_loses_what_the_server_added() {
    let dumped = events().into_iter().map(|mut record| {
        let fields = record.as_object_mut().unwrap();
        fields.remove("time_free");
        fields.extend(
            ["user_id", "project_id", "recv_time", "map_id", "extractor"]
                .map(|it| (it.to_owned(), json!(1))),
        );
        if let Some(original) = fields.remove("original_id") {
            (record["type"], record["properties"]["$track_signup_original_id"]) =
                (json!("track"), original);
        }
        record
    });
    assert_eq!(import(log_of(dumped), ""), events());
}

#[test]
fn what_would_lose_a_link_or_rows_is_not_passed_over() {
    let unlinked = Workdir::new().with("in", "event,distinct_id,time\n$SignUp,u,2025-01-01\n");
    unlinked.run("import exported -f in -O out").says("would link nobody").exits(1);
    for (file, why) in [
        (r#"{"code":"QUERY_TIMEOUT","message":"too long"}"#, "the export is not whole"),
        ("distinct_id,time\nu,2025-01-01\n", "no column `event`"),
        ("a,b\n1,2\n", "no row at the top has the column `distinct_id`"),
    ] {
        Workdir::new().with("in", file).run("import exported -f in -O out").says(why).exits(2);
    }
}

#[test]
fn what_a_spreadsheet_has_saved_is_read_or_named() {
    let flat = "type;event;distinct_id;gift;word;price\ntrack;Pay;u1;TRUE;\"TRUE\";6,5\n;;;;;\n";
    let properties = json!({"gift": true, "word": "TRUE", "price": 6.5});
    let [record] = &import(flat, "--decimal_mark ,")[..] else { panic!() };
    assert_eq!(record["properties"], properties);

    let dir =
        Workdir::new().with("flat", flat).with("events", EVENTS.replace("19.90", "\"1,990\""));
    dir.run("import exported -f flat -O out").says("give --decimal_mark").exits(1);
    dir.run("import exported -f events -O out").says("`price` has a comma").exits(2);
}

#[test]
fn a_user_with_only_an_identity_gets_the_id_that_an_sdk_makes() {
    let [user] = &import("first_id,$identity_mobile,at\n,138,2024-03-01 10:00:00.51\n", "")[..]
    else {
        panic!()
    };
    assert_eq!(user["distinct_id"], "$identity_mobile+138");
    assert_eq!(user["properties"]["at"], "2024-03-01 10:00:00.510");
}
