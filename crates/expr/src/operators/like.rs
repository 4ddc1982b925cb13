//! `LIKE` and `ILIKE`, as regular expressions.

use regex::{Regex, RegexBuilder};

use crate::call::{Apply, Arguments, Objection};
use crate::functions::regexp_matches::Matches;
use crate::functions::{Body, Function, Loading};
use crate::pattern::{self, Pattern};
use crate::types::Types;

pub const LIKE: Function = Function {
    parameters: &[Types::TEXT],
    returns: Some(Types::BOOL),
    body: Body::Prepared(prepare::<false>),
    ..Function::USUAL
};

pub const ILIKE: Function = Function { body: Body::Prepared(prepare::<true>), ..LIKE };

fn prepare<const IGNORES_CASE: bool>(loading: Loading<'_>) -> Result<Box<dyn Apply>, Objection> {
    Ok(Box::new(Matches(Pattern::new(compile::<IGNORES_CASE>, 2, loading.constants)?)))
}

fn compile<const IGNORES_CASE: bool>(
    arguments: Arguments<'_, '_>,
    escape: usize,
) -> Result<Regex, Objection> {
    if arguments.text(escape).chars().count() > 1 {
        return Err(Objection::Value(escape, "one character"));
    }
    let (escape, mut rest) = (arguments.text(escape).chars().next(), arguments.text(1).chars());
    // The texts between the percent signs.
    let mut parts = vec![String::new()];
    while let Some(next) = rest.next() {
        let part = parts.last_mut().expect("there is one");
        let literal = |character: char| regex::escape(character.encode_utf8(&mut [0; 4]));
        match next {
            _ if Some(next) == escape => {
                let unfinished = Objection::Value(1, "a pattern that does not end in its escape");
                part.push_str(&literal(rest.next().ok_or(unfinished)?));
            }
            '%' => parts.push(String::new()),
            '_' => part.push('.'),
            _ => part.push_str(&literal(next)),
        }
    }
    // A search for the middle alone is quicker than one that starts with `^.*`.
    let is_open = |part: &String| parts.len() > 1 && part.is_empty();
    let start = if parts.first().is_some_and(is_open) { "" } else { "^" };
    let end = if parts.last().is_some_and(is_open) { "" } else { "$" };
    parts.retain(|part| !part.is_empty());
    let mut builder = RegexBuilder::new(&[start, &parts.join(".*"), end].concat());
    pattern::build(builder.dot_matches_new_line(true).case_insensitive(IGNORES_CASE))
}
