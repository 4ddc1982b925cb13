use super::{Body, Function};
use crate::call::{Arguments, Objection, Outcome};
use crate::node::Scope;
use crate::types::Types;
use crate::value::Value;

pub const FUNCTION: Function = Function {
    usage: "replace(text, old, new)",
    summary: "The text with `new` in the place of each `old`.",
    examples: &[("replace('138-0013-8000', '-', '')", r#""13800138000""#)],
    parameters: &[Types::TEXT, Types::TEXT, Types::TEXT],
    returns: Some(Types::TEXT),
    body: Body::Plain(replace),
    ..Function::USUAL
};

fn replace<'a>(arguments: Arguments<'_, 'a>, scope: &Scope<'_, 'a>) -> Outcome<'a> {
    let [text, old, new] = [0, 1, 2].map(|index| arguments.text(index));
    if old.is_empty() {
        return Ok(Value::Text(text));
    }
    let mut out = scope.text_with_room(text.len());
    for (index, part) in text.split(old).enumerate() {
        out.push_str(if index == 0 { "" } else { new });
        out.push_str(part);
        Objection::check_len(out.len())?;
    }
    Ok(Value::Text(out.into_bump_str()))
}
