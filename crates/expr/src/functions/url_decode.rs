use std::borrow::Cow;

use sareplay_sensors::percent;

use super::{Body, Function};
use crate::call::{Arguments, Objection, Outcome};
use crate::node::Scope;
use crate::types::Types;
use crate::value::Value;

pub const FUNCTION: Function = Function {
    usage: "url_decode(text)",
    summary: "The text with its percent-encoding undone. A `+` stays.",
    examples: &[("url_decode('%E6%A2%A8%20a+b')", r#""梨 a+b""#)],
    parameters: &[Types::TEXT],
    returns: Some(Types::TEXT),
    body: Body::Plain(url_decode),
    ..Function::USUAL
};

fn url_decode<'a>(arguments: Arguments<'_, 'a>, scope: &Scope<'_, 'a>) -> Outcome<'a> {
    match percent::decode(arguments.text(0)) {
        Ok(Cow::Borrowed(text)) => Ok(Value::Text(text)),
        Ok(Cow::Owned(text)) => Ok(Value::Text(scope.arena.alloc_str(&text))),
        Err(_) => Err(Objection::Value(0, "percent-encoded UTF-8")),
    }
}
