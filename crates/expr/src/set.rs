//! The constants of an `IN`.

use foldhash::HashSet;
use sareplay_core::Value as Json;

use crate::value::Value;

#[derive(Clone, Default)]
pub struct Set {
    texts: HashSet<Box<str>>,
    /// In order.
    numbers: Vec<Box<str>>,
    /// Whether it has false, and true.
    flags: [bool; 2],
    has_null: bool,
}

impl Set {
    /// Gives `None` if one of the `values` is no scalar of JSON.
    pub fn new<'a>(values: impl IntoIterator<Item = Value<'a>>) -> Option<Set> {
        let mut set = Set::default();
        for value in values {
            match value {
                Value::Text(text) => _ = set.texts.insert(text.into()),
                Value::Number(json) => set.numbers.push(json.into()),
                Value::Bool(flag) => set.flags[usize::from(flag)] = true,
                Value::Null => set.has_null = true,
                Value::Time(_) | Value::List(_) | Value::Object(_) => return None,
            }
        }
        set.numbers.sort_by(|left, right| order(left, right));
        Some(set)
    }

    /// `None` is NULL.
    #[inline]
    pub fn has(&self, value: Value<'_>) -> Option<bool> {
        let is_found = match value {
            Value::Null => return None,
            Value::Text(text) => self.texts.contains(text),
            Value::Number(json) => self.numbers.binary_search_by(|it| order(it, json)).is_ok(),
            Value::Bool(flag) => self.flags[usize::from(flag)],
            Value::Time(_) | Value::List(_) | Value::Object(_) => false,
        };
        (is_found || !self.has_null).then_some(is_found)
    }
}

fn order(left: &str, right: &str) -> std::cmp::Ordering {
    Json::from_valid(left).order(Json::from_valid(right)).expect("numbers have an order")
}
