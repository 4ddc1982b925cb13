//! All that has been found of one field of one event.

use sareplay_core::{Kind, Value};
use sareplay_report::Place;
use sareplay_report::profile::Type;
use sareplay_sensors::is_datetime;
use serde::{Deserialize, Serialize};

use crate::values::{Detail, Values};

/// The type of a value, with the strings that the server takes for dates apart.
#[derive(Clone, Copy, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub enum Shape {
    Number,
    String,
    Datetime,
    Boolean,
    Array,
    Object,
    Null,
}

#[derive(Default, Deserialize, Serialize)]
pub struct FieldTotals {
    /// In the order of their shapes.
    pub shapes: Vec<Seen>,
    pub values: Values,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Seen {
    pub shape: Shape,
    pub count: u64,
    /// That of the first record.
    pub rank: u64,
    pub first: First,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct First {
    pub place: Place,
    pub text: Box<str>,
}

impl Shape {
    pub const ALL: [Shape; 7] = [
        Self::Number,
        Self::String,
        Self::Datetime,
        Self::Boolean,
        Self::Array,
        Self::Object,
        Self::Null,
    ];

    #[inline(always)]
    pub fn of(value: Value<'_>) -> Shape {
        match value.kind() {
            Kind::String if is_datetime(value.json().as_bytes()) => Shape::Datetime,
            Kind::String => Shape::String,
            Kind::Number => Shape::Number,
            Kind::Bool => Shape::Boolean,
            Kind::Array => Shape::Array,
            Kind::Object => Shape::Object,
            Kind::Null => Shape::Null,
        }
    }

    /// Whether it counts among the values of its field. An object's members are fields themselves.
    #[inline]
    pub fn has_value(self) -> bool {
        self < Shape::Object
    }

    pub fn json_type(self) -> Type {
        match self {
            Shape::Number => Type::Number,
            Shape::String | Shape::Datetime => Type::String,
            Shape::Boolean => Type::Boolean,
            Shape::Array => Type::Array,
            Shape::Object => Type::Object,
            Shape::Null => Type::Null,
        }
    }
}

impl FieldTotals {
    /// Calls `first` only if no earlier record has had the `shape`.
    #[inline]
    pub fn add_shape(
        &mut self,
        shape: Shape,
        count: u64,
        rank: u64,
        first: impl FnOnce() -> First,
    ) {
        match self.shapes.binary_search_by_key(&shape, |seen| seen.shape) {
            Ok(index) => {
                let seen = &mut self.shapes[index];
                seen.count += count;
                if rank < seen.rank {
                    (seen.rank, seen.first) = (rank, first());
                }
            }
            Err(index) => {
                self.shapes.reserve_exact(1);
                self.shapes.insert(index, Seen { shape, count, rank, first: first() });
            }
        }
    }

    pub fn absorb(&mut self, other: &FieldTotals, detail: Detail) {
        for Seen { shape, count, rank, first } in &other.shapes {
            self.add_shape(*shape, *count, *rank, || first.clone());
        }
        self.values.absorb(&other.values, detail);
    }
}
