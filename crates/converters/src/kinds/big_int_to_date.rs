use super::Kind;
use crate::Value;

pub const KIND: Kind = Kind {
    name: "BigInt2Date",
    summary: "The same as Long2Date.",
    keys: &[],
    examples: &[("", Value::Long(-1000))],
    build: super::long_to_date::KIND.build,
};
