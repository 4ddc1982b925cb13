use super::{Body, Function};
use crate::call::{Arguments, Outcome};
use crate::node::Scope;
use crate::types::Types;
use crate::value::Value;

pub const FUNCTION: Function = Function {
    usage: "length(text or array)",
    summary: "The number of characters, or of elements.",
    examples: &[("length('苹果')", "2"), ("length([4, 5, 6])", "3")],
    parameters: &[Types::TEXT.or(Types::LIST)],
    returns: Some(Types::NUMBER),
    body: Body::Plain(length),
    ..Function::USUAL
};

fn length<'a>(arguments: Arguments<'_, 'a>, scope: &Scope<'_, 'a>) -> Outcome<'a> {
    Ok(scope.integer(match arguments.0[0] {
        Value::List(list) => list.elements().count(),
        _ => arguments.text(0).chars().count(),
    }))
}
