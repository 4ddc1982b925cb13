use super::{Body, Function, Loading};
use crate::call::{Apply, Arguments, Objection, Outcome};
use crate::node::Scope;
use crate::pattern::{Pattern, regexp};
use crate::types::Types;
use crate::value::Value;

pub const FUNCTION: Function = Function {
    usage: "regexp_matches(text, pattern[, options])",
    summary: "Whether the pattern is found in the text. The option `i` ignores case, `s` lets `.` match a newline, and `l` takes the pattern as plain text.",
    examples: &[
        (r"regexp_matches('13800138000', '^1\d{10}$')", "true"),
        ("regexp_matches('Googlebot', 'BOT', 'i')", "true"),
    ],
    parameters: &[Types::TEXT, Types::TEXT, Types::TEXT],
    optional: 1,
    returns: Some(Types::BOOL),
    body: Body::Prepared(prepare),
    ..Function::USUAL
};

/// Says whether the pattern is found in the first argument.
#[derive(Clone)]
pub struct Matches(pub Pattern);

fn prepare(loading: Loading<'_>) -> Result<Box<dyn Apply>, Objection> {
    Ok(Box::new(Matches(Pattern::new(regexp, 2, loading.constants)?)))
}

impl Apply for Matches {
    fn apply<'a>(&self, arguments: Arguments<'_, 'a>, _: &Scope<'_, 'a>) -> Outcome<'a> {
        Ok(Value::Bool(self.0.get(arguments)?.regex.is_match(arguments.text(0))))
    }
}
