use crate::operators::literal;

use super::{Body, Function};
use crate::call::{Arguments, Outcome};
use crate::node::Scope;
use crate::types::Types;
use crate::value::Value;

pub const FUNCTION: Function = Function {
    usage: "string_split(text, separator)",
    summary: "The parts of the text, as an array. An empty separator gives its characters.",
    examples: &[("string_split('a,b,,c', ',')", r#"["a","b","","c"]"#)],
    parameters: &[Types::TEXT, Types::TEXT],
    returns: Some(Types::LIST),
    body: Body::Plain(string_split),
    ..Function::USUAL
};

fn string_split<'a>(arguments: Arguments<'_, 'a>, scope: &Scope<'_, 'a>) -> Outcome<'a> {
    literal::list_of(parts(arguments.text(0), arguments.text(1)).map(Value::Text), scope)
}

pub fn parts<'t>(text: &'t str, separator: &'t str) -> impl Iterator<Item = &'t str> {
    text.split(separator).filter(move |part| !(separator.is_empty() && part.is_empty()))
}
