use sareplay_converters::date::timestamp;

use super::{Body, Function};
use crate::call::{Arguments, Objection, Outcome};
use crate::node::Scope;
use crate::types::Types;
use crate::value::Value;

pub const FUNCTION: Function = Function {
    usage: "epoch_ms(number or time)",
    summary: "The time that is so many milliseconds after 1970, or the milliseconds of a time.",
    examples: &[
        ("epoch_ms(1735660800000)", r#""2025-01-01 00:00:00.000""#),
        ("epoch_ms(TIMESTAMP '2025-01-01')", "1735660800000"),
    ],
    parameters: &[Types::NUMBER.or(Types::TIME)],
    returns: Some(Types::NUMBER.or(Types::TIME)),
    body: Body::Plain(epoch_ms),
    ..Function::USUAL
};

fn epoch_ms<'a>(arguments: Arguments<'_, 'a>, scope: &Scope<'_, 'a>) -> Outcome<'a> {
    match arguments.0[0] {
        Value::Time(time) => Ok(scope.integer(time)),
        _ => time_of(arguments).map(Value::Time),
    }
}

/// The time that the first argument is, or has the milliseconds of.
pub fn time_of(arguments: Arguments<'_, '_>) -> Result<i64, Objection> {
    if let Value::Time(time) = arguments.0[0] {
        return Ok(time);
    }
    let time = arguments.integer(0).ok().filter(|&time| timestamp(time).is_ok());
    time.ok_or(Objection::Value(0, "a whole number of milliseconds within the years 1 to 9999"))
}
