use super::{Body, Function};
use crate::call::{Arguments, Outcome};
use crate::node::Scope;
use crate::types::Types;
use crate::value::Value;

pub const FUNCTION: Function = Function {
    usage: "upper(text)",
    summary: "The text in upper case, a letter for a letter.",
    examples: &[("upper('iOS')", r#""IOS""#), ("upper('é ß')", r#""É ẞ""#)],
    parameters: &[Types::TEXT],
    returns: Some(Types::TEXT),
    body: Body::Plain(upper),
    ..Function::USUAL
};

fn upper<'a>(arguments: Arguments<'_, 'a>, scope: &Scope<'_, 'a>) -> Outcome<'a> {
    let text = arguments.text(0);
    if text.is_ascii() {
        let copy = scope.arena.alloc_str(text);
        copy.make_ascii_uppercase();
        return Ok(Value::Text(copy));
    }
    let mut out = scope.text_with_room(text.len());
    out.extend(text.chars().map(letter));
    Ok(Value::Text(out.into_bump_str()))
}

fn letter(character: char) -> char {
    match character.to_uppercase() {
        _ if character == 'ß' => 'ẞ',
        mut letters if letters.len() == 1 => letters.next().unwrap_or(character),
        _ => character,
    }
}
