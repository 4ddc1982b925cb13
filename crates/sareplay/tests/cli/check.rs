//! `sareplay check`.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::workdir::Workdir;

/// When the fixtures were made.
const NOW: &str = "--now 2027-01-02T06:35:00Z";
const TIME: i64 = 1_798_871_700_000;

/// Each finding as `effect code path`, and the exit status.
fn check(records: &[Value], limits: &str) -> (Vec<String>, i32) {
    let log = String::from_iter(records.iter().map(|record| format!("{record}\n")));
    let dir = Workdir::new().with("log", log).with("limits", limits);
    let status = dir.run(&format!("check log --limits limits --report r.json {NOW}")).status;
    let describe =
        |it: &Value| format!("{} {} {}", it["effect"], it["code"], it["path"]).replace('"', "");
    (dir.json("r.json")["findings"].as_array().unwrap().iter().map(describe).collect(), status)
}

fn event(more: Value) -> Value {
    let mut event = json!({"type": "track", "event": "Pay", "distinct_id": "u1", "time": TIME, "lib": {"$lib": "Java"}});
    event.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    event
}

fn with(properties: Value) -> Value {
    event(json!({"properties": properties}))
}

#[test]
fn it_agrees_with_a_real_run_of_logagent() {
    let dir = Workdir::new().with_fixture("logagent");
    let uploaded = dir.json("fixtures/logagent/uploaded.json");
    let refused: BTreeMap<_, _> = (dir.read("fixtures/logagent/invalid_records").lines())
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .map(|record| (record["distinct_id"].to_string(), record["error_type"].clone()))
        .collect();
    let (mut codes_seen, mut uploads_seen) = (0, 0);
    for line in
        dir.read("fixtures/logagent/service.log.1").lines().filter(|line| !line.trim().is_empty())
    {
        dir.feed(&format!("check - --report r.json --rejects r {NOW}"), line.as_bytes());
        let findings = dir.json("r.json")["findings"].take();
        let has = |effect: &str| {
            findings.as_array().unwrap().iter().any(|finding| finding["effect"] == effect)
        };
        let record = serde_json::Deserializer::from_str(line)
            .into_iter::<Value>()
            .next()
            .unwrap()
            .unwrap_or_default();
        let record = record.get(0).unwrap_or(&record);
        let id = |record: &Value| {
            record.get("item_id").unwrap_or(&record["distinct_id"]).to_string().replace('"', "")
        };
        let upload = uploaded.as_array().unwrap().iter().find(|upload| id(upload) == id(record));
        assert_eq!(has("reject"), upload.is_none(), "{line}");
        if let Some(code) = refused.get(&record["distinct_id"].to_string()) {
            assert_eq!(findings[0]["code"], *code, "{line}");
            codes_seen += 1;
        }
        if let Some(upload) = upload {
            let properties = record.get("properties").cloned().unwrap_or(json!({}));
            let is_altered = upload["properties"] != properties;
            assert!(
                !is_altered || ["drop", "cut", "rename", "rewrite"].into_iter().any(has),
                "{line}"
            );
            uploads_seen += 1;
        }
    }
    assert_eq!((codes_seen, uploads_seen), (11, 23));
}

#[test]
fn the_sdks_own_records_meet_only_the_rules_that_they_were_made_to() {
    let dir = Workdir::new().with_fixture("sdk");
    let table =
        dir.run(&format!("check fixtures/sdk {NOW}")).says("6 schema records not judged").exits(1);
    insta::assert_snapshot!(table);
}

