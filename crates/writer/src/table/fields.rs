//! Numbers the fields of records in the order in which they are first met.

use std::io;

use foldhash::HashMap;
use sareplay_core::{Value, View};
use sareplay_parser::same_bytes;
use sareplay_tables::flat::Field;

/// A server takes 2,000 properties.
const MAX_COLUMNS: usize = 10_000;

#[derive(Clone, Default)]
pub struct Fields {
    pub all: Vec<Field>,
    /// For top-level fields, and for properties.
    numbers: [HashMap<String, usize>; 2],
    /// For each field, the last two that came after it, which spares most a look-up.
    followers: Vec<[usize; 2]>,
    last: usize,
}

impl Fields {
    /// Gives `visit` the number and the value of each field of `record`.
    #[inline(always)]
    pub fn visit<'a>(&mut self, record: View<'a>, mut visit: impl FnMut(usize, Value<'a>)) {
        record.indexed().for_each_member(
            #[inline(always)]
            |key, member| {
                if member.is_object() && key == "properties" {
                    member.for_each_member(
                        #[inline(always)]
                        |key, property| visit(self.next(true, &key), property.value),
                    );
                } else {
                    visit(self.next(false, &key), member.value);
                }
            },
        );
    }

    /// The number of `field`, which is added if it is new.
    pub fn number_of(&mut self, field: &Field) -> usize {
        match field {
            Field::Top(name) => self.look_up(false, name),
            Field::Property(name) => self.look_up(true, name),
        }
    }

    /// Fails if there are too many for a table.
    pub fn check_len(&self) -> io::Result<()> {
        if self.all.len() <= MAX_COLUMNS {
            return Ok(());
        }
        Err(io::Error::other(
            "the records have over 10,000 fields, which is too many columns; \
             choose some with the stage `keep`",
        ))
    }

    #[inline(always)]
    fn next(&mut self, is_property: bool, name: &str) -> usize {
        self.last = match self.followers.get(self.last) {
            Some(&[first, _]) if self.is(first, is_property, name) => first,
            Some(&[_, second]) if self.is(second, is_property, name) => second,
            _ => {
                let number = self.look_up(is_property, name);
                self.followers[self.last] = [number, self.followers[self.last][0]];
                number
            }
        };
        self.last
    }

    #[inline(always)]
    fn is(&self, number: usize, is_property: bool, name: &str) -> bool {
        let field @ (Field::Top(own) | Field::Property(own)) = &self.all[number];
        matches!(field, Field::Property(_)) == is_property
            && same_bytes(own.as_bytes(), name.as_bytes())
    }

    #[inline(never)]
    fn look_up(&mut self, is_property: bool, name: &str) -> usize {
        let numbers = &mut self.numbers[usize::from(is_property)];
        if let Some(&number) = numbers.get(name) {
            return number;
        }
        numbers.insert(name.to_owned(), self.all.len());
        self.all.push(if is_property { Field::Property } else { Field::Top }(name.to_owned()));
        self.followers.push([0; 2]);
        self.all.len() - 1
    }
}
