//! Keeps the time linear where a stage asks one record for thousands of fields.
//!
//! Each search of a long history or a large object costs its length. After a few in a row, a hash
//! table of it is made.

use foldhash::HashMap;
use sareplay_parser::{Member, string};

use super::{NO_EDIT, Node, Tree, Version};
use crate::fields::FieldId;

/// A table costs about as much as this many searches.
const SEARCHES: usize = 32;
/// A path leads through a few objects.
const OBJECTS: usize = 4;

#[derive(Default)]
pub(super) struct Memo {
    history: Table<FieldId, u32>,
    /// The newest edit in that table.
    newest: u32,
    /// From the one that was searched longest ago.
    objects: Vec<Table<Box<str>, Member>>,
}

struct Table<K, V> {
    /// The offset of the record or object.
    of: u32,
    searches: usize,
    entries: HashMap<K, V>,
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Table<K, V> {
        Table { of: 0, searches: 0, entries: HashMap::default() }
    }
}

impl Memo {
    /// The number of the newest edit of `field` in `version`.
    #[cold]
    pub fn newest_edit(&mut self, tree: Tree<'_>, version: Version, field: FieldId) -> u32 {
        let history = || tree.numbered_history(version);
        let has_grown = || {
            history().find(|&(it, _)| it <= self.newest).is_some_and(|(it, _)| it == self.newest)
        };
        if self.history.of != version.root.span.start || (self.newest != NO_EDIT && !has_grown()) {
            self.history = Table { of: version.root.span.start, ..Table::default() };
            self.newest = NO_EDIT;
        }
        self.history.searches += 1;
        if self.history.searches < SEARCHES {
            return history()
                .find(|(_, edit)| edit.field == field)
                .map_or(NO_EDIT, |(number, _)| number);
        }
        for (number, edit) in history().take_while(|&(number, _)| number > self.newest) {
            let newest = self.history.entries.entry(edit.field).or_default();
            *newest = number.max(*newest);
        }
        self.newest = version.newest;
        self.history.entries.get(&field).copied().unwrap_or(NO_EDIT)
    }

    /// The last member of `object` with this `key`.
    #[cold]
    pub fn member(&mut self, tree: Tree<'_>, object: Node, key: &str) -> Option<Member> {
        let mut table = match self.objects.iter().position(|it| it.of == object.span.start) {
            Some(index) => self.objects.remove(index),
            None => Table { of: object.span.start, ..Table::default() },
        };
        table.searches += 1;
        if table.searches == SEARCHES {
            for (key, member) in tree.members(object) {
                let entry = table.entries.entry(string::decode(key).into());
                entry
                    .and_modify(|it| *it = Member { is_repeated: true, ..member })
                    .or_insert(member);
            }
        }
        let member = if table.searches < SEARCHES {
            tree.search(object, key)
        } else {
            table.entries.get(key).copied()
        };
        self.objects.drain(..self.objects.len().saturating_sub(OBJECTS - 1));
        self.objects.push(table);
        member
    }
}