#[test]
fn single_records() {
    const DAY: i64 = 86_400_000;
    let js = json!({"$lib": "js"});
    for (record, expected, status) in [
        (
            with(
                json!({"s": "汉".repeat(341), "n": 9e15, "p": 0.125, "$element_selector": "x".repeat(2000)}),
            ),
            "",
            0,
        ),
        (with(json!({"s": "汉".repeat(342)})), "cut string_too_long properties.s", 1),
        (with(json!({"$made_up": 1})), "warn PRESET_PROPERTY_NAME_INVALID properties.$made_up", 0),
        (with(json!({"名字": 1})), "reject PROPERTY_NAME_INVALID properties.名字", 1),
        (event(json!({"type": null})), "reject TYPE_IS_NULL type", 1),
        (
            event(json!({"distinct_id": "x".repeat(256)})),
            "reject DISTINCT_ID_TOO_LONG distinct_id",
            1,
        ),
        (event(json!({"time": "noon"})), "reject TIME_IS_NULL time", 1),
        (event(json!({"time": TIME - 11 * DAY})), "", 0),
        (event(json!({"time": TIME - 11 * DAY, "lib": js})), "reject EXPIRED_RECORD time", 1),
        (
            event(json!({"time": TIME + 366 * DAY, "time_free": true})),
            "reject EXPIRED_RECORD time",
            1,
        ),
        (
            event(json!({"time": TIME - 99 * DAY, "_flush_time": TIME - 99 * DAY, "lib": js})),
            "shift stale_flush_time _flush_time",
            0,
        ),
        (event(json!({"_flush_time": TIME - DAY})), "", 0),
        (
            event(json!({"login_id": "a", "identities": {"$identity_login_id": "b"}})),
            "warn identity_mismatch login_id",
            0,
        ),
        (event(json!({"anonymous_id": "a", "identities": {"$identity_anonymous_id": "a"}})), "", 0),
        (json!({"type": "item_set", "item_type": "fruit"}), "reject ITEM_ID_IS_NULL item_id", 1),
        (json!({"type": "detail_set", "version": "2.0"}), "", 0),
    ] {
        let (findings, actual) = check(std::slice::from_ref(&record), "");
        assert_eq!((&*findings.join(", "), actual), (expected, status), "{record}");
    }
}

#[test]
fn a_property_keeps_its_first_type_and_spelling_within_a_table() {
    let profile = json!({"type": "profile_set", "distinct_id": "u1", "properties": {"a": true}});
    for (records, expected, status) in [
        ([with(json!({"a": 2.5})), with(json!({"a": "2.5"}))], "warn type_changes properties.a", 0),
        ([with(json!({"a": "x"})), with(json!({"a": 1}))], "rewrite type_changes properties.a", 0),
        (
            [with(json!({"a": ["x"]})), with(json!({"a": "x"}))],
            "reject PROPERTY_WITH_WRONG_TYPE properties.a",
            1,
        ),
        (
            [with(json!({"a": "2025-01-01"})), with(json!({"a": "soon"}))],
            "warn type_changes properties.a",
            0,
        ),
        (
            [with(json!({"sku": 1})), with(json!({"SKU": 1}))],
            "reject name_differs_by_case properties.SKU",
            1,
        ),
        (
            [event(json!({"event": "", "properties": {"a": ["x"]}})), with(json!({"a": "x"}))],
            "reject EVENT_NAME_INVALID event, warn type_changes properties.a",
            1,
        ),
        ([with(json!({"a": 1})), profile], "", 0),
        (
            [with(json!({"a": 1})), event(json!({"project": "other", "properties": {"a": true}}))],
            "",
            0,
        ),
    ] {
        let (findings, actual) = check(&records, "");
        assert_eq!((&*findings.join(", "), actual), (expected, status), "{records:?}");
    }
}

#[test]
fn limits_are_settings() {
    let record = [with(json!({"s": "x".repeat(2000), "$mine": 1}))];
    assert_eq!(check(&record, "string_bytes = 8192\npresets = ['$mine']"), (vec![], 0));
    let dir = Workdir::new().with("log", "{}").with("limits", "\nstring_byte = 1");
    dir.run("check log --limits limits")
        .says("limits:2: unknown key `string_byte`; did you mean `string_bytes`?")
        .exits(2);
}

