//! The `when` of a stage: which records it is given.

use std::cmp::Ordering;

use regex::Regex;
use sareplay_core::{Batch, Kind, Path, Processor, Result};
use sareplay_engine::OnError;
use sareplay_expr::Condition;
use serde::Deserialize;
use serde::de::IntoDeserializer;
use toml::Spanned;
use toml::de::{DeString, DeValue};

use crate::constant::Constant;
use crate::problem::Problem;

const TESTS: [&str; 7] = ["exists", "matches", "min", "max", "above", "below", "not"];

/// Reads an expression, or a table of tests that must all hold.
pub fn parse(when: &Spanned<DeValue<'_>>) -> Result<Condition, Problem> {
    match when.get_ref() {
        DeValue::String(text) => {
            Condition::parse(text).map_err(|mistake| Problem::in_expression(when.span(), mistake))
        }
        DeValue::Table(table) => {
            let entries = table.iter().map(|(key, written)| {
                let path = key.get_ref().parse().map_err(|why| Problem::at(key.span(), why))?;
                test(&path, written)
            });
            entries.collect::<Result<_, _>>().map(Condition::all)
        }
        _ => Err(Problem::at(
            when.span(),
            r#"`when` is an expression, as in "price > 100", or a table, as in { event = "PayOrder" }"#,
        )),
    }
}

fn test(path: &Path, written: &Spanned<DeValue<'_>>) -> Result<Condition, Problem> {
    let text = |item: &Spanned<DeValue<'_>>| item.get_ref().as_str().map(str::to_owned);
    Ok(match written.get_ref() {
        DeValue::Array(items) => match items.iter().map(text).collect::<Option<Vec<_>>>() {
            Some(texts) => Condition::is_one_of(path, &texts),
            None => {
                Condition::any(items.iter().map(|it| test(path, it)).collect::<Result<_, _>>()?)
            }
        },
        DeValue::Table(table) if table.is_empty() => {
            return Err(Problem::at(written.span(), "an empty table tests nothing"));
        }
        DeValue::Table(table) => {
            let tests = table.iter().map(|(name, argument)| named_test(path, name, argument));
            Condition::all(tests.collect::<Result<_, _>>()?)
        }
        _ => Condition::equals(path, &read::<Constant>(written)?.0),
    })
}

fn named_test(
    path: &Path,
    name: &Spanned<DeString<'_>>,
    argument: &Spanned<DeValue<'_>>,
) -> Result<Condition, Problem> {
    let compares = |accepts| match read::<Constant>(argument)?.0 {
        bound if matches!(bound.value().kind(), Kind::Number | Kind::String) => {
            Ok(Condition::compares(path, &bound, accepts))
        }
        _ => Err(Problem::at(argument.span(), "a bound is a number or a string")),
    };
    match &**name.get_ref() {
        "exists" if read(argument)? => Ok(Condition::exists(path)),
        "exists" => Ok(Condition::exists(path).negated()),
        "matches" => Regex::new(&read::<String>(argument)?)
            .map(|regex| Condition::matches(path, regex))
            .map_err(|error| Problem::at(argument.span(), error)),
        "min" => compares(Ordering::is_ge),
        "max" => compares(Ordering::is_le),
        "above" => compares(Ordering::is_gt),
        "below" => compares(Ordering::is_lt),
        "not" => test(path, argument).map(Condition::negated),
        other => {
            let mut problem = Problem::unknown(name.span(), "test", other, &TESTS);
            problem.message += " (a path with dots needs quotes, as in \"properties.os\")";
            Err(problem)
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
    pub on_error: OnError,
    pub processor: Box<dyn Processor + Send>,
}

impl Processor for Conditional {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        let mut failure = None;
        let batch = batch.only(|record| {
            self.condition.holds(record).unwrap_or_else(|why| {
                // An error would stop a stage with state, which has not seen this record.
                match self.on_error {
                    OnError::Reject => record.clone().reject(why),
                    OnError::Original | OnError::Stop => failure = Some(why),
                }
                false
            })
        });
        match failure {
            Some(why) => Err(why.into()),
            None if batch.len() == 0 => Ok(()),
            None => self.processor.process(batch),
        }
    }

    fn save(&self) -> Option<Vec<u8>> {
        self.processor.save()
    }

    fn restore(&mut self, state: &[u8]) -> Result {
        self.processor.restore(state)
    }
}
