//! Adds edits to the log.

use std::cell::RefMut;

use bumpalo::Bump;
use sareplay_parser::{Document, Span, same_bytes};

use super::{Edit, EditLog, Entry, Node, Slot, Target, Tree, Version};
use crate::path::Route;
use crate::{MAX_RECORD_LEN, StageId, ToJson, Value, ValueError};

/// Makes the next version of one record.
pub(crate) struct Editor<'a> {
    pub document: &'a Document,
    pub log: RefMut<'a, EditLog>,
    pub scratch: &'a Bump,
    pub stage: StageId,
    pub version: &'a mut Version,
}

/// A member of an object, and the path that leads to it.
struct Place<'p> {
    object: Node,
    key: &'p str,
    path: &'p str,
    entry: Entry,
}

impl Editor<'_> {
    #[inline(always)]
    pub fn set(&mut self, path: Route<'_>, value: &impl ToJson) -> Result<(), ValueError> {
        let value = self.encode(value)?;
        self.set_encoded(path.text, path.dots, value)
    }

    /// Takes a [`Route`] in parts, which go in registers.
    fn set_encoded(&mut self, path: &str, dots: u64, value: Span) -> Result<(), ValueError> {
        let (mut object, mut rest) = (self.version.root, Route { text: path, dots });
        loop {
            let (key, has_more) =
                self.tree().descend(*self.version, &mut object, &mut rest, self.scratch);
            let entry = self.tree().entry(*self.version, object, key);
            if !has_more {
                if !entry.node().is_some_and(|present| self.is_spelled_alike(present.span, value)) {
                    self.put(Place { object, key, path, entry }, value);
                }
                return Ok(());
            }
            let path = &path[..path.len() - rest.text.len() - 1];
            object = self.make_object(Place { object, key, path, entry })?;
        }
    }

    /// Says whether there was anything to remove.
    #[inline(always)]
    pub fn remove(&mut self, path: Route<'_>) -> bool {
        self.remove_at(path.text, path.dots)
    }

    fn remove_at(&mut self, path: &str, dots: u64) -> bool {
        let (mut object, mut rest) = (self.version.root, Route { text: path, dots });
        let (key, false) = self.tree().descend(*self.version, &mut object, &mut rest, self.scratch)
        else {
            return false;
        };
        let entry = self.tree().entry(*self.version, object, key);
        let is_present = entry.node().is_some();
        if is_present {
            self.put(Place { object, key, path, entry }, Span::default());
        }
        is_present
    }

    pub fn replace(&mut self, record: Value<'_>) -> Result<(), ValueError> {
        let value = self.encode(&record)?;
        self.version.root = Node::unindexed(value);
        self.append(Target::Root, Slot::default(), value);
        Ok(())
    }

    /// An object may have edits inside it that its text does not show.
    #[inline]
    fn is_spelled_alike(&self, present: Span, value: Span) -> bool {
        let tree = self.tree();
        same_bytes(tree.bytes(present), tree.bytes(value)) && !tree.is_object(value)
    }

    #[cold]
    fn make_object(&mut self, place: Place<'_>) -> Result<Node, ValueError> {
        let present = place.entry.node().and_then(|node| self.tree().value(node.span));
        if let Some(other) = present.filter(|value| value.json() != "null") {
            return Err(ValueError::expected(&format!("an object at {}", place.path), other));
        }
        let object = self.store("{}");
        self.put(place, object);
        Ok(Node::unindexed(object))
    }

    #[inline(always)]
    fn put(&mut self, Place { object, key, path, entry }: Place<'_>, value: Span) {
        let slot = match entry {
            Entry::Edited(slot, _) => slot,
            Entry::Vacant => {
                let rank = self.log.edits.len() as u32;
                Slot { at: object.span.end - 1, rank, written: Span::default() }
            }
            Entry::Written(member) => {
                if member.is_repeated {
                    self.remove_hidden(object, key, member.start);
                }
                Slot::of(member)
            }
        };
        let stored = self.store(path);
        // Unless it has escapes, the path ends with the key.
        let is_tail =
            std::ptr::eq(key.as_bytes().as_ptr_range().end, path.as_bytes().as_ptr_range().end);
        let (path, key) = match is_tail {
            true => (stored, Span { start: stored.end - key.len() as u32, ..stored }),
            false => (stored, self.store(key)),
        };
        self.append(Target::Member { object: object.span.end, key, path }, slot, value);
    }

    #[cold]
    fn remove_hidden(&mut self, object: Node, key: &str, mut limit: u32) {
        while let Some(hidden) = self.tree().find_before(object, key, limit) {
            self.append(Target::Hidden, Slot::of(hidden), Span::default());
            limit = hidden.start;
        }
    }

    #[inline(always)]
    fn append(&mut self, target: Target, slot: Slot, value: Span) {
        let previous = std::mem::replace(&mut self.version.newest, self.log.edits.len() as u32);
        self.log.edits.push(Edit { previous, stage: self.stage, target, slot, value });
    }

    #[inline(always)]
    fn encode(&mut self, value: &impl ToJson) -> Result<Span, ValueError> {
        let (mark, start) = (self.log.mark(), self.end());
        let written = value.write_json(&mut self.log.arena);
        // Half the range of a span is left for paths and keys.
        if written.is_ok() && self.end() - start <= MAX_RECORD_LEN && self.end() < 1 << 31 {
            return Ok(Span::new(start, self.end()));
        }
        self.log.roll_back(mark);
        written?;
        Err(ValueError::new(
            "the value is over 16 MiB, or a stage has written 2 GiB at once".into(),
        ))
    }

    #[inline(always)]
    fn store(&mut self, text: &str) -> Span {
        let start = self.end();
        self.log.arena.push_str(text);
        Span::new(start, self.end())
    }

    #[inline(always)]
    fn end(&self) -> usize {
        self.document.text().len() + self.log.arena.len()
    }

    #[inline(always)]
    fn tree(&self) -> Tree<'_> {
        Tree { document: self.document, log: &self.log }
    }
}
