use super::{Body, Function};
use crate::call::{Arguments, Outcome};
use crate::decimal::Rounding;
use crate::node::Scope;
use crate::types::Types;

pub const FUNCTION: Function = Function {
    usage: "round(number[, decimals])",
    summary: "The number rounded, with halves away from zero.",
    examples: &[("round(2.5)", "3"), ("round(-2.345, 2)", "-2.35"), ("round(1250, -2)", "1300")],
    parameters: &[Types::NUMBER, Types::NUMBER],
    optional: 1,
    returns: Some(Types::NUMBER),
    body: Body::Plain(round),
    ..Function::USUAL
};

fn round<'a>(arguments: Arguments<'_, 'a>, scope: &Scope<'_, 'a>) -> Outcome<'a> {
    let decimals = if arguments.has(1) { arguments.integer(1)? } else { 0 };
    scope.number(arguments.number(0)?.rounded(decimals, Rounding::HalfAwayFromZero), 0)
}
