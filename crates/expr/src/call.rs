//! The call of a function or an operator, and what is said when it fails.

use sareplay_core::{Json, MAX_RECORD_LEN};

use crate::Failure;
use crate::decimal::Decimal;
use crate::node::{Node, Scope};
use crate::types::Types;
use crate::value::Value;

/// So many characters of an expression or a value are quoted.
const MAX_QUOTED: usize = 100;

pub type Outcome<'a> = Result<Value<'a>, Objection>;

/// The work of a function, with what it has prepared.
pub trait Apply: CloneApply + Send {
    fn apply<'a>(&self, arguments: Arguments<'_, 'a>, scope: &Scope<'_, 'a>) -> Outcome<'a>;
}

pub trait CloneApply {
    fn clone_box(&self) -> Box<dyn Apply>;
}

impl<T: Apply + Clone + 'static> CloneApply for T {
    fn clone_box(&self) -> Box<dyn Apply> {
        Box::new(self.clone())
    }
}

impl Clone for Box<dyn Apply> {
    fn clone(&self) -> Box<dyn Apply> {
        (**self).clone_box()
    }
}

/// A function that prepares nothing.
pub type Plain = for<'a> fn(Arguments<'_, 'a>, &Scope<'_, 'a>) -> Outcome<'a>;

impl Apply for Plain {
    #[inline]
    fn apply<'a>(&self, arguments: Arguments<'_, 'a>, scope: &Scope<'_, 'a>) -> Outcome<'a> {
        self(arguments, scope)
    }
}

/// The values that a function is given. Their types have been checked.
#[derive(Clone, Copy)]
pub struct Arguments<'v, 'a>(pub &'v [Value<'a>]);

impl<'a> Arguments<'_, 'a> {
    pub fn has(self, index: usize) -> bool {
        index < self.0.len()
    }

    /// One that was left out is empty.
    #[inline]
    pub fn text(self, index: usize) -> &'a str {
        if let Some(Value::Text(text) | Value::Number(text)) = self.0.get(index) {
            text
        } else {
            ""
        }
    }

    #[inline]
    pub fn number(self, index: usize) -> Result<Decimal, Objection> {
        Decimal::parse(self.text(index))
            .ok_or(Objection::Value(index, "a number of up to 38 digits"))
    }

    #[inline]
    pub fn integer(self, index: usize) -> Result<i64, Objection> {
        let integer = self.number(index)?.to_integer().and_then(|it| it.try_into().ok());
        integer.ok_or(Objection::Value(index, "a whole number that fits 64 bits"))
    }
}

/// Why a function gives no value.
#[derive(Debug)]
pub enum Objection {
    /// The argument at this index has none of these types.
    Type(usize, Types),
    /// It is not what the text says.
    Value(usize, &'static str),
    /// It is wrong for this reason.
    Because(usize, Box<str>),
    /// No one argument is at fault.
    Whole(&'static str),
}

impl Objection {
    /// For two `values` that have no order.
    #[cold]
    pub fn unordered(values: &[Value<'_>; 2]) -> Objection {
        match values.map(Value::types) {
            [_, right] if !right.fits(Types::SCALAR) => Objection::Type(1, Types::SCALAR),
            [_, right] => Objection::Type(0, right),
        }
    }

    /// Fails if a text of `len` bytes could be in no record.
    #[inline]
    pub fn check_len(len: usize) -> Result<(), Objection> {
        if len > MAX_RECORD_LEN {
            Err(Objection::Whole("the result is over 16 MiB"))
        } else {
            Ok(())
        }
    }

    pub fn argument(&self) -> Option<usize> {
        match *self {
            Objection::Type(index, _)
            | Objection::Value(index, _)
            | Objection::Because(index, _) => Some(index),
            Objection::Whole(_) => None,
        }
    }
}

/// The text of an operation and of its arguments, for messages.
#[derive(Clone, Default)]
pub struct Site {
    pub text: String,
    pub arguments: Vec<Argument>,
}

#[derive(Clone)]
pub struct Argument {
    pub text: String,
    pub is_constant: bool,
    /// Only the value of a field is quoted. A masked report knows how to hide that.
    pub is_field: bool,
}

impl Site {
    #[cold]
    pub fn failure(&self, mut objection: Objection, values: &[Value<'_>]) -> Failure {
        // In `1 < price`, it is the price that is wrong.
        if let (Objection::Type(0, _), [first, second]) = (&objection, values)
            && self.arguments[0].is_constant
            && !second.is_null()
        {
            objection = Objection::Type(1, first.types());
        }
        let found = |index: usize| {
            let Argument { text, is_field, .. } = &self.arguments[index];
            let json = Json::new(values[index]).ok().filter(|_| *is_field);
            let json = json.map(|json| format!(" ({})", clipped(json.value().json())));
            format!("{text} is {}{}", values[index].types(), json.unwrap_or_default())
        };
        Failure(self.message(&objection, found).into())
    }

    /// `found` says what the argument at an index is.
    pub fn message(&self, objection: &Objection, found: impl Fn(usize) -> String) -> String {
        let is_time = |index: usize| self.arguments[index].text == "time";
        let why = match objection {
            Objection::Type(index, Types::TEXT | Types::TIME) if is_time(*index) => {
                "time is a number; make it a time, as in epoch_ms(time) >= '2025-01-01'".to_owned()
            }
            Objection::Type(index, wanted) => {
                format!("{}, where {wanted} is needed; CAST converts", found(*index))
            }
            Objection::Value(index, wanted) => {
                format!("{}, where {wanted} is needed", found(*index))
            }
            Objection::Because(index, why) => format!("{}: {why}", self.arguments[*index].text),
            Objection::Whole(why) => (*why).to_owned(),
        };
        format!("in `{}`, {why}", self.text)
    }
}

pub fn clipped(text: &str) -> String {
    match text.char_indices().nth(MAX_QUOTED) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

#[derive(Clone)]
pub struct Call {
    /// Each with the types that it may have.
    pub arguments: Vec<(Node, Types)>,
    pub body: Box<dyn Apply>,
    /// If not, a NULL argument makes the result NULL.
    pub takes_null: bool,
    pub site: Site,
}

impl Call {
    pub fn evaluate<'a>(
        &'a self,
        scope: &Scope<'_, 'a>,
        out: &mut Value<'a>,
    ) -> Result<(), Failure> {
        let (mut few, count) = ([Value::Null; 4], self.arguments.len());
        let values = match few.get_mut(..count) {
            Some(values) => values,
            None => scope.arena.alloc_slice_fill_copy(count, Value::Null),
        };
        let (mut has_null, mut misfit) = (false, None);
        for (index, (argument, wanted)) in self.arguments.iter().enumerate() {
            let value = &mut values[index];
            argument.evaluate(scope, value)?;
            has_null |= value.is_null();
            if !value.types().fits(*wanted) {
                misfit.get_or_insert(index);
            }
        }
        let objection = match misfit {
            Some(index) => Objection::Type(index, self.arguments[index].1),
            None if has_null && !self.takes_null => {
                *out = Value::Null;
                return Ok(());
            }
            None => match self.body.apply(Arguments(values), scope) {
                Ok(value) => {
                    // The usual ones are copied word by word, as they were written.
                    match value {
                        Value::Text(text) => *out = Value::Text(text),
                        Value::Number(json) => *out = Value::Number(json),
                        other => *out = other,
                    }
                    return Ok(());
                }
                Err(objection) => objection,
            },
        };
        Err(self.site.failure(objection, values))
    }
}
