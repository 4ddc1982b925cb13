//! `items[1]`, and `.sku` after that.

use crate::call::{Arguments, Outcome};
use crate::functions::{Body, Function};
use crate::node::Scope;
use crate::types::Types;
use crate::value::Value;

pub const ACCESS: Function = Function {
    parameters: &[Types::ANY, Types::NUMBER.or(Types::TEXT)],
    is_variadic: true,
    returns: Some(Types::JSON),
    body: Body::Plain(access),
    ..Function::USUAL
};

/// As on the way of any path, a value of another type has nothing inside it.
fn access<'a>(arguments: Arguments<'_, 'a>, scope: &Scope<'_, 'a>) -> Outcome<'a> {
    let mut value = arguments.0[0];
    for (index, &key) in arguments.0.iter().enumerate().skip(1) {
        let inner = match (value, key) {
            (Value::List(list), Value::Number(_)) => {
                let at = position(arguments.integer(index)?, || list.elements().count());
                at.and_then(|at| list.elements().nth(at))
            }
            (Value::Object(object), Value::Text(key)) => {
                object.members().filter(|(name, _)| name == key).last().map(|(_, member)| member)
            }
            _ => None,
        };
        value = inner.map_or(Value::Null, |json| Value::of(json, scope));
    }
    Ok(value)
}

/// The index from 0 of the item that SQL calls `number`: from 1, or from the end if it is negative.
pub fn position(number: i64, count: impl FnOnce() -> usize) -> Option<usize> {
    let distance = usize::try_from(number.unsigned_abs()).ok()?;
    if number < 0 { count().checked_sub(distance) } else { distance.checked_sub(1) }
}
