use std::cmp::Ordering;

use super::{Body, Function};
use crate::call::{Arguments, Objection, Outcome};
use crate::node::Scope;
use crate::types::Types;
use crate::value::Value;

pub const FUNCTION: Function = Function {
    usage: "least(value, ...)",
    summary: "The least of the values that are not NULL.",
    examples: &[("least(3, NULL, 1.5)", "1.5")],
    parameters: &[Types::SCALAR],
    returns: None,
    is_variadic: true,
    takes_null: true,
    body: Body::Plain(least),
    ..Function::USUAL
};

fn least<'a>(arguments: Arguments<'_, 'a>, _: &Scope<'_, 'a>) -> Outcome<'a> {
    extreme(arguments, Ordering::Less)
}

/// The value that is furthest in this `direction`.
pub fn extreme<'a>(arguments: Arguments<'_, 'a>, direction: Ordering) -> Outcome<'a> {
    let mut best = Value::Null;
    for (index, &value) in arguments.0.iter().enumerate().filter(|(_, it)| !it.is_null()) {
        let misfit = Objection::Type(index, best.types());
        if best.is_null() || value.order(best).ok_or(misfit)? == direction {
            best = value;
        }
    }
    Ok(best)
}
