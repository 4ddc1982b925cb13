use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use super::{Body, Function, Loading};
use crate::call::{Apply, Arguments, Objection, Outcome};
use crate::node::Scope;
use crate::types::Types;
use crate::value::Value;

pub const FUNCTION: Function = Function {
    usage: "uuid()",
    summary: "A UUID. In finite input it derives from the record, the place where that was read, and the field that is set, so each run gives the same one. In live input it is random.",
    examples: &[("length(uuid())", "36"), ("uuid() = uuid()", "false")],
    parameters: &[],
    returns: Some(Types::TEXT),
    body: Body::Prepared(prepare),
    ..Function::USUAL
};

/// It has a hash of the call's name.
#[derive(Clone)]
struct Uuid(u64);

fn prepare(loading: Loading<'_>) -> Result<Box<dyn Apply>, Objection> {
    Ok(Box::new(Uuid(xxh3_64(loading.name.as_bytes()))))
}

impl Apply for Uuid {
    fn apply<'a>(&self, _: Arguments<'_, 'a>, scope: &Scope<'_, 'a>) -> Outcome<'a> {
        let seed = scope.record.map_or(0, |record| record.seed());
        let mut bytes = xxh3_128_with_seed(&seed.to_le_bytes(), self.0).to_le_bytes();
        // The version and the variant of a random one.
        (bytes[6], bytes[8]) = (bytes[6] & 0x0F | 0x40, bytes[8] & 0x3F | 0x80);
        let (digits, mut out) =
            (super::md5::hex(&bytes, scope).to_text(scope), scope.text_with_room(36));
        for group in [0..8, 8..12, 12..16, 16..20, 20..32] {
            out.push_str(if out.is_empty() { "" } else { "-" });
            out.push_str(&digits[group]);
        }
        Ok(Value::Text(out.into_bump_str()))
    }
}
