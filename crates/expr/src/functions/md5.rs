use md5::{Digest, Md5};

use super::{Body, Function};
use crate::call::{Arguments, Outcome};
use crate::node::Scope;
use crate::types::Types;
use crate::value::Value;

pub const FUNCTION: Function = Function {
    usage: "md5(text)",
    summary: "The MD5 hash, in hexadecimal. To hide IDs, use the stage `mask_ids`, whose hash has a key.",
    examples: &[("md5('a')", r#""0cc175b9c0f1b6a831c399e269772661""#)],
    parameters: &[Types::TEXT],
    returns: Some(Types::TEXT),
    body: Body::Plain(md5),
    ..Function::USUAL
};

fn md5<'a>(arguments: Arguments<'_, 'a>, scope: &Scope<'_, 'a>) -> Outcome<'a> {
    Ok(hex(&Md5::digest(arguments.text(0)), scope))
}

pub fn hex<'a>(bytes: &[u8], scope: &Scope<'_, 'a>) -> Value<'a> {
    let mut out = scope.text_with_room(2 * bytes.len());
    let nibbles = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    out.extend(nibbles.map(|nibble| char::from(b"0123456789abcdef"[usize::from(nibble)])));
    Value::Text(out.into_bump_str())
}
