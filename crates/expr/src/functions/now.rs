use sareplay_converters::date::timestamp;

use super::{Body, Function};
use crate::call::{Arguments, Objection, Outcome};
use crate::node::Scope;
use crate::types::Types;
use crate::value::Value;

pub const FUNCTION: Function = Function {
    usage: "now()",
    summary: "The present by the run's clock, which `--now` can stop.",
    examples: &[("now()", r#""2025-01-01 08:00:00.000""#)],
    parameters: &[],
    returns: Some(Types::TIME),
    body: Body::Plain(now),
    ..Function::USUAL
};

fn now<'a>(_: Arguments<'_, 'a>, scope: &Scope<'_, 'a>) -> Outcome<'a> {
    let now = scope.clock.millisecond();
    timestamp(now)
        .map(|_| Value::Time(now))
        .map_err(|_| Objection::Whole("it is before the year 1"))
}
