use super::{Body, Function};
use crate::call::{Arguments, Outcome};
use crate::decimal::Rounding;
use crate::node::Scope;
use crate::types::Types;

pub const FUNCTION: Function = Function {
    usage: "floor(number)",
    summary: "The greatest whole number that is not above it.",
    examples: &[("floor(-1.5)", "-2")],
    parameters: &[Types::NUMBER],
    returns: Some(Types::NUMBER),
    body: Body::Plain(floor),
    ..Function::USUAL
};

fn floor<'a>(arguments: Arguments<'_, 'a>, scope: &Scope<'_, 'a>) -> Outcome<'a> {
    scope.number(arguments.number(0)?.rounded(0, Rounding::Down), 0)
}
