use sha2::{Digest, Sha256};

use super::{Body, Function};
use crate::call::{Arguments, Outcome};
use crate::node::Scope;
use crate::types::Types;

pub const FUNCTION: Function = Function {
    usage: "sha256(text)",
    summary: "The SHA-256 hash, in hexadecimal.",
    examples: &[(
        "sha256('a')",
        r#""ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb""#,
    )],
    parameters: &[Types::TEXT],
    returns: Some(Types::TEXT),
    body: Body::Plain(sha256),
    ..Function::USUAL
};

fn sha256<'a>(arguments: Arguments<'_, 'a>, scope: &Scope<'_, 'a>) -> Outcome<'a> {
    Ok(super::md5::hex(&Sha256::digest(arguments.text(0)), scope))
}
