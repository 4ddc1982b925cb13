//! Which records are wanted: an expression, or the tests of a `when` table.

use std::cmp::Ordering;

use regex::Regex;
use sareplay_core::{Json, Kind, Path, Record};

use crate::call::{Call, Site};
use crate::functions::regexp_matches::Matches;
use crate::node::{Node, Scope};
use crate::pattern::Pattern;
use crate::set::Set;
use crate::types::Types;
use crate::value::{Constant, Value};
use crate::{Failure, Mistake, compile};

/// A test of a record. Each thread needs a clone of its own.
///
/// The tests that are not parsed never fail and are never NULL. They are false for a field that is
/// absent or of another type.
#[derive(Clone)]
pub struct Condition {
    node: Node,
    paths: Vec<Path>,
}

impl Condition {
    /// Compiles an expression.
    pub fn parse(text: &str) -> Result<Condition, Mistake> {
        compile::compile(text, "", Types::BOOL).map(|(node, paths)| Condition { node, paths })
    }

    /// The fields that it reads.
    pub fn paths(&self) -> &[Path] {
        &self.paths
    }

    /// Whether it is TRUE for `record`.
    #[inline]
    pub fn holds(&self, record: &Record<'_>) -> Result<bool, Failure> {
        Ok(self.node.truth(&Scope::of(record))? == Some(true))
    }

    /// The field is this string, number or boolean.
    pub fn equals(path: &Path, scalar: &Json) -> Condition {
        Condition::of(path, |field| field.same_as(constant(scalar)))
    }

    /// The field is one of these strings.
    pub fn is_one_of(path: &Path, texts: &[String]) -> Condition {
        let set = Set::new(texts.iter().map(|text| Value::Text(text))).expect("they are scalars");
        Condition::of(path, |field| {
            Node::In(Box::new(field), Box::new(set)).same_as(Constant::Bool(true))
        })
    }

    /// The field is there, and not null.
    pub fn exists(path: &Path) -> Condition {
        Condition::of(path, |field| Node::Has(Box::new(field), Types::ANY))
    }

    /// The field is a string in which `regex` is found.
    pub fn matches(path: &Path, regex: Regex) -> Condition {
        Condition::of_type(path, Types::TEXT, |field| {
            let (arguments, body) =
                (vec![(field, Types::TEXT)], Box::new(Matches(Pattern::fixed(regex))));
            Node::Call(Box::new(Call { arguments, body, takes_null: false, site: Site::default() }))
        })
    }

    /// The field has an order to this string or number that `accepts` takes.
    pub fn compares(path: &Path, bound: &Json, accepts: fn(Ordering) -> bool) -> Condition {
        let bound = constant(bound);
        Condition::of_type(path, bound.value().types(), |field| {
            Node::Ordered(Box::new([field, Node::Constant(bound)]), accepts, Box::default())
        })
    }

    /// The opposite.
    pub fn negated(self) -> Condition {
        Condition { node: self.node.not(), ..self }
    }

    /// All of `parts` hold.
    pub fn all(parts: Vec<Condition>) -> Condition {
        Condition::joined(parts, Node::All)
    }

    /// One of `parts` holds.
    pub fn any(parts: Vec<Condition>) -> Condition {
        Condition::joined(parts, Node::Any)
    }

    fn joined(mut parts: Vec<Condition>, join: fn(Vec<Node>) -> Node) -> Condition {
        if parts.len() == 1 {
            return parts.remove(0);
        }
        let paths = parts.iter().flat_map(|part| part.paths.clone()).collect();
        Condition { node: join(parts.into_iter().map(|part| part.node).collect()), paths }
    }

    fn of(path: &Path, test: impl FnOnce(Node) -> Node) -> Condition {
        Condition { node: test(Node::Field(path.clone())), paths: vec![path.clone()] }
    }

    fn of_type(path: &Path, types: Types, test: impl FnOnce(Node) -> Node) -> Condition {
        Condition::of(path, |field| {
            Node::All(vec![Node::Has(Box::new(field.clone()), types), test(field)])
        })
    }
}

fn constant(scalar: &Json) -> Constant {
    let json = scalar.value();
    match json.kind() {
        Kind::String => Constant::Text(json.as_str().unwrap_or_default().into()),
        Kind::Number => Constant::Number(json.json().into()),
        Kind::Bool => Constant::Bool(json.json() == "true"),
        Kind::Null | Kind::Array | Kind::Object => Constant::Null,
    }
}
