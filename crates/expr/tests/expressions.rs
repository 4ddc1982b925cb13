//! Expressions on one record.

use sareplay_core::{Chunk, Clock, Json, StageId};
use sareplay_expr::{Condition, Expression, reference};

const RECORD: &str = r#"{"type":"track","time":1735660800000,"id":9007199254740993123,"user":"u",
"p":{"price":19.9,"n":3,"text":"12","$os":"iOS","a.b":1,"名称":"\u68a8","no":null,"case":true,
"items":[{"sku":"a","at":{"x":1}},{"sku":"b"}],"like":"i%"}}"#;

/// The value as JSON, or the message of the failure or the mistake.
fn value(text: &str) -> String {
    let expression = match Expression::parse(text, "out") {
        Ok(expression) => expression,
        Err(mistake) => return format!("at {}: {}", mistake.offset, mistake.message),
    };
    let (mut chunk, result) = (Chunk::default(), std::cell::RefCell::new(String::new()));
    chunk.refill().bytes = RECORD.replace('\n', "").into();
    chunk.parse();
    chunk.edit_each(StageId(0), &Clock::at("2025-01-01T00:00:00Z").unwrap(), |record| {
        result.replace(match expression.value(record) {
            Ok(value) => Json::new(value).unwrap().value().to_string(),
            Err(failure) => failure.to_string(),
        });
    });
    result.take()
}

