//! The narrowest type of column that holds some values exactly.

use sareplay_converters::number;
use sareplay_core::{Decimal, Kind, Value};
use sareplay_parser::string;
use sareplay_tables::flat::Field;

/// The most digits that a decimal column has.
pub const PRECISION: usize = 38;
/// Any number of so many digits comes back from a double as it was.
const DOUBLE_DIGITS: usize = 15;

#[derive(Clone, Copy, Eq, PartialEq)]
pub enum ColumnType {
    Bool,
    Integer,
    Double,
    Decimal {
        scale: usize,
    },
    Text,
    /// Of strings.
    List,
    /// The JSON of each value, whatever its type.
    Json,
}

/// What is known of some values.
#[derive(Clone, Copy, Default, Eq, PartialEq)]
pub enum Shape {
    #[default]
    Empty,
    Bools,
    Numbers(Numbers),
    Strings,
    Lists,
    Mixed,
}

#[derive(Clone, Copy, Eq, PartialEq)]
pub struct Numbers {
    are_integers: bool,
    are_doubles: bool,
    /// The most digits before the point, and after it.
    whole: usize,
    scale: usize,
}

impl Shape {
    pub fn of<'a>(values: impl Iterator<Item = Value<'a>>) -> Shape {
        let mut shape = Shape::Empty;
        for value in values {
            shape.add(match value.kind() {
                Kind::Bool => Shape::Bools,
                Kind::Number => Numbers::of(value.json()).map_or(Shape::Mixed, Shape::Numbers),
                Kind::String if is_text(value) => Shape::Strings,
                Kind::Array if value.elements().all(is_text) => Shape::Lists,
                _ => Shape::Mixed,
            });
            if shape == Shape::Mixed {
                break;
            }
        }
        shape
    }

    #[inline]
    pub fn add(&mut self, other: Shape) {
        *self = match (*self, other) {
            (Shape::Empty, only) | (only, Shape::Empty) => only,
            (Shape::Numbers(own), Shape::Numbers(other)) => Shape::Numbers(Numbers {
                are_integers: own.are_integers & other.are_integers,
                are_doubles: own.are_doubles & other.are_doubles,
                whole: own.whole.max(other.whole),
                scale: own.scale.max(other.scale),
            }),
            (own, other) if own == other => own,
            _ => Shape::Mixed,
        };
    }

    pub fn column_type(self, field: &Field) -> ColumnType {
        match self {
            Shape::Empty if matches!(field, Field::Top(name) if name == "time") => {
                ColumnType::Integer
            }
            Shape::Empty | Shape::Strings => ColumnType::Text,
            Shape::Bools => ColumnType::Bool,
            Shape::Numbers(numbers) if numbers.are_integers => ColumnType::Integer,
            Shape::Numbers(numbers) if numbers.are_doubles => ColumnType::Double,
            Shape::Numbers(Numbers { whole, scale, .. }) if whole + scale <= PRECISION => {
                ColumnType::Decimal { scale }
            }
            Shape::Lists => ColumnType::List,
            Shape::Numbers(_) | Shape::Mixed => ColumnType::Json,
        }
    }
}

impl Numbers {
    /// Gives `None` for one that is too long to spell out.
    #[inline]
    fn of(json: &str) -> Option<Numbers> {
        let plain = number::decimal(json.into()).ok()?;
        let size = plain.trim_start_matches('-');
        let whole = size.bytes().take_while(u8::is_ascii_digit).count();
        let scale = (size.len() - whole).saturating_sub(1);
        let are_integers = scale == 0 && json.parse::<i64>().is_ok();
        let are_doubles = whole + scale <= DOUBLE_DIGITS || is_double(json, whole);
        Some(Numbers { are_integers, are_doubles, whole, scale })
    }
}

/// Whether a reader of a double would show the same number. It shows a large one with an exponent
/// or with other digits, so an ID is never one.
fn is_double(json: &str, whole_digits: usize) -> bool {
    let is_long_integer = whole_digits > DOUBLE_DIGITS && !json.contains(['.', 'e', 'E']);
    let double = json.parse::<f64>().ok().filter(|double| double.is_finite() && !is_long_integer);
    double.is_some_and(|double| Decimal::new(&format!("{double:e}")) == Decimal::new(json))
}

#[inline]
fn is_text(value: Value<'_>) -> bool {
    value.kind() == Kind::String && string::exact(value.json()).is_some()
}
