use super::{Body, Function};
use crate::types::Types;

pub const FUNCTION: Function = Function {
    usage: "coalesce(value, ...)",
    summary: "The first value that is not NULL.",
    examples: &[("coalesce(NULL, 'direct')", r#""direct""#)],
    parameters: &[Types::ANY],
    returns: None,
    is_variadic: true,
    body: Body::FirstNotNull,
    ..Function::USUAL
};
