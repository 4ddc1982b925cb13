use super::{Body, Function, Loading};
use crate::call::{Apply, Arguments, Objection, Outcome};
use crate::node::Scope;
use crate::pattern::{Pattern, regexp};
use crate::types::Types;
use crate::value::Value;

pub const FUNCTION: Function = Function {
    usage: "regexp_replace(text, pattern, new[, options])",
    summary: r"The text with `new` in the place of the first match, or of each under the option `g`. In `new`, `\1` is the first group.",
    examples: &[
        (r"regexp_replace('13800138000', '(\d{3})\d{4}', '\1****')", r#""138****8000""#),
        ("regexp_replace('a  b  c', ' +', '_', 'g')", r#""a_b_c""#),
    ],
    parameters: &[Types::TEXT, Types::TEXT, Types::TEXT, Types::TEXT],
    optional: 1,
    returns: Some(Types::TEXT),
    body: Body::Prepared(prepare),
    ..Function::USUAL
};

const NO_GROUP: Objection = Objection::Value(
    2,
    r"text in which each \ comes before another, or before the number of a group",
);

#[derive(Clone)]
struct Replace(Pattern);

fn prepare(loading: Loading<'_>) -> Result<Box<dyn Apply>, Objection> {
    let pattern = Pattern::new(regexp, 3, loading.constants)?;
    if let (Some(Value::Text(new)), Some(groups)) = (loading.constants[2], pattern.groups()) {
        expand(new, |group| (group <= groups).then_some(""), |_| {})?;
    }
    Ok(Box::new(Replace(pattern)))
}

impl Apply for Replace {
    fn apply<'a>(&self, arguments: Arguments<'_, 'a>, scope: &Scope<'_, 'a>) -> Outcome<'a> {
        let (text, regex) = (arguments.text(0), &self.0.get(arguments)?.regex);
        let most = if arguments.text(3).contains('g') { usize::MAX } else { 1 };
        let (mut out, mut done) = (scope.text_with_room(text.len()), 0);
        for found in regex.captures_iter(text).take(most) {
            out.push_str(&text[done..found.get_match().start()]);
            let group = |index| {
                (index < found.len()).then(|| found.get(index).map_or("", |it| it.as_str()))
            };
            expand(arguments.text(2), group, |part| {
                if Objection::check_len(out.len()).is_ok() {
                    out.push_str(part);
                }
            })?;
            Objection::check_len(out.len())?;
            done = found.get_match().end();
        }
        out.push_str(&text[done..]);
        Ok(Value::Text(out.into_bump_str()))
    }
}

/// Gives `push` the parts of `new`, with the text of each `group` that it names.
fn expand<'t>(
    mut new: &'t str,
    group: impl Fn(usize) -> Option<&'t str>,
    mut push: impl FnMut(&'t str),
) -> Result<(), Objection> {
    while let Some((before, after)) = new.split_once('\\') {
        push(before);
        push(match after.as_bytes() {
            [b'\\', ..] => "\\",
            [digit @ b'0'..=b'9', ..] => group((digit - b'0').into()).ok_or(NO_GROUP)?,
            _ => return Err(NO_GROUP),
        });
        new = &after[1..];
    }
    push(new);
    Ok(())
}
