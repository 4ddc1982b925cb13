use super::{Body, Function};
use crate::call::{Arguments, Objection, Outcome};
use crate::node::Scope;
use crate::types::Types;
use crate::value::Value;

pub const FUNCTION: Function = Function {
    usage: "contains(text or array, part)",
    summary: "Whether `part` is in the text, or is an element of the array.",
    examples: &[("contains('Mozilla/5.0', 'zill')", "true"), ("contains([1, 2], 3)", "false")],
    parameters: &[Types::TEXT.or(Types::LIST), Types::ANY],
    returns: Some(Types::BOOL),
    body: Body::Plain(contains),
    ..Function::USUAL
};

fn contains<'a>(arguments: Arguments<'_, 'a>, scope: &Scope<'_, 'a>) -> Outcome<'a> {
    match *arguments.0 {
        [Value::Text(text), Value::Text(part)] => Ok(Value::Bool(text.contains(part))),
        [Value::Text(_), _] => Err(Objection::Type(1, Types::TEXT)),
        _ => super::list_contains::list_contains(arguments, scope),
    }
}
