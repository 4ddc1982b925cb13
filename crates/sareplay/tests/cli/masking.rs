//! `mask_ids`, and what the commands show under it.

use proptest::prelude::{Rng, RngExt};
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::json;

use crate::stages::stage;
use crate::workdir::Ran;

const PLAIN: &str = "use = 'mask_ids'\nkey_env = 'MASK_KEY'\n";

const MASKING: &str = r#"use = "drop"
when = { event = "Test" }
[[stage]]
use = "rename"
fields = { "properties.tel" = "properties.phone" }
[[stage]]
use = "mask_ids"
key_env = "MASK_KEY"
fields = ["properties.phone"]
"#;

const PERSONAL: &str = r#"{"distinct_id":"x","distinct_id":"secret1","anonymous_id":"secret2","identities":{"$identity_anonymous_id":"secret2"},"properties":{"tel":"secret3","$device_id":"secret4","by":["a","to secret1"]}}
{"event":"Test","distinct_id":"secret5","properties":{"tel":"secret6"}}
{"version":"2.0","properties":{"distinct_id":"mail+secret7","identities":{"mail":"secret7"}}}
{"distinct_id":{"nested":"secret8"}}
{"identities":{"a":"secret9"},"identities":{}}
{"distinct_id":"secret0"
{"distinct_id":secret0}
"#;

#[test]
fn nothing_that_is_masked_is_shown() {
    let dir = stage(MASKING, PERSONAL).with("empty", "");
    let all_of = |ran: Ran, file: &str| format!("{}{}{}", ran.stdout, ran.stderr, dir.read(file));
    for (command, file) in [
        ("run in --chain chain -o out --diff --summary s", "out"),
        ("run in --chain chain --diff --report r.html", "r.html"),
        ("run in --chain chain --diff --report r.json", "r.json"),
        ("diff in --old empty --new chain --records --report r.html", "r.html"),
        ("diff in --old chain --new empty --report r.json", "r.json"),
        ("check in --chain chain --report r.html", "r.html"),
        ("run in --chain chain --diff --report r.md", "r.md"),
        ("profile in --chain chain --all --against in --report r.html", "r.html"),
        ("profile in --chain chain --by distinct_id --report r.json", "r.json"),
        ("profile in --chain chain --save-plan plan", "plan"),
        ("test case --from in --chain chain --accept", "case/input.jsonl"),
    ] {
        let shown = all_of(dir.run(command), file);
        assert!(!shown.contains("secret") && !shown.contains("error"), "{command}: {shown}");
    }
    assert_eq!(dir.json_lines("case/input.jsonl").len(), 3);
    assert_eq!(dir.json("s")["rejects_are_masked"], false);
    let out = dir.json_lines("out");
    assert_eq!(out[0]["anonymous_id"], out[0]["identities"]["$identity_anonymous_id"]);
    assert_eq!(
        out[1]["properties"]["distinct_id"],
        format!("mail+{}", out[1]["properties"]["identities"]["mail"].as_str().unwrap())
    );
    dir.run("run in --chain chain -o out")
        .says("4 rejected")
        .says("the rejects are not masked")
        .exits(1);
}

#[test]
fn masking_needs_its_key_and_takes_no_original() {
    stage(&format!("{MASKING}on_error = 'original'"), "")
        .run("run in --chain chain")
        .says("would not be masked")
        .exits(2);
    stage(&MASKING.replace("MASK_KEY", "NO_KEY"), "")
        .run("run in --chain chain")
        .says("NO_KEY is not set")
        .exits(2);
}

fn masked(settings: &str, input: &str) -> String {
    stage(&format!("{PLAIN}{settings}"), input).run("run in --chain chain").exits(0)
}

/// `text` with `#` for each hash.
fn outline(text: &str) -> String {
    regex::Regex::new(r"[0-9a-f]{32}\b").unwrap().replace_all(text.trim_end(), "#").into()
}

#[test]
fn the_ids_that_sdks_and_the_server_add() {
    for (given, expected) in [
        (
            r#"{"properties":{"$latest_share_distinct_id":"u7"}}"#,
            r##"{"properties":{"$latest_share_distinct_id":"#"}}"##,
        ),
        (
            r#"{"q":"sampshare={\"i\":\"u7\",\"p\":\"a\"}"}"#,
            r##"{"q":"sampshare={\"i\":\"#\",\"p\":\"a\"}"}"##,
        ),
        (
            r#"{"q":"sampshare=%7B%22i%22%3A%22u7%22%7D&b"}"#,
            r#"{"q":"sampshare=%7B%22i%22%3A%22#%22%7D&b"}"#,
        ),
        (
            r#"{"q":"/?sensors_share_i=u7&_sasdk=dMTIz#top"}"#,
            r#"{"q":"/?sensors_share_i=#&_sasdk=##top"}"#,
        ),
        (
            r#"{"$ios_install_source":"idfa=ABC-123##imei=##idfv=7","note":"abc-123"}"#,
            r##"{"$ios_install_source":"idfa=###imei=##idfv=#","note":"#"}"##,
        ),
        (
            r#"{"$ad_device_info":"b2FpZD1jY2NjY2NjYy0y","oaid":"cccccccc-2","$channel_device_info":"1"}"#,
            r##"{"$ad_device_info":"#","oaid":"#","$channel_device_info":"1"}"##,
        ),
        (
            r#"{"map_id":"u7","ip":"::1","ngx_ip":"::2","properties":{"$ip":"::3","map_id":5}}"#,
            r##"{"map_id":"#","ip":"#","ngx_ip":"#","properties":{"$ip":"#","map_id":5}}"##,
        ),
        (
            r#"{"distinct_id":"13900001111","p":[1, true,null,"13900001111",8613900001111],"p2":{"a":"13900001111","a":1}}"#,
            r##"{"distinct_id":"#","p":[1, true,null,"#","#"],"p2":{"a":"#","a":1}}"##,
        ),
        (
            r#"{"distinct_id":"anonymous","anonymous_id":"u1","project":"anonymous","menu":"u1"}"#,
            r##"{"distinct_id":"#","anonymous_id":"#","project":"anonymous","menu":"u1"}"##,
        ),
    ] {
        assert_eq!(outline(&masked("", given)), expected);
    }
}

#[test]
fn a_field_that_is_named_too_is_masked_once() {
    let record = r#"{"distinct_id":"u1","ip":"::1","properties":{"$ip":"::1","$ios_install_source":"idfa=A"}}"#;
    let fields =
        "fields = ['distinct_id', 'ip', 'properties.$ip', 'properties.$ios_install_source']";
    assert_eq!(masked(fields, record), masked("", record));
    let items = masked("fields = ['items.by']", r#"{"items":[{"by":7,"n":1},{"by":{"a":"b"}}]}"#);
    assert_eq!(outline(&items), r##"{"items":[{"by":"#","n":1},{"by":{"a":"#"}}]}"##);
}

#[test]
fn rejects_are_kept_out_of_the_folder_that_is_shared() {
    let dir = stage(PLAIN, "{\"distinct_id\":u13900000000}\n{\"distinct_id\":[1]}\n")
        .with("shared/.keep", "");
    dir.run("run in -o shared/out").exits(1);
    let ran = dir.run("run in --chain chain -o shared/out --summary s --report r.html");
    ran.says("first reject: in:1: invalid JSON at byte 16: expected value\n").exits(1);
    assert!(dir.read("r.html").contains("distinct_id: expected an ID, found an array"));
    assert_eq!(std::fs::read_dir(dir.path("shared")).unwrap().count(), 2);

    let rejects = dir.json("s")["rejects_file"].as_str().unwrap().to_owned();
    assert!(rejects.contains("/home/rejects/") && dir.json_lines(&rejects).len() == 2);
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&dir.path("home/rejects").metadata().unwrap()) & 0o777,
        0o700
    );

    for command in ["run in --chain", "check in --chain", "diff in --old chain --new"] {
        dir.run(&format!("{command} chain")).exits(1);
    }
    dir.run("run in --chain chain --rejects named").exits(1);
    assert_eq!(dir.names(), ["chain", "home", "in", "named", "r.html", "s", "shared"]);
}

fn pick<'a, T>(random: &mut TestRng, all: &'a [T]) -> &'a T {
    &all[random.random_range(..all.len())]
}

