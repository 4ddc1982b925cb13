use std::cmp::Ordering;

use super::{Body, Function};
use crate::call::{Arguments, Outcome};
use crate::node::Scope;
use crate::types::Types;

pub const FUNCTION: Function = Function {
    usage: "greatest(value, ...)",
    summary: "The greatest of the values that are not NULL.",
    examples: &[("greatest('a', 'b')", r#""b""#)],
    parameters: &[Types::SCALAR],
    returns: None,
    is_variadic: true,
    takes_null: true,
    body: Body::Plain(greatest),
    ..Function::USUAL
};

fn greatest<'a>(arguments: Arguments<'_, 'a>, _: &Scope<'_, 'a>) -> Outcome<'a> {
    super::least::extreme(arguments, Ordering::Greater)
}
