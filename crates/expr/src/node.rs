//! The compiled form of an expression, and its evaluation.

use std::cmp::Ordering;

use bumpalo::Bump;
use bumpalo::collections::String;
use sareplay_core::{Clock, Path, Record};

use crate::Failure;
use crate::call::{Call, Objection, Site};
use crate::decimal::Decimal;
use crate::set::Set;
use crate::types::Types;
use crate::value::{Constant, Value};

/// What an evaluation can see.
pub struct Scope<'r, 'a> {
    /// Absent while constants are worked out.
    pub record: Option<&'r Record<'a>>,
    pub arena: &'a Bump,
    pub clock: &'a Clock,
}

impl<'r, 'a> Scope<'r, 'a> {
    #[inline(always)]
    pub fn of(record: &'r Record<'a>) -> Scope<'r, 'a> {
        Scope { record: Some(record), arena: record.scratch(), clock: record.clock() }
    }

    #[inline]
    pub fn text_with_room(&self, len: usize) -> String<'a> {
        String::with_capacity_in(len, self.arena)
    }

    #[inline]
    pub fn integer(&self, integer: impl itoa::Integer) -> Value<'a> {
        Value::Number(self.arena.alloc_str(itoa::Buffer::new().format(integer)))
    }

    /// The value of a `result` of arithmetic, written with at least so many `decimals`.
    #[inline]
    pub fn number(&self, result: Option<Decimal>, decimals: u32) -> Result<Value<'a>, Objection> {
        let mut json = self.text_with_room(24);
        result.ok_or(Objection::Whole("the result has over 38 digits"))?.write(decimals, &mut json);
        Ok(Value::Number(json.into_bump_str()))
    }
}

#[derive(Clone)]
pub enum Node {
    Constant(Constant),
    Field(Path),
    Call(Box<Call>),
    /// The first that is not NULL. The rest are not evaluated.
    First(Vec<Node>),
    /// Conditions with their results, and the result if none holds.
    Case(Vec<(Node, Node)>, Box<Node>),
    /// Fails unless the value is a boolean or NULL. Any node that might not be one is put in this
    /// before its truth is asked.
    Boolean(Box<Node>, Box<Site>),
    Not(Box<Node>),
    All(Vec<Node>),
    Any(Vec<Node>),
    Equal(Box<[Node; 2]>),
    /// Like `Equal`, but NULL is the same as NULL and no other value.
    Same(Box<[Node; 2]>),
    Ordered(Box<[Node; 2]>, Accepts, Box<Site>),
    In(Box<Node>, Box<Set>),
    /// Whether the value has one of these types, which NULL has not.
    Has(Box<Node>, Types),
}

/// Says which orders a comparison holds for.
pub type Accepts = fn(Ordering) -> bool;

impl Node {
    #[inline(always)]
    pub fn value<'a>(&'a self, scope: &Scope<'_, 'a>) -> Result<Value<'a>, Failure> {
        let mut value = Value::Null;
        self.evaluate(scope, &mut value)?;
        Ok(value)
    }

    /// Makes the value where it is wanted, since a copy would wait for the write. Most nodes are
    /// leaves, which take no call this way.
    #[inline(always)]
    pub fn evaluate<'a>(
        &'a self,
        scope: &Scope<'_, 'a>,
        out: &mut Value<'a>,
    ) -> Result<(), Failure> {
        match self {
            Node::Constant(constant) => *out = constant.value(),
            Node::Field(path) => match scope.record.and_then(|record| record.value(path)) {
                Some(json) => *out = Value::of(json, scope),
                None => *out = Value::Null,
            },
            Node::Call(call) => call.evaluate(scope, out)?,
            _ => *out = self.branch_value(scope)?,
        }
        Ok(())
    }

    fn branch_value<'a>(&'a self, scope: &Scope<'_, 'a>) -> Result<Value<'a>, Failure> {
        match self {
            Node::First(choices) => {
                for choice in choices {
                    let value = choice.value(scope)?;
                    if !value.is_null() {
                        return Ok(value);
                    }
                }
                Ok(Value::Null)
            }
            Node::Case(arms, otherwise) => {
                for (condition, result) in arms {
                    if condition.truth(scope)? == Some(true) {
                        return result.value(scope);
                    }
                }
                otherwise.value(scope)
            }
            _ => Ok(self.truth(scope)?.map_or(Value::Null, Value::Bool)),
        }
    }

    /// `None` is NULL.
    pub fn truth<'a>(&'a self, scope: &Scope<'_, 'a>) -> Result<Option<bool>, Failure> {
        Ok(match self {
            Node::Not(inner) => inner.truth(scope)?.map(|truth| !truth),
            Node::All(parts) | Node::Any(parts) => {
                let (decisive, mut is_unknown) = (matches!(self, Node::Any(_)), false);
                for part in parts {
                    match part.truth(scope)? {
                        Some(truth) if truth == decisive => return Ok(Some(decisive)),
                        truth => is_unknown |= truth.is_none(),
                    }
                }
                (!is_unknown).then_some(!decisive)
            }
            Node::Same(sides) | Node::Equal(sides) => {
                let mut values = [Value::Null; 2];
                evaluate_both(sides, scope, &mut values)?;
                let has_null = values[0].is_null() || values[1].is_null();
                (!has_null || matches!(self, Node::Same(_))).then(|| values[0].is_same(values[1]))
            }
            Node::Ordered(sides, accepts, site) => {
                let mut values = [Value::Null; 2];
                evaluate_both(sides, scope, &mut values)?;
                match values[0].order(values[1]) {
                    Some(order) => Some(accepts(order)),
                    None if values[0].is_null() || values[1].is_null() => None,
                    None => return Err(site.failure(Objection::unordered(&values), &values)),
                }
            }
            Node::In(inner, set) => set.has(inner.value(scope)?),
            Node::Has(inner, types) => {
                let value = inner.value(scope)?;
                Some(!value.is_null() && value.types().fits(*types))
            }
            Node::Boolean(inner, site) => match inner.value(scope)? {
                Value::Bool(truth) => Some(truth),
                Value::Null => None,
                other => return Err(site.failure(Objection::Type(0, Types::BOOL), &[other])),
            },
            Node::Constant(_)
            | Node::Field(_)
            | Node::Call(_)
            | Node::First(_)
            | Node::Case(..) => {
                if let Value::Bool(truth) = self.value(scope)? {
                    Some(truth)
                } else {
                    None
                }
            }
        })
    }

    pub fn not(self) -> Node {
        Node::Not(Box::new(self))
    }

    pub fn same_as(self, constant: Constant) -> Node {
        Node::Same(Box::new([self, Node::Constant(constant)]))
    }

    pub fn constant(&self) -> Option<Value<'_>> {
        if let Node::Constant(constant) = self { Some(constant.value()) } else { None }
    }
}

#[inline(always)]
fn evaluate_both<'a>(
    nodes: &'a [Node; 2],
    scope: &Scope<'_, 'a>,
    out: &mut [Value<'a>; 2],
) -> Result<(), Failure> {
    nodes[0].evaluate(scope, &mut out[0])?;
    nodes[1].evaluate(scope, &mut out[1])
}
