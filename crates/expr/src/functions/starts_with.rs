use super::{Body, Function};
use crate::call::{Arguments, Outcome};
use crate::node::Scope;
use crate::types::Types;
use crate::value::Value;

pub const FUNCTION: Function = Function {
    usage: "starts_with(text, part)",
    summary: "Whether the text starts with `part`.",
    examples: &[("starts_with('$AppStart', '$App')", "true")],
    parameters: &[Types::TEXT, Types::TEXT],
    returns: Some(Types::BOOL),
    body: Body::Plain(starts_with),
    ..Function::USUAL
};

fn starts_with<'a>(arguments: Arguments<'_, 'a>, _: &Scope<'_, 'a>) -> Outcome<'a> {
    Ok(Value::Bool(arguments.text(0).starts_with(arguments.text(1))))
}
