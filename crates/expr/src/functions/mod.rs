//! The functions, one a file. The examples of each are its reference and its tests.

mod abs;
mod ceil;
mod coalesce;
pub mod concat;
mod contains;
mod ends_with;
mod epoch_ms;
mod floor;
mod greatest;
mod least;
mod length;
mod list_contains;
mod lower;
mod md5;
mod now;
mod nullif;
mod regexp_extract;
pub mod regexp_matches;
mod regexp_replace;
mod replace;
mod round;
mod sha256;
mod split_part;
mod starts_with;
mod strftime;
mod string_split;
mod strptime;
mod substr;
mod trim;
mod type_of;
mod upper;
mod url_decode;
mod uuid;

use crate::call::{Apply, Objection, Plain};
use crate::types::Types;
use crate::value::Value;

pub const ALL: &[Function] = &[
    abs::FUNCTION,
    ceil::FUNCTION,
    coalesce::FUNCTION,
    concat::FUNCTION,
    contains::FUNCTION,
    ends_with::FUNCTION,
    epoch_ms::FUNCTION,
    floor::FUNCTION,
    greatest::FUNCTION,
    least::FUNCTION,
    length::FUNCTION,
    list_contains::FUNCTION,
    lower::FUNCTION,
    md5::FUNCTION,
    now::FUNCTION,
    nullif::FUNCTION,
    regexp_extract::FUNCTION,
    regexp_matches::FUNCTION,
    regexp_replace::FUNCTION,
    replace::FUNCTION,
    round::FUNCTION,
    sha256::FUNCTION,
    split_part::FUNCTION,
    starts_with::FUNCTION,
    strftime::FUNCTION,
    string_split::FUNCTION,
    strptime::FUNCTION,
    substr::FUNCTION,
    trim::FUNCTION,
    type_of::FUNCTION,
    upper::FUNCTION,
    url_decode::FUNCTION,
    uuid::FUNCTION,
];

/// The other names that DuckDB and the vendor's query page have for them.
const ALIASES: [(&str, &str); 4] =
    [("ceiling", "ceil"), ("ifnull", "coalesce"), ("len", "length"), ("substring", "substr")];

pub fn named(name: &str) -> Option<&'static Function> {
    let name = ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, name)| name);
    ALL.iter().find(|function| function.name() == name)
}

pub struct Function {
    /// How a call is written, from its name on.
    pub usage: &'static str,
    pub summary: &'static str,
    /// Expressions, each with its value as JSON. The clock stands at 2025-01-01 08:00 in Shanghai.
    pub examples: &'static [(&'static str, &'static str)],
    pub parameters: &'static [Types],
    /// How many of the last parameters may be left out.
    pub optional: usize,
    /// Whether the last one may be repeated.
    pub is_variadic: bool,
    /// `None` if it gives one of its arguments.
    pub returns: Option<Types>,
    /// If not, a NULL argument makes the result NULL.
    pub takes_null: bool,
    /// Whether its result for constants depends on the run's zone.
    pub needs_clock: bool,
    pub body: Body,
}

pub enum Body {
    Plain(Plain),
    /// Does at load what it can.
    Prepared(fn(Loading<'_>) -> Result<Box<dyn Apply>, Objection>),
    /// It gives the first argument that is not NULL, and does not evaluate the others.
    FirstNotNull,
}

/// What is known of a call at load.
#[derive(Clone, Copy)]
pub struct Loading<'l> {
    /// The value of each argument that is a constant.
    pub constants: &'l [Option<Value<'l>>],
    /// Tells it from the other calls of its stage.
    pub name: &'l str,
}

impl Loading<'_> {
    /// Compiles the second argument, which is the format of a time.
    fn format<T>(self, compile: fn(&str) -> Result<T, String>) -> Result<T, Objection> {
        let Some(Value::Text(format)) = self.constants[1] else {
            return Err(Objection::Value(1, "a constant such as '%Y-%m-%d'"));
        };
        compile(format).map_err(|why| Objection::Because(1, why.into()))
    }
}

impl Function {
    pub const USUAL: Function = Function {
        usage: "",
        summary: "",
        examples: &[],
        parameters: &[],
        optional: 0,
        is_variadic: false,
        returns: None,
        takes_null: false,
        needs_clock: false,
        body: Body::FirstNotNull,
    };

    pub fn name(&self) -> &'static str {
        self.usage.split('(').next().unwrap_or_default()
    }

    /// Whether it takes so many arguments.
    pub fn takes(&self, count: usize) -> bool {
        let most = self.parameters.len();
        count >= most - self.optional && (count <= most || self.is_variadic)
    }

    pub fn parameter(&self, index: usize) -> Types {
        self.parameters[index.min(self.parameters.len() - 1)]
    }

    /// The types that it may give for such `arguments`.
    pub fn result(&self, arguments: impl Iterator<Item = Types>) -> Types {
        self.returns.unwrap_or_else(|| arguments.fold(Types::NULL, Types::or))
    }
}
