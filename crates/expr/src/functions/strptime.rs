use sareplay_converters::date::{Pattern, Strftime, timestamp};

use super::{Body, Function, Loading};
use crate::call::{Apply, Arguments, Objection, Outcome};
use crate::node::Scope;
use crate::types::Types;
use crate::value::Value;

pub const FUNCTION: Function = Function {
    usage: "strptime(text, format)",
    summary: "The time that the text spells, in the run's zone unless it has one. The format is a constant.",
    examples: &[("strptime('01/03/2025 10:30', '%d/%m/%Y %H:%M')", r#""2025-03-01 10:30:00.000""#)],
    parameters: &[Types::TEXT, Types::TEXT],
    returns: Some(Types::TIME),
    body: Body::Prepared(prepare),
    ..Function::USUAL
};

#[derive(Clone)]
struct Parse(Pattern);

fn prepare(loading: Loading<'_>) -> Result<Box<dyn Apply>, Objection> {
    Ok(Box::new(Parse(loading.format(Strftime::reading)?)))
}

impl Apply for Parse {
    fn apply<'a>(&self, arguments: Arguments<'_, 'a>, scope: &Scope<'_, 'a>) -> Outcome<'a> {
        let time = self.0.millisecond(arguments.text(0).trim_ascii(), scope.clock.zone());
        let time = time.filter(|&time| timestamp(time).is_ok());
        time.map(Value::Time).ok_or(Objection::Value(0, "a time in that format"))
    }
}
