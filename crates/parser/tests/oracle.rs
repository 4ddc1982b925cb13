//! The index against simd-json, on every instruction set that this host has.

use std::sync::LazyLock;

use fearless_simd::Level;
use fearless_simd::prelude::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use regex::Regex;
use sareplay_parser::{Container, Document, MAX_DEPTH, Member, explain, scan, string};
use simd_json::prelude::*;

fn levels() -> Vec<Level> {
    let best = Level::new();
    let mut levels = vec![best, Level::baseline()];
    #[cfg(target_arch = "x86_64")]
    {
        levels.extend(best.as_sse4_2().map(Simd::level));
        levels.extend(best.as_avx2().map(Simd::level));
    }
    levels
}

/// Which lines of `text` each instruction set accepts. They must all agree.
fn accepted(text: &str) -> Vec<bool> {
    let mut verdicts = levels().into_iter().map(|level| {
        let mut document = Document::default();
        document.load_with(level, format!("{text}\n").into()).unwrap();
        document.lines().iter().map(|line| line.root.is_some()).collect::<Vec<_>>()
    });
    let first = verdicts.next().unwrap();
    verdicts.for_each(|other| assert_eq!(other, first, "{text}"));
    first
}

fn simd_json_accepts(line: &str) -> bool {
    simd_json::to_owned_value(&mut line.as_bytes().to_vec())
        .is_ok_and(|value| value.is_object() || value.is_array())
}

/// Damage can make a huge number or a lone surrogate: valid JSON that simd-json refuses.
fn is_beyond_simd_json(line: &str) -> bool {
    static PATTERN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[0-9][eE][+-]?[0-9]{3}|[0-9]{19}|\\u[dD]").unwrap());
    PATTERN.is_match(line)
}

fn space() -> impl Strategy<Value = String> {
    prop_oneof![60 => Just(String::new()), 20 => "[ \t\r]{1,2}", 1 => " {60,300}"]
}

fn quoted() -> impl Strategy<Value = String> {
    prop_oneof![
        8 => r#""[abc]{0,2}""#,
        2 => r#""(a|\\u0061|\\u0062){1,2}""#,
        8 => r#""([a-z0-9 {}\[\]:,.-]|[苹果é🍎]|\\["\\/bfnrt]|\\u[1-9][0-9a-fA-F]{3}){0,12}""#,
        1 => r#""(x{50,300}|(\\\\){30,150})""#,
    ]
}

fn container(value: BoxedStrategy<String>) -> impl Strategy<Value = String> {
    let item = (space(), value, space()).prop_map(|(a, value, b)| format!("{a}{value}{b}")).boxed();
    let member = (space(), quoted(), space(), item.clone())
        .prop_map(|(a, key, b, value)| format!("{a}{key}{b}:{value}"));
    prop_oneof![
        (prop::collection::vec(item, 0..4), space())
            .prop_map(|(items, space)| format!("[{}{space}]", items.join(","))),
        (prop::collection::vec(member, 0..7), space())
            .prop_map(|(items, space)| format!("{{{}{space}}}", items.join(","))),
    ]
}

fn line() -> impl Strategy<Value = String> {
    let number = r"-?(0|[1-9][0-9]{0,6})(\.[0-9]{1,4})?([eE][+-]?[0-9])?";
    let leaf = prop_oneof![quoted(), number, "true|false|null"];
    container(leaf.prop_recursive(3, 20, 4, container).boxed())
}

