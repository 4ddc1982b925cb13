use crate::operators::access::position;

use super::{Body, Function};
use crate::call::{Arguments, Outcome};
use crate::node::Scope;
use crate::types::Types;
use crate::value::Value;

pub const FUNCTION: Function = Function {
    usage: "split_part(text, separator, index)",
    summary: "One part of the text, counted from 1, or from the end if `index` is negative. It is empty if there is no such part.",
    examples: &[
        ("split_part('3.6.8', '.', 1)", r#""3""#),
        ("split_part('a/b/c', '/', -1)", r#""c""#),
        ("split_part('a', '/', 2)", r#""""#),
    ],
    parameters: &[Types::TEXT, Types::TEXT, Types::NUMBER],
    returns: Some(Types::TEXT),
    body: Body::Plain(split_part),
    ..Function::USUAL
};

fn split_part<'a>(arguments: Arguments<'_, 'a>, _: &Scope<'_, 'a>) -> Outcome<'a> {
    let parts = || super::string_split::parts(arguments.text(0), arguments.text(1));
    let part = position(arguments.integer(2)?, || parts().count()).and_then(|at| parts().nth(at));
    Ok(Value::Text(part.unwrap_or_default()))
}
