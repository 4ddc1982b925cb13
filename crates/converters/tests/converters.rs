//! The converters, against the vectors and against what the manual says.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use proptest::prelude::*;
use sareplay_converters::date::{Pattern, year_first};
use sareplay_converters::{Converters, Fault, Row, Scope, Value, number};
use sareplay_core::{Clock, Json};
use serde_json::json;

#[derive(Default)]
struct Earlier(BTreeMap<String, Value<'static>>);

impl Row for Earlier {
    fn get(&self, name: &str) -> Value<'_> {
        self.0.get(name).cloned().unwrap_or_default()
    }

    fn put(&mut self, name: &str, value: Value<'static>) -> Result<(), String> {
        self.0.insert(name.to_owned(), value);
        Ok(())
    }

    fn seed(&self) -> u64 {
        self.0.len() as u64
    }
}

fn clock() -> Clock {
    Clock::new(Some("2025-03-01T17:00:00Z".parse().unwrap()), Clock::default().zone().clone())
}

fn compile(entries: &serde_json::Value) -> Result<Converters, String> {
    let scope = Scope { column: "col", earlier: None, clock: &clock() };
    Converters::new(Json::parse(&entries.to_string()).unwrap().value(), scope)
}

fn apply<'a>(
    converters: &'a Converters,
    mut value: Value<'a>,
    row: &mut Earlier,
) -> Result<Value<'static>, Fault> {
    converters.apply(&mut value, row).map(|()| value.into_owned())
}

fn typed(value: &serde_json::Value) -> Value<'static> {
    let (kind, value) = (value["type"].as_str().unwrap(), &value["value"]);
    let text = || value.as_str().unwrap().to_owned();
    match kind {
        "null" => Value::Null,
        "string" => Value::Text(text().into()),
        "long" => text().parse().map_or(Value::Huge(text().into()), Value::Long),
        "decimal" => Value::Decimal(text().into()),
        "double" => Value::Double(value.as_f64().unwrap()),
        "bool" => Value::Bool(value.as_bool().unwrap()),
        "date" => Value::Date(value.as_i64().unwrap()),
        "bytes" => Value::Bytes(BASE64_STANDARD.decode(text()).unwrap().into()),
        other => panic!("{other}"),
    }
}

