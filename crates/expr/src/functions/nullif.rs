use super::{Body, Function};
use crate::call::{Arguments, Outcome};
use crate::node::Scope;
use crate::types::Types;
use crate::value::Value;

pub const FUNCTION: Function = Function {
    usage: "nullif(value, other)",
    summary: "NULL if the two are equal, and else the first.",
    examples: &[("nullif('', '')", "null"), ("nullif(5, 0)", "5")],
    parameters: &[Types::ANY, Types::ANY],
    returns: None,
    takes_null: true,
    body: Body::Plain(nullif),
    ..Function::USUAL
};

fn nullif<'a>(arguments: Arguments<'_, 'a>, _: &Scope<'_, 'a>) -> Outcome<'a> {
    Ok(if arguments.0[0].is_same(arguments.0[1]) { Value::Null } else { arguments.0[0] })
}
