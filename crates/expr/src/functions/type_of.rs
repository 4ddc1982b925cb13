use super::{Body, Function};
use crate::call::{Arguments, Outcome};
use crate::node::Scope;
use crate::types::Types;
use crate::value::Value;

pub const FUNCTION: Function = Function {
    usage: "typeof(value)",
    summary: "JSON's name for the type: `null`, `boolean`, `number`, `string`, `array` or `object`.",
    examples: &[("typeof(1.5)", r#""number""#), ("typeof(absent)", r#""null""#)],
    parameters: &[Types::ANY],
    returns: Some(Types::TEXT),
    takes_null: true,
    body: Body::Plain(type_of),
    ..Function::USUAL
};

fn type_of<'a>(arguments: Arguments<'_, 'a>, _: &Scope<'_, 'a>) -> Outcome<'a> {
    Ok(Value::Text(match arguments.0[0] {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::Text(_) | Value::Time(_) => "string",
        Value::List(_) => "array",
        Value::Object(_) => "object",
    }))
}
