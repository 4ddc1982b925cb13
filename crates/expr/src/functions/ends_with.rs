use super::{Body, Function};
use crate::call::{Arguments, Outcome};
use crate::node::Scope;
use crate::types::Types;
use crate::value::Value;

pub const FUNCTION: Function = Function {
    usage: "ends_with(text, part)",
    summary: "Whether the text ends with `part`.",
    examples: &[("ends_with('a@example.com', '.com')", "true")],
    parameters: &[Types::TEXT, Types::TEXT],
    returns: Some(Types::BOOL),
    body: Body::Plain(ends_with),
    ..Function::USUAL
};

fn ends_with<'a>(arguments: Arguments<'_, 'a>, _: &Scope<'_, 'a>) -> Outcome<'a> {
    Ok(Value::Bool(arguments.text(0).ends_with(arguments.text(1))))
}