/// Each line has an expression, `=>`, and what it gives. That may end in `…`.
#[track_caller]
fn check(cases: &str) {
    let mut wrong = Vec::new();
    for case in cases.lines().map(str::trim).filter(|case| !case.is_empty()) {
        let (text, expected) = case.split_once(" => ").unwrap();
        let found = value(text);
        if expected.strip_suffix('…').map_or(found != expected, |start| !found.starts_with(start))
        {
            wrong.push(format!("{text} => {found}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn the_examples_of_each_function_hold() {
    for (name, section) in reference() {
        let examples = section.split("```").nth(1).unwrap().strip_prefix("sql\n").unwrap();
        assert!(examples.contains(name));
        check(&examples.replace("  -- ", " => "));
    }
}

#[test]
fn any_word_names_a_field() {
    check(
        r#"
        type || user => "tracku"
        p.$os || p."a.b" || p.名称 || p.`case` || p.case => "iOS1梨truetrue"
        p.items[1].sku || p.items[-1]['sku'] || p.items[1].at.x => "ab1"
        [p.items[0], p.items[3].sku, p.price[1], p.price.x, absent, p.no] => [null,null,null,null,null,null]
        p.items[2] => {"sku":"b"}
        "#,
    );
}

#[test]
fn numbers_are_exact() {
    check(
        "
        p.price * p.n => 59.7
        0.1 + 0.2 = 0.3 => true
        id + 1 => 9007199254740993124
        id * id => 81129638414606701914931773404293129…
        id = 9007199254740993122 => false
        [10 / 4, 2 / 3, -1 / 3e5, 1e20 / 3, 6 / 0.02] => [2.5,0.6666666666666667,-0.000003333333333333333,33333333333333330000,300]
        [10000000000000005 / 10, 10000000000000015 / 10, 100000000000000051 / 100] => [1000000000000000,1000000000000002,1000000000000001]
        [-7 % 3, 7.5 % 2, 12.50 * 2, .5 - 007, -0.0] => [-1,1.5,25,-6.5,0]
        1e400 > p.n => true
        id * id * id => in `id * id * id`, the result has over 38 digits
        p.price / (p.n - 3) => in `p.price / (p.n - 3)`, (p.n - 3): division by zero…
        p.price % (p.n - 3) => in `p.price % (p.n - 3)`, (p.n - 3): division by zero…
        1 + 2 || 3 * 2 => \"36\"
        "
        .replace("81129638414606701914931773404293129…", &9_007_199_254_740_993_123_u128.pow(2).to_string())
        .as_str(),
    );
}

#[test]
fn null_is_unknown_and_other_types_are_unequal() {
    check(
        "
        [absent = 1, absent <> 1, NOT absent, absent + 1, absent || 'a'] => [null,null,null,null,null]
        [absent OR true, absent AND false, absent OR false] => [true,false,null]
        [p.no IS NULL, absent IS DISTINCT FROM 1, absent IS NOT DISTINCT FROM p.no] => [true,true,true]
        [p.text = 12, p.text <> 12, p.text IN (12, 13), p.n IN ('a', 3.0)] => [false,true,false,true]
        [p.n IN (1, NULL), p.n NOT IN (1, p.price), p.n BETWEEN 1 AND 3] => [null,true,true]
        CASE p.n WHEN 1 THEN 'a' WHEN 3 THEN 'c' END => \"c\"
        CASE WHEN p.n = 3 THEN 0 ELSE 1 / (p.n - 3) END => 0
        [p.$os LIKE 'i_S', p.$os LIKE 'I%', p.$os ILIKE '%o%', p.$os LIKE p.like, '' LIKE '%'] => [true,false,true,true,true]
        [p.like LIKE 'i!%' ESCAPE '!', p.$os LIKE 'i!%' ESCAPE '!', p.$os NOT LIKE ''] => [true,false,true]
        ",
    );
}

#[test]
fn casts_convert() {
    check(
        r#"
        [CAST(p.text AS INT), p.price::BIGINT, CAST(' +.5' AS DOUBLE), CAST(p.price AS DECIMAL(6, 2))] => [12,20,0.5,19.90]
        [TRY_CAST(p.$os AS INT), TRY_CAST(id AS INT), TRY_CAST(p.price AS DECIMAL(2, 1))] => [null,null,null]
        [CAST(id AS VARCHAR), CAST(p.n AS BOOLEAN), CAST('No' AS BOOLEAN)] => ["9007199254740993123",true,false]
        [epoch_ms(time) >= '2025-01-01', epoch_ms(time) < '2024-12-31T16:00:00Z'] => [true,false]
        CAST(now() AS DATE) => "2025-01-01 00:00:00.000"
        "#,
    );
}

#[test]
fn a_failure_names_the_expression_the_field_and_what_was_found() {
    check(
        r#"
        p.text * 2 => in `p.text * 2`, p.text is a string ("12"), where a number is needed; CAST converts
        10 < p.text => in `10 < p.text`, p.text is a string ("12"), where a number is needed…
        p.n > 'a' => in `p.n > 'a'`, p.n is a number (3), where a string is needed…
        time > '2025-01-02' => in `time > '2025-01-02'`, time is a number; make it a time…
        p.n OR true => in `p.n`, p.n is a number (3), where a boolean is needed…
        CAST(lower(p.$os) AS INT) => in `CAST(lower(p.$os) AS INT)`, lower(p.$os) is a string, where…
        "#,
    );
}

#[test]
fn mistakes_are_refused_with_their_place() {
    check(
        r"
        1 + lowr(a) => at 4: unknown function `lowr`; did you mean `lower`?
        substr(a) => at 0: `substr` is given 1 argument; write substr(text, start[, length])
        a + 'x' => at 4: in `a + 'x'`, 'x' is a string, where a number is needed…
        lower(a) = 1 => at 11: in `lower(a) = 1`, 1 is a number, where a string is needed…
        a + 1 / 0 => at 4: in `1 / 0`, 0: division by zero…
        regexp_matches(a, '(') => at 18: in `regexp_matches(a, '(')`, '(': it is no pattern (unclosed group)
        regexp_extract(a, 'x', 1) => at 23: …
        strftime(time, '%Q') => at 15: …
        名 = 1 b => at 8: expected an operator or the end, found b
        a = => at 3: expected an expression, found the end
        time > DATE '2025-01-02' => at 0: in `time > DATE '2025-01-02'`, time is a number; make it…
        a < current_date => at 4: for current_date, write now()…
        strftime(time, 'yyyy') => at 15: …
        a AND OR b => at 6: expected a value, found OR
        items.0.sku => at 5: expected an operator or the end, found .0…
        a IN (SELECT 1) => at 0: …
        CAST(a AS BLOB) => at 5: there is no type BLOB…
        ",
    );
    assert!(Condition::parse("a + 1").is_err());
}

#[test]
fn deep_and_long_expressions_are_refused() {
    let nested =
        |count, wrap: fn(String) -> String| (0..count).fold("a".to_owned(), |it, _| wrap(it));
    for text in [
        "(".repeat(30_000),
        "NOT ".repeat(15_000) + "a",
        "a".to_owned() + &"+a".repeat(30_000),
        "a".to_owned() + &"[1]".repeat(20_000),
        nested(150, |it| format!("abs({it})")),
        nested(40, |it| format!("({it} BETWEEN a AND b)")),
    ] {
        assert!(value(&text).contains("levels deep"), "{}: {}", &text[..20], value(&text));
    }
    assert!(value(&"a OR ".repeat(20_000)).contains("64 KiB"));
    assert_eq!(value(&("absent OR ".repeat(5000) + "p.case")), "true");
}
