use super::{Body, Function};
use crate::call::{Arguments, Outcome};
use crate::node::Scope;
use crate::types::Types;
use crate::value::Value;

pub const FUNCTION: Function = Function {
    usage: "lower(text)",
    summary: "The text in lower case, a letter for a letter.",
    examples: &[("lower('iOS')", r#""ios""#), ("lower('ΑΣ İ')", r#""ασ i""#)],
    parameters: &[Types::TEXT],
    returns: Some(Types::TEXT),
    body: Body::Plain(lower),
    ..Function::USUAL
};

fn lower<'a>(arguments: Arguments<'_, 'a>, scope: &Scope<'_, 'a>) -> Outcome<'a> {
    let text = arguments.text(0);
    if text.is_ascii() {
        let copy = scope.arena.alloc_str(text);
        copy.make_ascii_lowercase();
        return Ok(Value::Text(copy));
    }
    let mut out = scope.text_with_room(text.len());
    out.extend(text.chars().map(letter));
    Ok(Value::Text(out.into_bump_str()))
}

fn letter(character: char) -> char {
    character.to_lowercase().next().unwrap_or(character)
}
