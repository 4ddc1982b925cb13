//! The text of a job file, as a tree that knows where each of its values stands.

use std::fmt::Display;
use std::str::FromStr;

use jsonc_parser::ast::Value;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions};
use sareplay_core::Json;
use sareplay_parser::string;

/// A fault at a byte of the text. The line is never quoted, as it may hold a password.
pub struct Flaw {
    pub at: usize,
    pub message: String,
}

pub type Parsed<T> = Result<T, Flaw>;

/// Reads JSON with comments and trailing commas.
pub fn parse(text: &str) -> Parsed<Value<'_>> {
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    let parsed = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &options);
    let parsed = parsed.map_err(|error| {
        let at = error.range().start;
        let found = text.get(at..).and_then(|rest| rest.chars().next()).filter(|it| !it.is_ascii());
        let hint =
            found.map(|it| format!(" (found `{it}`; use ASCII punctuation)")).unwrap_or_default();
        Flaw { at, message: format!("this is not JSON: {}{hint}", error.kind()) }
    })?;
    parsed.value.ok_or(Flaw { at: 0, message: "the file holds no job".to_owned() })
}

/// A value, and the key that it is under.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    value: &'a Value<'a>,
    key: &'a str,
}

impl<'a> Node<'a> {
    pub fn root(value: &'a Value<'a>) -> Node<'a> {
        Node { value, key: "the job" }
    }

    pub fn at(self) -> usize {
        self.value.range().start
    }

    pub fn flaw(self, message: impl Display) -> Flaw {
        Flaw { at: self.at(), message: format!("{}: {message}", self.key) }
    }

    /// A member that is neither null nor empty text.
    pub fn get(self, key: &'a str) -> Option<Node<'a>> {
        self.member(key).filter(|node| node.scalar() != Some(""))
    }

    /// A member that is not null.
    pub fn member(self, key: &'a str) -> Option<Node<'a>> {
        let member =
            self.value.as_object()?.properties.iter().rfind(|it| it.name.as_str() == key)?;
        member.value.as_null_keyword().is_none().then_some(Node { value: &member.value, key })
    }

    pub fn need(self, key: &'a str) -> Parsed<Node<'a>> {
        self.get(key).ok_or_else(|| match self.value {
            Value::Object(_) => self.flaw(format_args!("`{key}` is missing")),
            _ => self.flaw(format_args!("expected an object with `{key}`")),
        })
    }

    /// The elements of an array, or else this value alone.
    pub fn items(self) -> Vec<Node<'a>> {
        let array = self.value.as_array().map(|array| &array.elements[..]);
        Vec::from_iter(
            array
                .unwrap_or(std::slice::from_ref(self.value))
                .iter()
                .map(|value| Node { value, ..self }),
        )
    }

    /// The [`items`](Node::items) of a member, if it is there.
    pub fn list(self, key: &'a str) -> Vec<Node<'a>> {
        self.get(key).map(Node::items).unwrap_or_default()
    }

    /// The text of a string, a number or a boolean.
    pub fn scalar(self) -> Option<&'a str> {
        match self.value {
            Value::StringLit(text) => Some(&text.value),
            Value::NumberLit(number) => Some(number.value),
            Value::BooleanLit(flag) => Some(if flag.value { "true" } else { "false" }),
            _ => None,
        }
    }

    pub fn text(self) -> Parsed<&'a str> {
        self.scalar().ok_or_else(|| self.flaw("expected text"))
    }

    pub fn text_of(self, key: &'a str) -> Parsed<Option<&'a str>> {
        self.get(key).map(Node::text).transpose()
    }

    pub fn flag_of(self, key: &'a str) -> Parsed<Option<bool>> {
        let flag = |node: Node<'_>| {
            sareplay_tables::cells::flag(node.text()?.trim()).map_err(|why| node.flaw(why))
        };
        self.get(key).map(flag).transpose()
    }

    pub fn number<T: FromStr>(self, wanted: &str) -> Parsed<T> {
        let text = self.text()?;
        text.trim()
            .parse()
            .map_err(|_| self.flaw(format_args!("expected {wanted}, found `{text}`")))
    }

    pub fn number_of<T: FromStr>(self, key: &'a str, wanted: &str) -> Parsed<Option<T>> {
        let is_set = |node: &Node<'_>| node.scalar().is_none_or(|text| !text.trim().is_empty());
        self.get(key).filter(is_set).map(|node| node.number(wanted)).transpose()
    }

    /// Refuses a key that is nearly one of the `known`. Others are let be, as the original does.
    pub fn refuse_slips(self, known: &[&str]) -> Parsed<()> {
        for member in self.value.as_object().iter().flat_map(|object| &object.properties) {
            let key = member.name.as_str();
            let is_near =
                |it: &&&str| strsim::osa_distance(&it.to_lowercase(), &key.to_lowercase()) <= 1;
            if let Some(meant) = known.iter().find(is_near).filter(|_| !known.contains(&key)) {
                let message = format!("unknown key `{key}`; did you mean `{meant}`?");
                return Err(Flaw { at: member.range().start, message });
            }
        }
        Ok(())
    }

    pub fn json(self) -> Parsed<Json> {
        let mut json = String::new();
        write(self.value, &mut json);
        Json::parse(&json).map_err(|why| self.flaw(why))
    }
}

fn write(value: &Value<'_>, out: &mut String) {
    match value {
        Value::StringLit(text) => string::encode(&text.value, out),
        Value::Array(array) => {
            out.push('[');
            for (index, element) in array.elements.iter().enumerate() {
                out.push_str(if index == 0 { "" } else { "," });
                write(element, out);
            }
            out.push(']');
        }
        Value::Object(object) => {
            out.push('{');
            for (index, member) in object.properties.iter().enumerate() {
                out.push_str(if index == 0 { "" } else { "," });
                string::encode(member.name.as_str(), out);
                out.push(':');
                write(&member.value, out);
            }
            out.push('}');
        }
        _ => out.push_str(Node::root(value).scalar().unwrap_or("null")),
    }
}
