//! Walks the members of an object, by the index where there is one.

use std::borrow::Cow;

use sareplay_parser::{Container, Document, Member, scan, string};

use crate::{Kind, Value};

/// A value, with its place in the index if it is an unedited object or array of the input.
#[derive(Clone, Copy)]
pub struct Indexed<'a> {
    /// The value itself.
    pub value: Value<'a>,
    pub(crate) place: Option<(&'a Document, Container)>,
}

impl<'a> From<Value<'a>> for Indexed<'a> {
    fn from(value: Value<'a>) -> Indexed<'a> {
        Indexed { value, place: None }
    }
}

impl<'a> Indexed<'a> {
    #[inline]
    pub(crate) fn new(document: &'a Document, container: Container) -> Indexed<'a> {
        let value = Value::new(&document.text()[document.span(container).range()]);
        Indexed { value, place: Some((document, container)) }
    }

    #[inline(always)]
    pub(crate) fn of_member(document: &'a Document, member: Member) -> Indexed<'a> {
        let value = Value::new(&document.text()[member.value.range()]);
        Indexed { value, place: member.container.map(|inner| (document, inner)) }
    }

    /// Whether it has members.
    #[inline(always)]
    pub fn is_object(self) -> bool {
        self.value.kind() == Kind::Object
    }

    /// Its place in the index, if it has one.
    #[inline]
    pub fn place(self) -> Option<(&'a Document, Container)> {
        self.place
    }

    /// Visits the members as they are written, repeated keys too. Any other value has none.
    #[inline(always)]
    pub fn for_each_member(self, mut visit: impl FnMut(Cow<'a, str>, Indexed<'a>)) {
        if !self.is_object() {
            return;
        }
        match self.place {
            Some((document, object)) if !document.has_escaped_keys() => {
                for (key, member) in document.members(object) {
                    visit(key.into(), Indexed::of_member(document, member));
                }
            }
            _ => self.scan_members(&mut visit),
        }
    }

    #[inline(never)]
    fn scan_members(self, visit: &mut dyn FnMut(Cow<'a, str>, Indexed<'a>)) {
        let json = self.value.json();
        for (key, value) in scan::members(json, 0) {
            visit(string::decode(&json[key.range()]), Value::new(&json[value.range()]).into());
        }
    }
}