#[test]
fn the_vectors() {
    let vectors = include_str!("../../../fixtures/converters/vectors.jsonl");
    let failures = Vec::from_iter(vectors.lines().filter_map(|line| {
        let vector: serde_json::Value = serde_json::from_str(line).unwrap();
        let resolved = vector["resolved"].as_object().into_iter().flatten();
        let mut row = Earlier(resolved.map(|(name, value)| (name.clone(), typed(value))).collect());
        let result = compile(&vector["converters"])
            .map_err(Fault::from)
            .and_then(|converters| apply(&converters, typed(&vector["input"]), &mut row));
        let expected = (vector["expect"] != "error").then(|| typed(&vector["expect"]));
        (result.as_ref().ok() != expected.as_ref()).then(|| format!("{line}\n  gave {result:?}"))
    }));
    assert_eq!(vectors.lines().count(), 241);
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn the_manual_has_what_the_examples_give() {
    let (page, reference) =
        (include_str!("../../../docs/converters.md"), sareplay_converters::reference());
    assert!(page.ends_with(&reference), "end docs/converters.md with:\n{reference}");
}

fn script(body: &str) -> Converters {
    compile(&json!([{"type": "IfElse", "param": {"else": body, "table": {"a": ["x"]}}}])).unwrap()
}

fn evaluate(expression: &str) -> Result<String, Fault> {
    let (converters, mut json) = (script(&format!("return {expression}")), String::new());
    let value = apply(&converters, Value::Decimal("12.50".into()), &mut Earlier::default())?;
    value.write_json(clock().zone(), &mut json)?;
    Ok(json)
}

#[test]
fn java_calls() {
    for (expression, expected) in [
        ("value.divide(4)", "3.125"),
        ("value.divide(3, 3, java.math.BigDecimal.ROUND_HALF_EVEN)", "4.167"),
        ("value.negate().setScale(0, java.math.RoundingMode.HALF_EVEN)", "-12"),
        ("value.subtract(new java.math.BigDecimal('12.55'))", "-0.05"),
        ("(7).divide(2) + value.compareTo(13)", "2"),
        ("java.lang.Long.parseLong('9007199254740993').add(2)", "9007199254740995"),
        ("java.lang.Double.parseDouble(' 1.5f')", "1.5"),
        ("java.lang.String.format('%05d|%-3s|%.1f%%', -42, 'a', value)", r#""-0042|a  |12.5%""#),
        ("'a.b'.replaceAll('\\\\Q.\\\\E(\\\\p{Alpha})', '[$1$0\\\\$]')", r#""a[b.b$]""#),
        ("'aa'.replaceFirst('a', 'b') + '.length()'", r#""ba.length()""#),
        (
            "'神策'.matches('\\\\p{IsHan}+') && 'AB'.matches('(?i)a|ab') && !'１'.matches('\\\\d')",
            "true",
        ),
        ("'　'.matches('\\\\s') || !'a_'.matches('a\\\\_$')", "false"),
        ("'ac'.matches('[a-z&&[^b]]++(?<!x)') && !'b'.matches('[a-z&&[^b]]')", "true"),
        (
            "(function (m) { for (var all = ''; m.find();) all += m.group('d') + ';'; return all })(java.util.regex.Pattern.compile('(?<d>[0-9]*)').matcher('1水23'))",
            r#""1;;23;;""#,
        ),
        ("java.util.Arrays.asList('a', 'b')", r#"["a","b"]"#),
        ("param.table.get('a').get(0) + param.getOrDefault('none', 1)", r#""x1""#),
        ("java.time.LocalDate.now().toString()", r#""2025-03-02""#),
        (
            "new Date().getHours() + ' ' + java.lang.System.currentTimeMillis()",
            r#""1 1740848400000""#,
        ),
        ("new Date(1988, 6, 1).getTime()", "583686000000"),
        ("new Date('2021/07/01 12:00:00')", r#""2021-07-01 12:00:00.000""#),
        ("new Date('2021-07-01T12:00:00Z')", r#""2021-07-01 20:00:00.000""#),
        ("java.util.UUID.randomUUID().toString().length()", "36"),
        (
            "[typeof require, typeof fetch, typeof os, typeof std].join('').replace(/undefined/g, '')",
            r#""""#,
        ),
    ] {
        assert_eq!(evaluate(expression).expect(expression), expected, "{expression}");
    }
}

#[test]
fn a_script_at_fault_stops_the_run() {
    for (expression, says) in [
        ("new java.io.File('x')", "java.io.File is not among"),
        ("java.lang.Math.abs(1)", "java.lang.Math is"),
        ("java.lang.Integer.toHexString(1)", "java.lang.Integer.toHexString is"),
        ("Java.type('java.net.URL')", "java.net.URL is"),
        ("com.example.Ids.next()", "com.example.Ids is"),
        ("value.ulp()", "java.math.BigDecimal.ulp is"),
        (
            "(function () { try { return 'a'.hashCode() } catch (e) { return 0 } })()",
            "String.hashCode",
        ),
        ("(function () { for (;;) try { for (;;); } catch (e) {} })()", "ran for over 2s"),
        ("(function () { for (var a = [];;) a.push(new Uint8Array(1e7)) })()", "64 MiB"),
    ] {
        let fault = evaluate(expression).expect_err(expression);
        assert!(fault.is_fatal && fault.reason.contains(says), "{expression}: {fault:?}");
    }
    assert!(!evaluate("(function f() { return f() + 1 })()").unwrap_err().is_fatal);
}

#[test]
fn a_script_remembers_until_it_is_restarted() {
    let counter = script("resolvedValues.put('r', Math.random()); return n = (this.n || 0) + 1");
    let next = |row: &mut Earlier| apply(&counter, Value::Null, row).unwrap();
    let [mut first, mut second] = [Earlier::default(), Earlier::default()];
    assert_eq!([next(&mut first), next(&mut second)], [Value::Long(1), Value::Long(2)]);
    assert_eq!(first.0, second.0);
    counter.restart().unwrap();
    assert_eq!(next(&mut second), Value::Long(1));
    assert_ne!(first.0, second.0);
}

#[test]
fn slips_that_would_change_the_data_are_refused() {
    for (kind, param, says) in [
        ("Date2Str", json!({"format": "yyyy"}), "did you mean `pattern`"),
        ("StrEnum", json!({"enum": {}, "defualt": 1}), "did you mean `default`"),
        ("IfElse", json!({"esle": "return 1", "id": 1}), "did you mean `else`"),
        ("Str2Date", json!({"pattern": "yyyy-MM-DD"}), "d the day of the month"),
        ("Str2Date", json!({"formats": ["yyyy-mm-dd"]}), "lacks the month"),
    ] {
        let error = compile(&json!([{"type": kind, "param": param}])).err().unwrap();
        assert!(error.contains(says), "{error}");
    }
}

#[test]
fn rare_letters() {
    let zone = clock().zone().clone();
    let format = |pattern, instant| Pattern::java(pattern).unwrap().format(instant, &zone).unwrap();
    assert_eq!(format("G w W F LLLL k K z X", 1_625_068_800_000), "AD 27 1 1 July 24 0 CST +08");
    assert_eq!(format("w ss.SSSSSS", 1_640_880_000_005), "1 00.005000");
    let java = Pattern::java_input("EEE MMM dd HH:mm:ss zzz yyyy", 2025).unwrap();
    assert_eq!(java.millisecond("Thu Jul 01 12:34:56 CST 2021", &zone), Some(1_625_114_096_000));
    assert_eq!(java.millisecond("Thu Jul 01 12:34:56 PST 2021", &zone), None);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn dates_read_back(instant in -2_000_000_000_000..9_000_000_000_000_i64) {
        let zone = clock().zone().clone();
        for (java, python) in [
            ("yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "%Y-%m-%dT%H:%M:%S.%f%z"),
            ("yyyyDDD h:m:s,S a Z EEEE", "%Y%j %I:%M:%S,%f %p %z %A"),
        ] {
            let pattern = Pattern::java_input(java, 2025).unwrap();
            let text = pattern.format(instant, &zone).unwrap();
            prop_assert_eq!(pattern.millisecond(&text, &zone), Some(instant));
            prop_assert_eq!(Pattern::python(python).unwrap().millisecond(&text, &zone), Some(instant));
            prop_assert!(year_first(&text).is_none_or(|it| it.millisecond(&zone) == Some(instant)));
        }
    }

    #[test]
    fn decimals_keep_their_value(text in r"[+-]?[0-9]{0,4}\.?[0-9]{0,4}([eE][+-]?[0-9])?") {
        let plain = number::decimal((&*text).into()).ok();
        prop_assert!(plain.as_deref().is_none_or(number::is_plain), "{plain:?}");
        prop_assert_eq!(plain.map(|it| it.parse::<f64>().unwrap()), text.parse().ok());
    }
}
