//! `profile --save-plan`, and `--plan` in a check and in a delivery.

use serde_json::{Value, json};

use crate::server::{Server, status};
use crate::workdir::{Workdir, log_of};

const NOW: &str = "--now 2025-01-03T00:00:00Z";
const PLAN: &str = r#"
version = 1
[common]
channel = { type = "string", values = ["app", "网页"] }
[events.Pay]
price = { type = "number", required = true }
order = { type = "string", pattern = '^S\d+$' }
tags = { type = "list", values = ["new"] }
[events.View]
[users]
price = { type = "string", required = true }
"#;

fn event(name: &str, properties: Value) -> Value {
    json!({"type": "track", "event": name, "distinct_id": "u", "time": 1_735_660_800_000_u64, "properties": properties})
}

/// Each record, with what is found in it.
fn cases() -> Vec<(Value, &'static str)> {
    let user =
        |kind, properties| json!({"type": kind, "distinct_id": "u", "properties": properties});
    vec![
        (
            event("Pay", json!({"price": "free"})),
            "reject PROPERTY_WITH_WRONG_TYPE Pay properties.price",
        ),
        (
            event(
                "Pay",
                json!({"price": 1, "order": "S1", "tags": ["new"], "channel": "网页", "$os": "iOS"}),
            ),
            "",
        ),
        (event("Pay", json!({"price": "19.9"})), "plan wrong_type Pay properties.price"),
        (event("Pay", json!({"order": "S1"})), "plan missing_property Pay properties.price"),
        (
            event("Pay", json!({"price": 1, "order": "1"})),
            "plan pattern_mismatch Pay properties.order",
        ),
        (
            event("Pay", json!({"price": 1, "tags": ["new", "old"]})),
            "plan value_not_allowed Pay properties.tags",
        ),
        (event("Pay", json!({"Price": 1})), "reject name_differs_by_case Pay properties.Price"),
        (event("View", json!({"channel": "tv"})), "plan value_not_allowed View properties.channel"),
        (event("View", json!({"price": 1})), "plan unplanned_property View properties.price"),
        (event("Share", json!({"to": "x"})), "plan unplanned_event Share event"),
        (user("profile_set", json!({"price": "low"})), ""),
        (user("profile_set", json!({})), "plan missing_property profile_set properties.price"),
        (user("profile_unset", json!({"other": true})), ""),
    ]
}

#[test]
fn a_check_holds_each_record_against_the_plan() {
    let dir = Workdir::new().with("plan", PLAN);
    for (record, wanted) in cases() {
        dir.write("log", log_of([record]));
        dir.run(&format!("check log --plan plan --report r.json {NOW}"))
            .exits(i32::from(!wanted.is_empty()));
        let describe = |it: &Value| {
            ["effect", "code", "event", "path"].map(|key| it[key].as_str().unwrap()).join(" ")
        };
        assert_eq!(
            String::from_iter(
                dir.json("r.json")["findings"].as_array().unwrap().iter().map(describe)
            ),
            wanted
        );
    }
}

#[test]
fn the_plan_and_not_the_first_value_fixes_a_type() {
    let log = log_of(
        [json!(["x"]), json!(1), json!(2)].map(|price| event("Pay", json!({"price": price}))),
    );
    let dir = Workdir::new().with("plan", PLAN).with("log", log);
    let screen =
        dir.run(&format!("check log --plan plan {NOW}")).says("1 depart from the plan").exits(1);
    assert!(
        screen.ends_with("1  Pay  properties.price  [\"x\"]  log:1  (the plan has NUMBER)\n"),
        "{screen}"
    );
}

