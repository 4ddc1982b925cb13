//! Compiles functions, and the operators that work as functions do.

use bumpalo::Bump;
use sareplay_core::{Clock, suggestion};
use sqlparser::ast::{
    self, AccessExpr, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, Ident, Subscript,
};

use super::{Compiled, Compiler, Term, site};
use crate::call::{Apply, Call};
use crate::dialect::{self, MAX_DEPTH};
use crate::functions::{self, Body, Function, Loading};
use crate::node::{Node, Scope};
use crate::operators::{access, cast};
use crate::types::Types;
use crate::value::Constant;

impl Compiler<'_> {
    pub(super) fn access(&mut self, whole: &Expr, root: &Expr, steps: &[AccessExpr]) -> Compiled {
        let mut term = self.term(root)?;
        for (count, step) in steps.iter().enumerate() {
            let key = |key: &Ident| {
                let node = Node::Constant(Constant::Text(key.value.as_str().into()));
                Term { node, types: Types::TEXT, source: whole, size: 1 }
            };
            let keys = match step {
                _ if self.depth + count > MAX_DEPTH => return Err(dialect::too_deep()),
                AccessExpr::Subscript(Subscript::Index { index }) => vec![self.term(index)?],
                AccessExpr::Dot(Expr::Identifier(one)) => vec![key(one)],
                AccessExpr::Dot(Expr::CompoundIdentifier(keys)) => keys.iter().map(key).collect(),
                _ => return Err(self.unknown(whole)),
            };
            let terms = Vec::from_iter([term].into_iter().chain(keys));
            let (node, types) = self.apply(whole, &access::ACCESS, terms)?;
            term = Term { node, types, source: whole, size: 1 };
        }
        Ok((term.node, term.types))
    }

    pub(super) fn cast(
        &mut self,
        whole: &Expr,
        term: Term<'_>,
        to: &ast::DataType,
        is_try: bool,
    ) -> Compiled {
        let Some(cast) = cast::Cast::new(to, is_try) else {
            let message = format!("there is no type {to}; {}", cast::TYPES);
            return Err(self.mistake(whole, message));
        };
        self.finish(whole, &cast.function(), Box::new(cast), vec![term])
    }

    pub(super) fn function(&mut self, whole: &Expr, call: &ast::Function) -> Compiled {
        let name = call.name.to_string().to_lowercase();
        let Some(function) = functions::named(&name) else {
            let known = Vec::from_iter(functions::ALL.iter().map(|function| function.name()));
            let message = format!("unknown function `{name}`; {}", suggestion(&name, &known));
            return Err(self.mistake(whole, message));
        };
        let is_plain = call.over.is_none() && call.filter.is_none() && call.within_group.is_empty();
        let list = match &call.args {
            FunctionArguments::List(list)
                if is_plain && list.clauses.is_empty() && list.duplicate_treatment.is_none() =>
            {
                &list.args
            }
            _ => return Err(self.unknown(whole)),
        };
        let sources = list.iter().map(|argument| match argument {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(source)) => Ok(source),
            _ => Err(self.unknown(whole)),
        });
        let sources: Vec<_> = sources.collect::<Result<_, _>>()?;
        if !function.takes(sources.len()) {
            let plural = if sources.len() == 1 { "" } else { "s" };
            let (count, usage) = (sources.len(), function.usage);
            let message = format!("`{name}` is given {count} argument{plural}; write {usage}");
            return Err(self.mistake(whole, message));
        }
        self.call(whole, function, sources)
    }

    pub(super) fn call<'e>(
        &mut self,
        whole: &Expr,
        function: &Function,
        sources: impl IntoIterator<Item = &'e Expr>,
    ) -> Compiled {
        let terms = self.terms(sources)?;
        self.apply(whole, function, terms)
    }

    fn apply(&mut self, whole: &Expr, function: &Function, terms: Vec<Term<'_>>) -> Compiled {
        for index in 0..terms.len() {
            self.check(whole, &terms, index, function.parameter(index))?;
        }
        self.calls += 1;
        let body = match function.body {
            Body::Plain(plain) => Box::new(plain),
            Body::Prepared(prepare) => {
                let constants = Vec::from_iter(terms.iter().map(|term| term.node.constant()));
                let name = format!("{} {}", self.target, self.calls);
                prepare(Loading { constants: &constants, name: &name })
                    .map_err(|objection| self.refusal(whole, &terms, objection))?
            }
            Body::FirstNotNull => {
                let types = function.result(terms.iter().map(|term| term.types));
                return Ok((Node::First(terms.into_iter().map(|term| term.node).collect()), types));
            }
        };
        self.finish(whole, function, body, terms)
    }

    /// Makes the call, or its value if that is known now.
    fn finish(
        &self,
        whole: &Expr,
        function: &Function,
        body: Box<dyn Apply>,
        terms: Vec<Term<'_>>,
    ) -> Compiled {
        let types = function.result(terms.iter().map(|term| term.types));
        let is_constant = terms.iter().all(|term| term.node.constant().is_some());
        let (site, is_known) = (site(whole, &terms), is_constant && !terms.is_empty());
        let arguments = terms.into_iter().enumerate();
        let arguments = arguments.map(|(index, term)| (term.node, function.parameter(index)));
        let call =
            Call { arguments: arguments.collect(), body, takes_null: function.takes_null, site };
        let call = Node::Call(Box::new(call));
        if is_known {
            let (arena, clock) = (Bump::new(), Clock::default());
            let value = call.value(&Scope { record: None, arena: &arena, clock: &clock });
            let value = value.map_err(|failure| self.mistake(whole, failure.to_string()))?;
            if let Some(constant) = Constant::of(value).filter(|_| !function.needs_clock) {
                return Ok((Node::Constant(constant), value.types()));
            }
        }
        Ok((call, types))
    }
}
