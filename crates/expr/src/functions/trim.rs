use super::{Body, Function};
use crate::call::{Arguments, Outcome};
use crate::node::Scope;
use crate::types::Types;
use crate::value::Value;

pub const FUNCTION: Function = Function {
    usage: "trim(text[, characters])",
    summary: "The text without spaces, or without these characters, at either end. Tabs and newlines are not spaces.",
    examples: &[("trim('  a b　')", r#""a b""#), ("trim('/a/b/', '/')", r#""a/b""#)],
    parameters: &[Types::TEXT, Types::TEXT],
    optional: 1,
    returns: Some(Types::TEXT),
    body: Body::Plain(trim),
    ..Function::USUAL
};

fn trim<'a>(arguments: Arguments<'_, 'a>, _: &Scope<'_, 'a>) -> Outcome<'a> {
    let is_space =
        |it: char| it.is_whitespace() && !it.is_control() && !matches!(it, '\u{2028}' | '\u{2029}');
    let is_unwanted =
        |it| if arguments.has(1) { arguments.text(1).contains(it) } else { is_space(it) };
    Ok(Value::Text(arguments.text(0).trim_matches(is_unwanted)))
}
