use super::{Body, Function};
use crate::call::{Arguments, Outcome};
use crate::node::Scope;
use crate::types::Types;
use crate::value::Value;

pub const FUNCTION: Function = Function {
    usage: "substr(text, start[, length])",
    summary: "The characters from `start` on, which counts from 1, or from the end if it is negative. A negative length takes those before.",
    examples: &[
        ("substr('13800138000', 1, 3)", r#""138""#),
        ("substr('13800138000', -4)", r#""8000""#),
        ("substr('hello', 3, -2)", r#""he""#),
    ],
    parameters: &[Types::TEXT, Types::NUMBER, Types::NUMBER],
    optional: 1,
    returns: Some(Types::TEXT),
    body: Body::Plain(substr),
    ..Function::USUAL
};

fn substr<'a>(arguments: Arguments<'_, 'a>, _: &Scope<'_, 'a>) -> Outcome<'a> {
    let (text, start) = (arguments.text(0), arguments.integer(1)?);
    let length = if arguments.has(2) { arguments.integer(2)? } else { u32::MAX.into() };
    let start = if start < 0 { text.chars().count() as i64 + start } else { start - 1 };
    let end = start.saturating_add(length);
    let offset = |index: i64| {
        text.char_indices().nth(index.max(0) as usize).map_or(text.len(), |(offset, _)| offset)
    };
    Ok(Value::Text(&text[offset(start.min(end))..offset(start.max(end))]))
}
