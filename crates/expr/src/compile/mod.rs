//! Turns a parsed expression into nodes, and finds what mistakes it can without a record.

mod calls;
mod predicates;

use sareplay_core::{Path, path};
use sqlparser::ast::{CastKind, Expr, Ident, Spanned, UnaryOperator};

use crate::Mistake;
use crate::call::{Argument, Objection, Site, clipped};
use crate::dialect::{self, MAX_DEPTH};
use crate::node::Node;
use crate::operators::{arithmetic, literal};
use crate::types::Types;

const MAX_LEN: usize = 64 << 10;
/// The parser's tree is as deep as a run of operators is long, and is walked by recursion.
const STACK_LEN: usize = 256 << 20;

/// Compiles `text`, which must be able to give one of the `wanted` types, for the field at `target`.
/// Gives the fields that it reads too.
pub fn compile(text: &str, target: &str, wanted: Types) -> Result<(Node, Vec<Path>), Mistake> {
    if text.len() > MAX_LEN {
        let message = "it is over 64 KiB long; put a long list in a `lookup` table".to_owned();
        return Err(Mistake { offset: 0, message });
    }
    let work = || {
        let parsed = dialect::parse(text)?;
        let mut compiler =
            Compiler { text, target, paths: Vec::new(), depth: 0, calls: 0, size: 0 };
        let node = if wanted == Types::BOOL {
            compiler.condition(&parsed)?
        } else {
            compiler.term(&parsed)?.node
        };
        Ok((node, compiler.paths))
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_LEN).spawn_scoped(scope, work);
        let thread = thread.map_err(|cause| Mistake { offset: 0, message: cause.to_string() })?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// A compiled part of the expression.
#[derive(Clone)]
struct Term<'e> {
    node: Node,
    /// Those that it may give.
    types: Types,
    source: &'e Expr,
    /// How many terms it is made of.
    size: usize,
}

struct Compiler<'t> {
    text: &'t str,
    target: &'t str,
    paths: Vec<Path>,
    depth: usize,
    calls: usize,
    /// How many terms have been made.
    size: usize,
}

type Compiled = Result<(Node, Types), Mistake>;

impl Compiler<'_> {
    fn term<'e>(&mut self, source: &'e Expr) -> Result<Term<'e>, Mistake> {
        if self.depth == MAX_DEPTH {
            return Err(dialect::too_deep());
        }
        let size_before = self.size;
        (self.depth, self.size) = (self.depth + 1, self.size + 1);
        let (node, types) = self.node(source)?;
        self.depth -= 1;
        Ok(Term { node, types, source, size: self.size - size_before })
    }

    fn terms<'e>(
        &mut self,
        sources: impl IntoIterator<Item = &'e Expr>,
    ) -> Result<Vec<Term<'e>>, Mistake> {
        sources.into_iter().map(|source| self.term(source)).collect()
    }

    fn node(&mut self, whole: &Expr) -> Compiled {
        match whole {
            Expr::Nested(inner) => self.term(inner).map(|term| (term.node, term.types)),
            Expr::CompoundIdentifier(keys) if is_present(keys) => {
                Err(self.mistake(whole, format!("for {whole}, write now() or now()::DATE")))
            }
            Expr::CompoundIdentifier(keys) => Ok(self.field(keys)),
            Expr::CompoundFieldAccess { root, access_chain } => {
                self.access(whole, root, access_chain)
            }
            Expr::Value(value) => {
                let constant =
                    literal::constant(&value.value).ok_or_else(|| self.unknown(whole))?;
                let types = constant.value().types();
                Ok((Node::Constant(constant), types))
            }
            Expr::Array(array) => self.call(whole, &literal::LIST, &array.elem),
            Expr::Function(function) => self.function(whole, function),
            Expr::Case { operand, conditions, else_result, .. } => {
                self.case(operand.as_deref(), conditions, else_result.as_deref())
            }
            Expr::Cast { kind, expr, data_type, format: None } => {
                let term = self.term(expr)?;
                let is_try = matches!(kind, CastKind::TryCast | CastKind::SafeCast);
                self.cast(whole, term, data_type, is_try)
            }
            Expr::TypedString(typed) => {
                let text =
                    literal::constant(&typed.value.value).ok_or_else(|| self.unknown(whole))?;
                let term =
                    Term { node: Node::Constant(text), types: Types::TEXT, source: whole, size: 1 };
                self.cast(whole, term, &typed.data_type, false)
            }
            Expr::UnaryOp { op: UnaryOperator::Minus, expr } => {
                self.call(whole, &arithmetic::NEGATE, [&**expr])
            }
            Expr::BinaryOp { left, op, right } if let Some(function) = arithmetic::of(op) => {
                self.call(whole, function, [&**left, right])
            }
            _ => Ok((self.predicate(whole)?, Types::BOOL)),
        }
    }

    fn field(&mut self, keys: &[Ident]) -> (Node, Types) {
        let text = Vec::from_iter(keys.iter().map(|key| path::escape(&key.value))).join(".");
        let known = self.paths.iter().position(|path| **path == text).unwrap_or_else(|| {
            self.paths.push(Path::new(text));
            self.paths.len() - 1
        });
        (Node::Field(self.paths[known].clone()), Types::JSON)
    }

    fn check(
        &self,
        whole: &Expr,
        terms: &[Term<'_>],
        index: usize,
        wanted: Types,
    ) -> Result<(), Mistake> {
        if terms[index].types.fits(wanted) {
            return Ok(());
        }
        Err(self.refusal(whole, terms, Objection::Type(index, wanted)))
    }

    fn refusal(&self, whole: &Expr, terms: &[Term<'_>], objection: Objection) -> Mistake {
        let site = site(whole, terms);
        let found = |index: usize| match (&site.arguments[index].text, terms[index].types) {
            (text, Types::JSON) => format!("{text} is a field"),
            (text, types) => format!("{text} is {types}"),
        };
        let place = objection.argument().map_or(whole, |index| terms[index].source);
        self.mistake(place, site.message(&objection, found))
    }

    fn unknown(&self, source: &Expr) -> Mistake {
        let hint = match source {
            Expr::Interval(_) => "; a time is milliseconds, so add those, as in time + 86400000",
            Expr::RLike { .. } => "; use regexp_matches(text, pattern)",
            _ => "; `sareplay functions` lists what there is",
        };
        self.mistake(source, format!("`{}` is not supported{hint}", clipped(&source.to_string())))
    }

    fn mistake(&self, place: &Expr, message: String) -> Mistake {
        Mistake { offset: dialect::offset(self.text, place.span().start), message }
    }
}

fn site(whole: &Expr, terms: &[Term<'_>]) -> Site {
    let argument = |term: &Term<'_>| Argument {
        text: clipped(&term.source.to_string()),
        is_constant: term.node.constant().is_some(),
        is_field: matches!(term.node, Node::Field(_)),
    };
    Site { text: clipped(&whole.to_string()), arguments: terms.iter().map(argument).collect() }
}

/// Whether these `keys` are SQL's name for the present.
fn is_present(keys: &[Ident]) -> bool {
    let [Ident { value, quote_style: None, .. }] = keys else { return false };
    ["current_date", "current_timestamp"].iter().any(|it| it.eq_ignore_ascii_case(value))
}
