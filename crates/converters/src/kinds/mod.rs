//! The converters, one a file.

mod big_int_to_date;
mod bytes_to_str;
mod date_to_long;
mod date_to_str;
mod if_else;
mod if_null_to_column;
mod if_null_to_default;
mod long_to_date;
mod not_null_to_null;
mod num_enum;
mod number_to_long;
mod number_to_str;
mod str_enum;
mod str_to_big_decimal;
mod str_to_date;
mod str_to_double;
mod str_to_int;
mod str_to_long;

use std::borrow::Cow;

use crate::param::Param;
use crate::{Fault, Row, Scope, Value};

pub const KINDS: [Kind; 18] = [
    long_to_date::KIND,
    big_int_to_date::KIND,
    date_to_long::KIND,
    date_to_str::KIND,
    str_to_date::KIND,
    number_to_str::KIND,
    str_to_long::KIND,
    str_to_int::KIND,
    str_to_double::KIND,
    str_to_big_decimal::KIND,
    number_to_long::KIND,
    if_null_to_default::KIND,
    if_null_to_column::KIND,
    not_null_to_null::KIND,
    str_enum::KIND,
    num_enum::KIND,
    bytes_to_str::KIND,
    if_else::KIND,
];

/// A type of converter.
#[cfg_attr(not(feature = "scripts"), expect(dead_code, reason = "the reference reads them"))]
pub struct Kind {
    pub name: &'static str,
    pub summary: &'static str,
    /// What it reads of its `param`.
    pub keys: &'static [&'static str],
    /// Pairs of a `param` and a value to convert.
    pub examples: &'static [(&'static str, Value<'static>)],
    pub build: fn(Param<'_>, Scope<'_>) -> Built,
}

pub type Built = Result<Box<dyn Convert>, String>;

/// A compiled converter.
pub trait Convert: Send + Sync {
    fn apply<'a>(&'a self, value: &mut Value<'a>, row: &mut dyn Row) -> Result<(), Fault>;

    fn has_script(&self) -> bool {
        false
    }

    fn restart(&self) -> Result<(), String> {
        Ok(())
    }
}

/// A converter that makes null of an empty value, and gives any other to `convert`.
fn unless_empty(
    convert: impl Fn(Value<'_>) -> Result<Value<'_>, String> + Send + Sync + 'static,
) -> Built {
    struct UnlessEmpty<F>(F);

    impl<F: Fn(Value<'_>) -> Result<Value<'_>, String> + Send + Sync> Convert for UnlessEmpty<F> {
        fn apply<'a>(&'a self, value: &mut Value<'a>, _: &mut dyn Row) -> Result<(), Fault> {
            let converted =
                if value.is_empty() { Value::Null } else { self.0(std::mem::take(value))? };
            value.set(converted);
            Ok(())
        }
    }

    Ok(Box::new(UnlessEmpty(convert)))
}

const INSTANT: Value<'static> = Value::Date(1_625_114_096_789);

const fn text(text: &'static str) -> Value<'static> {
    Value::Text(Cow::Borrowed(text))
}

const fn decimal(digits: &'static str) -> Value<'static> {
    Value::Decimal(Cow::Borrowed(digits))
}
