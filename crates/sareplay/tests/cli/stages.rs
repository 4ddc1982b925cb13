use serde_json::{Value, json};

use crate::workdir::{Ran, Workdir, repository};

fn stage(settings: &str, input: &str) -> Workdir {
    Workdir::new().with("chain", format!("[[stage]]\n{settings}")).with("in", input)
}

#[test]
fn the_manuals_are_the_reference_page_and_their_examples_hold() {
    let listing = Workdir::new().run("processors").exits(0);
    let names = Vec::from_iter(listing.lines().map(|line| line.split_whitespace().next().unwrap()));
    let manuals = Workdir::new().run(&format!("processors {}", names.join(" "))).exits(0);
    for (name, manual) in
        names.iter().zip(manuals.split("## ").skip(1)).filter(|(name, _)| **name != "jar")
    {
        let block = |language: &str| {
            manual.split("```").skip(1).step_by(2).find_map(|it| it.strip_prefix(language))
        };
        let lines = |label| {
            String::from_iter(
                block("\n")
                    .expect(name)
                    .split_inclusive('\n')
                    .filter_map(|it| it.strip_prefix(label)),
            )
        };
        let chain = block("toml\n").map_or(format!("[[stage]]\nuse = '{name}'"), String::from);
        let dir = Workdir::new()
            .with("chain", chain)
            .with("in", lines("in   "))
            .with("products.csv", block("csv\n").unwrap_or_default());
        assert_eq!(dir.run("run in --chain chain").exits(0), lines("out  "), "{name}");
    }
    let page = std::fs::read_to_string(repository().join("docs/stages.md")).unwrap();
    assert!(
        page.ends_with(&manuals[..manuals.len() - 1]),
        "end docs/stages.md with: sareplay processors {}",
        names.join(" ")
    );
}

#[test]
fn lookup_reads_a_spreadsheet_and_refuses_a_key_that_repeats() {
    let settings = "use = 'lookup'\nfile = 't.csv'\nfrom = 'id'\ncolumn = '编号'\nencoding = 'gbk'\non_miss = 'reject'\n\
        fields = { zip = '邮编', n = 'n' }\ntext = ['邮编']\nset = { known = true }";
    let table = |rows: &str| {
        encoding_rs::GBK.encode(&format!("表\r\n编号;邮编;n\r\n{rows}")).0.into_owned()
    };
    let dir =
        stage(settings, "{\"id\":1.0}\n{\"id\":2}\n").with("t.csv", table("1;200;3\r\n;;\r\n"));
    let out = dir.run("run in --chain chain --rejects r").says("in:2: id is not in t.csv").exits(1);
    assert_eq!(out, "{\"id\":1.0,\"zip\":\"200\",\"n\":3,\"known\":true}\n");
    dir.write("t.csv", table("1;;\n2;;\n1;;\n"));
    dir.run("run in --chain chain").says("lines 3 and 5 have the same key").exits(2);
}

#[test]
fn a_sample_is_of_whole_users_and_grows_with_its_rate() {
    let log =
        String::from_iter((0..8000).map(|n| format!("{{\"distinct_id\":\"u{}\"}}\n", n % 4000)));
    let kept = |settings| {
        stage(&format!("use = 'sample'\n{settings}"), &log).run("run in --chain chain").exits(0)
    };
    let [tenth, fifth, other] = ["rate = 0.1", "rate = 0.2", "rate = 0.1\nseed = 'b'"].map(kept);
    let (first, second) = tenth.split_at(tenth.len() / 2);
    assert!(first == second && (340..460).contains(&first.lines().count()) && other != tenth);
    assert!(
        first.lines().all(|user| fifth.contains(user))
            && kept("rate = 1") == log
            && kept("rate = 0").is_empty()
    );
    stage("use = 'sample'\nrate = 5", "").run("run in --chain chain").says("0.05 for 5%").exits(2);
}

#[test]
fn first_seen_goes_by_the_effective_project() {
    let events = ["", r#","project":"shop""#, r#","project":"default""#].iter().zip(1..);
    let log = String::from_iter(events.map(|(more, time)| {
        format!("{{\"type\":\"track\",\"distinct_id\":\"u\",\"time\":{time}{more}}}\n")
    }));
    let dir = stage("use = 'first_seen'\nto = 'new'", &log);
    for (flags, expected) in
        [("", "[true,true,false]"), ("--request project=shop", "[true,false,true]")]
    {
        dir.run(&format!("run in --chain chain -o out {flags}")).exits(0);
        assert_eq!(dir.column("out", "/new"), expected);
    }
}

#[test]
fn logagent_gives_what_the_real_one_uploaded() {
    let dir = stage("use = 'logagent'\nid = 'demo_host'", "").with_fixture("logagent");
    dir.run(
        "run fixtures/logagent/service.log.1 --chain chain -o out --now 2027-01-02T06:34:34.648Z",
    )
    .exits(1);
    let uploaded = dir.json("fixtures/logagent/uploaded.json");
    // sareplay rejects a line with text after its record, and the others are of other files.
    let is_ours =
        |it: &&Value| it["la"]["n"] == "service.log.1" && it["distinct_id"] != "trailing_text";
    let (theirs, ours) = (
        Vec::from_iter(uploaded.as_array().unwrap().iter().filter(is_ours).cloned()),
        dir.json_lines("out"),
    );
    assert_eq!((ours.len(), theirs.len()), (23, 23));
    for (ours, mut theirs) in ours.into_iter().zip(theirs) {
        let left_on_by_mistake = theirs["error_type"].is_string();
        theirs
            .as_object_mut()
            .unwrap()
            .retain(|key, _| key != "la" && (!left_on_by_mistake || ours.get(key).is_some()));
        theirs["lib"]["$lib_detail"] = json!("demo_host##fixtures/logagent/service.log.1");
        if theirs["type"] == "item_set" {
            theirs["time"] = json!(1_798_871_674_648_u64);
        }
        assert_eq!(ours, theirs);
    }
}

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
        .says("3 rejected")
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