#[test]
fn a_chain_comes_first_and_the_report_is_the_same_on_any_number_of_threads() {
    let records = (0..9000).map(|n| event(json!({"time": 1_434_556_935_000_i64, "properties": {"a": if n % 4000 == 3999 { json!("x") } else { json!(n) }}})));
    let dir = Workdir::new()
        .with("log", String::from_iter(records.map(|record| format!("{record}\n"))))
        .with("chain", "[[stage]]\nuse = 'set'\nfields = { time_free = true }");
    dir.run("check log").says("9,000 would be refused").exits(1);
    let [one, many] = [1, 5].map(|threads| {
        dir.run(&format!("check log --chain chain --threads {threads} {NOW}")).exits(0)
    });
    assert!(
        one == many
            && one.contains("2  properties.a  \"x\"  log:4000  (STRING after NUMBER at log:1)"),
        "{one}"
    );
}

#[test]
fn presets_are_known_by_name_and_by_type() {
    let real = json!({
        "$mp_client_app_version": "8.0.1", "$event_session_id": "s1", "$app_push_msg_title": "t", "$deeplink_url": "x://y",
        "$channel_device_info": "1", "$is_channel_callback_event": true, "$page_resource_size": 1.5,
        "$search_keyword_id_hash": 7, "$latest_utm_source": "mail", "$share_depth": "-1", "$first_visit_time": "2025-01-01 10:00:00",
    });
    let named = |name: &str| event(json!({"event": name}));
    let profile =
        json!({"type": "profile_set", "distinct_id": "u1", "properties": {"$is_login_id": 1}});
    for (record, expected, status) in [
        (event(json!({"event": "$MPLaunch", "properties": real})), "", 0),
        (
            with(json!({"$utm_sorce": "x"})),
            "warn PRESET_PROPERTY_NAME_INVALID properties.$utm_sorce",
            0,
        ),
        (with(json!({"$sf_mine": 1})), "warn PRESET_PROPERTY_NAME_INVALID properties.$sf_mine", 0),
        (with(json!({"$is_login_id": 1})), "warn preset_type properties.$is_login_id", 0),
        (profile, "warn preset_type properties.$is_login_id", 0),
        (with(json!({"$screen_width": "375"})), "warn preset_type properties.$screen_width", 0),
        (
            with(json!({"$screen_width": "wide"})),
            "reject PROPERTY_WITH_WRONG_TYPE properties.$screen_width",
            1,
        ),
        (named("$MadeUp"), "warn preset_event_unknown event", 0),
        (named("user_tag_x"), "warn reserved_name event", 0),
        (named("$SignUp"), "drop link_as_plain_event event", 1),
        (named("$BindID"), "drop link_as_plain_event event", 1),
    ] {
        let (findings, actual) = check(std::slice::from_ref(&record), "");
        assert_eq!((&*findings.join(", "), actual), (expected, status), "{record}");
    }
}

#[test]
fn copies_that_share_a_track_id_are_found() {
    let first = event(json!({"_track_id": 7}));
    for (second, is_repeat) in [
        (json!({"_track_id": 7, "event": "Other"}), true),
        (json!({"_track_id": 8}), false),
        (json!({"_track_id": 7, "distinct_id": "u2"}), false),
        (json!({"_track_id": 7, "project": "copy"}), false),
    ] {
        let (findings, _) = check(&[first.clone(), event(second)], "");
        assert_eq!(findings == ["warn CONTENT_DUPLICATE _track_id"], is_repeat, "{findings:?}");
    }
}

#[test]
fn a_cure_gives_the_limit() {
    let long = "x".repeat(101);
    let record =
        event(json!({"event": long, "properties": {long.clone(): 1, "s": "x".repeat(9000)}}));
    let dir = Workdir::new().with("log", record.to_string()).with("limits", "string_bytes = 8192");
    let told = dir.run(&format!("check log --limits limits {NOW}")).exits(1);
    assert_eq!(told.matches("Shorten the name to 100 characters.").count(), 2, "{told}");
    assert!(told.contains("Shorten it to 8192 bytes") && !told.contains("letters"), "{told}");
}
