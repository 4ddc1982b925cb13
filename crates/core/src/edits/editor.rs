//! Adds edits to the log.

use std::cell::RefMut;

use sareplay_parser::{Document, Member, Span};

use super::{Edit, EditLog, Entry, Node, Slot, Target, Tree, Version};
use crate::{MAX_RECORD_LEN, StageId, ToJson, Value, ValueError, path};

/// Makes the next version of one record.
pub(crate) struct Editor<'a> {
    pub document: &'a Document,
    pub log: RefMut<'a, EditLog>,
    pub stage: StageId,
    pub version: Version,
}

/// A member of an object, and the path that leads to it.
struct Place<'p> {
    object: Node,
    key: &'p str,
    path: &'p str,
    entry: Entry,
}

impl Editor<'_> {
    #[inline]
    pub fn set(mut self, path: &str, value: &impl ToJson) -> Result<Version, ValueError> {
        let value = self.encode(value)?;
        self.set_encoded(path, value)
    }

    fn set_encoded(mut self, path: &str, value: Span) -> Result<Version, ValueError> {
        let (mut object, mut remaining) = (self.version.root, path);
        loop {
            let (key, rest) = path::split_first(remaining);
            let entry = self.tree().entry(self.version, object, &key);
            let Some(rest) = rest else {
                if !entry.node().is_some_and(|present| self.is_spelled_alike(present.span, value)) {
                    self.put(Place { object, key: &key, path, entry }, value);
                }
                return Ok(self.version);
            };
            object = match entry.node() {
                Some(node) if self.tree().is_object(node.span) => node,
                _ => {
                    let path = &path[..path.len() - rest.len() - 1];
                    self.make_object(Place { object, key: &key, path, entry })?
                }
            };
            remaining = rest;
        }
    }

    /// Gives `None` if there is nothing to remove.
    pub fn remove(mut self, path: &str) -> Option<Version> {
        let (mut object, mut remaining) = (self.version.root, path);
        loop {
            let (key, rest) = path::split_first(remaining);
            let entry = self.tree().entry(self.version, object, &key);
            let node = entry.node()?;
            match rest {
                Some(rest) if self.tree().is_object(node.span) => {
                    (object, remaining) = (node, rest)
                }
                Some(_) => return None,
                None => {
                    self.put(Place { object, key: &key, path, entry }, Span::default());
                    return Some(self.version);
                }
            }
        }
    }

    pub fn replace(mut self, record: Value<'_>) -> Result<Version, ValueError> {
        let value = self.encode(&record)?;
        self.version.root = Node::unindexed(value);
        self.append(Target::Root, Slot::default(), value);
        Ok(self.version)
    }

    /// An object may have edits inside it that its text does not show.
    #[inline]
    fn is_spelled_alike(&self, present: Span, value: Span) -> bool {
        let tree = self.tree();
        tree.text(present) == tree.text(value) && !tree.is_object(value)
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
        let slot_of = |member: Member| Slot { at: member.start, rank: 0, written: member.value };
        let slot = match entry {
            Entry::Edited(slot, _) => slot,
            Entry::Vacant => {
                let rank = self.log.edits.len() as u32;
                Slot { at: object.span.end - 1, rank, written: Span::default() }
            }
            Entry::Written(member) => {
                let mut limit = member.start;
                while let Some(hidden) = self.tree().find_before(object, key, limit) {
                    self.append(Target::Hidden, slot_of(hidden), Span::default());
                    limit = hidden.start;
                }
                slot_of(member)
            }
        };
        let (path, key) = (self.store(path), self.store(key));
        self.append(Target::Member { object: object.span.end, key, path }, slot, value);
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
