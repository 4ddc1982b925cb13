use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use sareplay_parser::{find_any, scan, string};

use crate::number::Decimal;
use crate::{FromJson, ToJson, ValueError, compare, path};

/// The type of a JSON value.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
#[expect(missing_docs, reason = "JSON's own names")]
pub enum Kind {
    Null,
    Bool,
    Number,
    String,
    Array,
    Object,
}

impl fmt::Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Kind::Null => "null",
            Kind::Bool => "a boolean",
            Kind::Number => "a number",
            Kind::String => "a string",
            Kind::Array => "an array",
            Kind::Object => "an object",
        })
    }
}

/// Any JSON value, as the text that spells it. Copying one into a record keeps that spelling.
///
/// Values are equal if they mean the same: key order, escapes and the spelling of numbers do not
/// count, and numbers are compared exactly, however long they are.
#[derive(Clone, Copy, Debug)]
pub struct Value<'a>(&'a str);

impl<'a> Value<'a> {
    /// `json` must be valid, on one line, and without white space around it.
    #[inline]
    pub(crate) fn new(json: &'a str) -> Value<'a> {
        Value(json)
    }

    /// For our own stages, which make valid text out of valid text.
    #[doc(hidden)]
    #[inline]
    pub fn from_valid(json: &'a str) -> Value<'a> {
        debug_assert!(sareplay_parser::explain(json).is_none() && !json.contains('\n'), "{json}");
        Value(json)
    }

    /// The JSON text.
    #[inline]
    pub fn json(self) -> &'a str {
        self.0
    }

    /// The type.
    #[inline]
    pub fn kind(self) -> Kind {
        match self.0.as_bytes()[0] {
            b'n' => Kind::Null,
            b't' | b'f' => Kind::Bool,
            b'"' => Kind::String,
            b'[' => Kind::Array,
            b'{' => Kind::Object,
            _ => Kind::Number,
        }
    }

    /// The text of a string. A lone surrogate escape becomes U+FFFD.
    #[inline]
    pub fn as_str(self) -> Option<Cow<'a, str>> {
        (self.kind() == Kind::String).then(|| string::decode(self.0))
    }

    /// Converts to a Rust type, or says why that would lose something.
    #[inline]
    pub fn to<T: FromJson<'a>>(self) -> Result<T, ValueError> {
        T::from_json(self)
    }

    /// The elements of an array. Any other value has none.
    pub fn elements(self) -> impl Iterator<Item = Value<'a>> {
        let json = if self.kind() == Kind::Array { self.0 } else { "[]" };
        scan::elements(json, 0).map(|span| Value(&json[span.range()]))
    }

    /// The members of an object as they are written, repeated keys too. Any other value has none.
    pub fn members(self) -> impl Iterator<Item = (Cow<'a, str>, Value<'a>)> {
        let json = if self.kind() == Kind::Object { self.0 } else { "{}" };
        scan::members(json, 0)
            .map(|(key, value)| (string::decode(&json[key.range()]), Value(&json[value.range()])))
    }

    /// The field at `path` inside this value.
    pub fn get(self, path: &str) -> Option<Value<'a>> {
        path::segments(path).try_fold(self, |object, segment| {
            let key = path::unescape(segment);
            object.members().filter(|(name, _)| *name == key).last().map(|(_, value)| value)
        })
    }

    /// Orders two numbers exactly, or two strings by code point. Nothing else has an order.
    #[inline]
    pub fn order(self, other: Value<'_>) -> Option<Ordering> {
        match (self.kind(), other.kind()) {
            (Kind::Number, Kind::Number) => Some(self.order_numbers(other)),
            (Kind::String, Kind::String) => Some(match (self.plain(), other.plain()) {
                (Some(left), Some(right)) => left.cmp(right),
                _ => string::code_points(self.0).cmp(string::code_points(other.0)),
            }),
            _ => None,
        }
    }

    /// Numbers with no sign and no exponent are in the order of their digits, once those are aligned.
    #[inline]
    fn order_numbers(self, other: Value<'_>) -> Ordering {
        let (left, right) = (self.0.as_bytes(), other.0.as_bytes());
        let point = |digits: &[u8]| find_any(digits, *b".").unwrap_or(digits.len());
        if [left, right].iter().any(|digits| find_any(digits, *b"-eE").is_some()) {
            return Decimal::new(self.0).cmp(&Decimal::new(other.0));
        }
        let (whole, len) = (point(left), left.len().max(right.len()));
        let digit = |digits: &[u8], at: usize| digits.get(at).map_or(b'0', |&it| it.max(b'0'));
        whole.cmp(&point(right)).then_with(|| {
            let mut pairs = (0..len).map(|at| digit(left, at).cmp(&digit(right, at)));
            pairs.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        })
    }

    #[inline]
    fn plain(self) -> Option<&'a str> {
        string::plain(self.0)
    }
}

impl<'b> PartialEq<Value<'b>> for Value<'_> {
    #[inline]
    fn eq(&self, other: &Value<'b>) -> bool {
        self.0 == other.0 || (self.kind() == other.kind() && is_respelled(*self, *other))
    }
}

impl Eq for Value<'_> {}

impl Hash for Value<'_> {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.kind() {
            Kind::Null | Kind::Bool => state.write(self.0.as_bytes()),
            Kind::Number => state.write(Decimal::canonical(self.0).as_bytes()),
            Kind::String => state.write(string::decode(self.0).as_bytes()),
            Kind::Array | Kind::Object => hash_container(*self, state),
        }
        // No UTF-8 has these bytes, so they also mark where the value ends.
        state.write_u8(0xF8 + self.kind() as u8);
    }
}

#[inline(never)]
fn hash_container(value: Value<'_>, state: &mut impl Hasher) {
    state.write_u8(0xFF);
    if value.kind() == Kind::Array {
        value.elements().for_each(|element| element.hash(state));
    } else {
        value.members_by_key().hash(state);
    }
}

/// Whether two values of one kind, whose texts differ, mean the same.
fn is_respelled(left: Value<'_>, right: Value<'_>) -> bool {
    match left.kind() {
        Kind::Null | Kind::Bool => false,
        Kind::Number | Kind::String => left.order(right) == Some(Ordering::Equal),
        Kind::Array => left.elements().eq(right.elements()),
        Kind::Object => {
            let mut is_same = true;
            compare(Some(left), Some(right), &mut String::new(), &mut |_| is_same = false);
            is_same
        }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.0)
    }
}

/// An owned [`Value`], for constants and for what a processor keeps between batches.
#[derive(Clone, Debug)]
pub struct Json(String);

impl Json {
    /// Encodes a Rust value.
    pub fn new(value: impl ToJson) -> Result<Json, ValueError> {
        let mut json = String::new();
        value.write_json(&mut json)?;
        Ok(Json(json))
    }

    /// Checks JSON text, and drops the white space between its tokens.
    pub fn parse(text: &str) -> Result<Json, ValueError> {
        if let Some(flaw) = sareplay_parser::explain(text) {
            return Err(ValueError::new(flaw.to_string()));
        }
        let mut json = String::with_capacity(text.len());
        scan::compact(text, &mut json);
        Ok(Json(json))
    }

    /// The value.
    #[inline]
    pub fn value(&self) -> Value<'_> {
        Value(&self.0)
    }
}

impl From<Value<'_>> for Json {
    fn from(value: Value<'_>) -> Json {
        Json(value.0.to_owned())
    }
}
