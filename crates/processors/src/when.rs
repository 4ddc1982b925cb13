//! The `when` of a stage: which records it is given.

use std::cmp::Ordering;

use foldhash::HashSet;
use regex::Regex;
use sareplay_core::{Batch, Json, Kind, Path, Processor, Record, Result, Value};
use sareplay_parser::same_bytes;
use serde::Deserialize;
use serde::de::IntoDeserializer;
use toml::Spanned;
use toml::de::DeValue;

use crate::constant::Constant;
use crate::problem::Problem;

const TESTS: [&str; 7] = ["exists", "matches", "min", "max", "above", "below", "not"];

/// Tests of fields, all of which must hold.
#[derive(Clone)]
pub struct Condition(Vec<(Path, Test)>);

#[derive(Clone)]
enum Test {
    Equals(Json),
    Text(String),
    AnyText(HashSet<String>),
    Exists(bool),
    Matches(Regex),
    Compares(Json, fn(Ordering) -> bool),
    Not(Box<Test>),
    Any(Vec<Test>),
    All(Vec<Test>),
}

impl Condition {
    pub fn parse(when: &Spanned<DeValue<'_>>) -> Result<Condition, Problem> {
        let table = when.get_ref().as_table().ok_or_else(|| {
            Problem::at(when.span(), r#"`when` is a table, as in { event = "PayOrder" }"#)
        })?;
        let entries = table.iter().map(|(key, test)| {
            let path = key.get_ref().parse().map_err(|why| Problem::at(key.span(), why))?;
            Ok((path, Test::parse(test)?))
        });
        entries.collect::<Result<_, _>>().map(Condition)
    }

    #[inline]
    fn holds(&self, record: &Record<'_>) -> bool {
        self.0.iter().all(|(path, test)| test.holds(record.value(path)))
    }
}

impl Test {
    fn parse(test: &Spanned<DeValue<'_>>) -> Result<Test, Problem> {
        let text = |item: &Spanned<DeValue<'_>>| item.get_ref().as_str().map(str::to_owned);
        Ok(match test.get_ref() {
            DeValue::String(text) => Test::Text(text.to_string()),
            DeValue::Array(items) => match items.iter().map(text).collect() {
                Some(texts) => Test::AnyText(texts),
                None => Test::Any(items.iter().map(Test::parse).collect::<Result<_, _>>()?),
            },
            DeValue::Table(table) if table.is_empty() => {
                return Err(Problem::at(test.span(), "an empty table tests nothing"));
            }
            DeValue::Table(table) => {
                let named = table.iter().map(|(name, argument)| Test::parse_named(name, argument));
                let tests: Vec<_> = named.collect::<Result<_, _>>()?;
                <[Test; 1]>::try_from(tests).map_or_else(Test::All, |[only]| only)
            }
            _ => Test::Equals(read::<Constant>(test)?.0),
        })
    }

    fn parse_named(
        name: &Spanned<toml::de::DeString<'_>>,
        argument: &Spanned<DeValue<'_>>,
    ) -> Result<Test, Problem> {
        let compares = |accepts| match read::<Constant>(argument)?.0 {
            bound if matches!(bound.value().kind(), Kind::Number | Kind::String) => {
                Ok(Test::Compares(bound, accepts))
            }
            _ => Err(Problem::at(argument.span(), "a bound is a number or a string")),
        };
        match &**name.get_ref() {
            "exists" => read(argument).map(Test::Exists),
            "matches" => Regex::new(&read::<String>(argument)?)
                .map(Test::Matches)
                .map_err(|error| Problem::at(argument.span(), error)),
            "min" => compares(Ordering::is_ge),
            "max" => compares(Ordering::is_le),
            "above" => compares(Ordering::is_gt),
            "below" => compares(Ordering::is_lt),
            "not" => Test::parse(argument).map(Box::new).map(Test::Not),
            other => {
                let mut problem = Problem::unknown(name.span(), "test", other, &TESTS);
                problem.message += " (a path with dots needs quotes, as in \"properties.os\")";
                Err(problem)
            }
        }
    }

    fn holds(&self, value: Option<Value<'_>>) -> bool {
        let text = || value.and_then(Value::as_str);
        match self {
            Test::Equals(wanted) => value == Some(wanted.value()),
            Test::Text(wanted) => {
                text().is_some_and(|it| same_bytes(it.as_bytes(), wanted.as_bytes()))
            }
            Test::AnyText(wanted) => text().is_some_and(|text| wanted.contains(&*text)),
            Test::Exists(wanted) => {
                value.is_some_and(|value| value.kind() != Kind::Null) == *wanted
            }
            Test::Matches(pattern) => text().is_some_and(|text| pattern.is_match(&text)),
            Test::Compares(bound, accepts) => {
                value.and_then(|value| value.order(bound.value())).is_some_and(accepts)
            }
            Test::Not(test) => !test.holds(value),
            Test::Any(tests) => tests.iter().any(|test| test.holds(value)),
            Test::All(tests) => tests.iter().all(|test| test.holds(value)),
        }
    }
}

pub fn read<'de, T: Deserialize<'de>>(value: &Spanned<DeValue<'de>>) -> Result<T, Problem> {
    T::deserialize(value.clone().into_deserializer())
        .map_err(|error| Problem::at(value.span(), error.message()))
}

/// Gives a processor the records that meet a condition, and passes the others on.
pub struct Conditional {
    pub condition: Condition,
    pub processor: Box<dyn Processor + Send>,
}

impl Processor for Conditional {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        let batch = batch.only(|record| self.condition.holds(record));
        if batch.len() == 0 { Ok(()) } else { self.processor.process(batch) }
    }

    fn save(&self) -> Option<Vec<u8>> {
        self.processor.save()
    }

    fn restore(&mut self, state: &[u8]) -> Result {
        self.processor.restore(state)
    }
}
