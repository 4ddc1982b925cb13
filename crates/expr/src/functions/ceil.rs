use super::{Body, Function};
use crate::call::{Arguments, Outcome};
use crate::decimal::Rounding;
use crate::node::Scope;
use crate::types::Types;

pub const FUNCTION: Function = Function {
    usage: "ceil(number)",
    summary: "The least whole number that is not below it.",
    examples: &[("ceil(1.01)", "2")],
    parameters: &[Types::NUMBER],
    returns: Some(Types::NUMBER),
    body: Body::Plain(ceil),
    ..Function::USUAL
};

fn ceil<'a>(arguments: Arguments<'_, 'a>, scope: &Scope<'_, 'a>) -> Outcome<'a> {
    scope.number(arguments.number(0)?.rounded(0, Rounding::Up), 0)
}
