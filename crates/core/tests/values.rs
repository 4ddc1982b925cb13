//! What values mean, whatever their spelling.

use std::cmp::Ordering::{Equal, Greater, Less};

use sareplay_core::{FromJson, Json};

fn json(text: &str) -> Json {
    Json::parse(text).unwrap()
}

fn read<T: for<'a> FromJson<'a>>(text: &str) -> Result<T, String> {
    json(text).value().to().map_err(|error| error.to_string())
}

#[test]
fn spelling_does_not_count_and_every_digit_does() {
    for (left, right, is_equal) in [
        ("19.90", "1.99e1", true),
        ("0", "-0.0E5", true),
        ("1e400", "10e399", true),
        ("9007199254740993", "9007199254740992", false),
        ("0.1", "0.10000000000000001", false),
        ("2.5", r#""2.5""#, false),
        (r#""苹果 🍎/""#, r#""\u82f9\u679C \ud83c\udf4e\/""#, true),
        (r#""\ud83c""#, r#""\uD83C""#, true),
        (r#""\ud83c""#, r#""\ud83d""#, false),
        (r#"{"a":1,"b":[1.0]}"#, r#"{"b":[1],"\u0061":0,"a":1}"#, true),
        ("[1,2]", "[2,1]", false),
        (r#"{"a":null}"#, "{}", false),
    ] {
        assert_eq!(json(left).value() == json(right).value(), is_equal, "{left} {right}");
    }
}

#[test]
fn numbers_are_ordered_exactly() {
    for (left, right, order) in [
        ("-9007199254740993", "-9007199254740992", Some(Less)),
        ("1e-999", "0", Some(Greater)),
        ("-1e-999", "0", Some(Less)),
        ("1e999", "2e998", Some(Greater)),
        ("100", "1e2", Some(Equal)),
        ("1", r#""1""#, None),
    ] {
        assert_eq!(json(left).value().order(json(right).value()), order, "{left} {right}");
    }
}

#[test]
fn a_conversion_that_would_lose_something_is_an_error() {
    assert_eq!(read::<u64>("18446744073709551615"), Ok(u64::MAX));
    assert_eq!(read::<Vec<i64>>("[14.0,1e3,-0.0]"), Ok(vec![14, 1000, 0]));
    let too_large = "expected an integer that fits i64, found 18446744073709551615";
    assert_eq!(read::<i64>("18446744073709551615"), Err(too_large.to_owned()));
    for number in ["123456789012345678901234567890", "1.5", "1e99999999999", r#""1""#] {
        assert!(read::<i64>(number).is_err(), "{number}");
    }
    assert!(read::<f64>("1e999").is_err());
    assert_eq!(read::<String>("1"), Err("expected a string, found 1".to_owned()));
    assert!(Json::new(f64::NAN).is_err());
}

#[test]
fn rust_values_are_written_as_json() {
    assert_eq!(
        Json::new([Some(14.0), None, Some(1e-7)]).unwrap().value().json(),
        "[14.0,null,1e-7]"
    );
    assert_eq!(Json::new("引号\"\n\u{1}").unwrap().value().json(), r#""引号\"\n\u0001""#);
}