#[test]
fn a_delivery_sends_only_what_keeps_to_the_plan() {
    let (server, cases) = (Server::new(|_| status(200)), cases());
    let dir =
        Workdir::new().with("plan", PLAN).with("log", log_of(cases.iter().map(|it| it.0.clone())));
    dir.run(&format!(
        "run log --plan plan -o {}/sa --connections 1 --rejects r {NOW}",
        server.origin
    ))
    .exits(1);
    assert_eq!(
        server.stored(),
        Vec::from_iter(cases.iter().filter(|it| it.1.is_empty()).map(|it| it.0.clone()))
    );
    assert!(
        dir.read("r").contains("it departs from the plan in properties.order (pattern_mismatch)")
    );
    dir.run("run log --plan plan -o out").says("--plan needs").exits(2);
    dir.run(&format!("check log --plan plan --summary plan {NOW}")).exits(2);
}

#[test]
fn a_log_keeps_the_plan_that_is_saved_from_it() {
    let dir = Workdir::new().with_fixture("shop");
    dir.run("profile fixtures/shop/logs --save-plan plan.toml").exits(0);
    insta::assert_snapshot!(dir.read("plan.toml"));
    dir.run(&format!("check fixtures/shop/logs --plan plan.toml {NOW}")).exits(0);

    for shard in 1..=2 {
        dir.run(&format!("profile fixtures/shop/logs --shard {shard}/2 --report {shard}.json"))
            .exits(0);
    }
    dir.run("profile fixtures/shop/logs --shard 1/2 --save-plan part.toml")
        .says("sareplay merge")
        .exits(2);
    dir.run("merge 1.json 2.json -o merged.toml").exits(0);
    assert_eq!(dir.read("merged.toml"), dir.read("plan.toml"));
}

#[test]
fn names_stay_names_and_most_records_decide_a_type() {
    let odd = "a\"]\n[users]\u{7F}.中";
    let prices = [json!("1"), json!(2), json!(3)];
    let dir = Workdir::new()
        .with("log", log_of(prices.map(|price| event(odd, json!({odd: 1, "price": price})))));
    dir.run("profile log --save-plan plan").exits(0);
    assert!(dir.read("plan").contains("price = \"number\"  # 1 value of another type"));
    let screen = dir.run(&format!("check log --plan plan {NOW}")).exits(1);
    assert!(screen.contains("wrong_type") && !screen.contains("unplanned"), "{screen}");
}

#[test]
fn a_mistake_in_a_plan_is_named() {
    let dir = Workdir::new().with("log", "");
    for (plan, message) in [
        ("version = 2", "plan:1: this sareplay reads plans of version 1"),
        ("[event.Pay]", "did you mean `events`"),
        ("[events.Pay]\nprice = 'int'", "plan:2: unknown variant `int`, expected one of `number`"),
        (
            "[events.Pay]\nprice = { type = 'number', requried = true }",
            "plan:2: unknown field `requried`",
        ),
        ("[events.Pay]\nprice = 1", "a type such as \"number\""),
        ("[events.Pay]\na = { type = 'string', pattern = '(' }", "unclosed group"),
        ("[events.Pay]\na = { type = 'string', values = [1] }", "`a` can never be 1"),
        ("[events.Pay]\na = 'number'\n[events.View]\na = 'string'", "one type and one spelling"),
    ] {
        dir.write("plan", plan);
        dir.run("check log --plan plan").says(message).exits(2);
    }
}

#[test]
fn each_type_of_item_has_types_of_its_own() {
    let item = |(kind, size)| json!({"type": "item_set", "item_type": kind, "item_id": "1", "properties": {"size": size}});
    let dir =
        Workdir::new().with("log", log_of([("book", json!(3)), ("shirt", json!("XL"))].map(item)));
    assert!(!dir.run("profile log --save-plan plan").exits(0).contains("Trouble"));
    dir.run("check log --plan plan").exits(0);
    dir.write("other", log_of([("book", json!("XL")), ("hat", json!(1))].map(item)));
    dir.run("check other --plan plan").says("2 depart").exits(1);

    dir.write("empty", "");
    dir.run("profile empty --save-plan plan").says("no record to make").exits(2);
    assert!(dir.read("plan").contains("[items.book]"));
}
