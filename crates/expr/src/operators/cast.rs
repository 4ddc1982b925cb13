//! `CAST` and `TRY_CAST`.

use sareplay_converters::date::{timestamp, year_first};
use sqlparser::ast::{DataType, ExactNumberInfo};

use crate::call::{Apply, Arguments, Objection, Outcome};
use crate::decimal::{Decimal, Rounding};
use crate::functions::Function;
use crate::node::Scope;
use crate::types::Types;
use crate::value::Value;

pub const TYPES: &str = "use VARCHAR, BIGINT, INTEGER, DECIMAL, DOUBLE, BOOLEAN, TIMESTAMP or DATE";

#[derive(Clone, Copy)]
pub struct Cast {
    to: Target,
    /// Whether a value that does not convert gives NULL.
    is_try: bool,
}

#[derive(Clone, Copy)]
enum Target {
    Text,
    Bool,
    /// Of so many bits.
    Integer(u32),
    /// With the digits that it has.
    Number,
    Fixed {
        digits: u32,
        decimals: u32,
    },
    Time,
    /// The start of the day.
    Day,
}

impl Cast {
    pub fn new(to: &DataType, is_try: bool) -> Option<Cast> {
        let fixed = |digits: u64, decimals: i64| {
            let (digits, decimals) = (digits.try_into().ok()?, decimals.try_into().ok()?);
            (decimals <= digits && digits <= 38).then_some(Target::Fixed { digits, decimals })
        };
        let to = match to {
            DataType::Varchar(_) | DataType::Char(_) | DataType::Text | DataType::String(_) => {
                Target::Text
            }
            DataType::Boolean | DataType::Bool => Target::Bool,
            DataType::TinyInt(_) => Target::Integer(8),
            DataType::SmallInt(_) => Target::Integer(16),
            DataType::Int(_) | DataType::Integer(_) => Target::Integer(32),
            DataType::BigInt(_) => Target::Integer(64),
            DataType::HugeInt => Target::Integer(128),
            DataType::Double(_)
            | DataType::DoublePrecision
            | DataType::Float(_)
            | DataType::Real => Target::Number,
            DataType::Decimal(size) | DataType::Numeric(size) => match *size {
                ExactNumberInfo::None => Target::Number,
                ExactNumberInfo::Precision(digits) => fixed(digits, 0)?,
                ExactNumberInfo::PrecisionAndScale(digits, decimals) => fixed(digits, decimals)?,
            },
            DataType::Timestamp(..) | DataType::Datetime(_) => Target::Time,
            DataType::Date => Target::Day,
            _ => return None,
        };
        Some(Cast { to, is_try })
    }

    pub fn function(self) -> Function {
        let returns = match self.to {
            Target::Text => Types::TEXT,
            Target::Bool => Types::BOOL,
            Target::Integer(_) | Target::Number | Target::Fixed { .. } => Types::NUMBER,
            Target::Time | Target::Day => Types::TIME,
        };
        Function { parameters: &[Types::ANY], returns: Some(returns), ..Function::USUAL }
    }

    /// The error says what would have converted.
    fn convert<'a>(
        self,
        value: Value<'a>,
        scope: &Scope<'_, 'a>,
    ) -> Result<Value<'a>, &'static str> {
        let number = || to_number(value).ok_or("a number, or text that spells one,");
        let rounded = |decimals: u32| {
            number().map(|number| number.rounded(decimals.into(), Rounding::HalfAwayFromZero))
        };
        let (number, decimals) = match self.to {
            Target::Text => return Ok(Value::Text(value.to_text(scope))),
            Target::Bool => {
                return to_bool(value).map(Value::Bool).ok_or("true, false, yes, no or a number");
            }
            Target::Time | Target::Day => {
                let time = to_time(value, matches!(self.to, Target::Day), scope);
                return time
                    .map(Value::Time)
                    .ok_or("text such as '2025-01-01 08:00', or epoch_ms(number),");
            }
            Target::Number => (Some(number()?), 0),
            Target::Integer(bits) => {
                let fits = |it: &Decimal| {
                    it.to_integer().is_some_and(|it| matches!(it >> (bits - 1), -1 | 0))
                };
                (rounded(0)?.filter(fits), 0)
            }
            Target::Fixed { digits, decimals } => {
                (rounded(decimals)?.filter(|it| it.whole_digits() <= digits - decimals), decimals)
            }
        };
        scope.number(number, decimals).map_err(|_| "a number that fits the type")
    }
}

impl Apply for Cast {
    fn apply<'a>(&self, arguments: Arguments<'_, 'a>, scope: &Scope<'_, 'a>) -> Outcome<'a> {
        match self.convert(arguments.0[0], scope) {
            Ok(value) => Ok(value),
            Err(_) if self.is_try => Ok(Value::Null),
            Err(wanted) => Err(Objection::Value(0, wanted)),
        }
    }
}

fn to_number(value: Value<'_>) -> Option<Decimal> {
    match value {
        Value::Number(text) | Value::Text(text) => Decimal::parse(text.trim_ascii()),
        Value::Bool(flag) => Decimal::parse(if flag { "1" } else { "0" }),
        _ => None,
    }
}

fn to_bool(value: Value<'_>) -> Option<bool> {
    let Value::Text(text) = value else { return to_number(value).map(|it| !it.is_zero()) };
    let is_among = |words: [&str; 5]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    let is_true = is_among(["true", "t", "yes", "y", "1"]);
    (is_true || is_among(["false", "f", "no", "n", "0"])).then_some(is_true)
}

fn to_time(value: Value<'_>, is_day: bool, scope: &Scope<'_, '_>) -> Option<i64> {
    let zone = scope.clock.zone();
    let time = match value {
        Value::Time(time) => time,
        Value::Text(text) => year_first(text.trim_ascii())?.millisecond(zone)?,
        _ => return None,
    };
    let mut time = timestamp(time).ok()?;
    if is_day {
        time = zone.to_timestamp(zone.to_datetime(time).start_of_day()).ok()?;
    }
    timestamp(time.as_millisecond()).ok().map(|time| time.as_millisecond())
}
