//! Constants and arrays as they are written.

use bumpalo::Bump;
use sareplay_core::{Json, ToJson};
use sqlparser::ast;

use crate::call::{Arguments, Objection, Outcome};
use crate::decimal::Decimal;
use crate::functions::{Body, Function};
use crate::node::Scope;
use crate::types::Types;
use crate::value::{Constant, Value};

pub const LIST: Function = Function {
    parameters: &[Types::ANY],
    returns: Some(Types::LIST),
    takes_null: true,
    body: Body::Plain(list),
    ..Function::USUAL
};

pub fn constant(written: &ast::Value) -> Option<Constant> {
    Some(match written {
        ast::Value::Null => Constant::Null,
        ast::Value::Boolean(flag) => Constant::Bool(*flag),
        ast::Value::SingleQuotedString(text) => Constant::Text(text.as_str().into()),
        ast::Value::Number(digits, false) if Json::parse(digits).is_ok() => {
            Constant::Number(digits.as_str().into())
        }
        // JSON has no `.5` or `007`.
        ast::Value::Number(digits, false) => {
            let arena = Bump::new();
            let mut json = bumpalo::collections::String::new_in(&arena);
            Decimal::parse(digits)?.write(0, &mut json);
            Constant::Number(json.as_str().into())
        }
        _ => return None,
    })
}

fn list<'a>(arguments: Arguments<'_, 'a>, scope: &Scope<'_, 'a>) -> Outcome<'a> {
    list_of(arguments.0.iter().copied(), scope)
}

pub fn list_of<'a>(
    elements: impl Iterator<Item = Value<'a>>,
    scope: &Scope<'_, 'a>,
) -> Outcome<'a> {
    let mut json = String::from("[");
    for element in elements {
        json.push_str(if json.len() == 1 { "" } else { "," });
        element.storable(scope).write_json(&mut json).expect("any value is JSON");
        Objection::check_len(json.len())?;
    }
    json.push(']');
    Ok(Value::List(sareplay_core::Value::from_valid(scope.arena.alloc_str(&json))))
}