fn damaged_line() -> impl Strategy<Value = String> {
    let harm = (any::<prop::sample::Index>(), 0..3_usize, r#"[{}\[\]:,"\\ 01.eux+\x01\t-]?"#);
    (line(), prop::collection::vec(harm, 0..3)).prop_map(|(line, harms)| {
        let mut chars: Vec<char> = line.chars().collect();
        for (at, removed, added) in harms {
            let at = at.index(chars.len() + 1);
            chars.splice(at..(at + removed).min(chars.len()), added.chars());
        }
        chars.into_iter().collect()
    })
}

/// Every key is found where a plain walk finds it, at every depth.
fn check_lookups(document: &Document, container: Container) {
    let (text, open) = (document.text(), document.span(container).start);
    if document.is_object(container) {
        let indexed =
            document.members(container).map(|(key, member)| (key.len() + 2, member.value));
        assert!(
            indexed.eq(scan::members(text, open).map(|(key, value)| (key.range().len(), value)))
        );
        let keys = scan::members(text, open).map(|(key, _)| string::decode(&text[key.range()]));
        for key in keys.chain(["a".into(), "absent".into(), r#"a":"b"#.into()]) {
            let found = document.find(container, &key);
            let object = found.and_then(|member| member.container);
            assert_eq!(
                document.find_object(container, &key),
                object.filter(|&value| document.is_object(value))
            );
            let unindexed = found.map(|member| Member { container: None, ..member });
            assert_eq!(unindexed, scan::find(text, open, &key));
            if let Some(member) = found {
                let is_container = text[member.value.range()].starts_with(['{', '[']);
                let span = member.container.map(|child| document.span(child));
                assert_eq!(span, is_container.then_some(member.value));
            }
        }
    }
    document.children(container).for_each(|child| check_lookups(document, child));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 150,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn each_line_gets_simd_jsons_verdict(lines in prop::collection::vec(damaged_line(), 1..40)) {
        for (line, is_accepted) in lines.iter().zip(accepted(&lines.join("\n"))) {
            if !is_beyond_simd_json(line) {
                prop_assert_eq!(is_accepted, simd_json_accepts(line), "{}", line);
            }
            let is_container = line.trim_start().starts_with(['{', '[']);
            prop_assert_eq!(is_accepted, is_container && explain(line).is_none(), "{}", line);
        }
    }

    #[test]
    fn lookups_agree_with_a_walk(lines in prop::collection::vec(line(), 1..4), are_keys_plain: bool) {
        // One escaped key sends the whole document down another path.
        let text = lines.join("\n");
        let text = if are_keys_plain { text.replace("\\\"", "q").replace('\\', "") } else { text };
        let mut document = Document::default();
        document.load(text.to_owned().into()).unwrap();
        for root in document.lines().iter().filter_map(|line| line.root) {
            check_lookups(&document, root);
        }
    }

    #[test]
    fn strings_decode_as_in_simd_json(quoted in quoted()) {
        let expected = simd_json::to_owned_value(&mut quoted.clone().into_bytes()).unwrap();
        prop_assert_eq!(Some(&*string::decode(&quoted)), expected.as_str());
    }
}

#[test]
fn every_short_run_of_tokens_gets_the_explainers_verdict() {
    for (tokens, longest, (open, close)) in [
        (&["{", "}", "[", "]", ":", ",", "\"a\"", "1", " "][..], 6, ("", "")),
        (&["{", "}", "[", "]", ":", ",", "\"a\"", "1"], 6, ("{\"a\":", "}")),
        (&["-", "0", "1", ".", "e", "+", "true", " "], 5, ("[", "]")),
        (&["\\", "\"", "u", "0", "G", "n"], 7, ("[\"", "\"]")),
    ] {
        let (mut lines, mut runs) = (Vec::new(), vec![String::new()]);
        for _ in 0..longest {
            runs =
                runs.iter().flat_map(|run| tokens.iter().map(move |t| run.clone() + t)).collect();
            lines.extend(runs.iter().map(|run| format!("{open}{run}{close}")));
        }
        for (line, is_accepted) in lines.iter().zip(accepted(&lines.join("\n"))) {
            let is_container = line.trim_start().starts_with(['{', '[']);
            assert_eq!(is_accepted, is_container && explain(line).is_none(), "{line}");
        }
    }
}

#[test]
fn what_simd_json_refuses_but_json_allows_passes_at_any_offset() {
    let long = format!("[{0}.{0}]", "7".repeat(300));
    for line in [r#"{"a":"\ud83c"}"#, r#"["\udf4e\ud83c"]"#, "[1e999,-1E-999]", &long] {
        for indent in 0..300 {
            assert_eq!(accepted(&format!("{:indent$}{line}", "")), [true], "{line}");
        }
    }
}

#[test]
fn nesting_stops_at_the_limit() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    let lines = [nested(MAX_DEPTH), nested(MAX_DEPTH + 1), nested(100_000), nested(1)];
    assert_eq!(accepted(&lines.join("\n")), [true, false, false, true]);
    assert!(explain(&lines[0]).is_none());
    assert!(explain(&lines[1]).unwrap().to_string().contains("more than 128 levels"));
}

#[test]
fn flaws_name_place_cause_and_cure() {
    for (text, expected) in [
        (r#"{"a":"pa"#, "byte 8: the text ends inside a string (the record was cut off)"),
        (r#"{"a":"\xE4"}"#, "byte 8: invalid escape, found `xE4\"}` (\\x is nginx's"),
        ("{\"a\":\"\t\"}", "byte 7: control character inside a string, found `\t\"}`"),
        (r#"{"a":NaN}"#, "byte 6: expected value, found `NaN}` (JSON has no NaN"),
        (r#"{"a":1，"b":2}"#, "byte 7: expected `,` or `}`, found `，\"b\":2}` (JSON needs ASCII"),
        ("{\n \"a\":1\n \"b\":2\n}", "byte 2 of the record's line 3: expected `,` or `}`"),
        ("{}{}", "(put each record on a line of its own"),
    ] {
        let message = explain(text).unwrap().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

/// Each byte at an edge of UTF-8's ranges in each place, across the edges of words, groups and stripes.
#[test]
fn utf8_is_judged_as_the_standard_library_judges_it() {
    const EDGES: [u8; 17] = [
        b'a', 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC1, 0xC2, 0xDF, 0xE0, 0xE4, 0xED, 0xEF, 0xF0,
        0xF4, 0xFF,
    ];
    let (mut document, levels) = (Document::default(), levels());
    for number in 0..EDGES.len().pow(4) {
        let bytes = [0, 1, 2, 3].map(|place| EDGES[number / EDGES.len().pow(place) % EDGES.len()]);
        let edge = if number % 50 == 0 { 4096 } else { [64, 256, 512][number % 3] };
        let mut text = vec![b' '; edge - number % 4];
        text.extend(bytes);
        let is_utf8 = str::from_utf8(&bytes).is_ok();
        let loaded = document.load_with(levels[number / 12 % levels.len()], text.clone().into());
        assert_eq!(loaded, if is_utf8 { Ok(()) } else { Err(text.into()) }, "{bytes:X?}");
    }
}
