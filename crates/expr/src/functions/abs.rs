use super::{Body, Function};
use crate::call::{Arguments, Outcome};
use crate::node::Scope;
use crate::types::Types;
use crate::value::Value;

pub const FUNCTION: Function = Function {
    usage: "abs(number)",
    summary: "The number without its sign.",
    examples: &[("abs(-19.9)", "19.9")],
    parameters: &[Types::NUMBER],
    returns: Some(Types::NUMBER),
    body: Body::Plain(abs),
    ..Function::USUAL
};

fn abs<'a>(arguments: Arguments<'_, 'a>, _: &Scope<'_, 'a>) -> Outcome<'a> {
    Ok(Value::Number(arguments.text(0).trim_start_matches('-')))
}
