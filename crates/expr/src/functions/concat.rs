use super::{Body, Function};
use crate::call::{Arguments, Objection, Outcome};
use crate::node::Scope;
use crate::types::Types;
use crate::value::Value;

pub const FUNCTION: Function = Function {
    usage: "concat(value, ...)",
    summary: "The values as one text. It leaves out NULLs, where `||` gives NULL.",
    examples: &[("concat('v', 3, NULL, '.', 6)", r#""v3.6""#)],
    parameters: &[Types::SCALAR],
    returns: Some(Types::TEXT),
    is_variadic: true,
    takes_null: true,
    body: Body::Plain(concat),
    ..Function::USUAL
};

pub fn concat<'a>(arguments: Arguments<'_, 'a>, scope: &Scope<'_, 'a>) -> Outcome<'a> {
    let mut out = scope.text_with_room(32);
    for value in arguments.0 {
        out.push_str(value.to_text(scope));
        Objection::check_len(out.len())?;
    }
    Ok(Value::Text(out.into_bump_str()))
}
