//! Compiles what tests a value: comparisons, logic and `CASE`.

use std::cmp::Ordering;

use sqlparser::ast::{self, BinaryOperator, Expr, InTarget, UnaryOperator};

use super::{Compiled, Compiler, MAX_LEN, Term, site};
use crate::call::Objection;
use crate::node::{Accepts, Node};
use crate::operators::like;
use crate::set::Set;
use crate::types::Types;
use crate::value::Constant;
use crate::{Mistake, dialect};

impl Compiler<'_> {
    /// Compiles an operator that gives a boolean.
    pub(super) fn predicate(&mut self, whole: &Expr) -> Result<Node, Mistake> {
        let is = |node: Node, flag: bool| node.same_as(Constant::Bool(flag));
        let not_if = |is_negated: bool, node: Node| if is_negated { node.not() } else { node };
        Ok(match whole {
            Expr::UnaryOp { op: UnaryOperator::Not, expr } => self.condition(expr)?.not(),
            Expr::BinaryOp { op: op @ BinaryOperator::And, .. } => {
                Node::All(self.run_of(op, whole)?)
            }
            Expr::BinaryOp { op: op @ BinaryOperator::Or, .. } => {
                Node::Any(self.run_of(op, whole)?)
            }
            Expr::BinaryOp { left, op, right } => {
                let (left, right) = (self.term(left)?, self.term(right)?);
                let accepts = match op {
                    BinaryOperator::Eq => return self.sides(whole, left, right).map(Node::Equal),
                    BinaryOperator::NotEq => {
                        return Ok(Node::Equal(self.sides(whole, left, right)?).not());
                    }
                    BinaryOperator::Lt => Ordering::is_lt,
                    BinaryOperator::LtEq => Ordering::is_le,
                    BinaryOperator::Gt => Ordering::is_gt,
                    BinaryOperator::GtEq => Ordering::is_ge,
                    _ => return Err(self.unknown(whole)),
                };
                self.ordered(whole, left, accepts, right)?
            }
            Expr::IsNull(inner) => self.term(inner)?.node.same_as(Constant::Null),
            Expr::IsNotNull(inner) => self.term(inner)?.node.same_as(Constant::Null).not(),
            Expr::IsTrue(inner) => is(self.condition(inner)?, true),
            Expr::IsNotTrue(inner) => is(self.condition(inner)?, true).not(),
            Expr::IsFalse(inner) => is(self.condition(inner)?, false),
            Expr::IsNotFalse(inner) => is(self.condition(inner)?, false).not(),
            Expr::IsDistinctFrom(left, right) | Expr::IsNotDistinctFrom(left, right) => {
                let (left, right) = (self.term(left)?, self.term(right)?);
                let same = Node::Same(self.sides(whole, left, right)?);
                not_if(matches!(whole, Expr::IsDistinctFrom(..)), same)
            }
            Expr::Between { expr, negated, low, high } => {
                let (term, low, high) = (self.term(expr)?, self.term(low)?, self.term(high)?);
                let copy = self.copy(&term)?;
                let above = self.ordered(whole, copy, Ordering::is_ge, low)?;
                let below = self.ordered(whole, term, Ordering::is_le, high)?;
                not_if(*negated, Node::All(vec![above, below]))
            }
            Expr::In { expr, target: InTarget::List(items), negated, .. } => {
                not_if(*negated, self.one_of(whole, expr, items)?)
            }
            Expr::Like { negated, any: false, expr, pattern, escape_char }
            | Expr::ILike { negated, any: false, expr, pattern, escape_char } => {
                let is_like = matches!(whole, Expr::Like { .. });
                let arguments = [&**expr, pattern].into_iter().chain(escape_char.as_deref());
                let function = if is_like { &like::LIKE } else { &like::ILIKE };
                not_if(*negated, self.call(whole, function, arguments)?.0)
            }
            _ => return Err(self.unknown(whole)),
        })
    }

    /// Compiles what must be a boolean.
    pub(super) fn condition(&mut self, source: &Expr) -> Result<Node, Mistake> {
        let terms = [self.term(source)?];
        self.check(source, &terms, 0, Types::BOOL)?;
        let (site, [term]) = (site(source, &terms), terms);
        let is_sure = matches!(term.types, Types::BOOL | Types::NULL);
        Ok(if is_sure { term.node } else { Node::Boolean(Box::new(term.node), Box::new(site)) })
    }

    /// The conditions of `a OR b OR c`, however many there are.
    fn run_of(&mut self, operator: &BinaryOperator, mut rest: &Expr) -> Result<Vec<Node>, Mistake> {
        let mut sources = Vec::new();
        while let Expr::BinaryOp { left, op, right } = rest
            && op == operator
        {
            sources.push(&**right);
            rest = left;
        }
        sources.push(rest);
        sources.into_iter().rev().map(|source| self.condition(source)).collect()
    }

    /// The two sides of a comparison. Beside a time, a constant string is a time too.
    fn sides<'e>(
        &mut self,
        whole: &Expr,
        left: Term<'e>,
        right: Term<'e>,
    ) -> Result<Box<[Node; 2]>, Mistake> {
        let mut terms = [left, right];
        for (own, other) in [(0, 1), (1, 0)] {
            let term = &terms[own];
            let is_time =
                !terms[other].types.fits(Types::TEXT) && terms[other].types.fits(Types::TIME);
            if is_time && matches!(term.node, Node::Constant(Constant::Text(_))) {
                let cast = self.cast(whole, term.clone(), &ast::DataType::Datetime(None), false)?;
                (terms[own].node, terms[own].types) = cast;
            }
        }
        if !terms[0].types.meets(terms[1].types) {
            // Of a field and a time, it is the field that must be converted.
            let wrong = usize::from(terms[0].types != Types::JSON);
            return Err(self.refusal(
                whole,
                &terms,
                Objection::Type(wrong, terms[1 - wrong].types),
            ));
        }
        Ok(Box::new(terms.map(|term| term.node)))
    }

    fn ordered<'e>(
        &mut self,
        whole: &Expr,
        left: Term<'e>,
        accepts: Accepts,
        right: Term<'e>,
    ) -> Result<Node, Mistake> {
        let terms = [left, right];
        (0..2).try_for_each(|index| self.check(whole, &terms, index, Types::SCALAR))?;
        let (site, [left, right]) = (site(whole, &terms), terms);
        Ok(Node::Ordered(self.sides(whole, left, right)?, accepts, Box::new(site)))
    }

    fn one_of(&mut self, whole: &Expr, source: &Expr, items: &[Expr]) -> Result<Node, Mistake> {
        let (term, items) = (self.term(source)?, self.terms(items)?);
        let constants: Option<Vec<_>> = items.iter().map(|item| item.node.constant()).collect();
        if items.iter().any(|item| term.types.meets(item.types))
            && let Some(set) = constants.and_then(Set::new)
        {
            return Ok(Node::In(Box::new(term.node), Box::new(set)));
        }
        let mut tests = Vec::new();
        for item in items {
            let copy = self.copy(&term)?;
            tests.push(Node::Equal(self.sides(whole, copy, item)?));
        }
        Ok(Node::Any(tests))
    }

    pub(super) fn case(
        &mut self,
        operand: Option<&Expr>,
        arms: &[ast::CaseWhen],
        otherwise: Option<&Expr>,
    ) -> Compiled {
        let operand = operand.map(|source| self.term(source)).transpose()?;
        let (mut nodes, mut types) = (Vec::new(), Types::NULL);
        for ast::CaseWhen { condition, result } in arms {
            let condition = match &operand {
                Some(operand) => {
                    let (copy, value) = (self.copy(operand)?, self.term(condition)?);
                    Node::Equal(self.sides(operand.source, copy, value)?)
                }
                None => self.condition(condition)?,
            };
            let result = self.term(result)?;
            types = types | result.types;
            nodes.push((condition, result.node));
        }
        let (otherwise, its_types) = match otherwise {
            Some(source) => self.term(source).map(|term| (term.node, term.types))?,
            None => (Node::Constant(Constant::Null), Types::NULL),
        };
        Ok((Node::Case(nodes, Box::new(otherwise)), types | its_types))
    }

    /// A term that is compared with several others is copied for each. Copies within copies would
    /// grow without bound, so they are counted.
    fn copy<'e>(&mut self, term: &Term<'e>) -> Result<Term<'e>, Mistake> {
        self.size += term.size;
        if self.size > 2 * MAX_LEN { Err(dialect::too_deep()) } else { Ok(term.clone()) }
    }
}