/// Encodes a character, or leaves it, the same way each time.
type Encoder = fn(char) -> String;

fn percent(character: char) -> String {
    String::from_iter(character.to_string().bytes().map(|byte| format!("%{byte:02X}")))
}

fn escape(character: char) -> String {
    String::from_iter(
        character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!(r"\u{unit:04x}")),
    )
}

fn as_json(character: char) -> String {
    let quoted = json!(character).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

fn as_url(character: char) -> String {
    if character.is_ascii_alphanumeric() { character.into() } else { percent(character) }
}

/// A record that has `id`, spelt and buried by chance, and what must become of it.
fn planted(random: &mut TestRng, id: &str) -> [String; 2] {
    let inner: [Encoder; 5] = [as_json, as_url, |it| as_url(it).to_lowercase(), percent, escape];
    let outer: [Encoder; 2] = [as_json, as_url];
    let last: [Encoder; 2] = [as_json, |it| if it.is_ascii() { as_json(it) } else { escape(it) }];
    let mut encoders = Vec::new();
    match random.random_range(0..3) {
        0 => {}
        1 => encoders.push(*pick(random, &inner)),
        _ => encoders.extend([*pick(random, &inner), *pick(random, &outer)]),
    }
    encoders.push(*pick(random, &last));
    let encode = |text: &str| {
        encoders.iter().fold(text.to_owned(), |text, encoder| text.chars().map(encoder).collect())
    };
    let (before, after) =
        *pick(random, &[("", ""), ("/?to=", "&n=1"), ("{\"by\":\"", "\"}"), ("梨😀 ", "。")]);
    let mut texts = [encode(id), "#".to_owned()]
        .map(|it| format!("\"{}{it}{}\"", encode(before), encode(after)));
    for _ in 0..random.random_range(0..5) {
        let place = pick(
            random,
            &[
                r#"[1.50, true,null,@]"#,
                r#"{"a":1e3, "b":@,"c":"\u68a8\/"}"#,
                r#"{"b":@,"b":0}"#,
                "[@]",
            ],
        );
        texts = texts.map(|text| place.replace('@', &text));
    }
    let place = pick(random, &[r#""properties":{"p":@, "n":19.90}"#, r#""extra":@"#]);
    let [given, expected] = texts.map(|text| place.replace('@', &text));
    [(json!(id), given), (json!("#"), expected)]
        .map(|(id, rest)| format!("{{\"distinct_id\":{id},{rest}}}"))
}

#[test]
fn a_planted_id_never_survives_and_all_else_does() {
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[3; 32]);
    let letters = Vec::from_iter("0123456789xyzXYZ@.-_+/ &=%\"\\张三é😀".chars());
    let (mut log, mut expected, mut cores) = (String::new(), Vec::new(), Vec::new());
    for _ in 0..1500 {
        let core = format!("ID{:08}z", random.next_u32() % 100_000_000);
        let mut some = |most| {
            String::from_iter(
                (0..random.random_range(0..most)).map(|_| pick(&mut random, &letters)),
            )
        };
        let id = format!("q{}{core}{}q", some(4), some(4));
        let [given, masked] = planted(&mut random, &id);
        log += &format!("{given}\n");
        expected.push(masked);
        cores.push(core);
    }
    let dir = stage(PLAIN, &log).with("empty", "");
    dir.run("run in --chain chain -o out").says("1,500 written").exits(0);
    for ((written, expected), given) in dir.read("out").lines().zip(&expected).zip(log.lines()) {
        assert_eq!(outline(written), *expected, "{given}");
    }

    let keyed = format!(r#"{{"distinct_id":"{0}","properties":{{"by":{{"{0}":1}}}}}}"#, cores[0]);
    let broken = log.lines().take(50).map(|line| line.replacen("\":\"", "\":", 1) + "\n");
    dir.write("in", format!("{keyed}\n{}{log}", String::from_iter(broken)));
    for command in [
        "run in --diff --chain chain",
        "check in --chain chain",
        "diff in --records --old empty --new chain",
        "diff in --old chain --new empty",
    ] {
        for report in ["r.html", "r.json"] {
            let ran = dir.run(&format!("{command} --report {report}"));
            let shown = [&*ran.stdout, &ran.stderr, &dir.read(report)].concat();
            let found =
                shown.match_indices("ID").find(|(at, _)| shown.as_bytes()[at + 2].is_ascii_digit());
            assert!(ran.status == 1 && found.is_none(), "{command}: {shown}");
        }
    }
}

#[test]
fn ids_are_found_without_their_prefix_port_or_exact_path() {
    let log = [
        r#"{"distinct_id":"+8613900001111","properties":{"a":"13900001111","$idfa":"SECRET"}}"#,
        r#"{"properties":{"$ip":"203.0.113.9:5511, 10.0.0.1","a":"203.0.113.9"}}"#,
        r#"{"message":"{\"$ip\":\"203.0.113.9\",\"user_id\":13900001111,\"identities\":\"SECRET\"}"}"#,
        r#"{"properties":{"phone":"SECRET","items":[{},{"buyer":"SECRET"}]}}"#,
        r#"{"event":"view_13900001111","distinct_id":"13900001111"}"#,
        r#"{"payload":{"distinct_id":"u1"},"login_id":"SECRET"}"#,
    ];
    let dir =
        stage(&format!("{PLAIN}\nfields = ['phone', 'properties.items.0.buyer']"), &log.join("\n"));
    dir.run("run in --chain chain -o out --report r.html").says("5 written").exits(1);
    let shared = dir.read("out") + &dir.read("r.html");
    for id in ["13900001111", "203.0.113.9", "SECRET"] {
        assert!(!shared.contains(id), "{id}: {}", dir.read("out"));
    }
}

#[test]
fn what_is_like_an_id_by_chance_stays() {
    let kept = r#""system_name":"NO20261000001","server":"10.0.0.15","$carrier":"unknown","url":"/?zip=310000""#;
    let log = format!(
        r#"{{"event":"SystemAlert","distinct_id":"system","login_id":"100000","properties":{{"$ip":"10.0.0.1","$device_id":"unknown",{kept}}}}}"#
    );
    let out = stage(PLAIN, &log).run("run in --chain chain").exits(0);
    assert!(out.contains(kept) && out.contains("SystemAlert"), "{out}");
}

/// With many IDs, every member is looked at. With few, only those that a sweep points to.
#[test]
fn the_sweeps_miss_nothing_that_a_look_at_every_member_finds() {
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[4; 32]);
    let ids = [
        "13800000000",
        "Ab-1",
        "a.b@example.org",
        "10.0.0.1",
        "two words",
        "张三丰",
        "8c1f0e2a-77aa-4b1e-9d55-0123456789ab",
    ];
    let keys = [
        "a",
        "ip",
        "zip",
        "$ip",
        "$idfa",
        "$identity_x",
        "$app_push_id_x",
        "user_id",
        "x",
        "device_id",
        "event",
        "time",
        "$ios_install_source",
        "@",
        "k@",
        r"\u0069p",
    ];
    let values = [
        r#""@""#,
        r#""to @.""#,
        r#""/?user_id=@&ip=5""#,
        r#""/?zip=@""#,
        "138000000001",
        "1.38e10",
        "-1",
        r#""TWO+WORDS""#,
        r#""A.B%40example.org""#,
        r#""AB-1""#,
        "null",
        r#""idfa=@##1""#,
        r#""plain""#,
    ];
    let mut log = String::new();
    for _ in 0..4000 {
        let mut members = vec![format!(r#""pad":"{}""#, "-".repeat(random.random_range(60..140)))];
        for _ in 0..random.random_range(1..7) {
            let mut member =
                format!(r#""{}":{}"#, pick(&mut random, &keys), pick(&mut random, &values));
            for _ in 0..random.random_range(0..3) {
                let shape =
                    pick(&mut random, &[r#""KEY":{IN}"#, r#""KEY" : [ 1, {"n":[{}], IN } ]"#]);
                member =
                    shape.replace("KEY", pick::<&str>(&mut random, &keys)).replace("IN", &member);
            }
            members.insert(
                random.random_range(..=members.len()),
                member
                    .replace(r#""@"#, &format!(r#""{}"#, pick(&mut random, &ids)))
                    .replace('@', pick::<&str>(&mut random, &ids[..2])),
            );
        }
        log +=
            &format!("{{\"distinct_id\":\"{}\",{}}}\n", pick(&mut random, &ids), members.join(","));
    }
    let many =
        format!(r#"{{"$imei":{},"#, json!(Vec::from_iter((0..20).map(|n| format!("other{n}")))));
    let with_many = String::from_iter(log.lines().map(|line| line.replacen('{', &many, 1) + "\n"));
    let [swept, walked] =
        [&log, &with_many].map(|log| masked("fields = ['x']", log).replace(' ', ""));
    assert_eq!(swept.lines().count(), 4000);
    for ((swept, walked), given) in swept.lines().zip(walked.lines()).zip(log.lines()) {
        assert_eq!(swept[1..], *walked.split_once("],").unwrap().1, "{given}");
    }
}
