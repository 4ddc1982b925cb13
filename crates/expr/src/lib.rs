//! SQL expressions over the fields of a record.
//!
//! `sqlparser` parses the text, and it is compiled once to a tree of nodes. A field is read where it
//! lies in the input. What an evaluation makes goes in the arena of the batch.

mod call;
mod compile;
mod condition;
mod decimal;
mod dialect;
mod functions;
mod node;
mod operators;
mod pattern;
mod reference;
mod set;
mod types;
mod value;

use sareplay_core::{Path, Record, ToJson};

pub use self::condition::Condition;
use self::node::{Node, Scope};
pub use self::reference::reference;
use self::types::Types;
use self::value::Value;

/// What is wrong with the text of an expression.
#[derive(Debug)]
pub struct Mistake {
    /// The byte of the text at which it is.
    pub offset: usize,
    /// What was found, and what to do.
    pub message: String,
}

/// Why an expression has no value for a record.
#[derive(Debug)]
pub struct Failure(Box<str>);

impl std::fmt::Display for Failure {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Failure {}

/// An expression that gives the value of a field. Each thread needs a clone of its own.
#[derive(Clone)]
pub struct Expression {
    node: Node,
    paths: Vec<Path>,
    is_for_time: bool,
}

impl Expression {
    /// Compiles `text` for the field at `target`.
    pub fn parse(text: &str, target: &str) -> Result<Expression, Mistake> {
        let (node, paths) = compile::compile(text, target, Types::ANY)?;
        Ok(Expression { node, paths, is_for_time: target == "time" })
    }

    /// The fields that it reads.
    pub fn paths(&self) -> &[Path] {
        &self.paths
    }

    /// Its value for `record`, or `None` for NULL.
    #[inline]
    pub fn value<'a>(
        &'a self,
        record: &Record<'a>,
    ) -> Result<Option<impl ToJson + use<'a>>, Failure> {
        let scope = Scope::of(record);
        Ok(match self.node.value(&scope)? {
            Value::Null => None,
            // As text, the server would refuse it.
            Value::Time(time) if self.is_for_time => Some(scope.integer(time)),
            value => Some(value.storable(&scope)),
        })
    }
}
