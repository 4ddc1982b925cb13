use super::{Body, Function};
use crate::call::{Arguments, Outcome};
use crate::node::Scope;
use crate::types::Types;
use crate::value::Value;

pub const FUNCTION: Function = Function {
    usage: "list_contains(array, value)",
    summary: "Whether the value is an element of the array.",
    examples: &[("list_contains(['新品', '包邮'], '包邮')", "true")],
    parameters: &[Types::LIST, Types::ANY],
    returns: Some(Types::BOOL),
    body: Body::Plain(list_contains),
    ..Function::USUAL
};

pub fn list_contains<'a>(arguments: Arguments<'_, 'a>, scope: &Scope<'_, 'a>) -> Outcome<'a> {
    let [Value::List(list), wanted] = *arguments.0 else { return Ok(Value::Null) };
    Ok(Value::Bool(list.elements().any(|element| Value::of(element, scope).is_same(wanted))))
}
