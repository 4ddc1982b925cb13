use sareplay_converters::date::Strftime;
use sareplay_sensors::is_seconds;

use super::{Body, Function, Loading};
use crate::call::{Apply, Arguments, Objection, Outcome};
use crate::node::Scope;
use crate::types::Types;
use crate::value::Value;

pub const FUNCTION: Function = Function {
    usage: "strftime(time, format)",
    summary: "The time as text, in the run's zone. A number is taken as a record's `time` is: milliseconds, or seconds if it has ten digits. The format is a constant.",
    examples: &[
        ("strftime(1735660800, '%Y')", r#""2025""#),
        ("strftime(1735660800000, '%Y-%m-%d %H:%M')", r#""2025-01-01 00:00""#),
        ("strftime(now(), '%a %-d %b, %H:%M:%S.%g%z')", r#""Wed 1 Jan, 08:00:00.000+0800""#),
    ],
    parameters: &[Types::TIME.or(Types::NUMBER), Types::TEXT],
    returns: Some(Types::TEXT),
    needs_clock: true,
    body: Body::Prepared(prepare),
    ..Function::USUAL
};

#[derive(Clone)]
struct Format(Strftime);

fn prepare(loading: Loading<'_>) -> Result<Box<dyn Apply>, Objection> {
    Ok(Box::new(Format(loading.format(Strftime::new)?)))
}

impl Apply for Format {
    fn apply<'a>(&self, arguments: Arguments<'_, 'a>, scope: &Scope<'_, 'a>) -> Outcome<'a> {
        let (mut time, mut text) = (super::epoch_ms::time_of(arguments)?, String::new());
        if matches!(arguments.0[0], Value::Number(_)) && is_seconds(time as f64) {
            time *= 1000;
        }
        self.0.write(time, scope.clock.zone(), &mut text);
        Ok(Value::Text(scope.arena.alloc_str(&text)))
    }
}
