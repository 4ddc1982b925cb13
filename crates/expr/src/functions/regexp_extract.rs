use super::{Body, Function, Loading};
use crate::call::{Apply, Arguments, Objection, Outcome};
use crate::node::Scope;
use crate::pattern::{Compiled, Pattern, regexp};
use crate::types::Types;
use crate::value::Value;

pub const FUNCTION: Function = Function {
    usage: "regexp_extract(text, pattern[, group[, options]])",
    summary: "The first match of the pattern, or one of its groups. It is NULL if there is none.",
    examples: &[
        (r"regexp_extract('/p?utm_source=mail&x=1', 'utm_source=(\w+)', 1)", r#""mail""#),
        (r"regexp_extract('abc', '\d+')", "null"),
    ],
    parameters: &[Types::TEXT, Types::TEXT, Types::NUMBER, Types::TEXT],
    optional: 2,
    returns: Some(Types::TEXT),
    body: Body::Prepared(prepare),
    ..Function::USUAL
};

const NO_GROUP: Objection = Objection::Value(2, "the number of one of the pattern's groups");

#[derive(Clone)]
struct Extract(Pattern);

fn prepare(loading: Loading<'_>) -> Result<Box<dyn Apply>, Objection> {
    let pattern = Pattern::new(regexp, 3, loading.constants)?;
    if let (Some(Some(Value::Number(group))), Some(groups)) =
        (loading.constants.get(2), pattern.groups())
        && !group.parse().is_ok_and(|group: usize| group <= groups)
    {
        return Err(NO_GROUP);
    }
    Ok(Box::new(Extract(pattern)))
}

impl Apply for Extract {
    fn apply<'a>(&self, arguments: Arguments<'_, 'a>, _: &Scope<'_, 'a>) -> Outcome<'a> {
        let (text, Compiled { regex, groups, .. }) =
            (arguments.text(0), &mut *self.0.get(arguments)?);
        let group = if arguments.has(2) { arguments.integer(2)? } else { 0 };
        let found = match usize::try_from(group) {
            Ok(0) => regex.find(text).map(|found| found.as_str()),
            Ok(group) if group < groups.len() => {
                let span = regex.captures_read(groups, text).and_then(|_| groups.get(group));
                span.map(|(start, end)| &text[start..end])
            }
            _ => return Err(NO_GROUP),
        };
        Ok(found.map_or(Value::Null, Value::Text))
    }
}
